package state

import "maps"

// Link ties a resource to something that its stack does not declare, as a role to a managed policy.
type Link struct {
	Kind string `json:"kind"` // of the other end, in words
	Name string `json:"name"`
	// Restorable says that the link can be made again for a new resource.
	Restorable bool `json:"restorable,omitempty"`
}

// Detachment is the links that a resource gives up in order to be made again.
type Detachment struct {
	Type  string `json:"resourceType"`
	Links []Link `json:"links"`
}

// SetDetached notes the links that a resource is owed. Nil says that it has them back.
func SetDetached(id ID, logicalID string, d *Detachment) Edit {
	return Edit{Stack: id, Part: Detached, Key: logicalID, Detachment: d}
}

// noteDetached keeps a resource's links until it has them back or has left the stack. A later
// resource with its logical id must not inherit its access.
func (s *Stack) noteDetached(e Edit) {
	switch {
	case e.Part == Detached && e.Detachment != nil:
		if s.Own.Detached == nil {
			s.Own.Detached = map[string]*Detachment{}
		}
		s.Own.Detached[e.Key] = e.Detachment
	case e.Part == Detached, e.Part == Resources && e.Record == nil && s.leavesForGood(e):
		delete(s.Own.Detached, e.Key)
	case e.Part == Unfinished && e.Key == "":
		maps.DeleteFunc(s.Own.Detached, func(logicalID string, _ *Detachment) bool { return s.Resources[logicalID] == nil })
	}
}

func (s *Stack) leavesForGood(drop Edit) bool {
	return !drop.Recreating && s.Resources[drop.Key] != nil
}
