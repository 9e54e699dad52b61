package statemachine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/statemachine"
)

func TestDataFlowsThroughPaths(t *testing.T) {
	for name, c := range map[string]struct{ state, input, want string }{
		"a result replaces the input": {`"Type":"Pass","Result":1`, `{"a":2}`, `1`},
		"a null path keeps the input": {`"Type":"Pass","Result":1,"ResultPath":null`, `{"a":2}`, `{"a":2}`},
		"a path makes its objects":    {`"Type":"Pass","Result":1,"ResultPath":"$.b.c"`, `{"a":2}`, `{"a":2,"b":{"c":1}}`},
		"numbers keep their digits":   {task, `[9007199254740993,1.50]`, `[9007199254740993,1.50]`},
		"parameters nest":             {task + `,"Parameters":{"x":[{"y.$":"$.a.b"}],"z":"$.a"}`, `{"a":{"b":null}}`, `{"x":[{"y":null}],"z":"$.a"}`},
		"an empty map":                {mapping, `{"items":[]}`, `[]`},
		"a selector sees item and input": {
			mapping + `,"ItemSelector":{"i.$":"$$.Map.Item.Index","v.$":"$$.Map.Item.Value.v","run.$":"$.run"}`,
			`{"run":"r","items":[{"v":"a"},{"v":"b"}]}`, `[{"i":0,"run":"r","v":"a"},{"i":1,"run":"r","v":"b"}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, single(c.state), handlers{"F": echo})
			r.wantOutput(r.start(c.input), c.want)
		})
	}
}

func TestInputThatAPathCannotUseFailsTheExecution(t *testing.T) {
	const wait = `"Type":"Wait","SecondsPath":"$.s"`
	for name, c := range map[string]struct{ state, input, want string }{
		"missing seconds":    {wait, `{}`, "States.Runtime"},
		"negative seconds":   {wait, `{"s":-1}`, "States.Runtime"},
		"fractional seconds": {wait, `{"s":0.5}`, "States.Runtime"},
		"missing parameter":  {task + `,"Parameters":{"a.$":"$.a"}` + catchAll, `{}`, "States.Runtime"},
		"zero timeout":       {callback + `,"TimeoutSecondsPath":"$.s"` + catchAll, `{"s":0}`, "States.Runtime"},
		"items are null":     {mapping + catchAll, `{"items":null}`, "States.Runtime"},
		"missing limit":      {mapping + `,"MaxConcurrencyPath":"$.n"` + catchAll, `{"items":[1]}`, "States.Runtime"},
		"result into a list": {`"Type":"Pass","Result":1,"ResultPath":"$.a"`, `[]`, "States.ResultPathMatchFailure"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, single(c.state), nil)
			r.wantFailure(r.start(c.input), c.want)
		})
	}
}

func TestAChoiceComparesOnlyValuesOfItsType(t *testing.T) {
	r := newRig(t, []byte(`{"StartAt":"A","States":{"Text":{"Type":"Succeed"},"Number":{"Type":"Succeed"},
		"A":{"Type":"Choice","Choices":[{"Variable":"$.v","StringEquals":"1","Next":"Text"},
		{"Variable":"$.v","NumericGreaterThan":0,"Next":"Number"}]}}}`), nil)
	for input, want := range map[string]string{`{"v":"1"}`: "A Text", `{"v":1}`: "A Number"} {
		e := r.start(input)
		r.wantOutput(e, input)
		wantPath(t, e, want)
	}
	r.wantFailure(r.start(`{"v":0}`), "States.NoChoiceMatched")
	r.wantFailure(r.start(`{"v":"2"}`), "States.NoChoiceMatched")
	r.wantFailure(r.start(`{}`), "States.Runtime")
}

func TestEachRetrierCountsItsOwnAttempts(t *testing.T) {
	names := []string{"A", "B", "A", "A", "B", "A"}
	r := newRig(t, single(task+`,"Retry":[
		{"ErrorEquals":["A"],"IntervalSeconds":2,"BackoffRate":3,"MaxDelaySeconds":10},
		{"ErrorEquals":["States.ALL"]}]`+catchAll),
		handlers{"F": func(ctx context.Context, payload string) (string, error) {
			name := names[0]
			names = names[1:]
			return fails(name)(ctx, payload)
		}})
	e := r.start(`{}`)
	// The fourth A has used up its retrier, and does not fall through to the next.
	r.wantOutput(e, `{"Cause":"why","Error":"A"}`)
	r.wantWaits(2*time.Second, time.Second, 6*time.Second, 10*time.Second, 2*time.Second)
	wantEvents(t, e, 2+2+6*3+2)
}

func TestFullJitterSpreadsRetriesWithinTheirInterval(t *testing.T) {
	r := newRig(t, single(task+`,"Retry":[{"ErrorEquals":["A"],"IntervalSeconds":4,"BackoffRate":1,"MaxAttempts":20,"JitterStrategy":"FULL"}]`+catchAll),
		handlers{"F": fails("A")})
	r.wantOutput(r.start(`{}`), `{"Cause":"why","Error":"A"}`)
	waits := slices.Compact(slices.Sorted(slices.Values(r.clock.waits)))
	if len(waits) < 10 || waits[0] <= 0 || waits[len(waits)-1] > 4*time.Second {
		t.Errorf("waited %v, want different times of up to 4s", r.clock.waits)
	}
}

func TestWhichErrorsACatcherTakes(t *testing.T) {
	for _, c := range []struct {
		equals, raised string
		caught         bool
	}{
		{"States.ALL", "Custom", true},
		{"States.ALL", "States.Timeout", true},
		{"States.ALL", "States.Runtime", false},
		{"States.ALL", "States.DataLimitExceeded", false},
		{"States.DataLimitExceeded", "States.DataLimitExceeded", true},
		{"States.Runtime", "States.Runtime", false},
		{"States.TaskFailed", "Custom", true},
		{"States.TaskFailed", "States.Timeout", false},
		{"custom", "Custom", false},
	} {
		r := newRig(t, single(task+`,"Catch":[{"ErrorEquals":["`+c.equals+`"],"Next":"Z"}]`), handlers{"F": fails(c.raised)})
		if _, err := r.wait(r.start(`{}`)); (err == nil) != c.caught {
			t.Errorf("%+v: ended with %v", c, err)
		}
	}
}

func TestAnInvocationsErrorGetsAName(t *testing.T) {
	for want, raised := range map[string]error{
		`{"Cause":"boom","Error":"Lambda.Unknown"}`:                      errors.New("boom"),
		`{"Cause":"c","Error":"Wrapped"}`:                                fmt.Errorf("in: %w", &statemachine.Error{Name: "Wrapped", Cause: "c"}),
		`{"Cause":"c","Error":"Value"}`:                                  statemachine.Error{Name: "Value", Cause: "c"},
		`{"Cause":"` + strings.Repeat("x", 32_768) + `","Error":"Long"}`: &statemachine.Error{Name: "Long", Cause: strings.Repeat("x", 40_000)},
	} {
		r := newRig(t, single(task+catchAll), handlers{"F": func(context.Context, string) (string, error) { return "", raised }})
		r.wantOutput(r.start(`{}`), want)
	}
}

// text is a JSON string of so many bytes, of a character that encoding/json would escape.
func text(bytes int) string { return `"` + strings.Repeat("<", bytes-2) + `"` }

func TestThePayloadLimitIsExact(t *testing.T) {
	r := newRig(t, single(task+catchAll), handlers{"F": replies(text(262_144), text(262_145))})
	e := r.start(`{}`)
	r.wantOutput(e, text(262_144))
	if e.LargestPayload() != 262_144 {
		t.Errorf("largest payload %d", e.LargestPayload())
	}
	r.wantFailure(r.start(`{}`), "States.DataLimitExceeded")
}

func TestThePayloadLimitHoldsForWhatAStateAssembles(t *testing.T) {
	half := text(140_000)
	for name, c := range map[string]struct {
		state string
		f     handler
	}{
		"parameters":  {task + `,"Parameters":{"a.$":"$","b.$":"$"}` + catchAll, nil},
		"selector":    {mapping + `,"ItemSelector":{"a.$":"$","b.$":"$"}` + catchAll, nil},
		"map results": {mapping + catchAll, replies(half)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, single(c.state), handlers{"F": c.f})
			r.wantFailure(r.start(`{"items":[1,2],"pad":`+half+`}`), "States.DataLimitExceeded")
		})
	}
}

func TestTheHistoryLimitIsExact(t *testing.T) {
	// The execution takes 2 events, the Map 4, Z 2, and each iteration 2 around a Succeed's 2.
	r := newRig(t, single(`"Type":"Map","ItemsPath":"$","ResultPath":null,
		"ItemProcessor":{"StartAt":"Y","States":{"Y":{"Type":"Succeed"}}}`+catchAll), nil)
	items := func(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }
	e := r.start(items(6248))
	r.wantOutput(e, items(6248))
	wantEvents(t, e, 25_000)
	e = r.start(items(6249))
	r.wantFailure(e, "States.Runtime")
	wantEvents(t, e, 25_000)
}

func TestAMapRunsAsManyAtOnceAsItMay(t *testing.T) {
	for limit, want := range map[int]int32{1: 1, 3: 3, 0: 40, 100: 40} {
		var started atomic.Int32
		full := make(chan struct{})
		r := newRig(t, single(mapping+`,"MaxConcurrencyPath":"$.n"`),
			handlers{"F": func(ctx context.Context, _ string) (string, error) {
				if started.Add(1) == want {
					close(full)
				}
				<-ctx.Done()
				return "", ctx.Err()
			}})
		r.start(fmt.Sprintf(`{"n":%d,"items":[%s0]}`, limit, strings.Repeat("0,", 99)))
		<-full
		time.Sleep(20 * time.Millisecond) // room for one too many to start
		r.Close()
		if started.Load() != want {
			t.Errorf("a limit of %d started %d, want %d", limit, started.Load(), want)
		}
	}
}

func TestAMapKeepsTheOrderOfItsItems(t *testing.T) {
	second := make(chan struct{})
	r := newRig(t, single(mapping), handlers{"F": func(_ context.Context, item string) (string, error) {
		if item == "1" {
			<-second
		} else {
			close(second)
		}
		return item, nil
	}})
	r.wantOutput(r.start(`{"items":[1,2]}`), `[1,2]`)
}

func TestAFailedIterationEndsTheOthers(t *testing.T) {
	slow := make(chan struct{})
	r := newRig(t, single(mapping+`,"MaxConcurrencyPath":"$.n"`+catchAll),
		handlers{"F": func(ctx context.Context, item string) (string, error) {
			if item == `"slow"` {
				close(slow)
				<-ctx.Done()
				return "", ctx.Err()
			}
			<-slow
			return fails("Broke")(ctx, item)
		}})
	e := r.start(`{"n":2,"items":["slow","bad","never"]}`)
	r.wantOutput(e, `{"Cause":"why","Error":"Broke"}`)
	wantPath(t, e, "A B B Z")
}
