package command

import (
	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/policy"
)

// Examiner looks for drift in the survey's account. It ignores what the installed policy and the request do.
func (s *Survey) Examiner() (drift.Examiner, error) {
	asked, err := policy.ParseIgnoreFlags(s.App.Request.IgnoreDrift)
	if err != nil {
		return drift.Examiner{}, err
	}
	installed, err := approval.NewGate(s.Installation.Home()).IgnoredDrift(s.Ctx)
	return drift.Examiner{World: s.World, Ignores: drift.Ignoring(append(asked, installed...), s.Installation.Account)}, err
}
