package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Removal is what state loses when a resource is deleted in order to be made again: its
// own record first, then those of the children that AWS removes with it. A child that
// another parent keeps alive loses only its link.
func Removal(s *state.Stack, logicalID string) []state.Edit { return newFamily(s).removal(logicalID) }

// family finds a stack's children by the names that they give their parents.
type family struct {
	*state.Stack
	children map[mention][]string
}

type mention struct{ childType, property, parent string }

func newFamily(s *state.Stack) family {
	f := family{s, map[mention][]string{}}
	for _, id := range value.Keys(s.Resources) {
		r := s.Resources[id]
		for _, property := range r.Facts().ParentProperties() {
			for _, item := range items(value.Unhide(r.Properties[property])) {
				if name, ok := item.(string); ok {
					at := mention{r.Type, property, name}
					f.children[at] = append(f.children[at], id)
				}
			}
		}
	}
	return f
}

func (f family) removal(logicalID string) []state.Edit {
	gone := func(id string) state.Edit {
		return state.Edit{Stack: f.ID(), Part: state.Resources, Key: id, Recreating: true}
	}
	edits, seen := []state.Edit{gone(logicalID)}, map[string]bool{logicalID: true}
	for i := 0; i < len(edits); i++ {
		if edits[i].Record != nil {
			continue
		}
		parent := f.Resources[edits[i].Key]
		for _, kind := range parent.Facts().Children {
			for _, name := range names(parent) {
				for _, id := range f.children[mention{kind.Type, kind.Property, name}] {
					if seen[id] {
						continue
					}
					r, e := f.Resources[id], gone(id)
					rest := slices.DeleteFunc(slices.Clone(items(r.Properties[kind.Property])), isNameOf(parent))
					survives := len(rest) > 0 || kind.Link || r.Facts().HasOtherParents(r.Properties, kind.Property)
					if survives {
						e.Record = r.AsIncomplete()
						e.Record.Properties = value.With(r.Properties, rest, kind.Property)
					}
					edits = append(edits, e)
					seen[id] = true
				}
			}
		}
	}
	return edits
}

// items is a list, or a single value as a list of one.
func items(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

// names are a resource's id, Ref and ARN.
func names(r *state.Record) []string {
	arn, _ := r.Attribute("Arn")
	var all []string
	for _, v := range []any{r.PhysicalID, r.Ref(), arn} {
		if name, _ := value.Unhide(v).(string); name != "" && !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

func isNameOf(r *state.Record) func(any) bool {
	all := names(r)
	return func(v any) bool {
		name, _ := value.Unhide(v).(string)
		return slices.Contains(all, name)
	}
}
