package run

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

func problems(codes ...fault.Code) []events.Problem {
	var all []events.Problem
	for _, code := range codes {
		all = append(all, events.Problem{Code: string(code)})
	}
	return all
}

func TestARunsStatusFollowsItsWorstNews(t *testing.T) {
	for name, c := range map[string]struct {
		errs, unaddressed []events.Problem
		cancelled         bool
		outcome, want     events.Status
		exitCode          int
	}{
		"nothing":                     {want: events.Succeeded},
		"an error":                    {errs: problems(fault.LockError), want: events.Failed, exitCode: 1},
		"an error, then a cancel":     {errs: problems(fault.LockError), cancelled: true, want: events.Failed, exitCode: 1},
		"a change that needs a flag":  {errs: problems(fault.ResourceUpdateNotSupported), want: events.Failed, exitCode: 2},
		"a nested stack named alone":  {errs: problems(fault.NestedStackChildDirectDestroy), want: events.Failed, exitCode: 2},
		"something left as it was":    {unaddressed: problems(fault.NotImported), want: events.Failed, exitCode: 2},
		"drift":                       {unaddressed: problems(fault.DriftFound), want: events.Failed, exitCode: 1},
		"a cancel with a part undone": {unaddressed: problems(fault.NotImported), cancelled: true, want: events.Cancelled, exitCode: 1},
		"a rejection":                 {outcome: events.Rejected, want: events.Rejected, exitCode: 1},
	} {
		if got, exitCode := status(c.errs, c.unaddressed, c.cancelled, c.outcome); got != c.want || exitCode != c.exitCode {
			t.Errorf("%s: %s with exit code %d, want %s with %d", name, got, exitCode, c.want, c.exitCode)
		}
	}
}
