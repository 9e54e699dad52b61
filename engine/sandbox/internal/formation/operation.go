package formation

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
)

// operation takes a stack, and those nested in it, to a definition. Nothing is deleted until all else has succeeded.
type operation struct {
	*region
	undo    []func() error // run from the last, on failure
	cleanUp []func()       // run from the last, on success
}

// begin starts an operation, whose kind is "CREATE", "UPDATE" or "IMPORT". The stack's other change sets lapse.
func (g *region) begin(s *stack, in form, kind string, work func(*operation) error) {
	g.claim(s, in)
	if kind != "CREATE" {
		s.updated = g.service.Now()
	}
	g.setStatus(s, kind+"_IN_PROGRESS", "User Initiated")
	g.later(func() {
		o := &operation{region: g}
		if err := work(o); err != nil {
			o.rollBack(s, kind, err)
			return
		}
		if kind == "UPDATE" {
			g.setStatus(s, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "")
		}
		for _, step := range slices.Backward(o.cleanUp) {
			step()
		}
		g.setStatus(s, kind+"_COMPLETE", "")
	})
}

func (g *region) claim(s *stack, in form) {
	if s.token = in.token(); s.token != "" {
		s.tokens[s.token] = in.Get("Action")
	}
	g.changeSets = slices.DeleteFunc(g.changeSets, func(c *changeSet) bool { return c.stack == s && !c.executed() })
}

// rollBack leaves the cause in the events only, as AWS does.
func (o *operation) rollBack(s *stack, kind string, cause error) {
	status := strings.TrimPrefix(kind+"_ROLLBACK", "CREATE_")
	o.setStatus(s, status+"_IN_PROGRESS", cause.Error())
	o.region.undo(s, status, o.undo)
}

// undo runs a rollback's steps from the last, and keeps those that fail for another try.
func (g *region) undo(s *stack, status string, steps []func() error) {
	var errs []error
	s.undone = nil
	for _, step := range slices.Backward(steps) {
		if err := step(); err != nil {
			errs, s.undone = append(errs, err), slices.Insert(s.undone, 0, step)
		}
	}
	if err := errors.Join(errs...); err != nil {
		g.setStatus(s, status+"_FAILED", err.Error())
		return
	}
	g.setStatus(s, status+"_COMPLETE", "")
}

// remember has a rollback put back what the stack holds now.
func (o *operation) remember(s *stack) {
	before := s.contents
	s.resources = maps.Clone(s.resources)
	o.undo = append(o.undo, func() error {
		s.contents = before
		return nil
	})
}

// converge creates and updates a stack's resources in order.
func (o *operation) converge(s *stack, d *definition) error {
	e, err := o.evaluate(s, d)
	if err != nil {
		return err
	}
	before := s.contents
	o.remember(s)
	var order []string
	for _, r := range e.resources {
		order = append(order, r.LogicalID)
		if err := o.provision(e, r); err != nil {
			return err
		}
	}
	outputs, err := e.outputs()
	if err != nil {
		return err
	}
	if err := o.checkExports(s, outputs); err != nil {
		return err
	}
	s.contents = contents{d, s.resources, order, outputs, e.imports}
	for _, id := range before.order {
		old, kept := before.resources[id], slices.Contains(order, id)
		if !kept {
			if err := s.policy.check("Update:Delete", id); err != nil {
				return err
			}
			delete(s.resources, id)
			o.discard(s, old, old.DeletionPolicy)
		} else if now := s.resources[id]; now.replaces == old {
			o.discard(s, old, now.UpdateReplacePolicy)
		}
	}
	return nil
}

// discard deletes a resource in the clean-up, where a failure is only an event.
func (o *operation) discard(s *stack, m *member, policy string) {
	o.cleanUp = append(o.cleanUp, func() { _ = o.release(s, m, policy) })
}

