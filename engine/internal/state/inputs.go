package state

import (
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// InputsVersion is the version of Inputs that is written.
const InputsVersion = 1

// Given is the part of a state file that holds its Inputs.
const Given Part = "inputs"

// Inputs is what the last deploy gave a top-level stack besides its template. It is never changed in place.
// A stack that an earlier release or another tool deployed has none.
type Inputs struct {
	Version int `json:"version"`
	// Parameters has the value of each parameter, also if that was its default. Passed names the others.
	Parameters value.Object `json:"parameters,omitempty"`
	Passed     []string     `json:"passed,omitempty"`
	// TagsHeld says that resources may be behind Tags, and are left so until the stack's tags change.
	TagsHeld bool              `json:"tagsHeld,omitempty"`
	Tags     map[string]string `json:"tags,omitempty"`
	Vault    map[string]string `json:"vault,omitempty"`
}

// SetInputs sets a stack's inputs, or drops them if they are nil.
func SetInputs(id ID, in *Inputs) Edit {
	return Edit{Stack: id, Part: Given, Header: &Header{Inputs: in}}
}

// Inputs is what the file records. A nil stack has none.
func (s *Stack) Inputs() *Inputs {
	if s == nil {
		return nil
	}
	return s.Own.Inputs
}

// FollowsTags reports whether every difference between the stack's tags and a resource's is due to be sent.
func (in *Inputs) FollowsTags() bool { return in != nil && !in.TagsHeld }

// Equal reports whether storing other in the place of in would change nothing.
func (in *Inputs) Equal(other *Inputs) bool {
	if in == nil || other == nil {
		return in == other
	}
	sameValues := value.Equal(in.Parameters, other.Parameters) || len(in.Parameters)+len(other.Parameters) == 0
	sameMasks := !slices.ContainsFunc(value.Keys(in.Parameters), func(name string) bool {
		return value.HasHidden(in.Parameters[name]) != value.HasHidden(other.Parameters[name])
	})
	return sameValues && sameMasks && slices.Equal(in.Passed, other.Passed) && in.TagsHeld == other.TagsHeld && maps.Equal(in.Tags, other.Tags)
}

// hiddenLike hides each value that is secret in newer inputs.
func (in *Inputs) hiddenLike(newer *Inputs) *Inputs {
	if in == nil || newer == nil {
		return in
	}
	out := *in
	out.Parameters = value.HideLike(in.Parameters, newer.Parameters)
	return &out
}

const parametersRoot = "/parameters"

func (v *Vault) sealInputs(in *Inputs) *Inputs {
	if in == nil {
		return nil
	}
	out := *in
	out.Vault = nil
	v.seal(in.Parameters, parametersRoot, in.Vault, &out.Vault)
	return &out
}

func (v *Vault) openInputs(in *Inputs) *Inputs {
	if in == nil {
		return nil
	}
	out := *in
	out.Parameters = v.open(in.Parameters, parametersRoot, in.Vault)
	return &out
}
