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

// mender plans what brings state and AWS together, without a template.
type mender struct {
	planner
	// steps has each stack's steps, and verifies what is to be read after them.
	steps    map[state.ID][]*Node
	verifies map[state.ID]map[string][]string
	// remade has the earlier records of the resources that are made again, by this run or by one that did not finish.
	remade map[Owner]*state.Record
	nodes  map[Owner]*Node
}

func newMender(in Input) *mender {
	return &mender{
		planner: planner{Input: in}, steps: map[state.ID][]*Node{}, verifies: map[state.ID]map[string][]string{},
		remade: map[Owner]*state.Record{}, nodes: map[Owner]*Node{},
	}
}

// each goes through the resources of the stacks that were examined, and has those that could be read verified.
func (m *mender) each(stacks []state.ID, plan func(rows *events.StackPlan, at Owner, r *state.Record, d Drift)) {
	for _, id := range stacks {
		rows, records := NewStackPlan(id), m.old(id).Resources
		m.verifies[id] = map[string][]string{}
		for _, logicalID := range value.Keys(records) {
			at := Owner{id, logicalID}
			d, isExamined := m.Drift[at]
			if !isExamined {
				continue
			}
			m.leaveUnread(d, at)
			if d.Unreadable {
				m.warn(fault.New(fault.DriftUnknown, "", "%s", d.Unknown), id, logicalID)
			} else if d.Unknown == "" {
				m.verifies[id][logicalID] = d.Ignored
			}
			plan(&rows, at, records[logicalID], d)
		}
		m.review.Stacks = append(m.review.Stacks, rows)
	}
}

func (m *mender) add(step Step, at Owner) {
	step.Kind, step.Stack, step.LogicalID = events.NextApply, at.Stack, at.LogicalID
	step.Token = m.token(at.Stack, at.LogicalID, string(step.Action), "")
	n := m.Add(step, at.LogicalID)
	m.nodes[at], m.steps[at.Stack] = n, append(m.steps[at.Stack], n)
}

// giveUp leaves a resource as it is.
func (m *mender) giveUp(problem *events.Problem, at Owner) {
	m.leave(problem, at)
	delete(m.verifies[at.Stack], at.LogicalID)
}

func (m *mender) conclude(stacks []state.ID) (*Plan, error) {
	for _, id := range stacks {
		if len(m.steps[id]) > 0 {
			m.verify(id, m.verifies[id]).Follows(m.steps[id]...)
		}
	}
	out, err := m.finish(m.Stacks)
	if err == nil {
		out.Refused = m.refused
	}
	return out, err
}

// Revert plans the undoing of in.Drift in the stacks that were examined.
func Revert(in Input, stacks []state.ID) (*Plan, error) {
	m := newMender(in)
	for at, d := range in.Drift {
		if r := m.old(at.Stack).Resources[at.LogicalID]; d.Gone && m.remakeRefusal(r, d) == nil {
			m.remade[at] = r
		} else if earlier := r.Forerunner(); earlier != nil && !d.Gone {
			m.remade[at] = earlier
		}
	}
	m.each(stacks, m.revert)
	for _, id := range stacks {
		m.followInOutputs(id, stacks)
	}
	for _, id := range stacks {
		m.order(id)
	}
	return m.conclude(stacks)
}

// remakeRefusal says why a record is not enough to make its resource again, or is nil.
func (m *mender) remakeRefusal(r *state.Record, d Drift) *events.Problem {
	gaps, _ := m.Facts.Gaps(r.Type, catalog.Omit(r.Properties, r.Facts().ReadOnly))
	switch masked := r.MaskedKeys(); {
	case d.Remains != "":
		return cannotRemake(d)
	case r.Wrapped():
		return fault.New(fault.DriftNotReverted, deployInstead, "it no longer exists, and its CloudFormation stack is made from the template")
	case len(masked) > 0:
		return fault.New(fault.DriftNotReverted, deployInstead, "it no longer exists, and state has only a mask of %s", strings.Join(masked, ", "))
	case r.ProvisionedBy == events.SDK && len(gaps) > len(r.Own.Withheld):
		return fault.New(fault.DriftNotReverted, deployInstead, "it no longer exists, and its route cannot send %s", strings.Join(gaps, ", "))
	}
	return nil
}

func (m *mender) revert(rows *events.StackPlan, at Owner, r *state.Record, d Drift) {
	if d.Gone {
		m.remake(rows, at, r, d)
		return
	}
	m.steps[at.Stack] = append(m.steps[at.Stack], m.removeMembers(rows, at, d.Members)...)
	d, left := m.mendable(at.Stack.Region, r, d)
	if m.leave(left, at); left != nil {
		m.verifies[at.Stack][at.LogicalID] = d.Ignored
	}
	follow, isHalfMade := m.follows(at, r.Properties, r.Dependencies), r.Own.Former != nil && r.Own.Incomplete
	if len(d.Places)+len(follow) == 0 && !isHalfMade {
		return
	}
	row := events.Change{
		LogicalID: at.LogicalID, ResourceType: r.Type, ChangeType: events.Update, PhysicalID: r.PhysicalID, Route: r.ProvisionedBy,
		Properties: Differences(d.Actual, d.Expected, d.Keys(), nil), Conditional: len(d.Places) == 0 && !isHalfMade,
	}
	if len(follow) > 0 {
		row.Note = "it follows what is made again, should that get a new id"
	} else if isHalfMade {
		row.Note = "finishes a create that did not complete"
	}
	m.show(rows, row, d.Actual, d.Expected)
	m.add(Step{Action: Mend, Mending: d.mending(), Follow: follow, Dependencies: r.Dependencies}, at)
}

