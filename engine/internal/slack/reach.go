package slack

import (
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

// accountSize holds an id and the longest alias that IAM allows.
const accountSize = 80

// inAccount follows a name that is ready for a message with its account, if it has one.
func inAccount(name string, account events.Account) string {
	return report.Spaced(" in ", name, code(account.String(), accountSize))
}

func (v view) in(name, account string) string { return inAccount(name, v.accounts.Of(account)) }

// reach lists the run's waves and accounts.
func (v view) reach() []*list {
	all := len(v.accounts)
	accounts := newList("Accounts", v.accounts, all, all, func(a events.Account) string { return inAccount("", a) })
	return []*list{v.waves(), accounts}
}

// The waves this near to the present one have a row each. One row sums up those before them, and one those after.
const (
	wavesBefore = 4
	wavesAfter  = 2
)

func (v view) waves() *list {
	waves := report.Waves(v.run)
	present := min(max(v.run.Wave, 1), len(waves))
	from, to := max(present-1-wavesBefore, 0), min(present+wavesAfter, len(waves))
	groups := slices.Concat([][]report.Wave{waves[:from]}, slices.Collect(slices.Chunk(waves[from:to], 1)), [][]report.Wave{waves[to:]})
	groups = slices.DeleteFunc(groups, func(group []report.Wave) bool { return len(group) == 0 })
	l := newList("Waves", groups, len(groups), len(groups), waveRow)
	l.total, l.sumsUp = len(waves), len(l.rows) == len(groups)
	return l
}

// waveRow is for one wave, or for neighbours that stand alike.
func waveRow(group []report.Wave) string {
	first := group[0]
	if len(group) > 1 {
		sum := report.Wave{}
		for _, w := range group {
			sum.Results = append(sum.Results, w.Results...)
		}
		return report.Spaced(": ", fmt.Sprintf("%d–%d. Each %s", first.Number, group[len(group)-1].Number, first.Standing), sum.Did())
	}
	row := report.Spaced(": ", fmt.Sprintf("%d. %s %s", first.Number, code(first.Wave.String(), 60), first.Standing), first.Did())
	if n := len(first.Decisions); n > 0 && first.Status == events.Succeeded {
		row += " · " + report.Verdict(first.Decisions[n-1]) + " by " + code(first.Decisions[n-1].By, 60)
	}
	return row
}

func (v view) turn() string { return report.Turn(v.run) }

func (v view) isOnThisWave(d events.Decision) bool {
	return !report.HasWaves(v.run) || report.WaveOf(v.run, d) == v.run.Wave
}

// laterWaveThatWaits is zero unless a wave after the first waits for approval.
func (v view) laterWaveThatWaits() int {
	if v.waiting() && v.run.Wave > 1 {
		return v.run.Wave
	}
	return 0
}

func (v view) baking() string {
	if v.run.Status != events.Running || v.run.Waiting == "" {
		return ""
	}
	return "Waiting for " + prose(v.run.Waiting, 200)
}

// approveCommand names the plan of a wave, so that a late answer cannot approve the next.
func (v view) approveCommand() string {
	if report.HasWaves(v.run) {
		return v.cli.command("approve " + v.run.ID + " --digest " + v.run.Digest)
	}
	return v.cli.command("approve " + v.run.ID)
}
