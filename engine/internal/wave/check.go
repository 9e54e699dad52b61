// Package wave says which waves a deploy may have, and which stacks belong to each. It makes no call.
package wave

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/events"
)

const (
	// Max is the most waves that a deploy may have.
	Max = 20

	maxBakeHours = 3   // CloudFormation's limit for watching rollback alarms
	maxAlarms    = 100 // what one call of DescribeAlarms takes
	maxAlarmName = 255
)

// Check reports every mistake in a deploy's waves.
func Check(waves []events.Wave) error {
	if len(waves) > Max {
		return fault.New(fault.UsageError, "Put more stacks in each.", "there are %d waves, and a deploy may have %d", len(waves), Max)
	}
	var errs []error
	for i, w := range waves {
		for _, mistake := range Mistakes(w) {
			errs = append(errs, fault.New(fault.UsageError, "", "wave %d: %s", i+1, mistake))
		}
	}
	return errors.Join(errs...)
}

// Mistakes says what is wrong with one wave, at most once for each of its fields.
func Mistakes(w events.Wave) []string {
	var found []string
	add := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	if slices.ContainsFunc(w.Stacks, isBlank) {
		add("a stack pattern is empty")
	}
	if id, bad := firstNot(trust.IsAccountID, w.Accounts); bad {
		add("an account's id is 12 digits, not %q", id)
	}
	switch bake := BakeTime(w); {
	case w.Bake == "":
	case bake <= 0:
		add("bake takes a positive duration such as 10m, not %q", w.Bake)
	case bake > maxBakeHours*time.Hour:
		add("bake may be at most %dh, not %s", maxBakeHours, w.Bake)
	case len(w.Alarms) == 0:
		add("bake needs alarms to watch")
	}
	if alarm, bad := firstNot(isAlarm, w.Alarms); bad {
		add("%.300q is neither an alarm's name of at most %d characters nor a CloudWatch alarm's ARN", alarm, maxAlarmName)
	} else if len(w.Alarms) > maxAlarms {
		add("it has %d alarms, and may have %d", len(w.Alarms), maxAlarms)
	}
	return found
}

// BakeTime is how long the alarms of a wave that passed Check must stay quiet. With zero they are looked at once.
func BakeTime(w events.Wave) time.Duration {
	bake, _ := time.ParseDuration(w.Bake) // zero if there is none
	return bake
}

var alarmARNPrefix = regexp.MustCompile(`^arn:aws[a-z-]*:cloudwatch:[a-z0-9-]+:[0-9]{12}:alarm:`)

func isAlarm(text string) bool {
	prefix := alarmARNPrefix.FindString(text)
	isOtherARN := prefix == "" && strings.HasPrefix(text, "arn:")
	name := text[len(prefix):]
	return !isOtherARN && !isBlank(name) && utf8.RuneCountInString(name) <= maxAlarmName && !strings.ContainsFunc(name, unicode.IsControl)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func firstNot(valid func(string) bool, texts []string) (text string, found bool) {
	for _, text := range texts {
		if !valid(text) {
			return text, true
		}
	}
	return "", false
}
