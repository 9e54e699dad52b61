package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// History is what one run did to one top-level stack, as its journal tells it.
type History struct {
	// Before has, for each part of state that the run touched, the edit that sets it back.
	Before []state.Edit
	// Recreated are the resources that were deleted in order to be made again, and their children.
	Recreated map[state.ID]map[string]bool
	// Mended has the updates that undid drift, which a rollback brings back.
	Mended map[Owner]*Sides
}

// undo plans a rollback by comparing state with what it was before a run.
type undo struct {
	*planner
	History
	tree   state.Tree
	before map[state.ID][]state.Edit
	// automatic says that the rollback follows the failure at once, with nobody to ask.
	automatic bool
	// remade has the earlier records of the Recreated, and restores each resource's step, by followKey.
	remade   map[string]*state.Record
	restores map[string]*Node
	// implied has each stack's implied edges, among its resources as they are to be again.
	implied map[state.ID]needs
	// partial says that a later rollback could undo more.
	partial bool
	gates   undoGates
}

// Undo gives the steps that roll back the stacks of a lane after a failure. forward are the lane's own steps.
func Undo(in Input, histories map[state.ID]History, forward []Step) []Step {
	p, producers := &planner{Input: in}, map[state.ID][]state.ID{}
	for _, step := range forward {
		producers[step.Stack] = append(producers[step.Stack], step.Producers...)
	}
	order := p.orderUndos(producers)
	for _, id := range in.Stacks {
		p.Join(in.Stacks[0], id)
		p.undo(id, histories[id], true, order[id])
	}
	for _, lane := range p.Lanes(in.Stacks) {
		return lane.Steps
	}
	return nil
}

// Rollback plans the undoing of each stack's unfinished run. Of the runs that last wrote
// state, rollbacks has those that were one: only they may have come in between.
func Rollback(in Input, histories map[state.ID]History, rollbacks map[string]bool) (*Plan, error) {
	const next = "Deploy the version that you want instead."
	p := &planner{Input: in}
	p.joinRecordedSharers()
	known, producers := map[string]bool{}, map[state.ID][]state.ID{}
	for _, id := range in.Stacks {
		producers[id] = p.recordedSources(id)
	}
	order := p.orderUndos(producers)
	for _, id := range in.Stacks {
		s, h := p.old(id), histories[id]
		moved := func(e state.Edit) bool {
			now := p.old(e.Stack)
			if now == nil {
				return false
			}
			folded := now.Own.Folded
			byAnotherTool := folded.Modified != now.LastModified
			byAnotherRun := folded.Journal != s.Own.Unfinished && !rollbacks[folded.Journal]
			return byAnotherTool || byAnotherRun
		}
		switch {
		case s == nil || s.Own.Unfinished == "":
			p.warn(fault.New(fault.NothingToRollBack, "", "its last run left nothing to undo"), id, "")
		case len(h.Before) == 0:
			p.fail(fault.New(fault.JournalExpired, next, "the journal of run %s is gone", s.Own.Unfinished), id, "")
		case slices.ContainsFunc(h.Before, moved):
			p.fail(fault.New(fault.StateMoved, next, "its state has changed since run %s", s.Own.Unfinished), id, "")
		default:
			p.protectFromRollback(h)
			p.review.Stacks = append(p.review.Stacks, p.undo(id, h, false, order[id]))
			for _, stack := range p.States[id] {
				for _, logicalID := range value.Keys(stack.Resources, stack.Own.Pending) {
					known[logicalID] = true
				}
			}
			for _, e := range h.Before {
				known[e.Key] = true
			}
		}
	}
	for _, logicalID := range in.Request.Orphan {
		if len(known) > 0 && !known[logicalID] { // a typing error would have the resource deleted
			p.fail(fault.New(fault.ResourceNotFound, "`stackrun state resources <stack>` lists the logical ids.",
				"--orphan names it, and no stack that is rolled back has it"), state.ID{}, logicalID)
		}
	}
	return p.finish(in.Stacks)
}

// undoGates enclose the steps that roll back one top-level stack. Both are nil if no other stack's rollback is tied to it.
type undoGates struct{ begin, done *Node }

