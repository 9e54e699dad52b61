package wave_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

const trigger = "arn:aws-cn:cloudwatch:cn-north-1:222222222222:alarm:Shop:errors"

func TestAnAlarmsNameMayHoldColons(t *testing.T) {
	if got, want := wave.ParseAlarm(trigger), (wave.Alarm{Name: "Shop:errors", Account: "222222222222", Region: "cn-north-1"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRollbackAlarmsAreCheckedAsTheCDKChecksThem(t *testing.T) {
	for want, request := range map[string]events.Request{
		"":                    {RollbackTriggerAlarmArns: events.List{trigger}, MonitoringTimeMinutes: 180},
		`not "errors"`:        {RollbackTriggerAlarmArns: events.List{"errors"}},
		`not "none"`:          {RollbackTriggerAlarmArns: events.List{"none", trigger}},
		"at most 5":           {RollbackTriggerAlarmArns: slices.Repeat(events.List{trigger}, 6)},
		"not 181":             {RollbackTriggerAlarmArns: events.List{trigger}, MonitoringTimeMinutes: 181},
		"not -1":              {RollbackTriggerAlarmArns: events.List{trigger}, MonitoringTimeMinutes: -1},
		"minutes needs":       {MonitoringTimeMinutes: 5},
		"only a deploy has r": {Command: events.Destroy, RollbackTriggerAlarmArns: events.List{trigger}},
	} {
		if err := wave.CheckTriggers(request); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRollbackAlarmsOnlyAddToWaves(t *testing.T) {
	two := []events.Wave{{Bake: "1h", Alarms: events.List{"own"}}, {}}
	for _, c := range []struct {
		waves   []events.Wave
		alarm   string
		minutes int
		want    string
	}{
		{nil, "None", 0, ""},
		{nil, "none", 5, "5m [];"},
		{nil, "A", 0, " [A];"},
		{two, "none", 0, "1h [own]; [];"},
		{two, "A", 5, "1h [own A];5m [A];"},
		{two, "own", 90, "90m [own];90m [own];"},
	} {
		got := ""
		for _, w := range wave.WithTriggers(c.waves, events.Request{RollbackTriggerAlarmArns: events.List{c.alarm}, MonitoringTimeMinutes: c.minutes}) {
			got += fmt.Sprintf("%s %v;", w.Bake, w.Alarms)
		}
		if got != c.want {
			t.Errorf("with %s for %d minutes, got %q, want %q", c.alarm, c.minutes, got, c.want)
		}
	}
}
