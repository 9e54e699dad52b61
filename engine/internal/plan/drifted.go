package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file is a deploy's part in mending drift, which it has only with --revert-drift.

// driftOf is as much of a resource's drift as the deploy can undo. It also says what is left, or gives nil.
func (s *stack) driftOf(logicalID string) (Drift, *events.Problem) {
	d, r := s.Drift[Owner{s.id, logicalID}], s.was.Resources[logicalID]
	if refusal := cannotRemake(d); refusal != nil {
		return Drift{}, refusal
	}
	return s.mendable(s.id.Region, r, d)
}

// forgetGone has a resource that was deleted outside stackrun count as missing, so that it is created under its old name.
func (s subject) forgetGone() recovery {
	edit := state.Edit{Stack: s.stack, Part: state.Resources, Key: s.logicalID, Recreating: true}
	tree := state.Tree{s.stack: s.state.Clone()}
	tree.Apply(edit)
	return recovery{state: tree[s.stack], edits: []state.Edit{edit}, note: remadeNote}
}

// withDrift adds to a comparison what the update undoes in AWS.
func (s subject) withDrift(c Comparison) Comparison {
	if len(s.drift.Places) > 0 && !s.typeChanges() {
		c.drift = &s.drift
	}
	return c
}

// fromActual is a shown comparison that starts from what AWS holds.
func (c Comparison) fromActual() Comparison {
	keys := c.drift.Keys()
	for _, key := range keys {
		recorded := c.Before[key]
		c.Before = withOrWithout(c.Before, c.drift.Actual[key], key)
		c.After = withOrWithout(c.After, value.Patch(c.drift.Expected[key], recorded, c.After[key]), key)
	}
	c.Changed = slices.DeleteFunc(distinct(c.Changed, keys), func(key string) bool {
		return slices.Contains(keys, key) && !slices.Contains(c.Replacing, key) && value.Equal(c.Before[key], c.After[key])
	})
	return c
}

// noteDrift enters in the plan what a resource's drift needs besides the resource's own step.
func (s *stack) noteDrift(d decision, left *events.Problem) {
	at := Owner{s.id, d.subject.logicalID}
	found, isExamined := s.Drift[at]
	if !isExamined {
		return
	}
	s.showBeside(d, found)
	switch d.action.(type) {
	case replace, recreate, restoreChild, impossible: // its drift goes with it
		return
	}
	s.leave(left, at)
	s.leaveUnread(found, at)
	if !d.subject.drift.Differs() {
		return
	}
	if found.Gone {
		s.warnOfLostData(d.subject.want, at)
		s.warnOfHandlers(at)
	}
	if s.mended == nil {
		s.mended = map[string][]string{}
	}
	s.mended[at.LogicalID] = d.subject.drift.Ignored
	s.touch()
}

// finishMending removes undeclared members, and reads again. As with any delete, no rollback follows that.
func (s *stack) finishMending(after *Node) *Node {
	if len(s.mended) == 0 {
		return after
	}
	verify := s.verify(s.id, s.mended).Follows(after)
	done := s.gate(s.id, "mended", after)
	for _, logicalID := range value.Keys(s.mended) {
		at := Owner{s.id, logicalID}
		for _, n := range s.removeMembers(&s.rows, at, s.Drift[at].Members) {
			verify.Follows(n.Follows(after))
			done.Follows(n)
		}
	}
	return done
}

// showBeside adds a resource to the side-by-side view, if its template, its record and AWS do not all agree, or AWS is not known.
func (s *stack) showBeside(d decision, found Drift) {
	r := s.old(s.id).Resources[d.subject.logicalID]
	view := events.SideBySide{LogicalID: d.subject.logicalID, ResourceType: r.Type, Gone: found.Gone, Unknown: found.Unknown, Ignored: found.Ignored}
	if d.subject.old != nil && found.Unknown == "" {
		plain := d.diff
		plain.drift = nil
		plain = plain.shown()
		for _, key := range distinct(plain.Changed, found.Keys()) {
			recorded, wanted, held := plain.Before[key], plain.After[key], plain.Before[key]
			if slices.Contains(found.Keys(), key) {
				recorded, wanted, held = found.Expected[key], value.Patch(found.Expected[key], recorded, wanted), found.Actual[key]
			}
			view.Values = append(view.Values, threeWays(key, hiddenAlike([3]any{wanted, recorded, held}))...)
		}
	}
	for _, m := range found.Members {
		view.Values = append(view.Values, events.ThreeWay{Path: m.Record.Type, AWS: shown(m.Record.Properties)})
	}
	if view.Gone || view.Unknown != "" || len(view.Values)+len(view.Ignored) > 0 {
		s.rows.Drift = append(s.rows.Drift, view)
	}
}

// hiddenAlike hides on each side what is secret on another.
func hiddenAlike(sides [3]any) [3]any {
	out := sides
	for i := range out {
		for _, model := range sides {
			if model != nil && out[i] != nil {
				out[i] = value.HideLike(value.Object{"": out[i]}, value.Object{"": model})[""]
			}
		}
	}
	return out
}

// threeWays narrows the template's, the record's and AWS's value to the places in which they differ.
func threeWays(path string, sides [3]any) []events.ThreeWay {
	if value.Equal(sides[0], sides[1]) && value.Equal(sides[1], sides[2]) {
		return nil
	}
	var all []events.ThreeWay
	if objects, ok := value.OfOneKind[value.Object](sides); ok {
		for _, key := range value.Keys(objects[:]...) {
			all = append(all, threeWays(path+"."+key, [3]any{objects[0][key], objects[1][key], objects[2][key]})...)
		}
	} else if lists, ok := value.OfOneKind[[]any](sides); ok {
		all = threeWayItems(path+".*", lists)
	}
	if len(all) == 0 { // a scalar, or a list in another order
		all = append(all, events.ThreeWay{Path: path, Template: shown(sides[0]), State: shown(sides[1]), AWS: shown(sides[2])})
	}
	return all
}

// threeWayItems has a line for each item that not all three lists have.
func threeWayItems(path string, lists [3][]any) []events.ThreeWay {
	var holders [3]map[string]rawJSON
	for i, list := range lists {
		holders[i] = map[string]rawJSON{}
		for _, item := range list {
			holders[i][string(shown(item))] = shown(item)
		}
	}
	var all []events.ThreeWay
	for _, item := range value.Keys(holders[:]...) {
		line := events.ThreeWay{Path: path, Template: holders[0][item], State: holders[1][item], AWS: holders[2][item]}
		if line.Template == nil || line.State == nil || line.AWS == nil {
			all = append(all, line)
		}
	}
	return all
}
