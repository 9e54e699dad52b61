package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// routing is how far a type's SDK provider can send a resource's properties.
type routing struct {
	provided bool // the type has an SDK provider
	// open and waived are the gaps: properties that it cannot send. --prefer-sdk-route names the waived ones.
	open, waived []string
}

// gapsOn lists the properties for whose sake a resource is on a route.
func (r routing) gapsOn(route events.Route) []string {
	if route == events.CloudControl {
		return r.open
	}
	return nil
}

// routeChoice is a route, and why AWS would refuse the resource on it, if it would.
type routeChoice struct {
	via     events.Route
	refusal *events.Problem
}

func (s subject) routingOf(props value.Object) routing {
	gaps, provided := s.facts.Gaps(s.t.Name, catalog.Omit(props, s.t.ReadOnly))
	r := routing{provided: provided}
	for _, gap := range gaps {
		if slices.Contains(split(s.request.PreferSdkRoute), s.t.Name+":"+gap) {
			r.waived = append(r.waived, gap)
		} else {
			r.open = append(r.open, gap)
		}
	}
	return r
}

// waiverOf is the flag that waives some gaps.
func (s subject) waiverOf(gaps []string) string {
	return "--prefer-sdk-route " + s.t.Name + ":" + strings.Join(gaps, ","+s.t.Name+":")
}

// cloudControlRuledOut reports whether a gap cannot send a resource of the type to Cloud Control.
func cloudControlRuledOut(t *catalog.Type) bool { return t.SDKOnly || t.OptsOut || !t.CloudControl }

func (s subject) sdkSendsAll() bool { return s.routing.provided && len(s.routing.open) == 0 }

func (s subject) pinned() bool { return slices.Contains(s.request.PinCcAPI, s.logicalID) }

func (s subject) triesCloudControl() bool {
	return slices.Contains(split(s.request.AllowUnsupportedTypes), s.t.Name)
}

// newRoute is the route of a new resource.
func (s subject) newRoute() routeChoice {
	if s.want.Wrapped() {
		return s.wrapperRoute()
	}
	return s.withoutWrapper(s.directRoute())
}

func (s subject) wrapperRoute() routeChoice {
	choice := routeChoice{via: events.CloudFormation}
	if why, recipe := s.t.WrapperRefusal(s.want.Properties); why != "" {
		choice.refusal = fault.New(fault.UnsupportedTemplate, recipe, "%s cannot be deployed: %s", s.t.Name, why)
	}
	return choice
}

// directRoute is the route of a new resource that is to have no wrapper.
func (s subject) directRoute() routeChoice {
	t, open := s.t, s.routing.open
	if t.Custom || s.sdkSendsAll() {
		return routeChoice{via: events.SDK}
	}
	choice := routeChoice{via: events.CloudControl}
	supported := t.CloudControl && !t.SDKOnly
	switch {
	case s.routing.provided && cloudControlRuledOut(t):
		choice.refusal = fault.New(fault.UnsupportedProperty,
			"Remove them, or deploy without them by "+s.waiverOf(open)+".",
			"its SDK provider cannot send %s, and Cloud Control cannot manage %s", strings.Join(open, ", "), t.Name)
	case supported || s.triesCloudControl():
		return choice
	case !t.Known:
		choice.refusal = fault.New(fault.UnknownResourceType,
			"Check its spelling, or try Cloud Control with --allow-unsupported-types.",
			"AWS has no resource type %q", t.Name)
	default:
		choice.refusal = fault.New(fault.UnsupportedResourceType,
			"To try Cloud Control anyway, pass --allow-unsupported-types "+t.Name+".",
			"%s has no SDK provider, and Cloud Control cannot provision it", t.Name)
	}
	return choice
}

// updateRoute is the route of an update in place. Cloud Control is sticky, except for the
// types that have one id on both routes.
func (s subject) updateRoute(old *state.Record) routeChoice {
	neverOnCloudControl := s.t.Custom || s.t.SDKOnly && s.routing.provided
	if old.ProvisionedBy != events.CloudControl || neverOnCloudControl || s.want.Wrapped() {
		return s.newRoute()
	}
	mayReturn := s.t.Returns && s.sdkSendsAll() && !s.pinned()
	if mayReturn && len(s.routingOf(old.Properties).open) == 0 {
		return routeChoice{via: events.SDK}
	}
	return s.withoutWrapper(routeChoice{via: events.CloudControl})
}

// routeNotices reports what a route means for a resource that is sent on it.
func (s subject) routeNotices(route routeChoice) []notice {
	var all []notice
	switch waived := strings.Join(s.routing.waived, ", "); {
	case route.refusal != nil && s.facts.Simulated() && s.t.Known:
		simulated := *route.refusal
		simulated.Message = "only simulated, as a deploy to AWS would be refused: " + simulated.Message
		all = append(all, warning(&simulated))
	case route.refusal != nil:
		all = append(all, refusal(route.refusal))
	case waived != "" && route.via == events.SDK:
		all = append(all, warning(fault.New(fault.PropertyWithheld, "Deploy without --prefer-sdk-route to send it.",
			"AWS is not given %s", waived)))
	case waived != "":
		all = append(all, warning(fault.New(fault.WaiverIgnored, "",
			"--prefer-sdk-route has no effect: it runs on Cloud Control, which is given %s", waived)))
	}
	sent := s.want.Properties
	if route.via == events.SDK {
		sent = value.Without(sent, s.routing.waived...)
	}
	all = append(all, failure(s.facts.Check(s.t.Name, route.via, sent)))
	all = append(all, s.policyNotices(route.via)...)
	if s.masked != nil {
		all = append(all, refusal(&fault.List(s.masked, "")[0]))
	}
	return all
}

// unresetGaps names the recorded gaps that the template drops and the SDK route cannot reset.
// Only a record that was imported, or written by another tool, has any.
func (s subject) unresetGaps(route events.Route) notice {
	dropped := slices.DeleteFunc(s.routingOf(s.old.Properties).open, func(key string) bool {
		return s.want.Properties[key] != nil || slices.Contains(s.old.Own.Withheld, key)
	})
	if route != events.SDK || len(dropped) == 0 {
		return notice{}
	}
	return warning(fault.New(fault.PropertyNotReset, "Reset it in AWS yourself, or "+s.renewal()+".",
		"its SDK provider cannot reset %s, so AWS may keep the old value", strings.Join(dropped, ", ")))
}
