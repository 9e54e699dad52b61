package command

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

// assignedWave is a wave with its number and its stacks.
type assignedWave struct {
	events.Wave
	number int
	stacks []*assembly.Stack
}

// dueStacks gives those of the selected stacks that the round plans. A dry run only checks its waves.
func (c *Scope) dueStacks(selected []*assembly.Stack) ([]*assembly.Stack, error) {
	waves, err := c.chooseWaves()
	if err != nil || len(waves) == 0 {
		return selected, err
	}
	members := make([]plan.WaveMember, len(selected))
	for i, s := range selected {
		members[i] = plan.WaveMember{Stack: s, In: c.App.AccountOf(s), Needs: c.producersOf(selected)[s]}
	}
	stacks, err := plan.AssignWaves(waves, members)
	if err != nil {
		return nil, err
	}
	for i, w := range waves {
		c.assigned = append(c.assigned, assignedWave{w, i + 1, stacks[i]})
	}
	if c.App.Request.DryRun {
		return selected, nil
	}
	c.Wave = max(c.Run.Wave, 1)
	for i, w := range waves {
		result := events.WaveResult{Wave: w}
		for _, s := range stacks[i] {
			result.Stacks = append(result.Stacks, s.DisplayPath)
		}
		c.Waves = append(c.Waves, result)
	}
	return stacks[c.Wave-1], nil
}

// chooseWaves gives those that the run began with, or else those that the policy requires, or else the request's.
func (c *Scope) chooseWaves() ([]events.Wave, error) {
	if c.Run.Wave > 1 {
		waves := make([]events.Wave, len(c.Run.Waves))
		for i, result := range c.Run.Waves {
			waves[i] = result.Wave
		}
		return waves, nil
	}
	asked, required := c.App.Request.Waves, c.limits().Waves
	switch {
	case !c.Command.Deploys:
		return nil, nil
	case len(required) == 0:
		return wave.WithTriggers(asked, c.App.Request), nil
	case len(asked) == 0 || slices.EqualFunc(asked, required, asksNoMore):
		return wave.WithTriggers(required, c.App.Request), nil
	}
	names := make([]string, len(required))
	for i, w := range required {
		names[i] = w.String()
	}
	return nil, fault.New(fault.WavesRequired, "Leave the waves out, and the policy's apply.",
		"the pipeline's policy has the app %q go in these waves: %s", c.Run.App, strings.Join(names, "; then "))
}

// asksNoMore reports whether all that a request says of a wave is what the policy says of it.
func asksNoMore(asked, required events.Wave) bool {
	repeats := func(given, wanted events.List) bool { return len(given) == 0 || slices.Equal(given, wanted) }
	sameBake := asked.Bake == "" || wave.BakeTime(asked) == wave.BakeTime(required)
	return sameBake && repeats(asked.Stacks, required.Stacks) && repeats(asked.Accounts, required.Accounts) && repeats(asked.Alarms, required.Alarms)
}
