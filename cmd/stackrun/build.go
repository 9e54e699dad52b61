package main

import (
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/build"
	"github.com/stackrun/stackrun/events"
)

// builds lets a job build its assets, until the result is called. say keeps other output away while it writes.
func (c *cli) builds(j *job, say func(write func())) (done func()) {
	builder := build.New(build.Options{
		AtOnce: j.buildsAtOnce,
		Began:  func(asset string) { say(func() { c.log.Linef("Building the %s", asset) }) },
		Failed: func(asset, output string) { say(func() { c.showFailedBuild(asset, output) }) },
	})
	j.Builder = builder
	return builder.Close
}

func (c *cli) showFailedBuild(asset, output string) {
	if output == "" {
		c.log.Linef("The build of the %s failed, and printed nothing.", asset)
		return
	}
	c.log.Linef("The build of the %s failed. Its output:", asset)
	for _, line := range strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' }) {
		c.log.Linef("  | %s", line)
	}
}

// inTurn is a say for when no progress is shown.
func inTurn() func(write func()) {
	var mu sync.Mutex
	return func(write func()) {
		mu.Lock()
		defer mu.Unlock()
		write()
	}
}

// rehearsesBuilds is builds for --local. The result adds to the run, which may be nil, what was not built.
func rehearsesBuilds(j *job) (done func(*events.Run)) {
	var notes []string
	say := inTurn()
	rehearsal := build.NewRehearsal(func(asset string) {
		say(func() { notes = append(notes, "the "+asset+": its command was not run") })
	})
	j.Builder = rehearsal
	return func(run *events.Run) {
		rehearsal.Close()
		if run != nil {
			say(func() { run.Simulated = append(run.Simulated, notes...) })
		}
	}
}
