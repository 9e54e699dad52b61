package plan

import (
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Watch is how a run watches the alarms of a wave that bakes.
type Watch struct {
	// For is how long they must stay quiet, and Every is the pause between two looks.
	For    time.Duration `json:"for,omitempty"`
	Every  time.Duration `json:"every"`
	Places []AlarmPlace  `json:"places,omitempty"`
	// Rehearsed says that a sandbox stands in for the alarms that do not exist.
	Rehearsed bool `json:"rehearsed,omitempty"`
}

// AlarmPlace is an account and a region in which alarms are looked for.
type AlarmPlace struct {
	Site   Site     `json:"site"`
	Region string   `json:"region"`
	Alarms []string `json:"alarms"` // as the wave gives them
}

// Bakes reports whether the lane stops for a bake.
func (l Lane) Bakes() bool {
	return slices.ContainsFunc(l.Steps, func(step Step) bool { return step.Action == Bake })
}

// planBakes adds a step to each lane, after the barrier that ends its creates and updates.
func (d *deployment) planBakes(barriers map[state.ID]*Node) {
	bakes := map[state.ID]*Node{}
	for _, r := range d.roots {
		leader := d.leader(r.id)
		if bakes[leader] == nil {
			bakes[leader] = d.Add(Step{Action: Bake, Stack: leader}, "lane").Follows(barriers[leader])
		}
		r.baked = d.gate(r.id, "baked", bakes[leader])
	}
}

// addEnd says when the deploy of a stack can no longer be rolled back: once it has its outputs, or has baked.
func (r *root) addEnd() {
	finished := state.Edit{Stack: r.id, Part: state.Unfinished}
	if r.baked == nil {
		r.last.Edits = append(r.last.Edits, finished)
		return
	}
	r.begin.Edits = append(r.begin.Edits, state.Edit{Stack: r.id, Part: state.Unbaked, Key: r.Run})
	r.baked.Action, r.baked.Edits = Baked, []state.Edit{finished, {Stack: r.id, Part: state.Unbaked}}
}

// noteProducers lists the changing stacks that a baking one depends on, also through some that do not change.
func (r *root) noteProducers() {
	if r.baked == nil || !r.hasWork {
		return
	}
	seen := map[*root]bool{}
	for due := r.sources(r.producers); len(due) > 0; due = due[1:] {
		switch producer := due[0]; {
		case seen[producer]:
		case producer.hasWork:
			r.baked.Producers = append(r.baked.Producers, producer.id)
		default:
			due = append(due, producer.sources(producer.producers)...)
		}
		seen[due[0]] = true
	}
}

// MayMakeAlarm reports whether a deploy of a stack could create an alarm of some name. Nobody can know a generated name in advance.
func MayMakeAlarm(s *assembly.Stack, name string) bool {
	fits := func(typ string, properties any) bool {
		t := catalog.Lookup(typ)
		if t.AlarmName() == "" {
			return t.Custom
		}
		given := value.Get(properties, t.AlarmName())
		text, isLiteral := given.(string)
		return text == name || given != nil && !isLiteral
	}
	all := templates(s)
	isUnreadable := len(all) == 0 // its plan will say so
	return isUnreadable || slices.ContainsFunc(all, func(t *template.Template) bool { return t.MayHave(fits) })
}
