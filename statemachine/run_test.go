package statemachine_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/statemachine"
)

// These tests run the definition that ships, with handlers that only answer.

const (
	toLock   = `{"next":"lock"}`
	toPrompt = `{"next":"approve","waitSeconds":86400}`
	oneLane  = `{"next":"apply","concurrency":1,"lanes":[{"next":"apply"}]}`
	laneDone = `{"next":"finish","waitSeconds":0}`
	onePass  = `{"next":"advance","concurrency":1,"lanes":[{"next":"apply"}]}`
	laneHeld = `{"next":"hold","waitSeconds":0}`
	toFinish = `{"next":"finish"}`
	success  = `{"outcome":"succeeded"}`
)

// finishes answers with output, after checking that its input holds want.
func finishes(t *testing.T, want, output string) handler {
	return func(_ context.Context, payload string) (string, error) {
		if !strings.Contains(payload, want) {
			t.Errorf("finish got %s, want it to hold %s", payload, want)
		}
		return output, nil
	}
}

func TestARunFollowsItsHandlersAnswers(t *testing.T) {
	const pass = "Lanes NextInLane Apply AfterSlice NextInLane LaneDone AfterLanes Advance AfterAdvance "
	for name, c := range map[string]struct {
		handlers handlers
		path     string
		waits    []time.Duration
	}{
		"nothing to do": {handlers{"Plan": replies(toFinish)}, "Plan AfterPlan", nil},
		"a plain deploy": {
			handlers{"Plan": replies(toLock), "Lock": replies(oneLane), "Apply": replies(laneDone)},
			"Plan AfterPlan Lock AfterLock Lanes NextInLane Apply AfterSlice NextInLane LaneDone AfterLanes", nil,
		},
		"queue, settle and plan again": {
			handlers{
				"Plan":  replies(toLock, toFinish),
				"Lock":  replies(`{"next":"lock","waitSeconds":5}`, `{"next":"settle"}`),
				"Apply": replies(`{"next":"settle","waitSeconds":7}`, `{"next":"plan"}`),
			},
			"Plan AfterPlan Lock AfterLock Queue Lock AfterLock Settle AfterSettle WaitToSettle Settle AfterSettle Plan AfterPlan",
			[]time.Duration{5 * time.Second, 7 * time.Second},
		},
		"a bake": {
			handlers{
				"Plan": replies(toLock, `{"next":"announce"}`, `{"next":"bake","waitSeconds":30}`, onePass, toFinish),
				"Lock": replies(onePass, `{"next":"announce"}`), "Apply": replies(laneHeld, laneDone),
			},
			"Plan AfterPlan Lock AfterLock " + pass + "Announce Advance AfterAdvance Bake Advance AfterAdvance " + strings.TrimSpace(pass),
			[]time.Duration{30 * time.Second},
		},
		"every kind of slice": {
			handlers{
				"Plan": replies(toLock), "Lock": replies(oneLane),
				"Apply":    replies(`{"next":"recreate","waitSeconds":9}`),
				"Recreate": replies(`{"next":"children","waitSeconds":0}`),
				"Children": replies(`{"next":"rollback","waitSeconds":0}`),
				"Rollback": replies(laneDone),
			},
			"Plan AfterPlan Lock AfterLock Lanes NextInLane Apply AfterSlice WaitForAWS NextInLane Recreate AfterSlice " +
				"NextInLane Children AfterSlice NextInLane Rollback AfterSlice NextInLane LaneDone AfterLanes",
			[]time.Duration{9 * time.Second},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.handlers["Finish"] = replies(success)
			r := newRig(t, statemachine.Run, c.handlers)
			e := r.start(`{}`)
			r.wantOutput(e, success)
			wantPath(t, e, c.path+" Finish AfterFinish Ended")
			r.wantWaits(c.waits...)
		})
	}
}

