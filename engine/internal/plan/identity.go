package plan

import (
	"fmt"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
)

// TopIdentity is the identity that a top-level stack has, or else the one that a run gives it.
// That derives from the run, so that planning again after an approval gives the same digest.
func TopIdentity(run string, id state.ID, stored *state.Stack) state.Identity {
	if stored != nil {
		return stored.Identity()
	}
	return state.NewIdentity(Token(run, id.String()))
}

// NestedIdentity is TopIdentity for a nested stack of u. stored is its state and row its record in u's, if any.
func (u *Unit) NestedIdentity(run, logicalID string, stored *state.Stack, row *state.Record) state.Identity {
	switch {
	case stored != nil:
		return stored.Identity()
	case row != nil: // its file is gone, and the parent has read its id already
		return state.IdentityFromARN(row.PhysicalID)
	}
	return state.NewNestedIdentity(Token(run, u.ID.Child(logicalID).String()), u.Identity.StackName(u.ID), logicalID)
}

// Where is what a stack's template sees of the place that it is deployed to.
func Where(id state.ID, identity state.Identity, account string) template.Identity {
	return template.Identity{
		Account: account, Region: id.Region, Stack: identity.StackName(id), StackID: identity.StackID(id, account),
	}
}

// NestedID is the physical id of a nested stack's row, which is also its Ref: the stack's own
// AWS::StackId. A stack that has no name of its own has cdkd's id instead.
func NestedID(id state.ID, identity state.Identity, account string) string {
	if identity.Name != "" {
		return identity.StackID(id, account)
	}
	parent, logicalID, _ := id.Parent()
	return fmt.Sprintf("arn:cdkd-local:%s:%s:nested-stack/%s/%s", id.Region, account, parent.Name, logicalID)
}

// recordIdentities has the first step of each new stack store its identity, ahead of anything that is named from it.
func (s *stack) recordIdentities() {
	for _, child := range s.children {
		child.recordIdentities()
	}
	isNew, writesState := s.old(s.id) == nil, s.begin.Action != Gate
	if isNew && writesState && s.unit != nil {
		s.begin.Edits = append(s.begin.Edits, state.SetIdentity(s.id, s.unit.Identity))
	}
}
