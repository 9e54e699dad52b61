package compare

import (
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// isSecret reports whether a value is one secret leaf.
func isSecret(v any) bool { return !isList(v) && !isObject(v) && value.HasSecret(v) }

// isUnreadable reports whether a value is a secret leaf whose content is not at hand: a reference or a mask.
func isUnreadable(v any) bool { return isSecret(v) && value.HasSecret(value.Unhide(v)) }

// secret compares a place where a side is a secret. An answer that echoes a reference's present value is that reference.
func (w *walker) secret(at place, want, got any) any {
	switch {
	case got == nil && (!w.SDK || want == value.Mask): // handlers withhold secrets that their schemas do not mention
	case got == nil && !w.same(at, value.Unhide(withoutReferences(want)), nil):
		return w.differ(at, want, nil)
	case got == nil, want != value.Mask && value.Equal(want, got):
		return want
	case isUnreadable(want) || isUnreadable(got):
	case w.same(at, value.Unhide(want), value.Unhide(got)):
		return want
	default:
		return w.differ(at, want, hidden(got))
	}
	w.skip(at.path, events.BlindSecret)
	return want
}

// withoutReferences has some plain text in the place of a secret that is not at hand.
func withoutReferences(v any) any {
	if isUnreadable(v) {
		return "secret"
	}
	return v
}

func (w *walker) findSecrets(at place, v any) {
	switch v := v.(type) {
	case value.Object:
		for key, member := range v {
			w.findSecrets(at.at(key), member)
		}
	case []any:
		for _, item := range v {
			w.findSecrets(at.at("*"), item)
		}
	default:
		if value.HasSecret(v) {
			w.secretPaths[at.String()] = true
		}
	}
}

// shown is a value of AWS's with all hidden that may be a secret.
func (w *walker) shown(at place, got any) any {
	if w.secretPaths[at.String()] || !isList(got) && w.secretPaths[at.at("*").String()] {
		return hidden(got)
	}
	switch got := got.(type) {
	case value.Object:
		at.plain = at.plain || isPolicy(got)
		keyField, valueField := tagFieldsAt(at, got)
		out := make(value.Object, len(got))
		for key, member := range got {
			out[key] = w.shown(at.at(key), member)
		}
		if name, isTag := got[keyField].(string); isTag && got[valueField] != nil && !w.secretPaths[at.at(valueField).String()] {
			out[valueField] = w.shown(place{path: at.path, plain: true}.at(name), got[valueField])
		}
		return out
	case []any:
		out := make([]any, len(got))
		for i, item := range got {
			out[i] = w.shown(at.at("*"), item)
		}
		return out
	case string:
		parsed, isDocument := document(got)
		if isDocument && w.Type.Declares(at.path...) {
			if value.HasHidden(w.shown(at, parsed)) {
				return hidden(got)
			}
		} else if got != "" && w.Type.MayBeSecret(at.path, got, at.plain) {
			return hidden(got)
		}
	}
	return got
}

// hidden hides each leaf of a value.
func hidden(v any) any {
	return value.Map(v, func(leaf any) any {
		if leaf == nil || value.HasHidden(leaf) {
			return leaf
		}
		return value.Hide(leaf)
	})
}
