package plan

import (
	"cmp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// change is one resource while it is planned.
type change struct {
	*stack
	routing
	logicalID string
	was       *state.Record // nil for a new resource
	want      *state.Record
	step      Step
	row       events.Change
	fate      fate
}

// resource plans the step that makes a resource match its template, if it needs one.
func (s *stack) resource(r template.Resource, props value.Object, first *Node, dependencies []string) *fate {
	t := catalog.Lookup(r.Type)
	if !t.Known {
		t = s.Facts.Type(s.id.Region, r.Type)
	}
	c := &change{stack: s, logicalID: r.LogicalID, was: s.was.Resources[r.LogicalID], routing: s.routing(t, props)}
	c.step = Step{Action: Ensure, Kind: events.NextApply, Stack: s.id, LogicalID: r.LogicalID, Dependencies: dependencies, Waived: c.waived}
	c.row = events.Change{LogicalID: r.LogicalID, ResourceType: r.Type, After: dependencies}
	c.want = Desired(r, props, dependencies, nil)
	c.fate.node = first
	if c.takeBack(); c.was == nil {
		c.was = c.readopt(func(*state.Record) bool { return true })
	}
	prior := ""
	if c.was != nil {
		prior = c.was.PhysicalID
	}
	c.step.Token = s.token(s.id, r.LogicalID, "ensure", prior)
	naming := props
	if len(c.open) == 0 { // a waived property cannot name it
		naming = value.Without(props, c.waived...)
	}
	c.step.Name = t.GenerateName(s.id.Name, r.LogicalID, c.step.Token[:suffixLength], naming)

	if c.was == nil {
		c.create()
	} else if !c.existing() {
		return &c.fate
	}
	s.touch()
	c.fate.node = s.Add(c.step, r.LogicalID).Follows(first)
	if s.root.needsAssets(props) {
		c.fate.node.Follows(s.root.assets)
	}
	c.hurry()
	if c.row.ChangeType != "" {
		s.root.firstReferences(c.want)
	}
	return &c.fate
}

func (c *change) registry() *catalog.Type { return c.Facts.Type(c.id.Region, c.t.Name) }

func (c *change) create() {
	c.row.ChangeType, c.fate.unknown = events.Create, &value.Unknown{}
	c.row.Properties = Differences(nil, c.want.Properties, value.Keys(c.want.Properties), nil)
	c.routeNew()
	if name, missing := c.stack.was.Own.Missing[c.logicalID]; missing {
		// It may come back under its old id, so its readers need not be replaced.
		c.row.Note, c.fate.unknown = "missing since a recreate did not finish", &value.Unknown{Maybe: true}
		c.reuseName(name)
	}
	pending := c.stack.was.Own.Pending[c.logicalID]
	switch {
	case pending != nil && pending.Type == c.want.Type && pending.Own.Unconfirmed == "":
		// The create of a killed run may yet show up, under the name that it was given.
		if c.fits(pending.Own.GeneratedName) {
			c.step.Name = pending.Own.GeneratedName
		}
		c.step.Part = state.Pending
		if !c.t.Collides(pending.Properties, c.want.Properties) {
			c.checkName()
		}
	case c.step.Name != "" && c.t.UniqueName() && c.step.NewRoute == events.SDK:
		c.step.Early = c.early()
	default:
		c.checkName()
	}
	c.show(&c.rows, c.row, nil, c.want.Properties)
}

// early is the record of a create as far as it is known, if that is enough to find it by.
func (c *change) early() *state.Record {
	r := c.want.Copy()
	r.Own.GeneratedName, r.Own.Incomplete = c.step.Name, true
	r.Properties = value.Object{}
	for key, v := range value.Without(c.want.Properties, c.waived...) {
		if value.Known(v) && !value.HasSecret(v) {
			r.Properties[key] = v
		}
	}
	// What is left out must not be part of its address, nor need a replacement to deliver.
	if len(c.t.Replaces(r.Properties, c.want.Properties)) > 0 || !c.t.Collides(r.Named(r.Properties), r.Named(c.want.Properties)) {
		return nil
	}
	return r
}

// routeNew routes the resource as a new one.
func (c *change) routeNew() {
	route, refusal := c.fresh(c.Request.AllowUnsupportedTypes)
	c.step.NewRoute, c.row.Route = route, route
	if route == events.CloudControl {
		c.row.Gaps = c.open
	}
	c.announce(c.logicalID, c.routing, route, refusal, c.want.Properties)
}

// checkName refuses a name that someone else holds. A leftover of ours is deleted first.
func (c *change) checkName() {
	if c.step.Name != "" || !c.t.Collides(c.want.Properties, c.want.Properties) {
		return
	}
	for _, slot := range value.Keys(c.stack.was.Own.Leftovers) {
		if left := c.stack.was.Own.Leftovers[slot]; left.Type == c.want.Type && left.Own.Incomplete && c.t.Collides(left.Properties, c.want.Properties) {
			c.cleared[slot] = true
			c.fate.node.Follows(c.doom(&c.rows, c.id, state.Leftovers, slot, left).last.Follows(c.begin))
			return
		}
	}
	probe := c.want.Copy()
	probe.ProvisionedBy = c.step.NewRoute
	c.ask(c.id, c.logicalID, func() error {
		if taken, err := c.Facts.Taken(c.id, c.logicalID, probe); !taken {
			return err
		}
		return NameTaken(probe)
	})
}

// NameTaken refuses to adopt a resource that merely has the template's name.
func NameTaken(r *state.Record) error {
	name := "its name"
	if path := r.Facts().NamePath(); path != nil {
		name = "the name " + value.JSON(value.Get(r.Named(r.Properties), path...))
	}
	return fault.New("NAME_TAKEN", "Choose another name, or adopt the resource with `stackrun import`.", "another %s already has %s", r.Type, name)
}

// existing plans a recorded resource, and reports whether it needs a step.
func (c *change) existing() bool {
	was := c.was
	c.fate.record, c.row.PhysicalID = was, was.PhysicalID
	if was.Facts().Nested {
		c.fail(typeChange(was.Type, c.want.Type), c.id, c.logicalID)
		return false
	}
	route, refusal := c.updateRoute(c.logicalID, c.routing, was)
	props := c.want.Properties
	if route == events.SDK && len(c.waived) > 0 {
		props, _ = Sendable(c.registry(), props, c.waived)
	}
	diff := Compare(was, props, c.registry)
	if was.Type != c.want.Type {
		diff.Replacing, c.step.Forced = nil, true
		c.row.Note = "its type was " + was.Type
	}
	c.row.ChangeType, c.row.Conditional = events.Update, conditional(diff.Before, diff.After) && !c.step.Forced
	c.row.Properties = append(Differences(diff.Before, diff.After, diff.Changed, diff.Replacing), policyChanges(was, c.want)...)
	c.fate.changed = diff.Changed

	switch {
	case c.recreate(diff) || c.child(diff, route, refusal):
	case c.replacement(diff) && c.step.Replacement == events.Replaced:
		if refusal == nil && !c.step.Forced { // values that are unknown may turn out to need no replacement
			c.step.Route = cmp.Or(c.step.Route, route)
		}
	default:
		if len(diff.Changed) > 0 || was.Own.Incomplete {
			c.update(route, refusal)
		}
		if c.relink(route, refusal); len(c.row.Properties) == 0 && c.row.Note == "" {
			c.row.ChangeType = ""
		}
	}
	if len(diff.Unconfirmed) > 0 && c.step.Replacement == "" {
		c.warn(fault.New("VALUE_UNCONFIRMED", "To send the current value, recreate the resource.",
			"%s is create-only and masked in state, so it cannot be compared and is left alone", strings.Join(diff.Unconfirmed, ", ")), c.id, c.logicalID)
	}
	if c.row.ChangeType == "" {
		return !sameDependencies(was, c.want) || !sameSnapshots(was, c.want) || len(diff.Before) != len(was.Properties)
	}
	if c.row.Route != "" && c.row.Route != was.ProvisionedBy {
		c.row.FromRoute = was.ProvisionedBy
	}
	c.show(&c.rows, c.row, diff.Before, diff.After)
	return true
}

func (c *change) update(route events.Route, refusal *events.Problem) {
	c.step.Route, c.row.Route = route, route
	if route == events.CloudControl {
		c.row.Gaps = c.open
	}
	c.announce(c.logicalID, c.routing, route, refusal, c.want.Properties)
	c.warnOfUnreset(route)
	if c.was.Own.Incomplete {
		c.row.Note, c.row.Conditional = "finishes an operation that did not complete", false
		c.fate.changed = value.Keys(c.was.Properties, c.want.Properties)
	}
	if c.Request.Replace && !c.t.Custom {
		c.step.NewRoute, _ = c.fresh(c.Request.AllowUnsupportedTypes)
		c.adoptChildren(false)
	}
	if c.t.Custom || c.Request.Replace { // a handler may answer with a new id
		c.fate.unknown = cmp.Or(c.fate.unknown, &value.Unknown{Maybe: true})
		c.retire()
	}
}
