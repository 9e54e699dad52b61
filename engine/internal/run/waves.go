package run

import (
	"slices"
	"time"

	"github.com/stackrun/stackrun/events"
)

// Each wave is a pass of its own from Plan to Finish, with its own plan, approval and leases. The record says whose turn it is.

// promotes reports whether the ending is that of a wave which has done all that it planned, and is not the last.
func (e ending) promotes() bool {
	review := e.plan.Review
	// Whoever has the task token can send the run to Finish, so no outcome is not enough.
	ranEveryLane := !e.plan.Provisional && len(e.last.Lanes) == len(e.plan.Lanes)
	if review.Wave == 0 || review.Wave >= review.Waves || !ranEveryLane {
		return false
	}
	var alone events.Run
	e.conclude(&alone)
	return alone.Status == events.Succeeded
}

// endWave gives the present wave, if there is one, the end that the run's record has.
func endWave(run *events.Run) {
	if run.Wave == 0 {
		return
	}
	run.Waves = slices.Clone(run.Waves) // copies of a direct run's record share it
	present := &run.Waves[run.Wave-1]
	present.Status, present.Digest, present.Ended = run.Status, run.Digest, run.Ended
}

// beginNextWave opens the record again.
func beginNextWave(run *events.Run) {
	run.Wave++
	run.Status, run.Ended, run.Expires = events.Planning, time.Time{}, time.Time{}
	run.Digest, run.Gate = "", nil
}
