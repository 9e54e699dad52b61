package execute

import (
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// unit is a stack's template, bound to the records as they are whenever it is evaluated.
type unit struct {
	*plan.Unit
	declared map[string]template.Resource
}

// unit binds a stack. For a nested one, all that its parameters read must exist by now.
func (l *lane) unit(id state.ID) (*unit, error) {
	bind, _ := l.units.LoadOrStore(id, sync.OnceValues(func() (*unit, error) {
		bound, err := l.bind(id)
		if err != nil {
			return nil, err
		}
		u := &unit{bound, map[string]template.Resource{}}
		for _, r := range bound.Resources() {
			u.declared[r.LogicalID] = r
		}
		return u, nil
	}))
	return bind.(func() (*unit, error))()
}

func (l *lane) bind(id state.ID) (*plan.Unit, error) {
	env := plan.Env{
		Stack: id, Outside: laneOutside{&plan.Freezer{Live: l.World, Frozen: l.Plan.Frozen}, l}, Read: l.World.Attribute,
		Record: func(logicalID string) *state.Record { return l.named(id, logicalID) },
	}
	identity := l.storedIdentity(id) // the stack's first step has stored a new one
	if parentID, row, nested := id.Parent(); nested {
		parent, err := l.unit(parentID)
		if err != nil {
			return nil, err
		}
		props, err := parent.Properties(row)
		if err != nil {
			return nil, err
		}
		return parent.Nested(row, identity, props, env)
	}
	app, err := l.App()
	if err != nil {
		return nil, err
	}
	return app.Bind(app.Stack(id), identity, l.storedInputs(id), env)
}

func (l *lane) storedIdentity(id state.ID) state.Identity {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.journalOf(id).tree[id].Identity()
}

// desired evaluates a resource.
func (l *lane) desired(id state.ID, logicalID string, dependencies []string, old *state.Record) (*state.Record, *unit, error) {
	u, err := l.unit(id)
	if err != nil {
		return nil, nil, err
	}
	declared, ok := u.declared[logicalID]
	if !ok {
		return nil, nil, exceeded("a condition has switched it off")
	}
	props, err := u.Properties(logicalID)
	return plan.Desired(declared, props, dependencies, old), u, err
}

func exceeded(why string) error {
	return fault.New(fault.PlanExceeded, "Deploy again, to plan with today's values.", "it needs more than was planned: %s", why)
}

// laneOutside lets the stacks of the lane answer with what they hold now.
type laneOutside struct {
	plan.Outside
	l *lane
}

func (o laneOutside) find(match func(*state.Stack) (any, bool)) (plan.Found, bool) {
	o.l.mu.Lock()
	defer o.l.mu.Unlock()
	for _, root := range slices.Backward(o.l.stacks) {
		for _, s := range o.l.journals[root].tree {
			if v, ok := match(s); ok {
				return plan.Found{Value: v}, true
			}
		}
	}
	return plan.Found{}, false
}

func (o laneOutside) Export(region, name string) (plan.Found, error) {
	exporter := o.l.Plan.Frozen.Exporter(region, name)
	plain, err := o.l.World.Reveal(region, name)
	if err != nil {
		return plan.Found{}, err
	}
	if found, ok := o.find(func(s *state.Stack) (any, bool) {
		v, ok := s.Export(plain)
		return v, ok && s.Region == region && (exporter.Name == "" || exporter == s.ID())
	}); ok {
		return found, nil
	}
	return o.Outside.Export(region, name)
}

func (o laneOutside) StackOutput(written template.StackOutput) (plan.Found, error) {
	want, err := plan.RevealOutput(o.l.World, written)
	if err != nil {
		return plan.Found{}, err
	}
	inAccount := want.RoleARN == "" || want.Account() == o.l.Cloud.Account
	if found, ok := o.find(func(s *state.Stack) (any, bool) {
		v, ok := s.Outputs[want.Output]
		return v, ok && s.Name == want.Stack && s.Region == want.Region && inAccount
	}); ok {
		return found, nil
	}
	return o.Outside.StackOutput(written)
}

// row is the edit that records this nested stack in its parent. Until its resources are
// done, an existing row keeps its properties.
func (t *turn) row(final bool) (state.Edit, error) {
	parent, logicalID, _ := t.Stack.Parent()
	old := t.get(parent, state.Resources, logicalID)
	r, _, err := t.desired(parent, logicalID, t.Dependencies, old)
	if err == nil && old == nil {
		r.PhysicalID = plan.NestedID(t.Stack, t.identity(), t.Cloud.Account)
	} else if err == nil && !final {
		r = old.HiddenLike(r)
	}
	return state.Put(parent, state.Resources, logicalID, r), err
}

// identity is the one that the step gives its stack, or else the one that the stack has.
func (t *turn) identity() state.Identity {
	for _, e := range t.Edits {
		if e.Identity != nil {
			return *e.Identity
		}
	}
	return t.storedIdentity(t.Stack)
}

// outputs records a stack's outputs, and for a nested stack its row.
func (t *turn) outputs() error {
	u, err := t.unit(t.Stack)
	if err != nil {
		return err
	}
	outputs, err := u.Outputs()
	if err != nil {
		return err
	}
	published, now := plan.PublishOutputs(outputs), t.snapshot(t.Stack)
	for _, name := range t.Keep {
		published.Exported[name], _ = now.Export(name)
	}
	edits := []state.Edit{published.Edit(t.Stack)}
	if t.Stack != t.Stack.Root() {
		row, err := t.row(true)
		if err != nil {
			return err
		}
		row.Record.Attributes = plan.RowAttributes(published.Named)
		edits = append(edits, row)
	} else if !t.awaitsBake() {
		edits = append(edits, t.forgetDisplaced()...)
	}
	t.finish("", append(edits, t.edits()...)...)
	return nil
}

// sameRecord reports whether storing b in place of a would change nothing.
func sameRecord(a, b *state.Record) bool {
	a = a.Copy()
	a.Own.ConstructPath = b.Own.ConstructPath // a record from before paths were kept is not rewritten for one
	return value.JSON(a) == value.JSON(b) && value.Equal(a.Properties, b.Properties)
}
