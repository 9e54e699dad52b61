package alarm

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

func TestWhatLooksAtTheAlarmsMean(t *testing.T) {
	var (
		quiet   = Look{Readings: []Reading{{}}}
		fired   = Look{Readings: []Reading{{}, {Fired: true}}}
		old     = Look{Readings: []Reading{{Firing: true}}}
		missing = Look{Missing: []string{"errors"}}
		unread  = Look{Unread: errors.New("throttled")}
	)
	type at struct {
		minute time.Duration
		look   Look
	}
	for name, c := range map[string]struct {
		looks []at
		end   events.BakeEnd
		code  string
	}{
		"quiet so far":                     {[]at{{0, quiet}, {9, quiet}}, "", ""},
		"quiet to the end":                 {[]at{{10, quiet}}, events.BakePassed, ""},
		"one has fired":                    {[]at{{0, fired}}, events.BakeFailed, "ALARM_FIRED"},
		"one has fired by the last look":   {[]at{{11, fired}}, events.BakeFailed, "ALARM_FIRED"},
		"one has fired, another is unread": {[]at{{1, Look{Readings: fired.Readings, Unread: unread.Unread}}}, events.BakeFailed, "ALARM_FIRED"},
		"firing from before":               {[]at{{0, old}, {9, old}}, "", ""},
		"firing from before, and cleared":  {[]at{{0, old}, {10, quiet}}, events.BakePassed, ""},
		"firing from before to the end":    {[]at{{10, old}}, events.BakeHalted, "ALARM_FIRING"},
		"slow to show":                     {[]at{{0, missing}, {1, quiet}}, "", ""},
		"missing":                          {[]at{{0, missing}, {1, missing}}, events.BakeFailed, "ALARM_MISSING"},
		"unread at the end":                {[]at{{10, unread}, {14, unread}}, "", ""},
		"read after all":                   {[]at{{10, unread}, {14, quiet}}, events.BakePassed, ""},
		"unread now and then":              {[]at{{0, unread}, {4, quiet}, {6, unread}}, "", ""},
		"unread for long":                  {[]at{{0, unread}, {5, unread}}, events.BakeFailed, "ALARM_UNREADABLE"},
	} {
		start := time.Unix(1e9, 0)
		bake, code := events.Baking{Until: start.Add(10 * time.Minute)}, ""
		for _, one := range c.looks {
			bake = Judge(bake, one.look, start.Add(one.minute*time.Minute))
		}
		if bake.Cause != nil {
			code = bake.Cause.Code
		}
		if bake.End != c.end || code != c.code {
			t.Errorf("%s: got %q with %q, want %q with %q", name, bake.End, code, c.end, c.code)
		}
	}
}

func TestANameIsMissingOnlyIfNoPlaceHasItAndAnARNIfItsOwnDoesNot(t *testing.T) {
	const arn = "arn:aws:cloudwatch:us-east-1:222222222222:alarm:errors"
	places := []plan.AlarmPlace{{Alarms: []string{"errors", "latency"}}, {Alarms: []string{"errors", "latency", arn}}}
	found := [][]Reading{{{Alarm: wave.Alarm{Name: "errors"}}}, nil}
	if got, want := missing(places, found), []string{"latency", arn}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
