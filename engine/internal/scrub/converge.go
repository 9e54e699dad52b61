package scrub

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// maxRounds is far more than a secret needs to cross the deepest tree, down and up again.
const maxRounds = 500

// converge rewrites a tree until nothing changes. A stack that is refused must stay as it was,
// so the others then start again without it.
func (s *Scrubber) converge(units []*unit) {
	for {
		for _, u := range units {
			u.setAfter(u.before)
		}
		converged := s.runRounds(units)
		for _, u := range units {
			if !converged {
				u.addObjection(mismatch("its state"))
			} else if u.changed() && s.Mode != Look {
				u.objectOnError(u.before.Writable())
			}
		}
		refused := upholdObjections(units)
		if refused == 0 {
			return
		}
	}
}

// runRounds puts back the references, and then the masks. It reports false if maxRounds were not enough.
func (s *Scrubber) runRounds(units []*unit) (converged bool) {
	rounds := 0
	for _, masking := range []bool{false, true} {
		s.masking = masking
		for rounds < maxRounds && s.ctx.Err() == nil {
			changed := round(units)
			if !changed {
				break
			}
			rounds++
		}
	}
	return rounds < maxRounds
}

// round sketches the units, parents first, and rewrites them, children first.
func round(units []*unit) (changed bool) {
	for _, u := range units {
		u.evaluate()
	}
	for _, u := range slices.Backward(units) {
		if !u.sketched() {
			continue
		}
		next := u.rewrite(u.after)
		if !same(next, u.after) {
			u.setAfter(next)
			changed = true
		}
	}
	return changed
}

// upholdObjections turns the last round's objections into refusals, and counts them. It passes
// over the stacks below one that it has just refused, as their cause is that refusal.
func upholdObjections(units []*unit) (refused int) {
	failed := map[*unit]bool{}
	for _, u := range units {
		switch {
		case failed[u.parent]:
			failed[u] = true
		case u.refusal == nil && u.objection != nil:
			refusal, unquotable := *u.objection, u.unquotable()
			refusal.Message = unquotable.redact(refusal.Message)
			refusal.Next = unquotable.redact(refusal.Next)
			u.refusal = &refusal
			failed[u] = true
			refused++
		}
	}
	return refused
}

func same(a, b *state.Stack) bool { return value.JSON(a) == value.JSON(b) }
