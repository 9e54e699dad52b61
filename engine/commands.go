package engine

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// commands has the planner of each command.
var commands = map[events.Command]func(*survey) (*plan.Plan, error){
	events.Deploy:               (*survey).deploy,
	events.Destroy:              (*survey).destroy,
	events.Drift:                (*survey).drift,
	events.StateRefreshObserved: (*survey).drift,
	events.Rollback:             (*survey).rollback,
	events.StateDestroy:         (*survey).stateDestroy,
	events.StateOrphan:          (*survey).stateOrphan,
	events.Import:               (*survey).adopt,
	events.Scrub:                (*survey).scrub,
}

// selected gives the stacks of the assembly that the request names, producers first.
func (s *survey) selected(dependencies bool) ([]*assembly.Stack, []state.ID, error) {
	if s.app.Assembly == nil {
		return nil, nil, fault.New("USAGE_ERROR", "Pass --app, or run it in a folder with a cdk.json.", "%s needs a cloud assembly", s.app.Request.Command)
	}
	stacks, err := s.app.Select(dependencies)
	ids := make([]state.ID, len(stacks))
	for i, stack := range stacks {
		ids[i] = s.app.ID(stack)
	}
	return stacks, ids, err
}

func (s *survey) nestedIDs(id state.ID) []state.ID { return s.app.NestedIDs(s.app.Stack(id)) }

func (s *survey) deploy() (*plan.Plan, error) {
	_, ids, err := s.selected(!s.app.Request.Exclusively)
	if err != nil {
		return nil, err
	}
	var in plan.Input
	err = store.All(
		func() (err error) { in, err = s.input(ids, s.nestedIDs); return },
		func() error { return s.findAssetBuckets(ids) })
	if err != nil {
		return nil, err
	}
	return plan.Deploy(in, s.app)
}

func (s *survey) findAssetBuckets(ids []state.ID) error {
	if s.app.Request.UseCdkBootstrapAssets {
		return nil
	}
	var regions []string
	for _, id := range ids {
		if !slices.Contains(regions, id.Region) {
			regions = append(regions, id.Region)
		}
	}
	s.app.AssetBuckets = map[string]string{}
	return store.Each(regions, func(_ int, region string) error {
		bucket, err := s.store.AssetBucket(s.ctx, region)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.app.AssetBuckets[region] = bucket
		return err
	})
}

func (s *survey) destroy() (*plan.Plan, error) {
	stacks, ids, err := s.selected(false)
	if err != nil {
		return nil, err
	}
	var protected []state.ID
	producers := map[state.ID][]state.ID{}
	for stack, all := range s.app.Producers(stacks) {
		id := s.app.ID(stack)
		if stack.TerminationProtection {
			protected = append(protected, id)
		}
		for _, producer := range all {
			producers[id] = append(producers[id], s.app.ID(producer))
		}
	}
	in, err := s.input(ids, nil)
	if err != nil {
		return nil, err
	}
	return plan.Destroy(in, protected, producers)
}

// stored gives the stacks with state that the request names, and the input of their trees.
// A nested stack can be named, by <parent>~<logical id>.
func (s *survey) stored() ([]state.ID, plan.Input, error) {
	ids, err := s.storedIDs()
	if err != nil {
		return nil, plan.Input{}, err
	}
	var roots []state.ID
	for _, id := range ids {
		if !slices.Contains(roots, id.Root()) {
			roots = append(roots, id.Root())
		}
	}
	in, err := s.input(roots, func(root state.ID) []state.ID {
		return slices.DeleteFunc(slices.Clone(ids), func(id state.ID) bool { return id.Root() != root })
	})
	return slices.DeleteFunc(ids, func(id state.ID) bool { return in.States[id.Root()][id] == nil }), in, err
}

