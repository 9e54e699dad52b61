package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func invalidTarget(next, format string, args ...any) *events.Problem {
	return fault.New(fault.RecreateTargetsInvalid, next, format, args...)
}

func distinct(lists ...events.List) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func (p *planner) targetIDs() []string {
	return distinct(p.Request.RecreateViaCcAPI, p.Request.RecreateViaSdkProvider, p.Request.RecreateViaCloudFormation)
}

// findTargets checks the recreate targets that this stack has, and finds their children.
func (s *stack) findTargets() {
	parents := s.targetIDs()
	if s.root.stack != s {
		parents = nil
	}
	for _, id := range parents {
		r, declared := s.declared[id]
		was := s.was.Resources[id]
		_, missing := s.was.Own.Missing[id]
		s.targets[id] = s.targets[id] || declared || was != nil
		switch {
		case declared && missing:
			s.fail(invalidTarget("Deploy without the flag, which creates it.",
				"an earlier recreate deleted it and did not finish"), s.id, id)
		case declared && was == nil:
			s.fail(invalidTarget("Deploy without the flag: a new resource is routed by itself.",
				"it has not been created yet"), s.id, id)
		case declared && catalog.Lookup(r.Type).Nested:
			s.fail(unfit(catalog.Lookup(r.Type).RecreateRefusal()), s.id, id)
		case !declared && was != nil:
			s.warn(fault.New(fault.RecreateTargetDeleted, "",
				"it is no longer in the template, so it is deleted and not created again"), s.id, id)
		}
	}
	if s.Request.Replace {
		parents = value.Keys(s.was.Resources)
	}
	s.parentage = newParentage(s.was, parents)
}

// reportUnknownTargets reports the ids in flags that apply to nothing.
func (d *deployment) reportUnknownTargets() {
	declared, onCC := map[string]bool{}, map[string]bool{}
	ids := distinct(d.targetIDs(), d.Request.PinCcAPI)
	for _, s := range d.stacks {
		if s.unit == nil { // it may well have them, and has an error of its own
			return
		}
		for _, id := range ids {
			_, has := s.declared[id]
			was := s.was.Resources[id]
			declared[id] = declared[id] || has
			onCC[id] = onCC[id] || was != nil && was.ProvisionedBy == events.CloudControl
		}
	}
	for _, id := range d.targetIDs() {
		switch {
		case d.targets[id] || d.app.othersDeclare(id):
			continue
		case declared[id]:
			d.fail(invalidTarget("Deploy without the flag, and have it replaced: give it a new logical id, and a new name if it has one.",
				"it is in a nested stack, and only resources of a top-level stack can be recreated"), state.ID{}, id)
		default:
			d.fail(invalidTarget("`stackrun state resources <stack>` lists the logical ids.",
				"no selected stack has this logical id"), state.ID{}, id)
		}
	}
	for _, id := range distinct(d.Request.PinCcAPI) {
		if !onCC[id] && !d.app.othersDeclare(id) {
			d.warn(fault.New(fault.PinIgnored, "",
				"--pin-cc-api has no effect, as no resource with this logical id is on Cloud Control"), state.ID{}, id)
		}
	}
}

func unfit(why string) *events.Problem {
	return invalidTarget("Deploy without the flag.", "it cannot be recreated: %s", why)
}
