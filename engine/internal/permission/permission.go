// Package permission says in short lines what access a change to a resource gives and
// takes away. It compares what is written and evaluates no policy: widening s3:GetObject
// to s3:* reads as one line gained and one lost.
package permission

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Diff compares the properties of one resource; either side may be nil. A restriction
// counts the other way round, so removing a Deny is a gain. The lines are sorted and
// show no Hidden value.
func Diff(typ string, before, after value.Object) (gained, lost []string) {
	added, removed := compare(typ, before, after)
	gained = slices.Concat(added.lines(grant, ""), removed.lines(denial, noLongerDenied), removed.lines(limit, noLongerLimited))
	lost = slices.Concat(removed.lines(grant, ""), added.lines(denial, denied), added.lines(limit, limited))
	slices.Sort(gained)
	slices.Sort(lost)
	return slices.Compact(gained), slices.Compact(lost)
}

// How the line of a restriction begins.
const (
	denied          = "denied: "
	limited         = "limited by "
	noLongerDenied  = "no longer " + denied
	noLongerLimited = "no longer " + limited
)

func compare(typ string, before, after value.Object) (added, removed entries) {
	old, now := read(typ, before), read(typ, after)
	// A limit binds only its own resource, so it frees or denies nothing by coming or going with it.
	if before == nil || after == nil {
		isLimit := func(e entry) bool { return e.effect == limit }
		old, now = slices.DeleteFunc(old, isLimit), slices.DeleteFunc(now, isLimit)
	}
	return now.without(old), old.without(now)
}

// phrase is text in two forms: one to show, and one to compare that may hold secrets.
type phrase struct {
	shown, key string
	unknown    bool
}

func words(s string) phrase { return phrase{shown: s, key: s} }

// quote spells a value: a scalar bare, anything else as JSON.
func quote(v any) phrase {
	if v == nil {
		return phrase{}
	}
	spell := func(v any) string {
		if s, ok := value.Text(v); ok {
			return s
		}
		return strings.Trim(value.JSON(v), `"`)
	}
	return phrase{shown: spell(value.Sources(v)), key: spell(value.Unhide(v)), unknown: !value.Known(v)}
}

// join leaves out empty parts.
func join(separator string, parts ...phrase) phrase {
	var shown, keys []string
	unknown := false
	for _, p := range parts {
		if p.shown != "" {
			shown, keys, unknown = append(shown, p.shown), append(keys, p.key), unknown || p.unknown
		}
	}
	return phrase{strings.Join(shown, separator), strings.Join(keys, separator), unknown}
}

// after puts a label before a phrase, unless that is empty.
func (p phrase) after(label string) phrase {
	if p.shown == "" {
		return p
	}
	return join(" ", words(label), p)
}

// items reads a value that may be one item or a list of them.
func items(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

// each quotes the items of a value, in an order that does not depend on the template's.
func each(v any) []phrase {
	var all []phrase
	for _, item := range items(v) {
		all = append(all, quote(item))
	}
	slices.SortStableFunc(all, func(a, b phrase) int { return strings.Compare(a.shown, b.shown) })
	return all
}

type effect int

const (
	grant effect = iota
	denial
	limit
)

// entry is the smallest unit that is compared. Entries that differ only in their action
// share a line.
type entry struct {
	effect       effect
	action, rest phrase
	parts        parts
}

type entries []entry

func (es *entries) add(e effect, parts ...phrase) {
	if rest := join(" ", parts...); rest.shown != "" {
		*es = append(*es, entry{effect: e, rest: rest})
	}
}

// without drops what other holds too. An unknown value equals nothing.
func (es entries) without(other entries) entries {
	type key struct {
		effect       effect
		action, rest string
	}
	// IAM ignores the case of an action.
	keyOf := func(e entry) key { return key{e.effect, strings.ToLower(e.action.key), e.rest.key} }
	held := make(map[key]bool, len(other))
	for _, e := range other {
		held[keyOf(e)] = !e.action.unknown && !e.rest.unknown
	}
	return slices.DeleteFunc(slices.Clone(es), func(e entry) bool { return held[keyOf(e)] })
}

func (es entries) lines(of effect, prefix string) []string {
	actions := map[string][]string{}
	for _, e := range es {
		if e.effect == of {
			actions[e.rest.shown] = append(actions[e.rest.shown], e.action.shown)
		}
	}
	var lines []string
	for rest, list := range actions {
		slices.Sort(list)
		lines = append(lines, prefix+strings.TrimSpace(strings.Join(slices.Compact(list), ", ")+" "+rest))
	}
	return lines
}
