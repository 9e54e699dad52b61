package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file decides which resources take the route of last resort: a CloudFormation stack of their own, or wrapper.

// declaration is what a template says of a resource besides its properties, as far as a wrapper needs it.
type declaration struct {
	updatePolicy value.Object
	attributes   []string // that the template reads
}

func (u *Unit) declaration(logicalID string) (declaration, error) {
	policy, err := u.UpdatePolicy(logicalID)
	return declaration{policy, u.AttributesRead(logicalID)}, err
}

// NestedByURL reports whether the assembly lacks the template of a nested stack's row.
func (u *Unit) NestedByURL(logicalID string) bool { return u.tree.Nested[logicalID] == nil }

// Wrap is a desired record as it is on the CloudFormation route. old is the resource's record so far, or nil.
func (u *Unit) Wrap(logicalID string, want, old *state.Record) (*state.Record, error) {
	declared, err := u.declaration(logicalID)
	return declared.wrap(want, old), err
}

func (d declaration) wrap(want, old *state.Record) *state.Record {
	out := want.Copy()
	out.ProvisionedBy = events.CloudFormation
	if len(out.Facts().PolicyEffects(d.updatePolicy)) > 0 {
		policy, _ := catalog.WithoutSignals(d.updatePolicy)
		out.Properties = value.With(out.Properties, policy, catalog.UpdatePolicyKey)
	}
	names := d.attributes
	if old.Wrapped() && old.Type == want.Type { // an attribute that is no longer read is not worth an update
		names = distinct(names, catalog.OutputAttributes(old.Properties))
	}
	var outputs []any
	for _, name := range names {
		// An output is no secret. Where an attribute repeats a secret property, the property answers.
		if !value.HasSecret(value.Get(want.Properties, strings.Split(name, ".")...)) {
			outputs = append(outputs, name)
		}
	}
	if len(outputs) > 0 {
		out.Properties = value.With(out.Properties, outputs, catalog.AttributesKey)
	}
	return out
}

// wrapperNeed is why only CloudFormation can do what a template asks for. The zero one stands for none.
type wrapperNeed struct {
	why string
	// refusal is the code with which the other routes turn the resource down, if they would not notice by themselves.
	refusal fault.Code
}

func (s subject) wrapperNeed() wrapperNeed {
	t, open := s.t, s.routing.open
	transform, effects := t.Transform(s.want.Properties), t.PolicyEffects(s.declared.updatePolicy)
	isTypo := func(property string) bool { return !slices.Contains(t.Properties, property) }
	unserved := t.Known && !t.Custom && !s.routing.provided && (!t.CloudControl || t.SDKOnly)
	switch {
	case transform != "":
		return wrapperNeed{"it needs the transform " + transform, fault.UnsupportedTemplate}
	case catalog.Lookup(t.Name).Nested:
		return wrapperNeed{"its template is given by URL, and is not in the assembly", fault.NestedTemplateMissing}
	case len(effects) > 0:
		return wrapperNeed{why: "its UpdatePolicy has " + strings.Join(effects, ", ")}
	case unserved && !s.triesCloudControl():
		return wrapperNeed{why: "neither an SDK provider nor Cloud Control serves its type"}
	case len(open) > 0 && cloudControlRuledOut(t) && !slices.ContainsFunc(open, isTypo):
		return wrapperNeed{why: "neither its SDK provider nor Cloud Control can send " + strings.Join(open, ", ")}
	}
	return wrapperNeed{}
}

// isDeployed reports whether the resource has a route already, which only a flag changes.
func (s subject) isDeployed() bool { return s.old != nil && !s.typeChanges() }

// takesWrapper reports whether the resource is to be on the CloudFormation route. A replacement keeps the route.
func (s subject) takesWrapper() bool {
	switch {
	case s.old != nil && s.isRecreateTarget():
		return s.toCloudFormation()
	case s.isDeployed():
		return s.old.Wrapped()
	}
	unfit, _ := s.t.WrapperRefusal(s.want.Properties)
	return s.need.why != "" && unfit == "" && !s.request.NoCloudFormationRoute
}

// reasonOn says why the resource is on a route, if that is CloudFormation.
func (s subject) reasonOn(route events.Route) string {
	if route != events.CloudFormation {
		return ""
	}
	return cmp.Or(s.need.why, "it was created there")
}

// wayToWrapper says how a resource that needs a wrapper, and is not to have one, can get it.
func (s subject) wayToWrapper() string {
	switch {
	case !s.isDeployed():
		return "Deploy without --no-cloudformation-route."
	case s.stack != s.stack.Root() || s.t.RecreateRefusal() != "":
		return "To have it made anew through CloudFormation, give it a new logical id, and a new name if it has one."
	}
	return "To delete it and create it again through CloudFormation, pass --recreate-via-cloudformation " + s.logicalID + "."
}

// withoutWrapper adds to another route what becomes of a resource there that needs a wrapper.
func (s subject) withoutWrapper(choice routeChoice) routeChoice {
	unfit, recipe := s.t.WrapperRefusal(s.want.Properties)
	switch {
	case s.need.why == "":
	case unfit != "" && (choice.refusal != nil || s.need.refusal != ""):
		choice.refusal = fault.New(cmp.Or(s.need.refusal, fault.UnsupportedResourceType), recipe, "%s cannot be deployed: %s", s.t.Name, unfit)
	case s.need.refusal != "":
		choice.refusal = fault.New(s.need.refusal, s.wayToWrapper(), "only CloudFormation can deploy it: %s", s.need.why)
	case choice.refusal != nil:
		choice.refusal.Next += " " + s.wayToWrapper()
	}
	return choice
}

const signalRecipe = "Set instances up in their user data, and let a health check, a lifecycle hook or a custom resource say when they are ready."

// policyNotices warns of what a template asks of CloudFormation, and will not get on a route.
func (s subject) policyNotices(route events.Route) []notice {
	var all []notice
	ignored := slices.Clone(s.ignored)
	effects := s.t.PolicyEffects(s.declared.updatePolicy)
	if _, waits := catalog.WithoutSignals(s.declared.updatePolicy); waits && route == events.CloudFormation {
		ignored = append(ignored, "WaitOnResourceSignals")
	} else if len(effects) > 0 && route != events.CloudFormation {
		all = append(all, warning(fault.New(fault.PolicyIgnored, s.wayToWrapper(),
			"its UpdatePolicy (%s) has no effect without CloudFormation", strings.Join(effects, ", "))))
	}
	for _, what := range ignored {
		all = append(all, warning(fault.New(fault.PolicyIgnored, signalRecipe,
			"its %s has no effect without CloudFormation running the whole stack", what)))
	}
	return all
}

// WrappedChild refuses to delete a parent that would take a wrapper's resource with it, behind CloudFormation's back.
func WrappedChild(child string) *events.Problem {
	return fault.New(fault.RecreateTargetsInvalid, "Deploy once without "+child+", or give the parent a new logical id and name instead.",
		"%s is in a CloudFormation stack of its own, and AWS would remove it with its parent", child)
}

// noteWrapper adds the findings of a row that changes a wrapper.
func (p *planner) noteWrapper(stack string, row events.Change, before, after value.Object) {
	keptAsItIs := row.ChangeType == events.Delete && row.Retained
	if row.Route != events.CloudFormation && row.FromRoute != events.CloudFormation || keptAsItIs {
		return
	}
	p.found(events.UsesCloudFormation, stack, row.LogicalID)
	if t := catalog.Lookup(row.ResourceType); t.HidesResources(before) || t.HidesResources(after) {
		p.found(events.ChangesUnseenResources, stack, row.LogicalID)
	}
}
