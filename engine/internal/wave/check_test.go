package wave

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

const alarmARN = "arn:aws-cn:cloudwatch:cn-north-1:012345678901:alarm:"

func TestWavesAtTheLimitsPass(t *testing.T) {
	longest := strings.Repeat("é", 255)
	for bake, w := range map[time.Duration]events.Wave{
		0:                {Stacks: events.List{"Dev/*"}, Accounts: events.List{"012345678901"}, Alarms: events.List{"5xx: a/b"}},
		90 * time.Second: {Bake: "1m30s", Alarms: events.List{longest, alarmARN + longest}},
		3 * time.Hour:    {Bake: "180m", Alarms: slices.Repeat(events.List{"errors"}, 100)},
	} {
		if err := Check(slices.Repeat([]events.Wave{w}, 20)); err != nil || BakeTime(w) != bake {
			t.Errorf("a wave that bakes for %s gives %s, %v", bake, BakeTime(w), err)
		}
	}
}

func TestABadWaveIsRefusedByItsNumber(t *testing.T) {
	alarms := events.List{"errors"}
	for _, c := range []struct {
		wave events.Wave
		want string
	}{
		{events.Wave{Stacks: events.List{"A", " "}}, "a stack pattern is empty"},
		{events.Wave{Accounts: events.List{"12345678901"}}, `12 digits, not "12345678901"`},
		{events.Wave{Accounts: events.List{"2222*"}}, "12 digits"},
		{events.Wave{Bake: "10", Alarms: alarms}, `such as 10m, not "10"`},
		{events.Wave{Bake: "0s", Alarms: alarms}, "positive"},
		{events.Wave{Bake: "-1m", Alarms: alarms}, "positive"},
		{events.Wave{Bake: "3h1s", Alarms: alarms}, "at most 3h"},
		{events.Wave{Bake: "10m"}, "needs alarms"},
		{events.Wave{Alarms: events.List{""}}, "neither"},
		{events.Wave{Alarms: events.List{"a\nb"}}, `"a\nb" is neither`},
		{events.Wave{Alarms: events.List{strings.Repeat("a", 256)}}, "neither"},
		{events.Wave{Alarms: events.List{alarmARN}}, "neither"},
		{events.Wave{Alarms: events.List{"arn:aws:sns:us-east-1:012345678901:errors"}}, "neither"},
		{events.Wave{Alarms: slices.Repeat(alarms, 101)}, "101 alarms"},
	} {
		err := Check([]events.Wave{{Stacks: events.List{"Dev/*"}}, c.wave})
		if !fault.Is(err, fault.UsageError) || !strings.Contains(err.Error(), "wave 2: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if err := Check(make([]events.Wave, 21)); !fault.Is(err, fault.UsageError) || !strings.Contains(err.Error(), "21 waves") {
		t.Errorf("21 waves give %v", err)
	}
}
