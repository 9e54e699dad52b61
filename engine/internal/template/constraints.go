package template

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// patternTimeout stops a pattern that backtracks without end.
const patternTimeout = 2 * time.Second

// checkConstraints never quotes the value, which may be a secret even without NoEcho.
func checkConstraints(name string, decl value.Object, text string, list bool) error {
	items := []string{text}
	if list {
		items = listItems(text)
	}
	broken := brokenBound(decl, items)
	if allowed, ok := decl["AllowedValues"].([]any); ok && !allIn(listOf(items), allowed) {
		broken = "be one of its AllowedValues"
		if !noEcho(decl) {
			broken = "be one of " + value.JSON(allowed)
		}
	}
	if pattern, ok := decl["AllowedPattern"].(string); ok && broken == "" {
		matched, err := matchAll(name, pattern, items)
		if err != nil {
			return err
		}
		if !matched {
			broken = "match " + pattern
		}
	}
	if broken == "" {
		return nil
	}
	if description, ok := decl["ConstraintDescription"].(string); ok {
		broken += " (" + description + ")"
	}
	return fault.New(fault.InvalidParameter, "Pass a value that does.", "parameter %s must %s", name, broken)
}

// brokenBound says what a value must be, if it is not.
func brokenBound(decl value.Object, items []string) string {
	numeric := decl["Type"] == "Number" || decl["Type"] == "List<Number>"
	if !numeric && decl["Type"] != "String" {
		return ""
	}
	for _, item := range items {
		measure, low, high, verb := float64(utf8.RuneCountInString(item)), "MinLength", "MaxLength", "have a length of"
		if numeric {
			var ok bool
			if measure, ok = number(item); !ok {
				return "be a number"
			}
			low, high, verb = "MinValue", "MaxValue", "be"
		}
		if bound, ok := number(decl[low]); ok && measure < bound {
			return verb + " at least " + strconv.FormatFloat(bound, 'f', -1, 64)
		}
		if bound, ok := number(decl[high]); ok && measure > bound {
			return verb + " at most " + strconv.FormatFloat(bound, 'f', -1, 64)
		}
	}
	return ""
}

func number(v any) (float64, bool) {
	text, _ := value.Text(v)
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func matchAll(name, pattern string, items []string) (bool, error) {
	re, err := regexp2.Compile(`\A(?:`+posixClasses(pattern)+`)\z`, regexp2.RE2)
	if err != nil {
		return false, fault.New(fault.UnsupportedTemplate, "Write the pattern with plain character classes, groups and quantifiers.",
			"the AllowedPattern of parameter %s cannot be read: %v", name, err)
	}
	re.MatchTimeout = patternTimeout
	for _, item := range items {
		matched, err := re.MatchString(item)
		if err != nil { // it quotes the value
			return false, fault.New(fault.LimitExceeded, "Simplify the pattern.", "the AllowedPattern of parameter %s takes over %s to match", name, patternTimeout)
		}
		if !matched {
			return false, nil
		}
	}
	return true, nil
}

var patternToken = regexp.MustCompile(`\\p\{(?:Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)\}|\\.|[\[\]]`)

// posixClasses respells Java's \p{Alnum} and its like, since CloudFormation's patterns are Java's.
func posixClasses(pattern string) string {
	inClass := false
	return patternToken.ReplaceAllStringFunc(pattern, func(token string) string {
		class, ok := strings.CutPrefix(token, `\p{`)
		if !ok {
			inClass = token == "[" || inClass && token != "]"
			return token
		}
		class = "[:" + strings.ToLower(strings.TrimSuffix(class, "}")) + ":]"
		if inClass {
			return class
		}
		return "[" + class + "]"
	})
}
