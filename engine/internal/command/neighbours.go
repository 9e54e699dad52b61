package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// A neighbour is a stack outside the run that the plan depends on: one that it reads, one that is about to read
// its stacks, or one that is about to export the same name. State says too little of a neighbour whose journal
// is open, so the run waits for that to close, or settles it, as it does for its own stacks.

// readClaims finds out which claims on a stack count, and clears away the others.
func (s *Survey) readClaims(id state.ID, readers store.Readers) error {
	claims, files := readers.All(), s.Installation.Store
	counts := make([]bool, len(claims))
	err := store.Each(claims, func(i int, c store.Claim) (err error) { counts[i], err = files.Counts(s.Ctx, c); return })
	if err != nil {
		return err
	}
	var claimants []state.ID
	var spent []store.Claim
	for i, c := range claims {
		if counts[i] {
			claimants = append(claimants, c.Stack)
		} else {
			spent = append(spent, c)
		}
	}
	if readers.Revision != "" {
		s.World.ForgetScan() // a reader may have finished since it began
	}
	s.mu.Lock()
	s.claimants[id] = claimants
	s.mu.Unlock()
	if len(spent) == 0 || s.App.Request.DryRun {
		return nil
	}
	return files.ReleaseReads(s.Ctx, id, spent, readers.Revision)
}

// heedNeighbours completes a plan's ties, or has the run queue. It also takes a planner's failure, which may
// come from a producer that is halfway through a run.
func (s *Survey) heedNeighbours(p *plan.Plan, failure error) (*plan.Plan, error) {
	if errors.Is(failure, errBusy) || errors.Is(failure, ErrSuperseded) {
		return p, failure
	}
	busy := s.busyProducers()
	if failure == nil {
		rivals, err := s.rivalExporters(p.Ties.Exports)
		if err != nil {
			return nil, err
		}
		busy = slices.Concat(busy, s.busyReaders(p.Ties.Guarded), rivals)
	}
	busy = slices.DeleteFunc(Distinct(busy), s.isSelected)
	if len(busy) > 0 && !s.App.Request.DryRun {
		s.busy = busy
		waiting := s.provisionalPlan()
		waiting.Ties.Awaited = true
		return waiting, nil
	}
	for _, id := range busy {
		s.warn(id, fault.New(fault.StateUnsettled, "", "another run holds it or was cut short, so what it reads and exports may be behind"))
	}
	if failure != nil {
		return nil, failure
	}
	s.completeTies(&p.Ties)
	return p, s.refuseOutdated(p.Ties.Readers)
}

func (s *Survey) isSelected(root state.ID) bool {
	_, selected := s.Leases[root]
	return selected
}

func (s *Survey) busyProducers() []state.ID {
	var busy []state.ID
	for _, producer := range s.World.Producers() {
		if producer.Busy {
			busy = append(busy, producer.Stack.Root())
		}
	}
	return busy
}

func (s *Survey) busyReaders(guarded []plan.Guarded) []state.ID {
	var busy []state.ID
	for _, g := range guarded {
		busy = append(busy, s.claimants[g.Stack]...)
	}
	return busy
}

// rivalExporters lists the stacks whose claim to one of the names counts. A first plan does not ask: there is
// hardly ever one, and the run finds out when it makes its own claim.
func (s *Survey) rivalExporters(exports []plan.Export) ([]state.ID, error) {
	if !s.Again {
		return nil, nil
	}
	var rivals []state.ID
	files := s.Installation.Store
	err := store.Each(exports, func(_ int, e plan.Export) error {
		item, err := files.NameClaim(s.Ctx, e.Stack.Region, e.Name)
		if err != nil || item.Holder == "" {
			return err
		}
		counts, err := files.Counts(s.Ctx, item.Claim())
		if counts {
			s.add(&rivals, item.Claim().Stack)
		}
		return err
	})
	return rivals, err
}

// completeTies adds what the planner does not see: the versions of what it was told.
func (s *Survey) completeTies(ties *plan.Ties) {
	for i, g := range ties.Guarded {
		ties.Guarded[i].Revision = s.Leases[g.Stack].Revision
	}
	for _, producer := range s.World.Producers() {
		root := producer.Stack.Root()
		if s.isSelected(root) || producer.ETag == "" {
			continue
		}
		ties.Sources = append(ties.Sources, producer.Seen)
		if producer.Unindexed {
			ties.Unindexed = append(ties.Unindexed, root)
		}
	}
}

// refuseOutdated keeps stacks that change from reading outputs which may name a resource that has been replaced.
func (s *Survey) refuseOutdated(all []plan.Readers) error {
	refusals := make([]error, len(all))
	err := store.Each(all, func(i int, readers plan.Readers) error {
		if s.isSelected(readers.Producer) || !s.command.Deploys {
			return nil
		}
		inDoubt, err := s.World.OutputsInDoubt(readers.Producer)
		if !inDoubt {
			return err
		}
		names := make([]string, len(readers.Stacks))
		for j, id := range readers.Stacks {
			names[j] = id.Name
		}
		problem := fault.New(fault.OutputsOutdated, "Deploy it or roll it back first, or pass --allow-outdated-outputs.",
			"its last deploy replaced or removed a resource and did not finish, so %s may read an old value", strings.Join(names, ", "))
		if s.Preview || s.App.Request.AllowOutdatedOutputs {
			s.warn(readers.Producer, problem)
		} else {
			problem.Stack = readers.Producer.Name
			refusals[i] = problem
		}
		return nil
	})
	return errors.Join(append(refusals, err)...)
}