func (o *operation) provision(e *evaluation, r template.Resource) error {
	s, was, verb := e.stack, e.stack.resources[r.LogicalID], "UPDATE"
	now, err := e.member(r)
	switch {
	case was == nil && err == nil:
		verb, err = "CREATE", o.add(e, now, "CREATE")
	case was == nil:
		verb = "CREATE"
	case err == nil:
		err = o.modify(e, was, now)
	}
	if err != nil {
		o.note(s, now, verb+"_FAILED", err.Error())
		return fmt.Errorf("the following resource(s) failed to %s: [%s]: %w", strings.ToLower(verb), r.LogicalID, err)
	}
	return nil
}

// add makes a new resource or, with the verb "UPDATE", a replacement.
func (o *operation) add(e *evaluation, m *member, verb string) error {
	s := e.stack
	o.note(s, m, verb+"_IN_PROGRESS", "")
	if m.facts().Nested {
		return o.addNested(e, m)
	}
	if err := o.create(s, m); err != nil {
		return err
	}
	policy := m.DeletionPolicy
	if verb == "UPDATE" || policy == "RetainExceptOnCreate" {
		policy = "Delete"
	}
	o.undo = append(o.undo, func() error { return o.release(s, m, policy) })
	o.put(s, m, verb+"_COMPLETE")
	return nil
}

func (o *operation) addNested(e *evaluation, m *member) error {
	d, err := o.defineNested(m, e.definition)
	if err != nil {
		return err
	}
	stem := e.stack.name + "-" + m.LogicalID
	child, err := o.newStack(stem[:min(len(stem), 115)] + "-" + rand.Text()[:12])
	if err != nil {
		return err
	}
	child.parent, m.child, m.live.ID = e.stack, child, child.id
	o.stacks = append(o.stacks, child)
	o.setStatus(child, "CREATE_IN_PROGRESS", "")
	o.undo = append(o.undo, func() error {
		o.setStatus(child, deleted, "")
		return nil
	})
	if err := o.converge(child, d); err != nil {
		return err
	}
	o.setStatus(child, "CREATE_COMPLETE", "")
	o.put(e.stack, m, "CREATE_COMPLETE")
	return nil
}

func (o *operation) modify(e *evaluation, was, now *member) error {
	s, c := e.stack, compare(was, now)
	if was.Type != now.Type {
		return typeChanged.broken(now.LogicalID)
	}
	if c.mayReplace() {
		return o.replace(e, was, now)
	}
	if err := s.policy.check("Update:Modify", now.LogicalID); err != nil && len(c.properties) > 0 {
		return err
	}
	now.live, now.child, now.simulated = was.live, was.child, was.simulated
	switch {
	case was.child != nil:
		if err := o.updateNested(e, now); err != nil {
			return err
		}
	case c.action == "":
		return nil
	case len(c.properties) > 0:
		o.note(s, was, "UPDATE_IN_PROGRESS", "")
		if shifts(was, now) {
			if err := o.shift(s, was, now); err != nil {
				return err
			}
		}
		if err := o.update(s, was, now); err != nil {
			return err
		}
		o.undo = append(o.undo, func() error { return o.revert(s, was, now) })
	}
	o.put(s, now, "UPDATE_COMPLETE")
	return nil
}

// revert undoes an update, which a custom resource's handler may have made a replacement.
func (o *operation) revert(s *stack, was, now *member) error {
	if now.replaces == was {
		return o.release(s, now, "Delete")
	}
	back := *was
	return o.update(s, now, &back)
}

// updateNested reads the template again, even if its row is unchanged.
func (o *operation) updateNested(e *evaluation, m *member) error {
	d, err := o.defineNested(m, e.definition)
	if err != nil {
		return err
	}
	o.setStatus(m.child, "UPDATE_IN_PROGRESS", "")
	o.undo = append(o.undo, func() error {
		o.setStatus(m.child, "UPDATE_ROLLBACK_COMPLETE", "")
		return nil
	})
	o.cleanUp = append(o.cleanUp, func() { o.setStatus(m.child, "UPDATE_COMPLETE", "") })
	return o.converge(m.child, d)
}

