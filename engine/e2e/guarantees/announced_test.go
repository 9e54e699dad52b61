package guarantees

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

var destroyAll = events.Request{Command: events.Destroy, All: true, Yes: true}

// inTurn gives resources of one type that are deleted in the order of their numbers. props has each one's properties.
func inTurn(typ string, props ...string) []string {
	all := make([]string, len(props))
	for i := range props {
		var after []string
		if i+1 < len(props) {
			after = append(after, scene.After(fmt.Sprint("R", i+1)))
		}
		all[i] = scene.Resource(fmt.Sprint("R", i), typ, props[i], after...)
	}
	return all
}

func fourQueues() []string { return inTurn("SQS::Queue", "", "", "", "") }

// killDestroy kills a direct destroy as soon as AWS has served so many of its changes, and outwaits its lease.
// Of the journal it loses whatever the destroy has not waited for, unless the machine is slow.
func killDestroy(s scene.Scene, app fs.FS, changes int32) {
	ctx, kill := context.WithCancel(s.T.Context())
	defer kill()
	s.Clock.Advance(time.Minute) // AWS now knows all that was deployed
	var served atomic.Int32
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case ctx.Err() != nil:
				scene.Error(c, "").ServeHTTP(w, r)
			case c.Mutating && !s.Own(c) && served.Add(1) == changes:
				next.ServeHTTP(httptest.NewRecorder(), r)
				kill()
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	_, _ = local.Run(ctx, s.Engine, engine.Job{FS: app, Request: destroyAll}) // it is killed
	s.Intercept(nil)
	s.Clock.Advance(21 * time.Second)
	s.Calls()
}

// stillClock stands still, so that however slow the machine is, a run has no cause to confirm its fence.
type stillClock struct{ at time.Time }

func (c stillClock) Now() time.Time                       { return c.at }
func (stillClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

func TestAnAnnouncedDeleteDoesNotWaitForTheJournal(t *testing.T) {
	s := scene.New(t, func(o *local.Options) { o.Engine.Clock = stillClock{time.Now()} })
	app := rig.Resources(fourQueues()...)
	s.Deploy(app)
	var deletes atomic.Int32
	allSent := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(allSent) })
	defer time.AfterFunc(time.Minute, func() { t.Error("a delete waits for the journal"); goOn() }).Stop()
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		switch {
		case c.Operation == "DeleteQueue" && deletes.Add(1) == 4:
			goOn()
		case writesJournal(c) && bytes.Contains(c.Body, []byte(`"end"`)):
			<-allSent
		}
		return next
	})
	s.Destroy(app)
}

// G1
func TestNoDeleteIsSentBeforeItsIntentIsDurable(t *testing.T) {
	s := scene.New(t)
	app := rig.Resources(append(fourQueues(), scene.Role("Role"))...)
	s.Deploy(app)
	s.Deny("", func(c sandbox.Call) bool { return writesJournal(c) && bytes.Contains(c.Body, []byte(`"intent"`)) })
	s.Calls()
	if run, changes := s.Direct(app, destroyAll), s.Changes(); run.Status != events.Failed || len(changes) > 0 {
		t.Errorf("the destroy ended as %s, after %v", run.Status, changes)
	}
}

// G1, G2
func TestADeployAfterAKilledDestroyKeepsWhatWasNotDeletedAndRemakesTheRest(t *testing.T) {
	t.Parallel()
	for _, lagging := range []bool{false, true} {
		for deleted := 1; deleted <= 4; deleted++ {
			t.Run(fmt.Sprintf("lagging=%v/%d", lagging, deleted), func(t *testing.T) {
				var options []rig.Option
				if lagging {
					options = append(options, rig.Realistic(uint64(deleted)))
				}
				s, queues := scene.New(t, options...), fourQueues()
				s.Deploy(rig.Resources(queues...))
				before := s.State("App").Resources
				killDestroy(s, rig.Resources(queues...), int32(deleted))
				s.Deploy(rig.Resources(queues...))
				for i := range queues {
					id := fmt.Sprint("R", i)
					scene.Is(s, id+" is the same queue", s.Of(id).PhysicalID == before[id].PhysicalID && s.Exists(before[id]), i >= deleted)
				}
				s.Truthful()
			})
		}
	}
}

// G1
func TestAQueueThatAWSStillShowsAfterItsDeleteIsNotKeptInState(t *testing.T) {
	s, queues := scene.New(t), fourQueues()
	s.Deploy(rig.Resources(queues...))
	killDestroy(s, rig.Resources(queues...), 3)
	shownUntil := s.Clock.Now().Add(35 * time.Second)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Service == "sqs" && !c.Mutating && s.Clock.Now().Before(shownUntil) {
			return reply(http.StatusOK, "{}")
		}
		return next
	})
	s.Deploy(rig.Resources(queues...))
	s.Truthful()
}

// G1, G6
func TestAnAnnouncedDeleteThatAWSSaysNothingOfLeavesItsRecordInDoubt(t *testing.T) {
	s, app := scene.New(t), rig.Resources(fourQueues()...)
	s.Deploy(app)
	before := s.State("App").Resources
	killDestroy(s, app, 2)
	s.Deny("AccessDenied", scene.Match("GetQueueAttributes"), scene.Match("DeleteQueue", "R2"))
	s.Warned(s.Direct(app, destroyAll), "DELETE_UNCONFIRMED", "cannot be read")
	scene.Is(s, "the last record is in doubt", s.Of("R3").Own.Incomplete, true)
	s.Intercept(nil)
	s.Destroy(app)
	for id, r := range before {
		scene.Is(s, id+" exists", s.Exists(r), false)
	}
}

