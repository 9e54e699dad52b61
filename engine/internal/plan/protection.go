package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Protection is the termination protection that the assembly gives a stack, or nil.
func (a *App) Protection(s *assembly.Stack) *state.Protection {
	if !s.TerminationProtection {
		return nil
	}
	needed, _ := sorted(s.Dependencies, func(d *assembly.Stack) []*assembly.Stack { return d.Dependencies })
	p := new(state.Protection)
	for _, d := range needed {
		if a.inAccount(d) {
			p.DependsOn = append(p.DependsOn, a.ID(d))
		}
	}
	slices.SortFunc(p.DependsOn, state.ID.Compare)
	return p
}

// Protections has the protection of each stack of the assembly that has any, selected or not.
func (a *App) Protections() map[state.ID]*state.Protection {
	all := map[state.ID]*state.Protection{}
	for _, s := range a.Assembly.Stacks {
		if s.TerminationProtection && a.inAccount(s) {
			all[a.ID(s)] = a.Protection(s)
		}
	}
	return all
}

// recordProtection has state say what the assembly says. That changes no resource, so the review has no row for it.
// Protection begins ahead of the stack's resources, and is narrowed or lifted only once they are deployed.
func (r *root) recordProtection() {
	was, want := r.was.Own.Protection, r.app.Protection(r.source)
	if getsNoState := r.old(r.id) == nil && !r.hasWork; getsNoState || want.Equal(was) {
		return
	}
	after := cmp.Or(r.baked, r.end)
	if was == nil {
		after = r.begin
	}
	if want == nil {
		r.warn(fault.New(fault.ProtectionLifted, "", "its termination protection is switched off"), r.id, "")
	}
	r.Add(Step{Action: Edit, Stack: r.id, Edits: []state.Edit{state.SetProtection(r.id, want)}}, "protection").Follows(after)
}

// foundations has, for each protected top-level stack that has state, the top-level stacks that it depends on
// directly or not. A stack is protected if its state or the assembly says so.
type foundations map[state.ID][]state.ID

func (p *planner) foundations(declared map[state.ID]*state.Protection) (foundations, error) {
	scanned, err := p.Facts.States()
	if err != nil {
		return nil, err
	}
	// The selected stacks are taken as the run will check them under its leases.
	stacks := slices.DeleteFunc(slices.Clone(scanned), func(s *state.Stack) bool { return p.old(s.ID()) != nil })
	for _, root := range p.Stacks {
		stacks = slices.AppendSeq(stacks, maps.Values(p.States[root]))
	}
	slices.SortFunc(stacks, func(a, b *state.Stack) int { return a.ID().Compare(b.ID()) }) // the order of steps follows from it
	var ids, protected []state.ID
	for _, s := range stacks {
		ids = append(ids, s.ID())
	}
	needs := map[state.ID][]state.ID{}
	for _, s := range stacks {
		root := s.ID().Root()
		needs[root] = append(needs[root], sourcesOf(s.Reads(), ids)...)
		for _, protection := range []*state.Protection{s.Own.Protection, declared[s.ID()]} {
			if protection != nil {
				protected, needs[root] = append(protected, root), append(needs[root], protection.DependsOn...)
			}
		}
	}
	all := foundations{}
	for _, id := range protected {
		reached, _ := sorted(needs[id], func(other state.ID) []state.ID { return needs[other] })
		all[id] = slices.DeleteFunc(reached, func(other state.ID) bool { return other == id })
	}
	return all, nil
}

// sourcesOf gives the top-level stacks that some reads are of. A name that is built from a secret stands for
// each of the candidates that it fits.
func sourcesOf(reads []state.Read, candidates []state.ID) []state.ID {
	var roots []state.ID
	for _, read := range reads {
		if !state.HoldsSecret(read.SourceStack) {
			roots = append(roots, read.Source().Root())
			continue
		}
		for _, id := range candidates {
			if read.From(id) {
				roots = append(roots, id.Root())
			}
		}
	}
	return roots
}

// refusal keeps a stack that a protected one depends on, if that stays.
func (f foundations) refusal(id state.ID, stays func(state.ID) bool) *events.Problem {
	var names []string
	for _, protected := range slices.SortedFunc(maps.Keys(f), state.ID.Compare) {
		if stays(protected) && slices.Contains(f[protected], id.Root()) {
			names = append(names, nameFrom(id.Region, protected))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fault.New(fault.StackHasProtectedDependents,
		"Destroy them in the same run with --remove-protection, or pass --ignore-protected-dependents to break them.",
		"these stacks have termination protection, and depend on it: %s", strings.Join(names, ", "))
}
