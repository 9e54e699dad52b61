package night

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// check is how far the drift check of one top-level stack, with its nested stacks, has come.
type check struct {
	Root state.ID `json:"root"`
	// Stamp is that of the state which the rest is about. It is empty until the check has begun.
	Stamp string `json:"stamp,omitempty"`
	// Due are the resources that are still to be read, and Again those that wait for the lane's next try.
	Due   []place `json:"due,omitempty"`
	Again []place `json:"again,omitempty"`
	// NextTry is the first of the lane's tries at which the check may go on.
	NextTry int                 `json:"nextTry,omitempty"`
	Stacks  []events.StackDrift `json:"stacks,omitempty"` // what is settled
	Refusal *events.Problem     `json:"refusal,omitempty"`
}

// place is a resource in a tree of stacks.
type place struct {
	Stack     string `json:"stack"`
	LogicalID string `json:"logicalId"`
}

func checkKey(a app, root state.ID) string { return a.Site.ID + "/" + root.String() }

// done is false for a nil check, which has not begun.
func (c *check) done() bool {
	return c != nil && (c.Refusal != nil || c.Stamp != "" && len(c.Due)+len(c.Again) == 0)
}

// begin forgets what was found so far, and makes every resource of a tree due.
func (c *check) begin(tree state.Tree) {
	*c = check{Root: c.Root, Stamp: tree.Stamp()}
	for _, id := range tree.IDs() {
		c.Stacks = append(c.Stacks, events.StackDrift{
			Stack: id.Name, Region: id.Region, Drifted: []events.ResourceDrift{}, Unknown: []events.ResourceDrift{},
		})
		for _, logicalID := range value.Keys(tree[id].Resources) {
			c.Due = append(c.Due, place{id.Name, logicalID})
		}
	}
}

// settle adds the findings about some resources of one stack.
func (c *check) settle(part events.StackDrift) {
	s := &c.Stacks[slices.IndexFunc(c.Stacks, func(s events.StackDrift) bool { return s.Stack == part.Stack })]
	s.InSync += part.InSync
	s.Drifted = append(s.Drifted, withoutText(part.Drifted)...)
	s.Unknown = append(s.Unknown, withoutText(part.Unknown)...)
	s.Partial = append(s.Partial, withoutText(part.Partial)...)
	s.Ignored = append(s.Ignored, withoutText(part.Ignored)...)
}

// only is a tree with no other resources than some.
func only(tree state.Tree, region string, places []place) state.Tree {
	part := state.Tree{}
	for _, p := range places {
		id := state.ID{Name: p.Stack, Region: region}
		if part[id] == nil {
			part[id] = new(*tree[id])
			part[id].Resources = map[string]*state.Record{}
		}
		part[id].Resources[p.LogicalID] = tree[id].Resources[p.LogicalID]
	}
	return part
}

func placesOf(stack string, rows []events.ResourceDrift) []place {
	places := make([]place, len(rows))
	for i, r := range rows {
		places[i] = place{stack, r.LogicalID}
	}
	return places
}
