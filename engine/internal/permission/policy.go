package permission

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// maxProduct bounds the entries of one statement, so that work stays linear in its size.
// Past it, the statement's lists are compared whole.
const maxProduct = 2000

// policies reads every policy document inside v, and reports whether there was one.
// Holders are whom a statement with no Principal applies to.
func (es *entries) policies(v any, holders []phrase) (found bool) {
	switch v := v.(type) {
	case string:
		var document value.Object
		return strings.Contains(v, `"Statement"`) && value.Decode([]byte(v), &document) == nil && es.policies(document, holders)
	case []any:
		for _, item := range v {
			if es.policies(item, holders) {
				found = true
			}
		}
	case value.Object:
		if statements, ok := v["Statement"]; ok {
			for _, s := range items(statements) {
				es.statement(s, holders)
			}
			return true
		}
		for _, item := range v {
			if es.policies(item, holders) {
				found = true
			}
		}
	}
	return found
}

// document reads a value that must be a policy. One that is secret, unknown or malformed
// is named whole, never skipped.
func (es *entries) document(v any, holders []phrase) {
	if v != nil && !es.policies(v, holders) {
		es.add(grant, words("policy"), quote(v), join(", ", holders...).after("for"))
	}
}

func (es *entries) statement(v any, holders []phrase) {
	s, _ := v.(value.Object)
	actions := either(each(s["Action"]), each(s["NotAction"]), "every action except")
	if len(actions) == 0 {
		es.add(grant, words("statement"), quote(v), join(", ", holders...).after("for"))
		return
	}
	resources := either(each(s["Resource"]), each(s["NotResource"]), "everything except")
	who := either(principals(s["Principal"]), principals(s["NotPrincipal"]), "anyone except")
	isResourcePolicy := len(who) > 0
	if !isResourcePolicy {
		who = holders
	}
	resources, who = orBlank(resources), orBlank(who)
	if len(actions)*len(resources)*len(who) > maxProduct {
		actions, resources, who = whole(actions), whole(resources), whole(who)
	}
	kind, tail := grant, conditions(s["Condition"]).after("if")
	switch e := quote(s["Effect"]); e.shown {
	case "Deny":
		kind = denial
	case "Allow":
	default:
		tail = join(" ", tail, e.after("with effect"))
	}
	for _, principal := range who {
		for _, resource := range resources {
			rest := join(" ", resource.after("on"), principal.after("for"), tail)
			for _, action := range actions {
				*es = append(*es, entry{kind, action, rest, parts{who: principal, on: resource, condition: tail, itself: isResourcePolicy}})
			}
		}
	}
}

// either merges an element and its Not form. The exceptions mean something only together.
func either(listed, excepted []phrase, label string) []phrase {
	if len(excepted) > 0 {
		return append(listed, join(", ", excepted...).after(label))
	}
	return listed
}

func orBlank(list []phrase) []phrase {
	if len(list) == 0 {
		return []phrase{{}}
	}
	return list
}

func whole(list []phrase) []phrase { return []phrase{join(", ", list...)} }

func principals(v any) []phrase {
	var all []phrase
	if kinds, ok := v.(value.Object); ok {
		for _, kind := range value.Keys(kinds) {
			all = append(all, each(kinds[kind])...)
		}
	} else {
		all = each(v)
	}
	for i, p := range all {
		if p.shown == "*" {
			all[i] = words("anyone")
		}
	}
	return all
}

func conditions(v any) phrase {
	operators, ok := v.(value.Object)
	if !ok {
		return quote(v)
	}
	var all []phrase
	for _, operator := range value.Keys(operators) {
		tests, ok := operators[operator].(value.Object)
		if !ok {
			all = append(all, quote(operators[operator]).after(operator))
		}
		for _, key := range value.Keys(tests) {
			all = append(all, join(" ", words(key), words(operator), join(", ", each(tests[key])...)))
		}
	}
	return join(" and ", all...)
}
