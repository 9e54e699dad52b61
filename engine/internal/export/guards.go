package export

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// requireDeployed refuses stacks that a deploy would change. An import takes a template's word for what AWS holds, so
// such a change would never be made.
func (p *planner) requireDeployed() error {
	in, app := p.in, *p.app
	in.Stacks = slices.DeleteFunc(slices.Clone(in.Stacks), func(id state.ID) bool { return len(in.States[id]) == 0 })
	var errs []error
	for _, root := range in.Stacks {
		for _, id := range in.States[root].IDs() {
			errs = append(errs, fault.Join(fault.At(requireFinished(in.States[root][id]), "", id.Name, "")))
		}
	}
	if err := errors.Join(errs...); err != nil || len(in.Stacks) == 0 {
		return err
	}

	in.Preview, in.Request.Command, app.Request.Command = true, events.Deploy, events.Deploy
	app.Others = slices.Concat(app.Others, app.Share) // a parameter may be for a stack without state
	deploy, err := plan.Deploy(in, &app)
	if err != nil {
		return err
	}
	for _, s := range deploy.Review.All() {
		if differing := differences(s); len(differing) > 0 {
			problem := fault.New(fault.ExportNotDeployed,
				"Deploy it first, or export with the commit, --parameters and --use-cdk-bootstrap-assets that it was deployed with.",
				"its state differs from the app in %s", abridged(differing))
			errs = append(errs, fault.Join(fault.At(problem, "", s.Stack, "")))
		}
	}
	return errors.Join(errs...)
}

func requireFinished(s *state.Stack) error {
	isIncomplete := func(logicalID string) bool { return s.Resources[logicalID].Own.Incomplete }
	own := s.Own
	if own.Unfinished != "" || len(own.Leftovers)+len(own.Pending)+len(own.Missing) > 0 || slices.ContainsFunc(value.Keys(s.Resources), isIncomplete) {
		return fault.New(fault.ExportNotDeployed, "Finish that with `stackrun deploy`, or undo it with `stackrun rollback`.",
			"its last deploy is unfinished")
	}
	return s.Writable()
}

func differences(s events.StackPlan) []string {
	var all []string
	for _, c := range s.Changes {
		all = append(all, c.LogicalID)
	}
	for _, c := range s.OutputChanges {
		all = append(all, "the output "+c.Path)
	}
	return all
}

func abridged(names []string) string {
	const shown = 5
	if len(names) > shown {
		names = append(names[:shown:shown], "more")
	}
	return strings.Join(names, ", ")
}

// explainNoState lets a run that has nothing left to do succeed, so that a script can repeat an export until it does.
func (p *planner) explainNoState(ctx context.Context, v *survey) error {
	id := v.root.id
	there, err := describe(ctx, client(p.world.Cloud, id), id.Name)
	switch {
	case err != nil:
		return err
	case there != nil && !there.isEmptyShell():
		p.warn(id, "", "it has no state, and CloudFormation has a stack of that name: nothing is left to export")
	case len(v.root.resources) == 0:
		p.warn(id, "", "it has no resources and no state, and is skipped")
	default:
		return fault.New(fault.StackNotFound, "To see how it would fare once it is deployed, pass --dry-run.", "it has no state to export")
	}
	return nil
}

// producers lists the stacks of the run that a stack reads. One that would stay behind blocks the export.
func (p *planner) producers(root state.ID) ([]state.ID, error) {
	var reads []state.Read
	for _, s := range p.in.States[root] {
		reads = append(reads, s.Reads()...)
	}
	if len(reads) == 0 {
		return nil, nil
	}
	all, err := p.world.States()
	if err != nil {
		return nil, err
	}
	var leaving []state.ID
	for _, producer := range sourcesOf(root, all) {
		if p.released[producer] != nil {
			leaving = append(leaving, producer)
			continue
		}
		p.block(fault.New(fault.ExportOutOfOrder, "Export in this order: "+strings.Join(exportOrder(root, all), " ")+". One run can take them all.",
			"it reads a value from %s, where CloudFormation cannot find it while that stack is in stackrun", producer.Name), root, "")
	}
	return leaving, nil
}

// sourcesOf lists, sorted, the other top-level stacks with state that a stack's tree reads.
func sourcesOf(root state.ID, all []*state.Stack) []state.ID {
	var sources []state.ID
	for _, reader := range all {
		if reader.ID().Root() != root {
			continue
		}
		for _, other := range all {
			isRead := slices.ContainsFunc(reader.Reads(), func(r state.Read) bool { return r.From(other.ID()) })
			if source := other.ID().Root(); isRead && source != root {
				sources = append(sources, source)
			}
		}
	}
	slices.SortFunc(sources, state.ID.Compare)
	return slices.Compact(sources)
}

// exportOrder names a stack after all that it reads, directly or not.
func exportOrder(root state.ID, all []*state.Stack) []string {
	var order []string
	seen := map[state.ID]bool{}
	var visit func(state.ID)
	visit = func(id state.ID) {
		if seen[id] {
			return
		}
		seen[id] = true
		for _, source := range sourcesOf(id, all) {
			visit(source)
		}
		order = append(order, id.Name)
	}
	visit(root)
	return order
}
