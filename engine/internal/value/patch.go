package value

import "slices"

// Patch makes in onto the changes that lead from one value to another, and keeps whatever else onto has.
// Where both have changed one place, the patch wins. Nil is an absent value.
func Patch(onto, from, to any) any {
	switch {
	case Equal(from, to):
		return onto
	case Equal(onto, from):
		return to
	}
	if objects, ok := OfOneKind[Object]([3]any{onto, from, to}); ok {
		if out := PatchObject(objects[0], objects[1], objects[2]); len(out) > 0 {
			return out
		}
	} else if lists, ok := OfOneKind[[]any]([3]any{onto, from, to}); ok {
		if out := patchList(lists[0], lists[1], lists[2]); len(out) > 0 {
			return out
		}
	}
	return to
}

// OfOneKind gives three values as one kind, if each that is not nil is of that kind.
func OfOneKind[T any](values [3]any) (out [3]T, ok bool) {
	for i, v := range values {
		if out[i], ok = v.(T); !ok && v != nil {
			return out, false
		}
	}
	return out, true
}

// PatchObject is Patch for objects. It never gives nil.
func PatchObject(onto, from, to Object) Object {
	out := Object{}
	for _, key := range Keys(onto, to) {
		if v := Patch(onto[key], from[key], to[key]); v != nil {
			out[key] = v
		}
	}
	return out
}

func patchList(onto, from, to []any) []any {
	out, added := slices.Clone(onto), itemsNotIn(to, from)
	for _, old := range itemsNotIn(from, to) {
		if i := slices.IndexFunc(out, equalTo(old)); i >= 0 {
			out = slices.Delete(out, i, i+1)
			continue
		}
		// onto has changed the item too, or dropped it.
		theirs, successor := slices.IndexFunc(out, namedLike(old)), slices.IndexFunc(added, namedLike(old))
		if changed := itemsNotIn(out, from); nameOf(old) == nil && len(changed) == 1 && len(added) == 1 && len(onto) == len(from) {
			theirs, successor = slices.IndexFunc(out, equalTo(changed[0])), 0
		}
		switch {
		case theirs < 0:
		case successor < 0:
			out = slices.Delete(out, theirs, theirs+1)
		default:
			out[theirs] = Patch(out[theirs], old, added[successor])
			added = slices.Delete(added, successor, successor+1)
		}
	}
	for _, item := range itemsNotIn(added, out) {
		if i := slices.IndexFunc(out, namedLike(item)); i >= 0 && !slices.ContainsFunc(to, equalTo(out[i])) {
			out[i] = item
		} else {
			out = slices.Insert(out, min(slices.IndexFunc(to, equalTo(item)), len(out)), item)
		}
	}
	return out
}

func itemsNotIn(list, other []any) []any {
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool { return slices.ContainsFunc(other, equalTo(item)) })
}

func equalTo(v any) func(any) bool { return func(other any) bool { return Equal(v, other) } }

// namingFields are those by which the items of a list are usually told apart.
var namingFields = []string{"Key", "Id", "Sid", "Name", "IndexName", "PolicyName"}

func nameOf(item any) any {
	for _, field := range namingFields {
		if name := Get(item, field); name != nil {
			return name
		}
	}
	return nil
}

func namedLike(item any) func(any) bool {
	name := nameOf(item)
	return func(other any) bool { return name != nil && Equal(name, nameOf(other)) }
}
