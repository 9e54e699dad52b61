// Package rollbackcmd is the command that undoes a run which failed and was left as it stood.
package rollbackcmd

import (
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// Command is `rollback`.
var Command = command.Command{Plan: planRollback, Confirms: command.UnlessForced}

func planRollback(s *command.Survey) (*plan.Plan, error) {
	_, in, err := s.Stored()
	if err != nil {
		return nil, err
	}
	histories, err := readHistories(s, in)
	if err != nil {
		return nil, err
	}
	rollbacks, err := findRollbacks(s, in)
	if err != nil {
		return nil, err
	}
	return plan.Rollback(in, histories, rollbacks)
}

// readHistories reads the journal of each stack's unfinished run.
func readHistories(s *command.Survey, in plan.Input) (map[state.ID]plan.History, error) {
	histories := map[state.ID]plan.History{}
	for _, id := range in.Stacks {
		stack := in.States[id][id]
		if stack == nil || stack.Own.Unfinished == "" {
			continue
		}
		history, running, err := execute.ReadHistory(s.Ctx, s.Installation.Store, id, stack.Own.Unfinished)
		if err != nil {
			return nil, err
		}
		if len(running) > 0 && !in.Request.RevertFailed {
			return nil, execute.Withheld(id.Name, running)
		}
		histories[id] = history
	}
	return histories, nil
}

// findRollbacks says, of the run that last wrote each stack, whether it was a rollback itself.
func findRollbacks(s *command.Survey, in plan.Input) (map[string]bool, error) {
	rollbacks := map[string]bool{}
	for _, tree := range in.States {
		for _, stack := range tree {
			last := stack.Own.Folded.Journal
			if _, asked := rollbacks[last]; asked || last == "" {
				continue
			}
			run, err := s.Installation.Store.Run(s.Ctx, last)
			if home := s.Installation.Home(); fault.Is(err, fault.RunNotFound) && home != s.Installation {
				run, err = home.Store.Run(s.Ctx, last)
			}
			if err != nil && !fault.Coded(err) { // otherwise its record has expired
				return nil, err
			}
			rollbacks[last] = err == nil && run.Command == events.Rollback
		}
	}
	return rollbacks, nil
}
