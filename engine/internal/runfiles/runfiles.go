// Package runfiles reads and writes what a run keeps in the state bucket beside its record: its plans, each under
// its digest, and the latest report of each lane.
package runfiles

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

func planKey(run, digest string) string { return store.RunKey(run, "plans/"+digest+".json") }

// LaneID names a lane among all those of a run. Wave is zero for a run without waves.
type LaneID struct{ Wave, Lane int }

func lanesFolder(run string, wave int) string {
	if wave == 0 {
		return store.RunKey(run, "lanes/")
	}
	return store.RunKey(run, fmt.Sprintf("waves/%d/lanes/", wave))
}

func laneKey(run string, id LaneID) string {
	return fmt.Sprintf("%s%d.json", lanesFolder(run, id.Wave), id.Lane)
}

// EncodedPlan is a plan as it is stored. Unlike the plan, it may be written while the run goes on.
type EncodedPlan struct {
	key  string
	data []byte
}

// EncodePlan makes no call.
func EncodePlan(p *plan.Plan) (EncodedPlan, error) {
	data, err := json.Marshal(p)
	return EncodedPlan{planKey(p.Run, p.Review.Digest), data}, err
}

// Save writes the plan.
func (p EncodedPlan) Save(ctx context.Context, s *store.Store) error {
	_, err := s.Put(ctx, p.key, p.data)
	return err
}

// Plan gives the plan that a digest names, and no other.
func Plan(ctx context.Context, s *store.Store, run, digest string) (*plan.Plan, error) {
	p := new(plan.Plan)
	found, err := s.GetJSON(ctx, planKey(run, digest), p)
	switch {
	case err != nil:
		return nil, err
	case p.Version > plan.Version:
		return nil, fault.New(fault.PlanInvalid, "Upgrade stackrun.", "the plan of run %s has version %d", run, p.Version)
	case !found || p.Sum() != digest:
		return nil, fault.New(fault.PlanInvalid, "Upload again.",
			"the stored plan of run %s is missing, or is not the one with digest %s", run, digest)
	}
	return p, nil
}

// Review gives what people see of a run's latest plan, or nil if it has made none.
func Review(ctx context.Context, s *store.Store, run *events.Run) (*events.Plan, error) {
	if run.Digest == "" {
		return nil, nil
	}
	var stored struct {
		Review *events.Plan `json:"review"`
	}
	_, err := s.GetJSON(ctx, planKey(run.ID, run.Digest), &stored)
	return stored.Review, err
}

// SaveReport replaces a lane's report.
func SaveReport(ctx context.Context, s *store.Store, run string, lane LaneID, report execute.Report) error {
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	_, err = s.Put(ctx, laneKey(run, lane), data)
	return err
}

// Report gives a lane's report, which is zero before its first slice has ended.
func Report(ctx context.Context, s *store.Store, run string, lane LaneID) (execute.Report, error) {
	var report execute.Report
	_, err := s.GetJSON(ctx, laneKey(run, lane), &report)
	return report, err
}

// Progress gives a run's record. While it runs, that has the operations that its lanes have reported.
func Progress(ctx context.Context, s *store.Store, id string) (*events.Run, error) {
	run, err := s.Run(ctx, id)
	if err != nil || run.Status != events.Running {
		return run, err
	}
	keys, err := s.List(ctx, lanesFolder(id, run.Wave), "")
	if err != nil {
		return run, err
	}
	reports := make([]execute.Report, len(keys))
	err = store.Each(keys, func(i int, key string) error {
		_, err := s.GetJSON(ctx, key, &reports[i])
		return err
	})
	for _, report := range reports {
		run.Operations = append(run.Operations, report.Operations...)
	}
	SortOperations(run.Operations)
	return run, err
}

// SortOperations puts the operations of several lanes in the order in which they began.
func SortOperations(operations []events.Operation) {
	slices.SortStableFunc(operations, func(a, b events.Operation) int { return a.Started.Compare(b.Started) })
}
