package command

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/alarm"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

const (
	shortestPause = 30 * time.Second
	// maxLooks, at nine events each, leaves most of an execution's history to its lanes.
	maxLooks = 600
)

// bakes reports whether the round plans a wave that bakes.
func (c *Scope) bakes() bool { return c.Wave > 0 && wave.Bakes(c.assigned[c.Wave-1].Wave) }

// planBakes enters the wave's bake in its plan, and looks at its alarms. The first wave looks for those of all,
// so that a misspelt one is found before any change.
func (c *Scope) planBakes(p *plan.Plan) error {
	if p.Provisional {
		return nil
	}
	var errs []error
	for _, w := range c.assigned {
		isDue := w.number == c.Wave
		if !wave.Bakes(w.Wave) || c.Wave > 1 && !isDue {
			continue
		}
		holds := isDue && slices.ContainsFunc(p.Lanes, plan.Lane.Bakes)
		if holds || c.App.Request.DryRun {
			p.Review.Bakes = append(p.Review.Bakes, events.Bake{Wave: w.number, Duration: w.Bake, Alarms: w.Alarms})
		}
		if c.Preview {
			continue
		}
		places, err := c.alarmPlaces(w)
		if err == nil {
			err = c.checkAlarms(p, w, alarm.Read(c.Ctx, c.Home, places, time.Time{}), isDue && !holds)
		}
		if retry.MayHelp(err) {
			return err
		}
		errs = append(errs, err)
		if holds {
			p.Watch = c.watch(w, places)
		}
	}
	return errors.Join(errs...)
}

func (c *Scope) watch(w assignedWave, places []plan.AlarmPlace) *plan.Watch {
	var total time.Duration
	for _, other := range c.assigned {
		total += wave.BakeTime(other.Wave)
	}
	watch := &plan.Watch{For: wave.BakeTime(w.Wave), Every: max(shortestPause, total/maxLooks), Places: places, Rehearsed: c.App.Rehearsal}
	if watch.Rehearsed && watch.For > 0 {
		watch.For = 0
		c.rehearsed = append(c.rehearsed, fmt.Sprintf("the bake of wave %d: its %s were not waited for", w.number, w.Bake))
	}
	return watch
}

// alarmPlaces says where a wave's alarms are looked for: an ARN where it points, and a name wherever the wave has a stack.
func (c *Scope) alarmPlaces(w assignedWave) ([]plan.AlarmPlace, error) {
	type where struct{ account, region string }
	var places []plan.AlarmPlace
	index := map[where]int{}
	for _, text := range w.Alarms {
		given := wave.ParseAlarm(text)
		wanted := []where{{given.Account, given.Region}}
		if given.Account == "" {
			wanted = make([]where, len(w.stacks))
			for i, s := range w.stacks {
				wanted[i] = where{c.App.AccountOf(s), c.App.ID(s).Region}
			}
		}
		for _, at := range Distinct(wanted) {
			if _, listed := index[at]; !listed {
				inst, err := c.reach(at.account)
				if err != nil {
					return nil, forAlarm(err, text)
				}
				index[at], places = len(places), append(places, plan.AlarmPlace{Site: inst.Site, Region: at.region})
			}
			places[index[at]].Alarms = append(places[index[at]].Alarms, text)
		}
	}
	return places, nil
}

// forAlarm says why the run needs an account in which it may have no stack.
func forAlarm(err error, text string) error {
	if retry.MayHelp(err) {
		return err
	}
	problem := fault.List(err, fault.AWSError)[0]
	problem.Message = fmt.Sprintf("the alarm %q is in this account, and %s", text, problem.Message)
	return &problem
}

// checkAlarms refuses a wave whose bake could not pass. isIdle says that it is due and changes nothing, so this look is its only one.
func (c *Scope) checkAlarms(p *plan.Plan, w assignedWave, look alarm.Look, isIdle bool) error {
	switch {
	case retry.MayHelp(look.Unread):
		return look.Unread
	case look.Unread != nil:
		return alarm.Unreadable(look.Unread)
	}
	var refusals []events.Problem
	warn := func(warning *events.Problem) { // an approval outlasts the state of an alarm
		p.Review.Warnings, p.Incidental = append(p.Review.Warnings, *warning), append(p.Incidental, *warning)
	}
	for _, text := range look.Missing {
		switch {
		case c.App.Rehearsal:
			c.rehearsed = append(c.rehearsed, fmt.Sprintf("the alarm %q counted as quiet while it did not exist", text))
		case isIdle || !c.mayMakeAlarm(w, text):
			refusals = append(refusals, *alarm.Missing(text))
		case w.number == c.Wave || c.App.Request.DryRun:
			warn(fault.New(fault.AlarmMissing, "", "the alarm %q does not exist yet; unless the deploy makes it, wave %d is rolled back",
				text, w.number))
		}
	}
	for _, firing := range look.Firing() {
		switch {
		case isIdle && w.number < len(c.assigned):
			refusals = append(refusals, *firing.InAlarm("Deploy again once it has cleared. Until then, no later wave begins."))
		case isIdle:
			warn(firing.InAlarm(""))
		case w.number == c.Wave || c.App.Request.DryRun:
			warn(firing.InAlarm("That rolls nothing back, but the bake passes only if it has cleared by the end."))
		}
	}
	return fault.Join(refusals)
}

// mayMakeAlarm reports whether a wave, or one that is still to come before it, could create one of its alarms.
func (c *Scope) mayMakeAlarm(w assignedWave, text string) bool {
	given := wave.ParseAlarm(text)
	mayMake := func(s *assembly.Stack) bool {
		isThere := given.Account == "" || given.Account == c.App.AccountOf(s) && given.Region == c.App.ID(s).Region
		return isThere && plan.MayMakeAlarm(s, given.Name)
	}
	return slices.ContainsFunc(c.assigned[max(c.Wave, 1)-1:w.number], func(maker assignedWave) bool {
		return slices.ContainsFunc(maker.stacks, mayMake)
	})
}
