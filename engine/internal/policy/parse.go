package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
	"github.com/stackrun/stackrun/events"
)

const (
	// MaxBytes is the size of the largest policy file.
	MaxBytes    = 64 << 10
	fileVersion = "1"
)

// Parse reads a policy file in YAML or JSON. It reports every mistake, each with its line.
func Parse(file string, data []byte) (Policy, error) {
	p := &parser{file: file}
	if len(data) > MaxBytes {
		return Policy{}, p.problem(fmt.Sprintf("is larger than %d KiB", MaxBytes>>10))
	}
	text, err := jsonfile.UTF8(file, data)
	if err != nil {
		return Policy{}, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(asYAML(text)))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return Policy{}, p.problem("is empty")
	} else if err != nil {
		return Policy{}, p.problem(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return Policy{}, p.problem(fmt.Sprintf("has more after the policy that starts at line %d", document.Line))
	}
	policy := p.policy(document.Content[0])
	return policy, errors.Join(p.errs...)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML quotes a JSON file's strings anew, each on its line, since YAML lacks JSON's escapes for surrogate pairs.
func asYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var s string
		_ = json.Unmarshal(quoted, &s) // the file is valid
		return []byte(strconv.Quote(s))
	})
}

type parser struct {
	file string
	errs []error
}

func (p *parser) problem(text string) error {
	return fault.New(fault.PolicyInvalid, "Correct the file; docs/approval.md describes it.", "%s: %s", p.file, text)
}

func (p *parser) refuse(at *yaml.Node, format string, args ...any) {
	const maxListed = 20
	if len(p.errs) < maxListed {
		p.errs = append(p.errs, p.problem(fmt.Sprintf("line %d: ", at.Line)+fmt.Sprintf(format, args...)))
	}
}

func (p *parser) policy(node *yaml.Node) Policy {
	policy := Policy{Preset: Destructive}
	p.fields(node, "a policy", map[string]func(*yaml.Node){
		"$schema":     func(*yaml.Node) {},
		"version":     func(n *yaml.Node) { p.oneOf(n, "version", fileVersion) },
		"preset":      func(n *yaml.Node) { policy.Preset = p.oneOf(n, "preset", Always, Destructive, Never) },
		"apps":        func(n *yaml.Node) { policy.Apps = p.apps(n) },
		"ignoreDrift": func(n *yaml.Node) { policy.IgnoreDrift = p.ignores(n) },
		"rules": func(n *yaml.Node) {
			for i, item := range p.sequence(n, "rules") {
				policy.Rules = append(policy.Rules, p.rule(item, i+1))
			}
		},
	})
	return policy
}

var (
	accountPattern = regexp.MustCompile(`^(\d{12}|[\d*]*\*[\d*]*)$`)
	stackPattern   = regexp.MustCompile(`^[A-Za-z0-9*_.-]+$`)
	appPattern     = regexp.MustCompile(`^[^/?\[\]\\]+$`)
	typePattern    = regexp.MustCompile(`^[\w:*@-]+$`)
)

