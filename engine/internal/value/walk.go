package value

import (
	"strconv"
	"strings"
)

// Map copies a value with f applied to each leaf.
func Map(v any, f func(leaf any) any) any {
	switch v := v.(type) {
	case Object:
		return MapObject(v, f)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = Map(item, f)
		}
		return out
	}
	return f(v)
}

// MapObject is Map for an object. Nil stays nil.
func MapObject(o Object, f func(leaf any) any) Object {
	if o == nil {
		return nil
	}
	out := make(Object, len(o))
	for key, item := range o {
		out[key] = Map(item, f)
	}
	return out
}

var pointerEscape = strings.NewReplacer("~", "~0", "/", "~1")

// PointerStep is a key as a JSON pointer spells it.
func PointerStep(key string) string { return pointerEscape.Replace(key) }

// MapAt is Map that also gives f each leaf's JSON pointer, starting from root.
func MapAt(v any, root string, f func(pointer string, leaf any) any) any {
	switch v := v.(type) {
	case Object:
		if v == nil {
			return v
		}
		out := make(Object, len(v))
		for key, item := range v {
			out[key] = MapAt(item, root+"/"+pointerEscape.Replace(key), f)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = MapAt(item, root+"/"+strconv.Itoa(i), f)
		}
		return out
	}
	return f(root, v)
}

// Any reports whether some leaf satisfies f.
func Any(v any, f func(leaf any) bool) bool {
	switch v := v.(type) {
	case Object:
		for _, item := range v {
			if Any(item, f) {
				return true
			}
		}
		return false
	case []any:
		for _, item := range v {
			if Any(item, f) {
				return true
			}
		}
		return false
	}
	return f(v)
}

// FindUnknown merges the Unknown leaves of a value: the result is Maybe only if all are.
func FindUnknown(v any) (merged Unknown, found bool) {
	merged.Maybe = true
	Any(v, func(leaf any) bool {
		if u, ok := leaf.(Unknown); ok {
			found, merged.Maybe = true, u.Maybe
		}
		return !merged.Maybe
	})
	return merged, found
}

// Known reports whether a value has no Unknown leaf.
func Known(v any) bool {
	_, found := FindUnknown(v)
	return !found
}

// HasHidden reports whether a value has a Hidden leaf.
func HasHidden(v any) bool {
	return Any(v, func(leaf any) bool { _, ok := leaf.(Hidden); return ok })
}

// HasSecret reports whether a value holds a Hidden leaf, a mask or a reference.
func HasSecret(v any) bool {
	return HasHidden(v) || Any(v, func(leaf any) bool {
		s, _ := leaf.(string)
		return s == Mask || HasReference(s)
	})
}
