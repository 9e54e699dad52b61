package wrapper

import (
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// withVersions is the request's stored properties, in which each secret that is sent again names its version.
// CloudFormation updates a resource only if its template changes, and a rotation alone does not change that.
func withVersions(r resource.Request) value.Object {
	props := r.Unrevealed
	for _, key := range r.Resends {
		props = value.With(props, value.Map(props[key], func(leaf any) any {
			text, isText := value.Unhide(leaf).(string)
			if !isText {
				return leaf
			}
			pinned, _ := value.ReplaceReferences(text, func(ref value.Reference) (string, error) { // the evaluator has checked them
				if version := r.SecretVersions[ref.Text]; version != "" {
					return ref.At(version), nil
				}
				return ref.Text, nil
			})
			if value.HasHidden(leaf) {
				return value.Hide(pinned)
			}
			return pinned
		}), key)
	}
	return props
}