func (s *survey) storedIDs() ([]state.ID, error) {
	r := s.app.Request
	all, err := s.store.StateIDs(s.ctx)
	if err != nil {
		return nil, err
	}
	for i, id := range all {
		if id.Region == "" {
			if all[i].Region = r.StackRegion; r.StackRegion == "" {
				all[i].Region = s.own.Region
			}
		}
	}
	slices.SortFunc(all, state.ID.Compare)
	all = slices.DeleteFunc(slices.Compact(all), func(id state.ID) bool { return r.StackRegion != "" && id.Region != r.StackRegion })
	tops := slices.DeleteFunc(slices.Clone(all), func(id state.ID) bool { return id != id.Root() })
	switch {
	case len(r.Stacks) > 0:
	case s.run.Upload != nil:
		return s.owned(tops)
	case r.All || len(tops) == 1:
		return tops, nil
	default:
		return nil, fault.New("STACK_NOT_SELECTED", "Name a stack; `stackrun state list` shows them.", "the state bucket has %d stacks", len(tops))
	}
	var ids []state.ID
	var errs []error
	for _, name := range r.Stacks {
		matches := slices.DeleteFunc(slices.Clone(all), func(id state.ID) bool {
			matched, _ := path.Match(name, id.Name)
			return id.Name != name && (!matched || id != id.Root())
		})
		if len(matches) == 0 {
			// A run that was killed before it wrote any state has left only a journal.
			id := state.ID{Name: name, Region: s.own.Region}
			if r.StackRegion != "" {
				id.Region = r.StackRegion
			}
			if lease, err := s.store.Lease(s.ctx, id); err == nil && lease.Busy() {
				matches = append(matches, id)
			} else {
				errs = append(errs, err, fault.New("STACK_NOT_FOUND", "See `stackrun state list`.", "no stack %q has state", name))
			}
		} else if len(matches) > 1 && !strings.ContainsAny(name, "*?[") {
			errs = append(errs, fault.New("STACK_AMBIGUOUS", "Pick one with --stack-region.", "%s has state in %d regions", name, len(matches)))
		}
		ids = append(ids, matches...)
	}
	slices.SortFunc(ids, state.ID.Compare)
	return slices.Compact(ids), errors.Join(errs...)
}

// owned keeps the stacks that belong to the uploading app.
func (s *survey) owned(ids []state.ID) ([]state.ID, error) {
	err := store.Each(ids, func(i int, id state.ID) error {
		lease, err := s.store.Lease(s.ctx, id)
		if lease.App != s.run.App {
			ids[i] = state.ID{}
		}
		return err
	})
	return slices.DeleteFunc(ids, func(id state.ID) bool { return id.Name == "" }), err
}

func (s *survey) stateDestroy() (*plan.Plan, error) {
	ids, in, err := s.stored()
	if err != nil {
		return nil, err
	}
	return plan.DestroyState(in, ids)
}

func (s *survey) stateOrphan() (*plan.Plan, error) {
	ids, in, err := s.stored()
	if err != nil {
		return nil, err
	}
	return plan.Orphan(in, ids)
}

func (s *survey) rollback() (*plan.Plan, error) {
	_, in, err := s.stored()
	if err != nil {
		return nil, err
	}
	histories := map[state.ID]plan.History{}
	for _, id := range in.Stacks {
		if stack := in.States[id][id]; stack != nil && stack.Own.Unfinished != "" {
			history, running, err := execute.ReadHistory(s.ctx, s.store, id, stack.Own.Unfinished)
			if err != nil {
				return nil, err
			}
			if len(running) > 0 && !in.Request.RevertFailed {
				return nil, execute.Withheld(id.Name, running)
			}
			histories[id] = history
		}
	}
	rollbacks := map[string]bool{}
	for _, tree := range in.States {
		for _, stack := range tree {
			last := stack.Own.Folded.Journal
			if _, asked := rollbacks[last]; asked || last == "" {
				continue
			}
			run, err := s.store.Run(s.ctx, last)
			if err != nil && !fault.Coded(err) { // otherwise its record has expired
				return nil, err
			}
			rollbacks[last] = err == nil && run.Command == events.Rollback
		}
	}
	return plan.Rollback(in, histories, rollbacks)
}
