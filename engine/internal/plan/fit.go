package plan

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Resolved is an Ensure step at apply, when all its values are known.
type Resolved struct {
	Current *state.Record // nil if the stack does not have the resource
	Want    *state.Record
	Diff    Comparison // of the two
	// Rejected says that AWS has refused what was planned in a way that --replace overcomes.
	Rejected bool
}

// Move is the next thing that an Ensure step does.
type Move string

// The moves.
const (
	MoveRecord Move = "record" // AWS matches the template, so at most the record changes
	MoveUpdate Move = "update" // on the step's UpdateRoute
	MoveCreate Move = "create" // on the step's NewRoute, beside the old resource if there is one
	MoveDelete Move = "delete" // the old resource goes ahead of the create
)

// Fit gives the move that a resolved step needs, or refuses it if that is more than was approved.
// With FitUses, it is the check between a plan and what is applied.
func (s *Step) Fit(r Resolved, request events.Request) (Move, error) {
	switch {
	case r.Current == nil:
		return s.fitCreate()
	case s.Replacement == events.Recreated || r.Rejected:
		return s.fitReplacement(r, request, true, "an update that AWS rejects")
	case s.Forced || len(r.Diff.Replacing) > 0 && s.MayReplace():
		return s.fitReplacement(r, request, s.DeleteFirst || s.resumesCreate(), changing(r.Diff))
	case s.resends(r):
		return MoveUpdate, nil
	case len(r.Diff.Changed) == 0 && !r.Current.Own.Incomplete:
		return MoveRecord, nil
	case s.UpdateRoute(r.Current) == "" && !r.Current.Own.Incomplete && r.Diff.besidesStackTags(r.Current, r.Want.Own.StackTags).onlyMasked():
		return MoveRecord, nil
	case s.UpdateRoute(r.Current) == "":
		return "", Exceeded("its properties differ in " + strings.Join(r.Diff.Changed, ", "))
	}
	return MoveUpdate, nil
}

// MayReplace reports whether the plan allows for a change of a create-only property.
func (s *Step) MayReplace() bool { return s.Replacement != "" || s.resumesCreate() }

// UpdateRoute is the route on which the step may update a resource, or is empty if it may not.
func (s *Step) UpdateRoute(current *state.Record) events.Route {
	if s.resumesCreate() {
		return current.ProvisionedBy
	}
	route := s.Route
	if onlyCreates := s.Route == "" && s.Replacement == ""; onlyCreates { // so it has inherited the resource
		route = s.NewRoute
	}
	if crossesOver := route != "" && current.Wrapped() != (route == events.CloudFormation); crossesOver {
		return current.ProvisionedBy // no update takes a resource into a wrapper, or out of one
	}
	return route
}

// Wraps reports whether the step leaves its resource on the CloudFormation route. current may be nil.
func (s *Step) Wraps(current *state.Record) bool {
	if current == nil || s.Forced || s.Replacement == events.Recreated {
		return s.NewRoute == events.CloudFormation
	}
	return current.Wrapped()
}

// resumesCreate reports whether the step's resource, if it has one, is what a killed run's create made.
func (s *Step) resumesCreate() bool { return s.Part == state.Pending }

func (s *Step) fitCreate() (Move, error) {
	if s.NewRoute == "" {
		return "", Exceeded("it would have to be created")
	}
	return MoveCreate, nil
}

func (s *Step) fitReplacement(r Resolved, request events.Request, deleteFirst bool, cause string) (Move, error) {
	retained := r.Want.UpdateReplacePolicy == state.Retain
	// A recreate's target was examined in the plan, and a pending create was never in use.
	examined := s.Replacement == events.Recreated || s.resumesCreate()
	losesData := !retained && dataLoss(r.Current) != ""
	if losesData && !examined && !request.ForceStatefulRecreation {
		return "", blocked(r.Current, cause)
	}
	needsItsName := holdsName(r.Current, r.Want, r.Want.Facts())
	mayDeleteFirst := !retained && (deleteFirst || request.Replace)
	switch {
	case needsItsName && !mayDeleteFirst:
		return "", Collision(retained)
	case needsItsName || deleteFirst && !retained:
		return MoveDelete, nil
	}
	return s.fitCreate()
}

// Exceeded refuses a step that needs more than its plan allows.
func Exceeded(why string) error {
	return fault.New(fault.PlanExceeded, "Deploy again, to plan with today's values.", "it needs more than was planned: %s", why)
}
