package tail

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
)

func TestAFunctionIsFoundByAnyOfItsNames(t *testing.T) {
	in := func(region, stack, logicalID, wholePath, name string) function {
		return function{group{place: place{region: region}}, stack, logicalID, wholePath, name}
	}
	all := []function{
		in("us-east-1", "Dev-Api", "Handler886CB40B", "Dev/Api/Handler/Resource", "dev"),
		in("us-east-1", "Prod-Api", "Handler886CB40B", "Prod/Api/Handler/Resource", "prod"),
		in("us-east-1", "Jobs", "Worker11F36D0F", "", "pathless"),
		in("us-east-1", "Edge", "Fn", "", "here"),
		in("eu-west-1", "Edge", "Fn", "", "there"),
	}
	for name, want := range map[string]string{
		"Dev/Api/Handler": "dev", "/Dev/Api/Handler/Resource": "dev", "Prod-Api/Handler": "prod", "Prod-Api/Handler/Resource": "prod",
		"Prod-Api/Handler886CB40B": "prod", "Worker11F36D0F": "pathless", "Jobs/Worker": "pathless", "Jobs/Worker/Resource": "pathless", "there": "there",
	} {
		if f, err := pick(all, name); f.name != want || err != nil {
			t.Errorf("%s: got %q, %v", name, f.name, err)
		}
	}
	for name, want := range map[string]string{
		"Handler":     "2 functions:\n  Dev-Api/Handler (us-east-1)\n  Prod-Api/Handler (us-east-1)",
		"Edge/Fn":     "2 functions:\n  Edge/Fn (us-east-1)\n  Edge/Fn (eu-west-1)",
		"jobs/worker": "it has:\n  Jobs/Worker11F36D0F (us-east-1)\n  Dev-Api/Handler",
		"":            "no function",
	} {
		if _, err := pick(all, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestTheCDKsOwnHandlersAreToldFromAnApps(t *testing.T) {
	for logicalID, want := range map[string]bool{
		"CustomS3AutoDeleteObjectsCustomResourceProviderHandler9D90184F":     true,
		"BucketNotificationsHandler050a0587b7544547bf325f094a3db8347ECC3691": true,
		"LogRetentionaae0aa3c5b4d4f87b02d85b201efdd8aFD4BFC8A":               true,
		"AWS679f53fac002430cb0da5b7982bd22872D164C4C":                        true,
		"SeedProviderframeworkonEvent93283B50":                               true,
		"SeedOnEventHandler42BEBAE0":                                         false,
		"LogRetentionReport5A1B2C3D":                                         false,
	} {
		if got := (function{logicalID: logicalID}).isStockHandler(); got != want {
			t.Errorf("%s: got %v", logicalID, got)
		}
	}
}

func TestEachEventIsShownOnceHoweverItArrives(t *testing.T) {
	start := time.Unix(1_000_000, 0)
	writers := []function{{group: group{logGroup: "/aws/lambda/fn"}, name: "fn"}}
	times := map[rune]time.Duration{'a': 1 * time.Second, 'b': 2 * time.Second, 'c': 3 * time.Second, 'd': 9 * time.Minute, 'F': time.Hour}
	c := newCursor(start)
	for i, step := range []struct {
		now               time.Duration
		page, token, want string
		from              time.Duration
		remembered        int
	}{
		{5 * time.Second, "", "t1", "", 0, 0}, // an empty page that is not the last
		{5 * time.Second, "ac", "", "ac", 0, 2},
		{9 * time.Second, "abc", "", "b", 0, 3},                   // b came late
		{10 * time.Minute, "ab", "t2", "", 2 * time.Second, 2},    // a scan that fails here must not skip c
		{11 * time.Minute, "cdF", "t3", "dF", 8 * time.Minute, 2}, // an event from the future moves nothing
		{11 * time.Minute, "", "t3", "", 8 * time.Minute, 2},      // the same token again is the end
		{12 * time.Minute, "dF", "", "", 10 * time.Minute, 1},
	} {
		var page []types.FilteredLogEvent
		for _, id := range step.page {
			page = append(page, types.FilteredLogEvent{EventId: new(string(id)), Message: new(string(id)), Timestamp: new(start.Add(times[id]).UnixMilli())})
		}
		got := ""
		for _, e := range c.take(page, &step.token, start.Add(step.now), writers) {
			got += e.Message
		}
		if from := time.UnixMilli(c.from).Sub(start); got != step.want || from != step.from || len(c.shown) != step.remembered {
			t.Errorf("step %d: shown %q, next from %v, %d remembered", i, got, from, len(c.shown))
		}
	}
}

func TestALivelyGroupIsReadOftenAndNoGroupStarves(t *testing.T) {
	now, here := time.Unix(1_000_000, 0), place{region: "here"}
	s := &stream{sources: map[group]*source{{place{region: "there"}, "other"}: {cursor: newCursor(now)}}}
	for _, name := range strings.Split("abcdefghijklmnopqrst", "") {
		s.sources[group{here, name}] = &source{writers: []function{{name: name}}, cursor: newCursor(now), due: now}
	}
	s.sources[group{here, "a"}].wrote = now
	turns := map[string]int{}
	for range time.Minute / callGap {
		now = now.Add(callGap)
		chosen, writers := s.next(here, now)
		turns[writers[0].name]++
		chosen.due = now.Add(scanGap)
	}
	if len(turns) != 20 || turns["t"] < 5 || turns["a"] < 3*turns["t"] {
		t.Errorf("turns in a minute: %v", turns)
	}
}
