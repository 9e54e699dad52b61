package told

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const queue = `"Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"VisibilityTimeout": 30}}`

func (o *office) upload() string { return o.Upload(rig.Resources(queue), events.Request{}) }

func TestEachWayThatARunEndsIsPublishedAndCountedOnce(t *testing.T) {
	o := newOffice(t, rig.Approval(engine.ApproveAlways))
	ctx, want := t.Context(), map[string][]events.Status{}
	waiting := func() *events.Run { return o.Await(o.upload(), events.AwaitingApproval) }
	ends := func(id string, status events.Status) {
		t.Helper()
		equal(t, "the record's status", o.Await(id).Status, status)
		want[id] = []events.Status{status}
	}

	refused := o.Put("app/broken.zip", []byte("no archive"))
	ends(refused, events.Failed)
	older, newer := waiting(), waiting()
	ends(older.ID, events.Superseded)
	rig.Must(0, o.Engine.Decide(ctx, newer.ID, events.Decision{}))
	ends(newer.ID, events.Rejected)
	run := waiting()
	rig.Must(0, o.Engine.Cancel(ctx, run.ID))
	ends(run.ID, events.Cancelled)
	run = waiting()
	o.States.Execution(run.Execution).Stop()
	ends(run.ID, events.Cancelled)
	run = waiting()
	o.eventually("the expiry", func() bool {
		o.Clock.Advance(25 * time.Hour)
		return rig.Must(o.Store.Run(ctx, run.ID)).Status.Ended()
	})
	ends(run.ID, events.Expired)
	run = waiting()
	rig.Must(0, o.Engine.Decide(ctx, run.ID, events.Decision{Approved: true}))
	ends(run.ID, events.Succeeded)

	equal(t, "outcomes", o.outcomes(), want)
	equal(t, "metrics", o.metrics(), map[string]float64{
		"RunsEnded failed": 1, "RunsEnded superseded": 1, "RunsEnded rejected": 1, "RunsEnded cancelled": 2,
		"RunsEnded expired": 1, "RunsEnded succeeded": 1, "EventsLost": 0,
	})
	all := published[events.RunEnded](o, "Run Ended")
	first, last := all[0], all[len(all)-1]
	equal(t, "why it was refused", []any{first.Errors[0].Code, first.ExitCode}, []any{"INVALID_ARCHIVE", 1})
	equal(t, "its head", last.Published, events.Published{Version: 1, ID: run.ID + "/ended", Pipeline: "stackrun", Run: run.ID})
	equal(t, "what it did", []any{last.App, last.Command, last.Stacks[0].Created}, []any{"app", events.Deploy, 1})
}

func TestARunWhoseLastHandlerKeepsFailingIsPublished(t *testing.T) {
	o := newOffice(t)
	o.set(func() {
		o.around = func(handler string, _ []byte, call func() ([]byte, error)) ([]byte, error) {
			if handler == "finish" {
				return nil, errors.New("out of memory")
			}
			return call()
		}
	})
	run := o.Await(o.upload())
	equal(t, "outcomes", o.outcomes(), map[string][]events.Status{run.ID: {events.Failed}})
}

func TestARunInWavesIsPublishedOnlyAtItsEnd(t *testing.T) {
	o := newOffice(t)
	template := `{"Resources": {` + queue + `}}`
	app := rig.App(rig.Stack{Name: "A", Template: template}, rig.Stack{Name: "B", Template: template})
	run := o.Succeeded(o.Await(o.Upload(app, events.Request{Waves: []events.Wave{{Stacks: events.List{"A"}}, {Stacks: events.List{"B"}}}})))
	equal(t, "outcomes", o.outcomes(), map[string][]events.Status{run.ID: {events.Succeeded}})
}

