package template

import (
	"strconv"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func mayHoldReference(leaf any) bool {
	if s, ok := leaf.(string); ok {
		return value.HasReference(s)
	}
	return value.HasHidden(leaf)
}

// onlySecretReferences reports whether v is made of references that are certain to stay as
// text. Text beside them could itself be secret.
func onlySecretReferences(v any) bool {
	return !value.Any(v, func(leaf any) bool {
		s, _ := leaf.(string)
		rest, err := value.ReplaceReferences(s, func(ref value.Reference) (string, error) {
			if ref.Service == value.SSM {
				return ref.Text, nil
			}
			return "", nil
		})
		return s == "" || rest != "" || err != nil
	})
}

// resolve replaces the public references in an evaluated value, and checks the others.
func (e *evaluator) resolve(v any) (any, error) {
	var err error
	switch v := v.(type) {
	case string:
		return e.resolveText(v)
	case value.Hidden:
		return lift("a dynamic reference", v, e.resolve)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			if out[i], err = e.resolve(item); err != nil {
				return nil, within(err, strconv.Itoa(i))
			}
		}
		return out, nil
	case value.Object:
		out := make(value.Object, len(v))
		for _, key := range value.Keys(v) {
			if out[key], err = e.resolve(v[key]); err != nil {
				return nil, within(err, key)
			}
		}
		return out, nil
	}
	return v, nil
}

func (e *evaluator) resolveText(s string) (any, error) {
	if !value.HasReference(s) {
		return s, nil
	}
	var parts []any
	last := 0
	for _, span := range value.ReferenceSpans(s) {
		v, err := e.reference(s[span[0]:span[1]])
		if err != nil {
			return nil, err
		}
		parts, last = append(parts, s[last:span[0]], v), span[1]
	}
	joined, err := concatenate("a dynamic reference", append(parts, s[last:]))
	if err != nil {
		return nil, err
	}
	// A public value may have completed a reference around it.
	return lift("a dynamic reference", joined, func(plain any) (any, error) {
		text, _ := plain.(string)
		if _, err := value.ReplaceReferences(text, func(value.Reference) (string, error) { return "", nil }); err != nil {
			return nil, badReference(err)
		}
		return text, nil
	})
}

func (e *evaluator) reference(text string) (any, error) {
	ref, err := value.ParseReference(text)
	if err != nil {
		return nil, badReference(err)
	}
	if ref.Service != value.SSM {
		return text, nil
	}
	name := ref.ID
	if ref.Version != "" {
		name += ":" + ref.Version
	}
	v, secure, err := e.env.SSM(name)
	if err != nil || secure {
		return text, err
	}
	return v, e.spend(sizeOf(v))
}

func badReference(err error) error {
	return fault.New(fault.InvalidDynamicReference, fixTemplate, "%v", err)
}
