package lookup

import (
	"cmp"
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// OutsideLinks implements plan.Facts.
func (w *World) OutsideLinks(s *state.Stack, logicalID string) ([]state.Link, error) {
	r := s.Resources[logicalID]
	linker, ok := provider.Linker(r.Type)
	_, traits := w.Provider(&state.Record{Type: r.Type, ProvisionedBy: events.SDK})
	if hasOwnService := traits.Stepwise; !ok || !hasOwnService { // a sandbox only models some types
		return nil, nil
	}
	var live []resource.Link
	_, err := w.Call(w.ctx, func(ctx context.Context, request resource.Request) (_ resource.Result, err error) {
		live, err = linker.Links(ctx, request)
		return resource.Result{}, err
	}, w.Request(s.ID(), logicalID, r), false)
	switch {
	case cloud.Missing(Cause(err)):
		return nil, nil
	case err != nil && linker.Restores():
		return nil, err
	case err != nil: // the rest of the error differs from call to call, and would change the plan's digest
		problem := fault.New(fault.RecreateLoses, "",
			"whatever was linked to it outside the stack goes with it, and could not be listed: %s", cloud.Code(Cause(err)))
		problem.Stack, problem.Resource = s.Name, logicalID
		w.warn(problem)
		return nil, nil
	}

	children := plan.Removal(s, logicalID)[1:]
	var outside []state.Link
	for _, link := range live {
		if !slices.ContainsFunc(children, func(e state.Edit) bool { return provider.Declares(s.Resources[e.Key], link) }) {
			outside = append(outside, state.Link(link))
		}
	}
	slices.SortFunc(outside, func(a, b state.Link) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return outside, nil
}
