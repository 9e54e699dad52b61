package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func (s subject) toCloudControl() bool {
	return slices.Contains(s.request.RecreateViaCcAPI, s.logicalID)
}
func (s subject) toSDK() bool { return slices.Contains(s.request.RecreateViaSdkProvider, s.logicalID) }

func (s subject) toCloudFormation() bool {
	return slices.Contains(s.request.RecreateViaCloudFormation, s.logicalID)
}

// isRecreateTarget reports whether a recreate flag names the resource. The flags do not reach into nested stacks.
func (s subject) isRecreateTarget() bool {
	return s.stack == s.stack.Root() && (s.toCloudControl() || s.toSDK() || s.toCloudFormation())
}

func (s subject) recreateNotices(a recreate) []notice {
	var all []notice
	for _, problem := range s.targetRefusals() {
		all = append(all, failure(problem))
	}
	if len(all) == 0 {
		all = s.createAgainNotices(a.route)
	}
	if a.dataLoss != "" && !s.request.ForceStatefulRecreation {
		all = append(all, refusal(invalidTarget("Pass --force-stateful-recreation to start with an empty one.",
			"its data would not carry over: %s", a.dataLoss)))
	}
	if a.retained {
		all = append(all, warning(fault.New(fault.RecreateRetains, "",
			"UpdateReplacePolicy is Retain, so the old resource stays in AWS and leaves state")))
	}
	if a.retained && s.keepsName() {
		all = append(all, refusal(Collision(true)))
	}
	return append(all, s.snapshotNotice(a.retained))
}

// targetRefusals says why a target cannot go where the flags send it.
func (s subject) targetRefusals() []*events.Problem {
	if problem := s.unfitTarget(); problem != nil {
		return []*events.Problem{problem}
	}
	var all []*events.Problem
	if waived := s.routing.waived; s.toCloudControl() && len(waived) > 0 {
		all = append(all, invalidTarget("Drop the waiver.",
			"--prefer-sdk-route waives %s, which Cloud Control would send", strings.Join(waived, ", ")))
	}
	if open := s.routing.open; s.toSDK() && len(open) > 0 {
		all = append(all, invalidTarget(
			"Remove them from the template, or waive them with "+s.waiverOf(open)+".",
			"its SDK provider cannot send %s", strings.Join(open, ", ")))
	}
	if s.toSDK() && s.pinned() {
		all = append(all, invalidTarget("Drop one of the flags.", "it is also given to --pin-cc-api"))
	}
	return all
}

// unfitTarget is the reason, if there is one, that no other flag or property would let a target be recreated.
func (s subject) unfitTarget() *events.Problem {
	toCC, toSDK, onCC := s.toCloudControl(), s.toSDK(), s.old.ProvisionedBy == events.CloudControl
	switch why := cmp.Or(s.t.RecreateRefusal(), s.old.Facts().RecreateRefusal()); {
	case toCC && toSDK:
		return invalidTarget("Name it in one.", "it is given to both recreate flags")
	case s.toCloudFormation() && (toCC || toSDK):
		return invalidTarget("Name it in one.", "it is given to several recreate flags")
	case why != "":
		return unfit(why)
	case s.toCloudFormation():
		return s.unfitForWrapper()
	case s.need.refusal != "":
		return unfit("only CloudFormation can deploy it, as " + s.need.why)
	case s.old.Wrapped() && !s.routing.provided && cloudControlRuledOut(s.t):
		return unfit("only CloudFormation can manage " + s.t.Name)
	case s.old.Wrapped() && !s.routing.provided && toCC:
		return nil
	case !s.routing.provided:
		return unfit("only Cloud Control can manage " + s.t.Name)
	case toCC && s.t.SDKOnly:
		return unfit(s.t.Name + " always runs on its SDK provider")
	case toCC && cloudControlRuledOut(s.t):
		return unfit("Cloud Control cannot manage " + s.t.Name)
	case toCC && onCC:
		return invalidTarget("Deploy without the flag.", "it is on Cloud Control already")
	case toSDK && !onCC && !s.old.Wrapped():
		return invalidTarget("Deploy without the flag.", "it is on its SDK provider already")
	}
	return nil
}

func (s subject) unfitForWrapper() *events.Problem {
	why, _ := s.t.WrapperRefusal(s.want.Properties)
	switch {
	case s.old.Wrapped():
		return invalidTarget("Deploy without the flag.", "it is on CloudFormation already")
	case why != "":
		return unfit(why)
	case s.need.why == "":
		return invalidTarget("Deploy without the flag.", "nothing about it needs CloudFormation")
	}
	return nil
}

// createAgainNotices refuses to delete a target that could not be created again.
func (s subject) createAgainNotices(route events.Route) []notice {
	const next = "Correct the template."
	all := s.routeNotices(routeChoice{via: route})
	t := s.registry()
	for _, key := range t.Required {
		generated := s.name != "" && s.t.NamePath()[0] == key
		if s.want.Properties[key] == nil && !generated {
			all = append(all, failure(invalidTarget(next, "it could not be created again without the property %s", key)))
		}
	}
	if route != events.CloudControl || len(t.Properties) == 0 {
		return all
	}
	for _, key := range value.Keys(catalog.Omit(s.want.Properties, t.ReadOnly)) {
		if !slices.Contains(t.Properties, key) {
			all = append(all, failure(invalidTarget(next, "it could not be created again: %s has no property %s", t.Name, key)))
		}
	}
	return all
}

// renewal says how to get a new resource in the place of this one: by a recreate flag, if one would be accepted.
func (s subject) renewal() string {
	flag, asked := "--recreate-via-cc-api", s
	asked.request = events.Request{RecreateViaCcAPI: events.List{s.logicalID}}
	if s.old.ProvisionedBy == events.CloudControl {
		flag, asked.request = "--recreate-via-sdk-provider", events.Request{RecreateViaSdkProvider: events.List{s.logicalID}}
	}
	if !asked.isRecreateTarget() || len(asked.targetRefusals()) > 0 {
		return "replace the resource by giving it a new logical id, and a new name if it has one"
	}
	return "recreate the resource with " + flag + " " + s.logicalID
}
