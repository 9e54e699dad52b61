package drift

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Actual is a record made from a template, with what AWS answered in each place where that differs. So the template's
// next deploy is planned from the truth. The template keeps its say wherever AWS cannot be compared with it: in its
// spellings, in secrets and write-only values, and about what it leaves out, which may be a default or someone else's.
func Actual(world *lookup.World, r *state.Record, answered value.Object) *state.Record {
	t, out := r.Facts(), r.Copy()
	if key := t.TagProperty(); key != "" && readsTags(world, r, answered) {
		live := catalog.TagsIn(answered[key])
		out.Own.StackTags = heldOf(r.Own.StackTags, catalog.TagsIn(r.Properties[key]), live)
		answered = value.With(answered, catalog.OnlyTags(answered[key], catalog.TagsIn(r.Properties[key])), key)
	}
	untagged := r.Copy()
	untagged.Own.StackTags = nil
	declared, live := readableSides(world, untagged, answered)
	c := comparer{t: t, root: declared}
	for _, key := range c.differing(live) {
		if r.Properties[key] == nil { // a generated name
			continue
		}
		actual := c.actual(r.Properties[key], declared[key], live[key], []string{key})
		if out.Properties = value.Without(out.Properties, key); actual != nil {
			out.Properties[key] = actual
		}
	}
	return out
}

// readsTags reports whether an answer without tags means that the resource has none.
func readsTags(world *lookup.World, r *state.Record, answered value.Object) bool {
	key := r.Facts().TagProperty()
	sent := value.Object{key: world.Sent(r, r.Properties, nil)[key]}
	return answered[key] != nil || catalog.Omit(sent, r.Facts().WriteOnly)[key] != nil
}

// heldOf gives those of the stack's tags that a resource has, with their live values. Its own tags override the stack's.
func heldOf(stackTags, own, live map[string]string) map[string]string {
	var held map[string]string
	for key, text := range stackTags {
		if _, overridden := own[key]; !overridden {
			var has bool
			if text, has = live[key]; !has {
				continue
			}
		}
		if held == nil {
			held = map[string]string{}
		}
		held[key] = text
	}
	return held
}

// actual is written with live in the places where that differs from readable, which is written without its write-only parts.
func (c comparer) actual(written, readable, live any, path []string) any {
	if readable == nil || c.same(readable, live, path) {
		return written
	}
	switch written := written.(type) {
	case value.Object:
		model, _ := readable.(value.Object)
		if got, isObject := reshaped(live, written).(value.Object); isObject || live == nil {
			return c.actualObject(written, model, got, path)
		}
	case []any:
		model, _ := readable.([]any)
		if len(model) == len(written) && live != nil {
			got, _ := reshaped(live, written).([]any)
			return c.actualList(written, model, withoutReserved(got), path)
		}
	}
	return live
}

func (c comparer) actualObject(written, readable, live value.Object, path []string) any {
	out := value.Object{}
	for key, v := range written {
		if at := append(slices.Clip(path), key); !c.sameMember(readable, live, at) {
			v = c.actual(v, readable[key], live[key], at)
		}
		if v != nil {
			out[key] = v
		}
	}
	if len(out) == 0 {
		return nil
	}
	return out
}

func (c comparer) actualList(written, readable, live []any, path []string) any {
	at := append(slices.Clip(path), "*")
	isShared := len(path) == 1 && c.t.SharesList(path[0])
	var out []any
	switch {
	case isShared || c.t.Unordered(path...) || setLike[path[len(path)-1]]:
		for i, item := range readable {
			if j := slices.IndexFunc(live, func(other any) bool { return c.same(item, other, at) }); j >= 0 {
				out, live = append(out, written[i]), slices.Delete(live, j, j+1)
			}
		}
		if !isShared { // or else the rest may be another resource's, and an update must not remove it
			out = append(out, live...)
		}
	case len(live) == len(written):
		for i := range written {
			item := c.actual(written[i], readable[i], live[i], at)
			if item == nil {
				item = live[i]
			}
			out = append(out, item)
		}
	default:
		out = live
	}
	if len(out) == 0 {
		return nil
	}
	return out
}