func (p *parser) rule(node *yaml.Node, number int) Rule {
	rule := Rule{Name: fmt.Sprintf("rule %d", number)}
	isApprover := func(text string) bool { return IsSlackID(text) || iamARN.MatchString(text) }
	isKind := func(text string) bool {
		return slices.Contains(events.PlanFindingKinds(), events.PlanFindingKind(text))
	}
	hasThen := false
	p.fields(node, "a rule", map[string]func(*yaml.Node){
		"name": func(n *yaml.Node) { rule.Name = p.text(n, "name") },
		"apps": func(n *yaml.Node) { rule.Apps = p.list(n, "an app's name, with * for any text", IsAppPattern) },
		"stacks": func(n *yaml.Node) {
			rule.Stacks = p.list(n, "a stack's name such as Prod-*, not its path", IsStackPattern)
		},
		"accounts": func(n *yaml.Node) { rule.Accounts = p.list(n, "an account's 12 digits", accountPattern.MatchString) },
		"types":    func(n *yaml.Node) { rule.Types = p.list(n, "a resource type such as AWS::IAM::*", isTypePattern) },
		"approvers": func(n *yaml.Node) {
			rule.Approvers = p.list(n, "the id of a Slack member or group, or the ARN of an IAM user or role", isApprover)
		},
		"findings": func(n *yaml.Node) {
			for _, kind := range p.list(n, "a kind of finding", isKind) {
				rule.Findings = append(rule.Findings, events.PlanFindingKind(kind))
			}
		},
		"then": func(n *yaml.Node) {
			rule.Then, hasThen = events.Effect(p.oneOf(n, "then", "allow", "ask", "deny")), true
		},
	})
	switch {
	case node.Kind != yaml.MappingNode:
	case !hasThen:
		p.refuse(node, "the rule lacks then: allow, ask or deny")
	case len(rule.Approvers) > 0 && rule.Then != events.Ask:
		p.refuse(node, "only a rule that asks can have approvers")
	}
	return rule
}

// IsStackPattern reports whether a text is a top-level stack's name, with * for any text.
func IsStackPattern(text string) bool { return stackPattern.MatchString(text) }

// IsAppPattern reports whether a text is an app's name, with * for any text.
func IsAppPattern(text string) bool { return appPattern.MatchString(text) }

// isTypePattern refuses a misspelt type of AWS's, as a rule with it would never apply.
func isTypePattern(text string) bool {
	if strings.HasPrefix(strings.ToUpper(text), "AWS::") && !strings.Contains(text, "*") {
		t := catalog.Lookup(text)
		return t.Known || t.Custom || t.Nested
	}
	hasNamespace := strings.HasPrefix(text, "*") || strings.Contains(text, "::") && !strings.HasPrefix(text, "aws::")
	return hasNamespace && typePattern.MatchString(text)
}

// fields gives each value of a mapping to the reader of its key.
func (p *parser) fields(node *yaml.Node, what string, readers map[string]func(*yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		p.refuse(node, "%s must be a mapping of keys to values", what)
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, given := pair[0], resolved(pair[1])
		switch read := readers[key.Value]; {
		case read == nil:
			p.refuse(key, "%s has no key %q; it has %s", what, key.Value, strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
		case seen[key.Value]:
			p.refuse(key, "%s is given twice", key.Value)
		default:
			read(given)
		}
		seen[key.Value] = true
	}
}

// resolved is the node that an alias stands for, or the node itself.
func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// sequence gives the items of a list.
func (p *parser) sequence(node *yaml.Node, key string) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		p.refuse(node, "%s must be a list", key)
		return nil
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = resolved(item)
	}
	return items
}

func (p *parser) text(node *yaml.Node, key string) string {
	text := strings.TrimSpace(node.Value)
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" || text == "" {
		p.refuse(node, "%s must be some text", key)
	}
	return text
}

func (p *parser) oneOf(node *yaml.Node, key string, choices ...string) string {
	if node.Kind != yaml.ScalarNode || !slices.Contains(choices, node.Value) {
		list := strings.Replace(strings.Join(choices, " or "), " or ", ", ", max(len(choices)-2, 0))
		p.refuse(node, "%s must be %s, not %q", key, list, node.Value)
	}
	return node.Value
}

// list also takes one item alone. An empty one is refused, as it would silently match everything.
func (p *parser) list(node *yaml.Node, want string, valid func(string) bool) []string {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	if len(items) == 0 {
		p.refuse(node, "the list is empty; give %s, or leave its key out", want)
	}
	var texts []string
	for _, item := range items {
		item = resolved(item)
		text := strings.TrimSpace(item.Value)
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" || !valid(text) {
			p.refuse(item, "%q is not %s", text, want)
		}
		texts = append(texts, text)
	}
	return texts
}