func TestARepeatedHandlerCountsOnce(t *testing.T) {
	o := newOffice(t)
	o.set(func() {
		o.around = func(handler string, _ []byte, call func() ([]byte, error)) ([]byte, error) {
			if handler != "finish" {
				return call()
			}
			twin := make(chan error)
			go func() { _, err := call(); twin <- err }()
			_, err := call()
			if err := errors.Join(err, <-twin); err != nil {
				return nil, err
			}
			sent := len(published[events.RunEnded](o, "Run Ended"))
			defer func() { equal(t, "events after a later repeat", len(published[events.RunEnded](o, "Run Ended")), sent) }()
			return call()
		}
	})
	run := o.Succeeded(o.Await(o.upload()))
	equal(t, "metrics", o.metrics(), map[string]float64{"RunsEnded succeeded": 1, "EventsLost": 0})
	for _, detail := range published[events.RunEnded](o, "Run Ended") {
		equal(t, "the id of an event", detail.ID, run.ID+"/ended")
	}
}

func TestABusInTroubleFailsNoRun(t *testing.T) {
	for name, c := range map[string]struct {
		code                  string
		failures, tries, lost int
	}{
		"throttled for a while": {"ThrottlingException", 3, 4, 0},
		"failing for good":      {"InternalFailure", 99, 5, 1},
		"refusing":              {"AccessDeniedException", 99, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			o, tries := newOffice(t), 0
			o.set(func() {
				o.refuse = func(entry) string {
					if tries++; tries > c.failures {
						return ""
					}
					return c.code
				}
			})
			o.Succeeded(o.Await(o.upload()))
			equal(t, "events and tries", []int{len(o.outcomes()), tries}, []int{1 - c.lost, c.tries})
			equal(t, "metrics", o.metrics(), map[string]float64{"RunsEnded succeeded": 1, "EventsLost": float64(c.lost)})
		})
	}
}

func TestARunIsCountedWithoutTheRightsToPublish(t *testing.T) {
	o := newOffice(t)
	o.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "PutEvents" || strings.HasSuffix(c.Path, "/published.json") {
			return scene.Error(c, "AccessDenied")
		}
		return next
	})
	o.Succeeded(o.Await(o.upload()))
	equal(t, "metrics", o.metrics(), map[string]float64{"RunsEnded succeeded": 1, "EventsLost": 1})
}

func TestADirectRunMakesNoCallToPublish(t *testing.T) {
	o := newOffice(t)
	o.Deploy(rig.Resources(queue))
	for _, c := range o.Calls() {
		if c.Service == "events" || strings.Contains(c.Path, "published") {
			t.Errorf("it called %s %s %s", c.Service, c.Operation, c.Path)
		}
	}
	equal(t, "metrics", o.metrics(), map[string]float64{})
}

func TestANightIsPublishedOnceHoweverItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		failing string // a step whose handler keeps failing
		worked  bool   // before it failed
		want    events.Status
	}{
		"quietly":                    {"none", false, events.Succeeded},
		"before it has listed":       {"list", false, events.Failed},
		"without a record":           {"digest", false, events.Failed},
		"with its last answers lost": {"digest", true, events.Succeeded},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			var failures atomic.Int32
			o.set(func() {
				o.around = func(_ string, payload []byte, call func() ([]byte, error)) ([]byte, error) {
					if !strings.Contains(string(payload), `"step":"`+c.failing+`"`) {
						return call()
					}
					if c.worked {
						rig.Must(call())
					}
					failures.Add(1)
					return nil, errors.New("timed out")
				}
			})
			_, err := o.Night(t.Context(), events.Audit)
			equal(t, "its execution failed", err != nil, failures.Load() > 0)
			all := published[events.RunEnded](o, "Night Ended")
			if len(all) != 1 || all[0].Status != c.want || !strings.Contains(all[0].Run, "-night-") {
				t.Errorf("published %+v", all)
			}
			equal(t, "metrics", o.metrics(), map[string]float64{"NightsEnded " + string(c.want): 1, "EventsLost": 0})
		})
	}
}
