package drift

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// comparer says, for an import, whether AWS holds what a template declares. It passes over all else.
type comparer struct {
	t    *catalog.Type
	root value.Object // the declared properties that can be read
}

// Observe gives what AWS answered to an import as a record's baseline.
func Observe(world *lookup.World, r *state.Record, answered value.Object) value.Object {
	_, live := readableSides(world, r, answered)
	return live
}

// readableSides gives what a record declares and what AWS answered, without what only one of them can have.
func readableSides(world *lookup.World, recorded *state.Record, answered value.Object) (declared, live value.Object) {
	r, t := asRead(world, recorded), recorded.Facts()
	// An SDK provider can read some of what the schema calls write-only.
	unread := slices.DeleteFunc(slices.Clone(t.WriteOnly), func(path []string) bool { return value.Get(answered, path...) != nil })
	readable := func(o value.Object) value.Object { return catalog.Omit(o, slices.Concat(t.ReadOnly, unread)) }
	declared = world.Sent(r, r.Properties, nil)
	if r.ProvisionedBy == events.SDK { // what a provider cannot send, it does not read
		gaps, _ := world.Gaps(r.Type, r.Properties)
		declared = value.Without(declared, gaps...)
	}
	return readable(declared), storable(readable(answered), declared)
}

// differing lists the top-level keys that differ.
func (c comparer) differing(live value.Object) []string {
	return slices.DeleteFunc(value.Keys(c.root), func(key string) bool { return c.sameMember(c.root, live, []string{key}) })
}

// sameMember compares the member of two objects that the path ends in. AWS may hold a
// template's value in another form, which the type's schema states.
func (c comparer) sameMember(want, got value.Object, path []string) bool {
	key := path[len(path)-1]
	return c.same(want[key], got[key], path) || c.t.ReadsBackAs(c.root, want, path, got[key])
}

func (c comparer) same(want, got any, path []string) bool {
	if secretLeaf(want) || secretLeaf(got) { // a rotation is not drift, and nothing else can be told from it
		return true
	} else if got == nil || want == nil {
		return empty(want) && empty(got)
	}
	want, got = reshaped(want, got), reshaped(got, want)
	switch want := want.(type) {
	case value.Object:
		got, ok := got.(value.Object)
		return ok && !slices.ContainsFunc(value.Keys(want), func(key string) bool {
			return !strings.HasPrefix(key, reservedTag) && !c.sameMember(want, got, append(slices.Clip(path), key))
		})
	case []any:
		got, _ := got.([]any)
		return c.sameList(withoutReserved(want), withoutReserved(got), path)
	}
	return value.Alike(want, got) || value.Equal(want, got)
}

func (c comparer) sameList(want, got []any, path []string) bool {
	same := func(a, b any) bool { return c.same(a, b, append(slices.Clip(path), "*")) }
	if len(want) != len(got) || slices.EqualFunc(want, got, same) {
		return len(want) == len(got)
	}
	if !c.t.Unordered(path...) && !setLike[path[len(path)-1]] {
		return false
	}
	for _, item := range want {
		i := slices.IndexFunc(got, func(other any) bool { return same(item, other) })
		if i < 0 {
			return false
		}
		got = slices.Delete(got, i, i+1)
	}
	return true
}

// setLike are the lists that mean a set in every type: tags, and those of the policy language.
var setLike = map[string]bool{
	"Tags": true, "Statement": true, "Action": true, "NotAction": true, "Resource": true, "NotResource": true, "AWS": true, "Service": true,
}

// reservedTag starts the tags that AWS adds.
const reservedTag = "aws:"

func withoutReserved(list []any) []any {
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool {
		key, _ := value.Get(item, "Key").(string)
		return strings.HasPrefix(key, reservedTag)
	})
}

// reshaped gives v the shape of the other side, where AWS takes both: a document may be a
// string, and a list of one may be its item.
func reshaped(v, other any) any {
	text, isText := v.(string)
	_, isList := v.([]any)
	_, otherIsObject := other.(value.Object)
	_, otherIsText := other.(string)
	var document value.Object
	if isText && (otherIsObject || otherIsText) && strings.HasPrefix(strings.TrimSpace(text), "{") && value.Decode([]byte(text), &document) == nil {
		return document
	} else if _, otherIsList := other.([]any); otherIsList && !isList {
		return []any{v}
	}
	return v
}

func secretLeaf(v any) bool {
	switch v.(type) {
	case value.Object, []any:
		return false
	}
	return value.HasSecret(v)
}

// empty reports whether a value says nothing that its absence would not.
func empty(v any) bool {
	return !value.Any(v, func(leaf any) bool {
		text, _ := value.Text(leaf)
		return text != "" && text != "false" && text != "0" || value.HasHidden(leaf)
	})
}

// storable is a live value with the model's own secret leaves in the place of whatever AWS
// holds there. Where the two differ in shape, that is masked.
func storable(live, model value.Object) value.Object {
	secrets := map[string]any{}
	value.MapAt(model, "", func(pointer string, leaf any) any {
		if value.HasSecret(leaf) {
			secrets[pointer] = leaf
		}
		return nil
	})
	return value.MapAt(value.HideLike(live, model), "", func(pointer string, leaf any) any {
		if secret, ok := secrets[pointer]; ok {
			return secret
		}
		return leaf
	}).(value.Object)
}
