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
	examiner, err := s.Examiner()
	if err != nil {
		return nil, err
	}
	return drift.Plan(in, examiner.Examine(in, ids))
}

// Report compares the stacks that a request names, without a run. It changes nothing.
func Report(ctx context.Context, inst *installation.Installation, request events.Request) ([]events.StackDrift, error) {
	request.Command, request.DryRun = events.Drift, true
	if err := plan.CheckRequest(request); err != nil {
		return nil, err
	}
	scope := command.Scope{Ctx: ctx, Home: inst, App: inst.App(nil, request), Command: Command, Run: &events.Run{}}
	if err := scope.Divide(); err != nil {
		return nil, err
	}
	reports := []events.StackDrift{}
	for _, s := range scope.Surveys {
		ids, in, err := s.Stored()
		if err != nil {
			return nil, err
		}
		examiner, err := s.Examiner()
		if err != nil {
			return nil, err
		}
		for _, stack := range examiner.Examine(in, ids) {
			report := stack.Report()
			if len(scope.Accounts) > 0 {
				report.Account = s.App.Account
			}
			reports = append(reports, report)
		}
	}
	return reports, nil
}
