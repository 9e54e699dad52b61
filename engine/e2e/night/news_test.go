package night

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestANightTellsWhatIsNewOnce(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A", "B"))
	first := s.night()
	s.ended(first, 0, false)
	if totals := first.Drift.Totals; totals.Stacks != 2 || totals.InSync != 2 || len(first.Scrubbed) > 0 {
		t.Errorf("it counts %+v, and scrubbed %v", totals, first.Scrubbed)
	}

	setDelay(s.Rig, "A", "Jobs", 9)
	second := s.night("new A/Jobs")
	s.ended(second, 1, true)
	for _, c := range s.Calls() {
		isItsOwnFile := strings.Contains(c.Path, "/stackrun/runs/"+second.ID+"/") || strings.HasSuffix(c.Path, memoryKey)
		if tells := c.Service == "events" || c.Service == "monitoring"; c.Mutating && !isItsOwnFile && !tells {
			t.Errorf("the night made a change, or took a lease: %s %s %s", c.Service, c.Operation, c.Path)
		}
	}
	var shown strings.Builder
	report.Audit(&shown, second, nil)
	for _, text := range []string{"Drift of A", "new Jobs", "DelaySeconds", "9", "1 newly drifted, 1 in sync"} {
		if !strings.Contains(shown.String(), text) || second.Drift.Since != first.ID {
			t.Errorf("since %s, `runs show` lacks %q:\n%s", second.Drift.Since, text, &shown)
		}
	}

	s.ended(s.night("still A/Jobs"), 1, false)
	setDelay(s.Rig, "A", "Jobs", 10)
	setDelay(s.Rig, "B", "Jobs", 10)
	s.night("new A/Jobs", "new B/Jobs")
	setDelay(s.Rig, "A", "Jobs", 5)
	s.Destroy(queues("B"))
	s.ended(s.night("resolved A/Jobs", "resolved B/Jobs"), 0, false)
	s.night()
	setDelay(s.Rig, "A", "Jobs", 10)
	s.night("new A/Jobs")
}

func TestDriftIsOffUnlessItIsAskedFor(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A"))
	setDelay(s.Rig, "A", "Jobs", 9)
	for _, asked := range []events.NightInput{{Mode: events.Audit}, {Mode: events.Audit, Drift: events.DriftOff}, {Mode: events.ScrubOff}} {
		s.Calls()
		run := s.Succeeded(rig.Must(s.Sweep(t.Context(), asked)))
		if run.Drift != nil || slices.ContainsFunc(s.Calls(), func(c sandbox.Call) bool { return c.Service == "sqs" }) {
			t.Errorf("%+v looked for drift", asked)
		}
	}
	both := rig.Must(s.Sweep(t.Context(), events.NightInput{Mode: events.Audit, Drift: events.DriftAsk}))
	if s.tells(both, "new A/Jobs"); len(both.Scrubbed) != 1 || both.Drift.Mode != events.DriftAsk {
		t.Errorf("with both on, the night is %+v", both)
	}
	if _, err := s.Sweep(t.Context(), events.NightInput{Mode: events.Audit, Drift: "revert"}); err == nil || !strings.Contains(err.Error(), "ask-to-revert") {
		t.Errorf("an unknown mode gives %v", err)
	}
}

func TestARepeatedOrKilledDigestLosesNoNews(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A", "B"))
	setDelay(s.Rig, "A", "Jobs", 9)
	var repeated atomic.Bool
	s.duringHandlers(func(in events.Night, handle func() error) error {
		if err := handle(); err != nil || in.Step != events.NightDigest || repeated.Swap(true) {
			return err
		}
		return errors.New("its answer was lost")
	})
	first := s.night("new A/Jobs")

	setDelay(s.Rig, "B", "Jobs", 9)
	s.duringCalls(func(input any) error {
		if put, ok := input.(*s3.PutObjectInput); ok && *put.Key == memoryKey {
			return errDenied
		}
		return nil
	})
	if _, err := s.Sweep(t.Context(), onlyDrift); err == nil {
		t.Error("a night that could not remember succeeded")
	}
	s.duringCalls(nil)
	s.night("still A/Jobs", "new B/Jobs")

	rig.Must(s.Invoke(t.Context(), "scrub", []byte(`{"step": "digest", "run": "`+first.ID+`"}`)))
	s.night("still A/Jobs", "still B/Jobs")
}

func TestAStoredMemoryStillOpens(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A", "B"))
	setDelay(s.Rig, "A", "Jobs", 9)
	rig.Must(s.Store.Put(t.Context(), memoryKey, rig.Must(os.ReadFile("testdata/drift-v1.json"))))
	s.night("still A/Jobs", "resolved B/Jobs")

	for _, unusable := range []string{`{"version": 2}`, `{"vers`} {
		rig.Must(s.Store.Put(t.Context(), memoryKey, []byte(unusable)))
		if run := s.night("new A/Jobs"); len(run.Warnings) != 1 || run.Warnings[0].Code != "DRIFT_MEMORY_LOST" {
			t.Errorf("%s gives the warnings %v", unusable, run.Warnings)
		}
	}
	s.night("still A/Jobs")
}

func TestEveryAccountIsCheckedAndOneThatIsLostResolvesNothing(t *testing.T) {
	const other = "222222222222"
	s := newSite(t)
	there := s.Trust(other)
	s.install("apps: [{name: app, accounts: [" + other + "]}]")
	s.Deploy(queues("A"))
	there.Deploy(queues("A"))
	setDelay(there, "A", "Jobs", 9)
	s.night("new " + other + ":A/Jobs")
	for _, c := range s.Calls() {
		if c.Operation == "AssumeRole" && strings.Contains(string(c.Body), "stackrun-deploy-") && !strings.Contains(string(c.Body), "ReadOnlyAccess") {
			t.Errorf("a session is not read-only: %s", c.Body)
		}
	}

	s.duringCalls(func(input any) error {
		if list, ok := input.(*s3.ListObjectsV2Input); ok && strings.HasSuffix(*list.Bucket, other) {
			return errDenied
		}
		return nil
	})
	s.ended(s.night("AWS_ERROR "+other), 2, true)
	s.ended(s.night("AWS_ERROR "+other), 2, false)
	s.duringCalls(nil)
	s.night("still " + other + ":A/Jobs")
	s.install("preset: never")
	s.night()
}
