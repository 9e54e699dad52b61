package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/events"
)

// waveFlags reads --wave, --bake and --alarm in the order in which they are given.
type waveFlags struct{ waves *[]events.Wave }

func (j *job) addWaveFlags(f *pflag.FlagSet) {
	w := waveFlags{&j.Request.Waves}
	f.Func("wave", "deploy the stacks that match these `patterns`, with commas between, after the wave before; repeatable", w.begin)
	f.Func("bake", "watch the alarms for this `duration` before the deletes of the --wave before it, or of all stacks", w.bake)
	f.Func("alarm", "roll back if the CloudWatch alarm with this `name` or ARN fires; belongs to a wave as --bake does; repeatable", w.alarm)
}

func (w waveFlags) begin(list string) error {
	if len(*w.waves) > 0 && !namesStacks(*w.waves) {
		return errors.New("--bake and --alarm go after the --wave that they apply to")
	}
	patterns := strings.Split(list, ",")
	for i := range patterns {
		patterns[i] = strings.TrimSpace(patterns[i])
	}
	if slices.Contains(patterns, "") {
		return errors.New("a pattern is empty")
	}
	*w.waves = append(*w.waves, events.Wave{Stacks: patterns})
	return nil
}

func (w waveFlags) bake(duration string) error {
	last := w.last()
	switch {
	case duration == "":
		return errors.New("the duration is empty")
	case last.Bake != "":
		return errors.New("this wave has a --bake already")
	}
	last.Bake = duration
	return nil
}

func (w waveFlags) alarm(name string) error {
	last := w.last()
	last.Alarms = append(last.Alarms, name)
	return nil
}

// last is the wave that a flag applies to. Before any --wave, that is one of all selected stacks.
func (w waveFlags) last() *events.Wave {
	if len(*w.waves) == 0 {
		*w.waves = []events.Wave{{}}
	}
	return &(*w.waves)[len(*w.waves)-1]
}

func namesStacks(waves []events.Wave) bool {
	return slices.ContainsFunc(waves, func(w events.Wave) bool { return len(w.Stacks) > 0 })
}

// showWave heads the plan of one among several waves.
func (c *cli) showWave(plan *events.Plan, waves []events.WaveResult) {
	if plan.Waves <= 1 || plan.Wave == 0 || plan.Wave > len(waves) {
		return
	}
	if plan.Wave > 1 {
		c.log.Linef("")
	}
	c.log.Headingf("Wave %d of %d: %s", plan.Wave, plan.Waves, waves[plan.Wave-1].Wave)
}

// waveLog is what this process has seen of the waves of its own direct run.
type waveLog struct {
	run events.Run
	// actions has what the present wave did to each resource.
	actions map[resourceKey]string
}

func newWaveLog(waves []events.Wave) *waveLog {
	l := &waveLog{run: events.Run{Status: events.AwaitingApproval}, actions: map[resourceKey]string{}}
	for _, w := range waves {
		l.run.Waves = append(l.run.Waves, events.WaveResult{Wave: w})
	}
	return l
}

func (l *waveLog) observe(op events.Operation) {
	if op.Outcome != events.Done {
		return
	}
	key := resourceOf(op)
	if earlier, isReplaced := l.actions[key]; isReplaced && earlier != op.Action {
		op.Action = "update"
	}
	l.actions[key] = op.Action
}

// planned notes a plan. One of a later wave means that those before it have succeeded.
func (l *waveLog) planned(plan *events.Plan) {
	l.run.Accounts = withAccounts(l.run.Accounts, plan.Accounts)
	if plan.Wave > l.run.Wave && l.run.Wave > 0 {
		l.run.Stacks = append(l.run.Stacks, l.results()...)
		clear(l.actions)
	}
	l.run.Wave = plan.Wave
	for i := range min(plan.Wave-1, len(l.run.Waves)) {
		l.run.Waves[i].Status = events.Succeeded
	}
}

// results counts each resource by itself, as only their sum is shown.
func (l *waveLog) results() []events.StackResult {
	var results []events.StackResult
	for key, action := range l.actions {
		r := events.StackResult{Account: key.account, Wave: l.run.Wave}
		switch action {
		case "create":
			r.Created++
		case "update":
			r.Updated++
		case "delete":
			r.Deleted++
		case "move":
			r.Moved++
		}
		results = append(results, r)
	}
	return results
}

func withAccounts(known, more []events.Account) []events.Account {
	for _, a := range more {
		if !slices.Contains(known, a) {
			known = append(known, a)
		}
	}
	return known
}