// G3
func TestOnlyADeleteThatAReadCanTellOfIsAnnounced(t *testing.T) {
	s := scene.New(t)
	policy := func(name, roles string) string {
		return scene.Resource(name, "IAM::Policy", `"PolicyName": "`+name+`", "Roles": [`+roles+`],
			"PolicyDocument": {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:ListQueues", "Resource": "*"}]}`)
	}
	app := rig.Resources(
		scene.Resource("Plain", "SQS::Queue", ""),
		scene.Resource("Named", "SQS::Queue", `"QueueName": "anyone-may-take-this"`),
		scene.Resource("Kept", "SQS::Queue", "", `"DeletionPolicy": "Retain"`),
		scene.Resource("ByHandler", "CodeDeploy::Application", ""),
		scene.Role("Role"), scene.Role("Other"),
		policy("OnOurRole", scene.Ref("Role")), policy("OnTwoRoles", scene.Ref("Role")+","+scene.Ref("Other")), policy("OnTheirRole", `"theirs"`),
	)
	s.Deploy(rig.App(rig.Stack{Name: "Theirs", Template: `{"Resources": {` + scene.Role("Role", `"RoleName": "theirs"`) + `}}`}))
	s.Deploy(app)
	s.Calls()
	s.Destroy(app)
	var announced []string
	for _, c := range slices.DeleteFunc(s.Calls(), func(c sandbox.Call) bool { return !writesJournal(c) }) {
		var batch struct {
			Entries []struct {
				Intent struct {
					Early     bool
					LogicalID string
				}
			}
		}
		rig.Must(0, json.Unmarshal(c.Body, &batch))
		for _, e := range batch.Entries {
			if e.Intent.Early {
				announced = append(announced, e.Intent.LogicalID)
			}
		}
	}
	slices.Sort(announced)
	scene.Is(s, "what was announced", strings.Join(announced, " "), "OnOurRole Plain")
}

// G1: each type whose delete is announced is read as gone once it is, and as there until then.
func TestAKilledDestroyOfAnApplicationIsSettledTruthfully(t *testing.T) {
	t.Parallel()
	for _, changes := range []int32{1, 5, 9, 13, 16} {
		t.Run(fmt.Sprint(changes), func(t *testing.T) {
			s, app := scene.New(t), rig.Workload("serverless")
			s.Deploy(app)
			before := s.State("Serverless").Resources
			killDestroy(s, app, changes)
			s.Deploy(app)
			after := s.State("Serverless")
			for id, old := range before {
				now := after.Get(state.Resources, id)
				if !s.Exists(now) || !now.Same(old) && s.Exists(old) {
					t.Errorf("%s was %s, and is %s, which exists: %v", id, old.PhysicalID, now.PhysicalID, s.Exists(now))
				}
			}
		})
	}
}

// G1, G6
func TestADestroyThatStopsByItselfLeavesNoAnnouncedDeleteInDoubt(t *testing.T) {
	t.Parallel()
	for _, cancels := range []bool{false, true} {
		t.Run(fmt.Sprint("cancelled=", cancels), func(t *testing.T) {
			s, app, cancel := scene.New(t), rig.Resources(fourQueues()...), make(chan struct{})
			s.Deploy(app)
			s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
				switch {
				case !scene.Match("DeleteQueue", "-R1-")(c):
				case cancels:
					close(cancel)
				default:
					return scene.Error(c, "")
				}
				return next
			})
			s.Calls()
			run := rig.Must(local.Run(t.Context(), s.Engine, engine.Job{FS: app, Request: destroyAll, Cancel: cancel}))
			scene.Is(s, "it asked AWS", slices.ContainsFunc(s.Calls(), scene.Match("GetQueue")), false)
			for _, id := range []string{"R2", "R3"} {
				s.Ran(run, id, "")
				scene.Is(s, id+" is in doubt", s.Of(id).Own.Incomplete, false)
			}
			s.Truthful()
		})
	}
}

// G1, G5
func TestAPipelineThatIsStruckAmidAnnouncedDeletesLosesNothing(t *testing.T) {
	t.Parallel()
	chain := app{
		"A": {Kind: queue, Stack: producer}, "B": {Kind: queue, Stack: producer, Reads: "A"},
		"C": {Kind: custom, Stack: producer, Reads: "B"}, "D": {Kind: queue, Stack: producer, Reads: "C"},
	}
	for _, kind := range []mishap{killed, aborted, paused, abandoned} {
		for skip := range 3 {
			t.Run(fmt.Sprintf("%s/%d", kind, skip), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				defer w.close()
				w.succeed(w.run(chain.assembly(), plain))
				w.arm(fault{Kind: kind, On: changing + "sqs DeleteQueue", Skip: skip}, fault{Kind: woken, On: changing})
				run := w.run(chain.assembly(), events.Request{Command: events.Destroy})
				if w.script.struck[kind] == 0 {
					t.Fatal("the fault did not strike")
				}
				if isRetried := kind == killed || kind == paused; isRetried && w.succeed(run) {
					w.matches(nil)
				}
				if w.clock.skip(3 * time.Minute); w.succeed(w.run(chain.assembly(), plain)) {
					w.wake()
					w.matches(chain)
				}
				w.report("struck at " + w.script.last)
			})
		}
	}
}