func TestARunTakesNoLockUntilItIsApproved(t *testing.T) {
	for answer, after := range map[string]string{
		toLock:                                   "Lock AfterLock Finish",
		`{"next":"finish","outcome":"rejected"}`: "Finish",
	} {
		prompts := make(chan string, 1)
		r := newRig(t, statemachine.Run, handlers{
			"Plan": replies(toPrompt), "Lock": replies(toFinish), "Finish": replies(success),
			"PromptWait": func(_ context.Context, payload string) (string, error) {
				prompts <- payload
				return toLock, nil
			},
		})
		e, prompt := r.start(`{}`), <-prompts
		if !strings.Contains(prompt, `"payload":`+toPrompt) {
			t.Errorf("promptwait got %s", prompt)
		}
		if err := r.SendTaskSuccess(tokenOf(prompt), []byte(answer)); err != nil {
			t.Fatal(err)
		}
		r.wantOutput(e, success)
		wantPath(t, e, "Plan AfterPlan PromptWait AfterPrompt "+after+" AfterFinish Ended")
	}
}

func TestAnUnansweredRunExpiresWithoutAskingAgain(t *testing.T) {
	r := newRig(t, statemachine.Run, handlers{
		"Plan": replies(toPrompt), "PromptWait": echo, "Finish": finishes(t, `"outcome":"expired"`, success),
	})
	e := r.start(`{}`)
	r.clock.expire <- time.Time{}
	r.wantOutput(e, success)
	wantPath(t, e, "Plan AfterPlan PromptWait Expired Finish AfterFinish Ended")
	r.wantWaits(day)
}

func TestARunReachesFinishWhicheverHandlerKeepsFailing(t *testing.T) {
	for _, c := range []struct{ broken, plan, lock string }{
		{"Plan", "", ""},
		{"PromptWait", toPrompt, ""},
		{"Lock", toLock, ""},
		{"Apply", toLock, `{"next":"settle"}`},
		{"Apply", toLock, oneLane},
		{"Recreate", toLock, strings.Replace(oneLane, `[{"next":"apply"`, `[{"next":"recreate"`, 1)},
		{"Children", toLock, strings.Replace(oneLane, `[{"next":"apply"`, `[{"next":"children"`, 1)},
		{"Rollback", toLock, strings.Replace(oneLane, `[{"next":"apply"`, `[{"next":"rollback"`, 1)},
	} {
		t.Run(c.broken, func(t *testing.T) {
			functions := handlers{
				"Plan": replies(c.plan), "Lock": replies(c.lock),
				"Finish": finishes(t, `"caught":{"Cause":"why","Error":"Broke"}`, `{"outcome":"failed"}`),
			}
			functions[c.broken] = fails("Broke")
			r := newRig(t, statemachine.Run, functions)
			r.wantFailure(r.start(`{}`), "RunFailed")
		})
	}
}

func TestOneLanesFailureLeavesTheOthersRunning(t *testing.T) {
	r := newRig(t, statemachine.Run, handlers{
		"Plan": replies(toLock), "Recreate": fails("Broke"), "Apply": replies(laneDone),
		"Lock":   replies(`{"next":"apply","concurrency":1,"lanes":[{"next":"recreate"},{"next":"apply"}]}`),
		"Finish": finishes(t, `"Error":"Broke"},"next":"recreate"},`+laneDone+`]`, success),
	})
	r.wantOutput(r.start(`{}`), success)
}

func TestABakeGoesOnIfItsAnnouncementFails(t *testing.T) {
	r := newRig(t, statemachine.Run, handlers{
		"Plan": replies(toLock, `{"next":"announce"}`, toFinish), "Apply": replies(laneHeld), "Finish": replies(success),
		"Lock": func(ctx context.Context, payload string) (string, error) {
			if payload == toLock {
				return onePass, nil
			}
			return fails("Broke")(ctx, payload)
		},
	})
	e := r.start(`{}`)
	r.wantOutput(e, success)
	wantPath(t, e, "Plan AfterPlan Lock AfterLock Lanes NextInLane Apply AfterSlice NextInLane LaneDone AfterLanes "+
		"Advance AfterAdvance Announce Advance AfterAdvance Finish AfterFinish Ended")
}
