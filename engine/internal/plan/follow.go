package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// distinctive is the length from which an id is recognized inside a longer text.
const distinctive = 12

// followKey is a resource's key in a step's Follow, which spans the stacks of one tree.
func followKey(id state.ID, logicalID string) string { return id.Name + "/" + logicalID }

// Followed lists the resources in the step's Follow, with their earlier records.
func (s *Step) Followed(yield func(id state.ID, logicalID string, was *state.Record)) {
	for _, key := range value.Keys(s.Follow) {
		name, logicalID, _ := strings.Cut(key, "/")
		yield(state.ID{Name: name, Region: s.Stack.Region}, logicalID, s.Follow[key])
	}
}

// Refresh is props with the ids and attributes of the followed resources brought up to
// date. A rollback has no template to evaluate.
func (s *Step) Refresh(props value.Object, current func(id state.ID, logicalID string) *state.Record) value.Object {
	whole := map[string]any{}
	var parts []string
	pair := func(before, after any) {
		text, _ := before.(string)
		recognizable := text != "" && text != value.Mask
		if recognizable && after != nil && !value.Equal(before, after) {
			whole[text] = after
			if _, ok := after.(string); ok && len(text) >= distinctive {
				parts = append(parts, text)
			}
		}
	}
	s.Followed(func(id state.ID, logicalID string, was *state.Record) {
		if now := current(id, logicalID); now != nil {
			pair(was.Ref(), now.Ref())
			for _, name := range value.Keys(was.Attributes) {
				after, _ := now.Attribute(name)
				pair(was.Attributes[name], after)
			}
		}
	})
	if len(whole) == 0 {
		return props
	}
	slices.SortFunc(parts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, text := range parts {
		if after, ok := whole[text].(string); ok {
			pairs = append(pairs, text, after)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return value.MapObject(props, func(leaf any) any {
		text, ok := leaf.(string)
		if !ok {
			return leaf
		} else if after, ok := whole[text]; ok {
			return after
		}
		return replacer.Replace(text)
	})
}

// mentions reports whether a value names a resource.
func mentions(v any, r *state.Record) bool {
	all := names(r)
	return value.Any(v, func(leaf any) bool {
		text, _ := leaf.(string)
		return slices.ContainsFunc(all, func(name string) bool {
			return text == name || len(name) >= distinctive && strings.Contains(text, name)
		})
	})
}

// Revertible is as much of props as an update on a resource's present route can give it.
// It also names the properties that must keep their present values.
func Revertible(facts Facts, region string, now *state.Record, props value.Object) (out value.Object, fixed []string) {
	diff := Compare(now, props, func() *catalog.Type { return facts.Type(region, now.Type) })
	fixed = diff.Replacing
	for _, key := range diff.Changed {
		if isLost := value.HasSecret(now.Properties[key]) && hasMask(props[key]); isLost {
			fixed = distinct(fixed, []string{key})
		}
	}
	if now.ProvisionedBy == events.SDK {
		gaps, _ := facts.Gaps(now.Type, catalog.Omit(props, now.Facts().ReadOnly))
		fixed = distinct(fixed, slices.DeleteFunc(gaps, func(key string) bool { return !slices.Contains(diff.Changed, key) }))
	}
	out = value.Without(diff.After, fixed...)
	for _, key := range fixed {
		if v := now.Properties[key]; v != nil {
			out = value.With(out, v, key)
		}
	}
	return out, fixed
}
