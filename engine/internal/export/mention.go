package export

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// mention names a resource, a parameter or a pseudo parameter. A Ref has no attribute.
type mention struct{ name, attribute string }

func parseMention(text string) mention {
	name, attribute, _ := strings.Cut(strings.TrimSpace(text), ".")
	return mention{name, attribute}
}

func (m mention) String() string { return strings.TrimSuffix(m.name+"."+m.attribute, ".") }

// replacer gives what stands in for a mention, or nil to keep it.
type replacer func(mention) any

// substitute copies a value as it is written, with mentions replaced. A call with an Unknown in it is Unknown.
func substitute(v any, replace replacer) any {
	if name, arg := template.Intrinsic(v); name != "" {
		out := substituteCall(name, arg, replace)
		if !value.Known(out) {
			return value.Unknown{}
		}
		return out
	}
	switch v := v.(type) {
	case value.Object:
		out := make(value.Object, len(v))
		for _, key := range value.Keys(v) {
			out[key] = substitute(v[key], replace)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = substitute(item, replace)
		}
		return out
	}
	return v
}

func substituteCall(name string, arg any, replace replacer) any {
	switch name {
	case "Fn::Sub":
		return value.Object{name: substituteSub(arg, replace)}
	case "Ref", "Fn::GetAtt":
		if replacement := replace(mentionOf(arg)); replacement != nil {
			return replacement
		}
	}
	return value.Object{name: substitute(arg, replace)}
}

func mentionOf(arg any) mention {
	if list, ok := arg.([]any); ok && len(list) == 2 {
		name, _ := list[0].(string)
		attribute, _ := list[1].(string)
		return mention{name, attribute}
	}
	text, _ := arg.(string)
	return parseMention(text)
}

var subVariable = regexp.MustCompile(`\$\{([^!}][^}]*)\}`)

// substituteSub passes each replacement as a variable, so that nothing in it is read as one.
func substituteSub(arg any, replace replacer) any {
	text, isText := arg.(string)
	variables := value.Object{}
	if list, ok := arg.([]any); ok && len(list) == 2 {
		text, isText = list[0].(string)
		variables, ok = substitute(list[1], replace).(value.Object)
		isText = isText && ok
	}
	if !isText {
		return substitute(arg, replace)
	}
	declared := value.Keys(variables)
	text = subVariable.ReplaceAllStringFunc(text, func(variable string) string {
		name := variable[len("${") : len(variable)-len("}")]
		if slices.Contains(declared, name) {
			return variable
		}
		replacement := replace(parseMention(name))
		if replacement == nil {
			return variable
		}
		name = fmt.Sprintf("StackrunPinned%d", len(variables))
		variables[name] = replacement
		return "${" + name + "}"
	})
	if _, wasText := arg.(string); wasText && len(variables) == 0 {
		return text
	}
	return []any{text, variables}
}
