// Package driftcmd has the commands that compare state with what AWS holds.
package driftcmd

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

// Command is both `drift` and `state refresh-observed`. The request says what becomes of a difference.
var Command = command.Command{Plan: planDrift, Confirms: command.UnlessForced}

func planDrift(s *command.Survey) (*plan.Plan, error) {
	ids, in, err := s.Stored()
	if err != nil {
		return nil, err
	}
	return drift.Plan(in, drift.Examine(s.World, in, ids))
}

// Report compares the stacks that a request names, without a run. It changes nothing.
func Report(ctx context.Context, inst *installation.Installation, request events.Request) ([]events.StackDrift, error) {
	request.Command, request.DryRun = events.Drift, true
	s := command.NewSurvey(ctx, inst, inst.App(nil, request))
	ids, in, err := s.Stored()
	if err != nil {
		return nil, err
	}
	reports := []events.StackDrift{}
	for _, stack := range drift.Examine(s.World, in, ids) {
		reports = append(reports, stack.Report())
	}
	return reports, nil
}
