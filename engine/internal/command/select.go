package command

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Selected gives the account's share of the stacks that the command has selected, producers first.
func (s *Survey) Selected() ([]*assembly.Stack, []state.ID) {
	ids := make([]state.ID, len(s.App.Share))
	for i, stack := range s.App.Share {
		ids[i] = s.App.ID(stack)
	}
	return s.App.Share, ids
}

// NestedIDs lists the stacks that the assembly nests in one.
func (s *Survey) NestedIDs(id state.ID) []state.ID { return s.App.NestedIDs(s.App.Stack(id)) }

// Stored gives the stacks with state that the request names, and the input of their trees.
// A nested stack can be named, by <parent>~<logical id>.
func (s *Survey) Stored() ([]state.ID, plan.Input, error) {
	ids, err := s.selectStored()
	if err != nil {
		return nil, plan.Input{}, err
	}
	var roots []state.ID
	byRoot := map[state.ID][]state.ID{}
	for _, id := range ids {
		if byRoot[id.Root()] == nil {
			roots = append(roots, id.Root())
		}
		byRoot[id.Root()] = append(byRoot[id.Root()], id)
	}
	in, err := s.Input(roots, func(root state.ID) []state.ID { return byRoot[root] })
	hasNoState := func(id state.ID) bool { return in.States[id.Root()][id] == nil }
	return slices.DeleteFunc(ids, hasNoState), in, err
}

func (s *Survey) selectStored() ([]state.ID, error) {
	all, err := s.listStored()
	if err != nil {
		return nil, err
	}
	if s.Run.Revert != nil {
		return s.selectReverted(all)
	}
	included, excluded := assembly.SplitPatterns(s.App.Request.Stacks)
	for _, pattern := range excluded {
		if err := checkExclusion(pattern, all); err != nil {
			return nil, err
		}
	}
	ids, err := s.selectIncluded(included, all)
	isExcluded := func(id state.ID) bool {
		return slices.ContainsFunc(excluded, func(pattern string) bool { return excludes(pattern, id) })
	}
	return slices.DeleteFunc(ids, isExcluded), err
}

// excludes reports whether a pattern fits a stack, or the one that it is nested in.
func excludes(pattern string, id state.ID) bool {
	fits, _ := path.Match(pattern, id.Root().Name) // a malformed pattern fits nothing
	return fits
}

// checkExclusion refuses one that would spare nothing.
func checkExclusion(pattern string, all []state.ID) error {
	if top, _, nested := strings.Cut(pattern, "~"); nested {
		return fault.New(fault.NestedStackSelected, "Exclude "+top+" instead.", "%s is a nested stack, which goes with its parent", pattern)
	}
	if !slices.ContainsFunc(all, func(id state.ID) bool { return excludes(pattern, id) }) {
		return fault.New(fault.StackNotFound, "See `stackrun state list`.", "%q excludes no stack that has state", "!"+pattern)
	}
	return nil
}

// selectIncluded gives the stacks that the request means before its exclusions. Those alone mean all the others.
func (s *Survey) selectIncluded(names []string, all []state.ID) ([]state.ID, error) {
	if len(names) > 0 {
		return s.selectNamed(names, all)
	}
	request := s.App.Request
	roots := slices.DeleteFunc(all, func(id state.ID) bool { return id != id.Root() })
	switch {
	case s.fromUpload():
		return s.ownedByApp(roots)
	case request.All || len(request.Stacks) > 0 || len(roots) == 1:
		return roots, nil
	}
	return nil, fault.New(fault.StackNotSelected, "Name a stack; `stackrun state list` shows them.",
		"the state bucket has %d stacks", len(roots))
}

// defaultRegion is that of a stack for which nothing else names one.
func (s *Survey) defaultRegion() string {
	return cmp.Or(s.App.Request.StackRegion, s.Installation.Own.Region)
}

// listStored gives the stacks that have state, sorted, and only those of --stack-region if that is set.
func (s *Survey) listStored() ([]state.ID, error) {
	all, err := s.Installation.Store.StateIDs(s.Ctx)
	if err != nil {
		return nil, err
	}
	unsettled, err := s.unsettled(len(all))
	if err != nil {
		return nil, err
	}
	all = append(all, unsettled...)
	for i, id := range all {
		all[i].Region = cmp.Or(id.Region, s.defaultRegion())
	}
	slices.SortFunc(all, state.ID.Compare)
	region := s.App.Request.StackRegion
	return slices.DeleteFunc(slices.Compact(all), func(id state.ID) bool { return region != "" && id.Region != region }), nil
}

// unsettled gives the stacks with an open journal, where the request could mean one without naming it.
func (s *Survey) unsettled(withState int) ([]state.ID, error) {
	request := s.App.Request
	selectsMany := request.All || slices.ContainsFunc(request.Stacks, isPattern)
	meansTheOnlyOne := len(request.Stacks) == 0 && withState == 0
	if !s.command.SelectsUnsettled || !selectsMany && !meansTheOnlyOne {
		return nil, nil
	}
	open, err := s.Installation.Store.OpenJournals(s.Ctx)
	if cloud.Code(err) == "AccessDeniedException" {
		s.warn(state.ID{}, fault.New(fault.StateUnsettled, "Allow dynamodb:Scan on the lock table.",
			"a stack whose first deploy was killed is not selected unless it is named: %v", err))
		return nil, nil
	}
	return slices.Collect(maps.Keys(open)), err
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[!") }

func (s *Survey) selectNamed(names []string, all []state.ID) ([]state.ID, error) {
	var ids []state.ID
	var errs []error
	for _, name := range names {
		matches, err := s.match(name, all)
		ids, errs = append(ids, matches...), append(errs, err)
	}
	slices.SortFunc(ids, state.ID.Compare)
	return slices.Compact(ids), errors.Join(errs...)
}

// match gives the stacks of a name, or the top-level stacks that fit a pattern.
func (s *Survey) match(name string, all []state.ID) ([]state.ID, error) {
	var matches []state.ID
	for _, id := range all {
		fits, _ := path.Match(name, id.Name)
		if id.Name == name || fits && id == id.Root() {
			matches = append(matches, id)
		}
	}
	if len(matches) > 1 && !isPattern(name) {
		return matches, fault.New(fault.StackAmbiguous, "Pick one with --stack-region.", "%s has state in %d regions", name, len(matches))
	}
	if len(matches) > 0 {
		return matches, nil
	}
	// A run that was killed before it wrote any state has left only a journal.
	id := state.ID{Name: name, Region: s.defaultRegion()}
	item, err := s.Installation.Store.Lease(s.Ctx, id)
	if err != nil {
		return nil, err
	}
	if item.Busy() {
		return []state.ID{id}, nil
	}
	return nil, fault.New(fault.StackNotFound, "See `stackrun state list`. For a stack in another account, pass --account.",
		"no stack %q has state", name)
}

// ownedByApp keeps the stacks that belong to the uploading app.
func (s *Survey) ownedByApp(ids []state.ID) ([]state.ID, error) {
	items, err := lease.NewManager(s.Installation).Read(s.Ctx, ids)
	var owned []state.ID
	for i, item := range items {
		if item.App == s.Run.App {
			owned = append(owned, ids[i])
		}
	}
	return owned, err
}