// orderUndos has a consumer rolled back before its producer, where one run has left both unfinished, as a bake does.
func (p *planner) orderUndos(producers map[state.ID][]state.ID) map[state.ID]undoGates {
	all := map[state.ID]undoGates{}
	gatesOf := func(id state.ID) undoGates {
		if all[id].begin == nil {
			begin := p.gate(id, "undo begin")
			all[id] = undoGates{begin, p.gate(id, "undo done", begin)}
		}
		return all[id]
	}
	for _, consumer := range p.Stacks {
		for _, producer := range producers[consumer] {
			if p.undoneTogether(consumer, producer.Root()) {
				p.Join(producer, consumer)
				gatesOf(producer.Root()).begin.Follows(gatesOf(consumer).done)
			}
		}
	}
	return all
}

// undoneTogether reports whether the rollback covers two top-level stacks that one run has left unfinished.
func (p *planner) undoneTogether(a, b state.ID) bool {
	one, other := p.old(a), p.old(b)
	isUnfinished := one != nil && one.Own.Unfinished != ""
	return a != b && isUnfinished && other != nil && other.Own.Unfinished == one.Own.Unfinished
}

func (p *planner) undo(root state.ID, h History, automatic bool, gates undoGates) events.StackPlan {
	u := &undo{
		planner: p, History: h, tree: p.States[root], automatic: automatic, gates: gates,
		before: map[state.ID][]state.Edit{}, remade: map[string]*state.Record{}, restores: map[string]*Node{},
		implied: map[state.ID]needs{},
	}
	for _, e := range h.Before {
		u.before[e.Stack] = append(u.before[e.Stack], e)
		if e.Part == state.Resources && e.Record != nil && h.Recreated[e.Stack][e.Key] {
			u.remade[followKey(e.Stack, e.Key)] = e.Record
		}
	}
	restored, deleting := p.gate(root, "undo restored"), p.gate(root, "undo deletes")
	rows, last := u.stack(root, restored, deleting.Follows(restored))
	for _, key := range value.Keys(u.restores) {
		n := u.restores[key]
		for _, other := range value.Keys(n.Follow) {
			n.Follows(u.restores[other])
		}
		for _, dependency := range slices.Concat(n.Dependencies, u.implied[n.Stack][n.LogicalID]) {
			n.Follows(u.restores[followKey(n.Stack, dependency)])
		}
	}
	if !u.partial {
		u.add(Step{Action: Edit, Stack: root, Edits: []state.Edit{{Stack: root, Part: state.Unfinished}}}, "done").Follows(last)
	}
	return rows
}

func (u *undo) add(s Step, what string) *Node {
	s.Undo, s.Kind = true, events.NextRollback
	if s.LogicalID != "" {
		s.Token = u.token(s.Stack, what, "undo "+string(s.Action), "")
	}
	n := u.Add(s, what).Follows(u.gates.begin)
	if u.gates.done != nil {
		u.gates.done.Follows(n)
	}
	return n
}

// stack first restores what changed, dependencies first, and then deletes what is new.
// restored is made to follow the former; the latter follow deleting.
func (u *undo) stack(id state.ID, restored, deleting *Node) (events.StackPlan, *Node) {
	r := u.newReversal(id)
	u.implied[id] = impliedNeeds(recordedMembers(r.earlier()))
	for _, logicalID := range r.order() {
		if n := r.resource(logicalID); n != nil {
			u.restores[followKey(id, logicalID)] = n
			restored.Follows(n)
		}
	}
	r.discardUnused()
	last := u.orderDeletes(id, r.deletions, deleting)
	if r.fresh {
		r.headers = []state.Edit{state.SetOutputs(id, nil, nil), state.SetReads(id, nil)}
	}
	for _, e := range r.headers {
		step := u.add(Step{Action: Edit, Stack: id, Edits: []state.Edit{e}}, string(e.Part))
		if e.Part == state.Reads { // what is undone holds those values until it is gone
			last = u.gate(id, "undo released", step.Follows(last))
		} else {
			restored.Follows(step)
		}
	}
	if r.fresh {
		return r.rows, u.add(Step{Action: Drop, Stack: id}, "").Follows(last)
	}
	if follow := r.follows("", r.now.Outputs, value.Keys(r.was)); len(follow) > 0 {
		last.Follows(u.add(Step{Action: Restore, Stack: id, Follow: follow}, "its outputs").Follows(deleting))
	}
	return r.rows, last
}
