// Package orphancmd is the command that removes from state what stays in AWS.
package orphancmd

import (
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/plan"
)

// Command is `state orphan`.
var Command = command.Command{Plan: planOrphan, Confirms: command.UnlessForced, SelectsUnsettled: true}

func planOrphan(s *command.Survey) (*plan.Plan, error) {
	ids, in, err := s.Stored()
	if err != nil {
		return nil, err
	}
	return plan.Orphan(in, ids)
}
