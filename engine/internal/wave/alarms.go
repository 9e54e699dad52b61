package wave

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// Alarm is one of a wave's alarms. One that is given by its name has no Account and no Region.
type Alarm struct{ Name, Account, Region string }

// ParseAlarm reads a name or an ARN that has passed Check.
func ParseAlarm(text string) Alarm {
	prefix := alarmARNPrefix.FindString(text)
	if prefix == "" {
		return Alarm{Name: text}
	}
	parts := strings.Split(prefix, ":")
	return Alarm{Name: text[len(prefix):], Account: parts[4], Region: parts[3]}
}

// Bakes reports whether a wave stops between its updates and its deletes.
func Bakes(w events.Wave) bool { return len(w.Alarms) > 0 || BakeTime(w) > 0 }

// maxTriggers is the CDK's and CloudFormation's limit.
const maxTriggers = 5

// triggers gives a request's rollback alarms. As in the CDK CLI, the single word "none" stands for an empty list.
func triggers(r events.Request) events.List {
	if given := r.RollbackTriggerAlarmArns; len(given) != 1 || !strings.EqualFold(given[0], "none") {
		return given
	}
	return nil
}

// CheckTriggers refuses what the CDK CLI refuses of its rollback alarms.
func CheckTriggers(r events.Request) error {
	var errs []error
	usage := func(format string, args ...any) {
		errs = append(errs, fault.New(fault.UsageError, "", format, args...))
	}
	isARN := func(text string) bool { return isAlarm(text) && alarmARNPrefix.MatchString(text) }
	if text, bad := firstNot(isARN, triggers(r)); bad {
		usage("--rollback-trigger-alarm-arns takes the ARN of a CloudWatch alarm, not %.300q; --alarm also takes a name", text)
	} else if len(triggers(r)) > maxTriggers {
		usage("--rollback-trigger-alarm-arns takes at most %d alarms; --alarm takes more", maxTriggers)
	}
	const maxMinutes = maxBakeHours * 60
	switch given, minutes := len(r.RollbackTriggerAlarmArns) > 0, r.MonitoringTimeMinutes; {
	case minutes < 0 || minutes > maxMinutes:
		usage("--monitoring-time-minutes is from 0 to %d, not %d", maxMinutes, minutes)
	case minutes > 0 && !given:
		usage("--monitoring-time-minutes needs --rollback-trigger-alarm-arns")
	case given && cmp.Or(r.Command, events.Deploy) != events.Deploy:
		usage("only a deploy has rollback alarms")
	}
	return errors.Join(errs...)
}

// WithTriggers has each wave also watch a request's rollback alarms, for at least its monitoring time.
// A deploy that has those and no waves gets one, of all its stacks.
func WithTriggers(waves []events.Wave, r events.Request) []events.Wave {
	alarms, monitoring := triggers(r), time.Duration(r.MonitoringTimeMinutes)*time.Minute
	if len(alarms) == 0 && monitoring == 0 {
		return waves
	}
	all := make([]events.Wave, max(len(waves), 1))
	copy(all, waves)
	for i := range all {
		w := &all[i]
		for _, alarm := range alarms {
			if !slices.Contains(w.Alarms, alarm) {
				w.Alarms = append(slices.Clip(w.Alarms), alarm)
			}
		}
		if monitoring > BakeTime(*w) {
			w.Bake = strconv.Itoa(r.MonitoringTimeMinutes) + "m"
		}
	}
	return all
}
