package alarm

import (
	"cmp"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// How long a bake bears with an alarm that it cannot see. A new one may take a moment to show.
const (
	missingPatience = time.Minute
	unreadPatience  = 5 * time.Minute
)

// Judge gives a bake as it stands after a look that began at a time.
func Judge(bake events.Baking, look Look, at time.Time) events.Baking {
	end := func(how events.BakeEnd, cause *events.Problem) events.Baking {
		bake.End, bake.Cause = how, cause
		return bake
	}
	if i := slices.IndexFunc(look.Readings, func(r Reading) bool { return r.Fired }); i >= 0 {
		return end(events.BakeFailed, look.Readings[i].problem(fault.AlarmFired, "Mend the cause, and deploy again.", "went to ALARM"))
	}
	if doubt, patience := look.doubt(); doubt != nil {
		bake.Doubted = cmp.Or(bake.Doubted, at)
		if at.Sub(bake.Doubted) >= patience {
			return end(events.BakeFailed, doubt)
		}
		return bake
	}
	bake.Doubted = time.Time{}
	firing := look.Firing()
	switch {
	case at.Before(bake.Until):
		return bake
	case len(firing) > 0: // the wave did not cause that, and may be the cure
		return end(events.BakeHalted, firing[0].problem(fault.AlarmFiring,
			"The wave's creates and updates stay. Deploy again once the alarm has cleared, or use `stackrun rollback`.",
			"was in ALARM before the deploy, and still is"))
	}
	return end(events.BakePassed, nil)
}

// doubt says why a look has not seen every alarm, or is nil.
func (l Look) doubt() (why *events.Problem, patience time.Duration) {
	switch {
	case l.Unread != nil:
		return Unreadable(l.Unread), unreadPatience
	case len(l.Missing) > 0:
		return Missing(l.Missing[0]), missingPatience
	}
	return nil, 0
}

// Firing lists the alarms that are in ALARM.
func (l Look) Firing() []Reading {
	return slices.DeleteFunc(slices.Clone(l.Readings), func(r Reading) bool { return !r.Firing })
}

// InAlarm reports an alarm that is firing before a deploy. next says what follows from that.
func (r Reading) InAlarm(next string) *events.Problem {
	return r.problem(fault.AlarmFiring, next, "is in ALARM")
}

func (r Reading) problem(code fault.Code, next, did string) *events.Problem {
	return fault.New(code, next, "the alarm %q of account %s in %s %s: %.1024s",
		r.Name, r.Account, r.Region, did, cmp.Or(r.Reason, "it gives no reason"))
}

// Missing reports an alarm that does not exist.
func Missing(text string) *events.Problem {
	return fault.New(fault.AlarmMissing, "Check its spelling. A name is looked for in the accounts and regions of the wave's stacks; "+
		"any other alarm needs its ARN.", "the alarm %q does not exist", text)
}

// Unreadable reports the error of a Look.
func Unreadable(err error) *events.Problem {
	return fault.New(fault.AlarmUnreadable,
		"Check that the deploy role may call cloudwatch:DescribeAlarms and cloudwatch:DescribeAlarmHistory on all resources.", "%.1024s", err.Error())
}