func (o *operation) replace(e *evaluation, was, now *member) error {
	s, t := e.stack, was.facts()
	if err := s.policy.check("Update:Replace", now.LogicalID); err != nil {
		return err
	}
	o.note(s, was, "UPDATE_IN_PROGRESS", "Requested update requires the creation of a new physical resource; hence creating one.")
	switch {
	case t.DeleteThenCreate:
		if err := o.release(s, was, "Delete"); err != nil {
			return err
		}
		// The rollback's contents hold this very member, which so gets the new id.
		o.undo = append(o.undo, func() error { return o.create(s, was) })
	case t.UniqueName() && t.Collides(was.declared, now.declared):
		return namedReplaced.broken(was.physicalID())
	default:
		now.replaces = was
	}
	return o.add(e, now, "UPDATE")
}

func (g *region) manage(m *member) control.Manager {
	return g.control.Manage(g.ctx, g.cloud.Region, m.Type)
}

// accepted is the properties to send, if the type takes them. The Cloud Control stand-in checks its own types.
func (g *region) accepted(m *member) (value.Object, error) {
	t := m.facts()
	if m.Type == scheduleType && m.declared["HostedRotationLambda"] != nil {
		return nil, untransformed.broken()
	}
	for _, name := range t.Required {
		if !t.CloudControl && m.declared[name] == nil {
			return nil, emptyProperty.broken(name)
		}
	}
	for _, name := range value.Keys(m.declared) {
		if !t.CloudControl && !slices.Contains(t.Properties, name) {
			return nil, otherProperty.broken(name)
		}
	}
	return g.revealed(m)
}

// create makes any resource but a nested stack.
func (g *region) create(s *stack, m *member) error {
	switch {
	case m.Type == metadataType:
		m.live.ID = uuid.NewString()
		return nil
	case m.facts().Custom:
		return g.ask(s, "Create", nil, m)
	case !m.facts().Known:
		m.live.ID, m.simulated = value.Placeholder+"-"+uuid.NewString(), true
		return nil
	}
	props, err := g.accepted(m)
	if err == nil {
		m.live, err = g.manage(m).Create(s.name, m.LogicalID, props, slices.Contains(overwriting, m.Type))
	}
	return err
}

func (g *region) update(s *stack, was, now *member) error {
	switch {
	case now.Type == metadataType, !now.facts().Known:
		return nil
	case now.facts().Custom && !value.Equal(was.declared["ServiceToken"], now.declared["ServiceToken"]):
		return tokenChanged.broken()
	case now.facts().Custom:
		return g.ask(s, "Update", was, now)
	}
	props, err := g.accepted(now)
	if err != nil {
		return err
	}
	live, err := g.manage(now).Update(was.live, props)
	if err == nil {
		now.live = live
	}
	return err
}

// release deletes a resource, unless the policy retains it. No snapshot is taken.
func (g *region) release(s *stack, m *member, policy string) (err error) {
	if policyAction(policy) == "Retain" {
		if m.child != nil {
			m.child.parent = nil
		}
		g.note(s, m, "DELETE_SKIPPED", "")
		return nil
	}
	g.note(s, m, "DELETE_IN_PROGRESS", "")
	switch {
	case m.child != nil:
		g.setStatus(m.child, "DELETE_IN_PROGRESS", "")
		err = g.dismantle(m.child, nil)
	case m.facts().Custom:
		err = g.ask(s, "Delete", nil, m)
	case m.Type != metadataType && !m.simulated:
		err = g.manage(m).Delete(m.live)
	}
	if err != nil {
		g.note(s, m, "DELETE_FAILED", err.Error())
		return err
	}
	g.note(s, m, deleted, "")
	return nil
}

// dismantle deletes a stack. It stops at a resource that cannot be deleted.
func (g *region) dismantle(s *stack, retained []string) error {
	for i, id := range slices.Backward(s.order) {
		m := s.resources[id]
		policy := m.DeletionPolicy
		if slices.Contains(retained, id) {
			policy = "Retain"
		}
		if err := g.release(s, m, policy); err != nil {
			m.status = "DELETE_FAILED"
			g.setStatus(s, "DELETE_FAILED", "The following resource(s) failed to delete: ["+id+"].")
			return err
		}
		delete(s.resources, id)
		s.order = s.order[:i]
	}
	g.setStatus(s, deleted, "")
	return nil
}