func (m *mender) remake(rows *events.StackPlan, at Owner, r *state.Record, d Drift) {
	if refusal := m.remakeRefusal(r, d); refusal != nil {
		m.giveUp(refusal, at)
		return
	}
	m.warnOfLostData(r, at)
	m.warnOfHandlers(at)
	m.show(rows, events.Change{
		LogicalID: at.LogicalID, ResourceType: r.Type, ChangeType: events.Create, Route: r.ProvisionedBy, Note: remadeNote,
		After: r.Dependencies, Properties: Differences(nil, r.Properties, value.Keys(r.Properties), nil),
	}, nil, r.Properties)
	step := Step{Action: Remake, Follow: m.follows(at, r.Properties, r.Dependencies), Dependencies: r.Dependencies}
	if pending := m.old(at.Stack).Own.Pending[at.LogicalID]; pending != nil && pending.Type == r.Type && pending.Own.Unconfirmed == "" {
		step.Part = state.Pending
	}
	m.add(step, at)
}

// warnOfHandlers names the custom resources that may have set something up on a resource that is made again.
func (p *planner) warnOfHandlers(at Owner) {
	records := p.old(at.Stack).Resources
	for _, logicalID := range value.Keys(records) {
		if r := records[logicalID]; r.Facts().Custom && slices.Contains(r.Dependencies, at.LogicalID) {
			p.warn(fault.New(fault.DriftRemade, "To run its handler, deploy it with a changed property.",
				"what it did to %s is not done again, unless that gets a new id", at.LogicalID), at.Stack, logicalID)
		}
	}
}

// follows gives the earlier records of the resources that are made again, and that some properties may read.
func (m *mender) follows(at Owner, props value.Object, dependencies []string) map[string]*state.Record {
	follow := map[string]*state.Record{}
	for other, was := range m.remade {
		isDependency := other.Stack == at.Stack && (at.LogicalID == "" || slices.Contains(dependencies, other.LogicalID))
		if other == at || other.Stack.Region != at.Stack.Region || !quotes(props, was, isDependency) {
			continue
		}
		if isBack := !m.Drift[other].Gone; isBack && !Outdated(props, was, m.old(other.Stack).Resources[other.LogicalID]) {
			continue
		}
		follow[followKey(other.Stack, other.LogicalID)] = was
	}
	return follow
}

// quotes reports whether some properties have a resource's id or one of its attributes. A short one counts only in a dependant.
func quotes(props value.Object, r *state.Record, isDependant bool) bool {
	texts := names(r)
	for _, attribute := range r.Attributes {
		if text, _ := attribute.(string); text != "" && text != value.Mask {
			texts = append(texts, text)
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool { return (isDependant || len(text) >= distinctive) && contains(props, text) })
}

func contains(props value.Object, part string) bool {
	return value.Any(props, func(leaf any) bool {
		text, _ := leaf.(string)
		return strings.Contains(text, part)
	})
}

// Outdated reports whether some properties still have an id or attribute that a resource lost when it was made again.
func Outdated(props value.Object, was, now *state.Record) bool {
	isLost := func(before, after any) bool {
		text, _ := before.(string)
		successor, _ := after.(string)
		return text != "" && text != value.Mask && successor != "" && !strings.Contains(successor, text) && contains(props, text)
	}
	return isLost(was.Ref(), now.Ref()) || slices.ContainsFunc(value.Keys(was.Attributes), func(name string) bool {
		return isLost(was.Attributes[name], now.Attributes[name])
	})
}

// followInOutputs has a stack's outputs name what is made again, and warns of the stacks outside the run that read them.
func (m *mender) followInOutputs(id state.ID, examined []state.ID) {
	at := Owner{Stack: id}
	follow := m.follows(at, m.old(id).Outputs, nil)
	if len(follow) == 0 {
		return
	}
	m.add(Step{Action: Restore, Follow: follow}, at)
	consumers, err := m.consumers(id, func(state.Read) bool { return true })
	consumers = slices.DeleteFunc(consumers, func(other state.ID) bool { return slices.Contains(examined, other) && other.Region == id.Region })
	const next = "If it gets a new id, deploy them afterwards."
	if err != nil {
		m.warn(fault.New(fault.DriftRemade, next, "its outputs name what is made again, and their readers could not be listed: %v", err), id, "")
	} else if len(consumers) > 0 {
		m.warn(fault.New(fault.DriftRemade, next, "its outputs name what is made again, and these stacks keep the old values: %s",
			strings.Join(stackNames(consumers), ", ")), id, "")
	}
}

// order has each step of a stack wait for those of the resources that it needs.
func (m *mender) order(id state.ID) {
	implied := impliedNeeds(recordedMembers(m.old(id).Resources))
	for _, n := range slices.Clone(m.steps[id]) {
		if n.Action == Remove || n.Stack != id {
			continue
		}
		for _, other := range slices.Concat(n.Dependencies, implied[n.LogicalID]) {
			n.Follows(m.nodes[Owner{id, other}])
		}
		n.Followed(func(stack state.ID, logicalID string, _ *state.Record) {
			m.Join(stack, id)
			n.Follows(m.nodes[Owner{stack, logicalID}])
			if stack != id { // its verification forgets the earlier id
				m.steps[stack] = append(m.steps[stack], n)
			}
		})
	}
}
