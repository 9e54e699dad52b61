package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// nameClaim is what must happen before a new resource takes a name that its template gives. The zero value is nothing.
type nameClaim struct {
	leftover string // the slot of a half-made resource of ours that has the name, and is deleted first
	probe    bool   // AWS is asked whether someone else has it
}

func (s subject) claimName() nameClaim {
	hasGivenName := s.name == "" && s.t.Collides(s.want.Properties, s.want.Properties)
	if !hasGivenName {
		return nameClaim{}
	}
	for _, slot := range value.Keys(s.state.Own.Leftovers) {
		left := s.state.Own.Leftovers[slot]
		if left.Own.Incomplete && s.wantsNameOf(left) {
			return nameClaim{leftover: slot}
		}
	}
	return nameClaim{probe: true}
}

// wantsNameOf reports whether the template gives the resource the name that another template gave r.
func (s subject) wantsNameOf(r *state.Record) bool {
	return r.Type == s.want.Type && s.t.Collides(r.Properties, s.want.Properties)
}

// keepsName reports whether a new resource would need the name that the old one holds.
func (s subject) keepsName() bool { return holdsName(s.old, s.want, s.t) }

// holdsName reports whether a resource has the name that a new one, of the type t, is to have.
func holdsName(old, want *state.Record, t *catalog.Type) bool {
	return old.Type == want.Type && t.Collides(old.Named(old.Properties), want.Properties)
}

// nameFits reports whether an earlier generated name will do: a FIFO queue's must end in .fifo, and no other's may.
func (s subject) nameFits(earlier string) bool {
	return earlier != "" && s.name != "" && path.Ext(earlier) == path.Ext(s.name)
}

// reusedName is the generated name that a deleted resource had, if it can have that again, or else a new one.
func (s subject) reusedName(earlier string) string {
	if s.nameFits(earlier) && !s.t.SlowToFreeName() {
		return earlier
	}
	return s.name
}

// nameAfterDelete is the generated name of a resource that is deleted ahead of its create, and whether its Ref stays.
func (s subject) nameAfterDelete(diff Comparison) (generated string, sameRef bool) {
	namePath := s.t.NamePath()
	if namePath == nil || s.typeChanges() {
		return s.name, false
	}
	generated = s.reusedName(s.old.Own.GeneratedName)
	given, _ := value.Get(s.want.Properties, namePath...).(string)
	name := cmp.Or(given, generated)
	sameName := name != "" && name == value.Get(s.old.Named(s.old.Properties), namePath...)

	ref, _ := s.old.Ref().(string)
	endsInName := strings.HasSuffix(ref, ":"+name) || strings.HasSuffix(ref, "/"+name)
	// An ARN or URL also holds a path or a parent, which are create-only.
	followsFromName := s.t.UniqueName() && len(diff.Replacing) == 0 && endsInName
	return generated, sameName && (s.t.RefIsName() || followsFromName)
}

// NameTaken refuses to adopt a resource that merely has the template's name.
func NameTaken(r *state.Record) error {
	name := "its name"
	if namePath := r.Facts().NamePath(); namePath != nil {
		name = "the name " + value.JSON(value.Get(r.Named(r.Properties), namePath...))
	}
	return fault.New(fault.NameTaken, "Choose another name, or adopt the resource with `stackrun import`.",
		"another %s already has %s", r.Type, name)
}

// nameTaken is NameTaken, unless the holder is in the state of a stack outside the run.
func (s *stack) nameTaken(logicalID string, r *state.Record) error {
	stacks, _ := s.Facts.States() // without them the refusal is only less exact
	others := slices.DeleteFunc(slices.Clone(stacks), func(other *state.Stack) bool { return slices.Contains(s.Stacks, other.ID().Root()) })
	owner, isOurs := OwnerOf(r.Things(s.id.Region), others)
	if !isOurs || owner.Stack.Region != s.id.Region {
		return NameTaken(r)
	}
	move := owner.Stack.Name + "." + owner.LogicalID + "=" + s.id.Name + "." + logicalID
	return fault.New(fault.NameTaken,
		"Choose another name. If it is the same resource, this looks like a rename: deploy with --refactor --move "+move+
			", and select both stacks if the app has both.",
		"another %s already has its name, and that is %s", r.Type, owner.seenFrom(s.id))
}
