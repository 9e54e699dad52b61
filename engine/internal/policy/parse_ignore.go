package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

var (
	propertyPattern  = regexp.MustCompile(`^[A-Za-z0-9*]+(\..*[^.])?$`)
	constructPattern = regexp.MustCompile(`^[A-Za-z0-9*_.-]+(/[^/]+)+$`)
)

const (
	wantProperty  = "a property's path such as Environment.Variables.LOG_LEVEL"
	wantMember    = "a member's type such as AWS::SNS::Subscription"
	wantConstruct = "a stack's name and a construct's path such as Prod-Api/Handler"
	wantStack     = "a stack's name such as Prod-*"
	wantType      = "a resource type such as AWS::Lambda::Function"
)

func (p *parser) ignores(node *yaml.Node) []Ignore {
	var rules []Ignore
	for _, item := range p.sequence(node, "ignoreDrift") {
		rules = append(rules, p.ignore(item))
	}
	return rules
}

func (p *parser) ignore(node *yaml.Node) Ignore {
	var rule Ignore
	before := len(p.errs)
	p.fields(node, "a rule of ignoreDrift", map[string]func(*yaml.Node){
		"accounts":   func(n *yaml.Node) { rule.Accounts = p.list(n, "an account's 12 digits", accountPattern.MatchString) },
		"stacks":     func(n *yaml.Node) { rule.Stacks = p.list(n, wantStack, IsStackPattern) },
		"paths":      func(n *yaml.Node) { rule.Paths = p.list(n, wantConstruct, constructPattern.MatchString) },
		"types":      func(n *yaml.Node) { rule.Types = p.list(n, wantType, isTypePattern) },
		"properties": func(n *yaml.Node) { rule.Properties = p.list(n, wantProperty, propertyPattern.MatchString) },
		"members":    func(n *yaml.Node) { rule.Members = p.list(n, wantMember, isTypePattern) },
	})
	if mistake := rule.mistake(); mistake != "" && len(p.errs) == before {
		p.refuse(node, "%s", mistake)
	}
	return rule
}

// mistake says why a rule whose every entry is well formed would never apply, or is empty.
func (i Ignore) mistake() string {
	if len(i.Properties)+len(i.Members) == 0 {
		return `the rule lacks properties or members; "*" stands for all`
	}
	for _, property := range i.Properties {
		top, _, _ := strings.Cut(property, ".")
		mayHave := func(name string) bool {
			known := catalog.Lookup(name).Properties // none for a pattern
			return len(known) == 0 || slices.ContainsFunc(known, func(has string) bool { return fits(top, has) })
		}
		if len(i.Types) > 0 && !slices.ContainsFunc(i.Types, mayHave) {
			return fmt.Sprintf("%s is no property of %s", top, strings.Join(i.Types, " or "))
		}
	}
	return ""
}

// ParseIgnoreFlags reads the values of --ignore-drift. Each is a property or a member's type, and may begin
// with "<stack, construct path or type>=".
func ParseIgnoreFlags(values []string) ([]Ignore, error) {
	var rules []Ignore
	var errs []error
	for _, text := range values {
		rule, mistake := ignoreFlag(text)
		if mistake != "" {
			errs = append(errs, fault.New(fault.UsageError, "Write it as [<stack, construct path or type>=]<property or member's type>.",
				"--ignore-drift %q: %s", text, mistake))
		}
		rules = append(rules, rule)
	}
	return rules, errors.Join(errs...)
}

func ignoreFlag(text string) (rule Ignore, mistake string) {
	where, what, isNarrowed := strings.Cut(text, "=")
	if !isNarrowed {
		what = text
	}
	take := func(entry, want string, valid func(string) bool) []string {
		if !valid(entry) {
			mistake = fmt.Sprintf("%q is not %s", entry, want)
		}
		return []string{entry}
	}
	if top, _, _ := strings.Cut(what, "."); strings.Contains(top, "::") {
		rule.Members = take(what, wantMember, isTypePattern)
	} else {
		rule.Properties = take(what, wantProperty, propertyPattern.MatchString)
	}
	switch {
	case !isNarrowed:
	case strings.Contains(where, "/"):
		rule.Paths = take(where, wantConstruct, constructPattern.MatchString)
	case strings.Contains(where, "::"):
		rule.Types = take(where, wantType, isTypePattern)
	default:
		rule.Stacks = take(where, wantStack, IsStackPattern)
	}
	if mistake != "" {
		return rule, mistake
	}
	return rule, rule.mistake()
}
