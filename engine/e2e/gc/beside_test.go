package gc

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/runfiles"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// hold keeps the first call that matches from the cloud until release is called.
func (s site) hold(matches func(sandbox.Call) bool) (arrived <-chan struct{}, release func()) {
	here, released := make(chan struct{}), make(chan struct{})
	var first sync.Once
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		isFirst := false
		if matches(c) {
			first.Do(func() { isFirst = true })
		}
		if isFirst {
			close(here)
			<-released
		}
		return next
	})
	release = sync.OnceFunc(func() { close(released) })
	s.T.Cleanup(release)
	return here, release
}

func (s site) start(job engine.Job) <-chan *events.Run {
	ended := make(chan *events.Run, 1)
	job.Request.All, job.Request.Yes = true, true
	go func() { run, _ := local.Run(context.WithoutCancel(s.T.Context()), s.Engine, job); ended <- run }()
	return ended
}

func TestADeployWaitsForAGCThatIsAboutToDeleteItsAsset(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.RealTime)
	s.put("one")
	deleting, goOn := s.hold(deletesFiles)
	collected := s.start(engine.Job{Request: atOnce})
	<-deleting
	deployed := <-s.start(engine.Job{FS: release("one"), Waiting: func(string) { goOn() }})
	goOn()
	if g := s.found(s.Succeeded(<-collected), events.AssetBucket); g.Deleted.Count != 1 {
		t.Errorf("it deleted %+v", g.Deleted)
	}
	s.Succeeded(deployed)
	s.holds("one")
}

func TestADeployThatIsSlowToLockNoticesAGCThatCameMeanwhile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	looked, arrived := make(chan struct{}), make(chan struct{})
	noteLook := sync.OnceFunc(func() { close(looked) })
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.Operation == "UpdateItem" {
				<-arrived
			}
			next.ServeHTTP(w, r)
			if bytes.Contains(c.Body, []byte("(assets)")) {
				noteLook()
			}
		})
	})
	deployed := s.start(engine.Job{FS: release("one"), Request: events.Request{LockTimeout: "0s"}})
	<-looked
	_, _, err := s.Store.Acquire(t.Context(), store.Assets, store.Holder{Run: "gc"}, s.Clock.Now().Add(day), store.Lease{})
	rig.Must(0, err)
	s.Clock.Advance(lease.CollectorDelay)
	close(arrived)
	if p := s.Failed(<-deployed, "LOCK_ERROR"); !strings.Contains(p.Message, "a gc") {
		t.Errorf("it says %q", p.Message)
	}
}

func TestAGCLeavesDeploysTimeToLockBeforeItLooksAtTheirLeases(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("one")
	var locked, looked atomic.Int64
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		switch {
		case bytes.Contains(c.Body, []byte("if_not_exists(#journal")):
			locked.Store(s.Clock.Now().UnixNano())
		case c.Operation == "Scan" && locked.Load() != 0:
			looked.CompareAndSwap(0, s.Clock.Now().UnixNano())
		}
		return next
	})
	s.gc(atOnce)
	if waited := time.Duration(looked.Load() - locked.Load()); waited < lease.CollectorDelay {
		t.Errorf("it looked after %s", waited)
	}
}

func TestAnAssetThatIsSentWithoutAskingOverwritesNothingOfAnotherApp(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Deploy(release("one"))
	s.putAs(key("two"), "theirs", map[string]string{store.PublisherMetadata: "app=other", store.ChecksumMetadata: "any"})
	s.Failed(s.Direct(release("two"), events.Request{}), "ASSET_CONFLICT")
	assets := &store.Store{Cloud: s.Cloud, Bucket: s.bucket}
	if got := rig.Must(assets.Get(t.Context(), key("two"))).Data; string(got) != "theirs" {
		t.Errorf("the key holds %q", got)
	}
	s.Deploy(release("three"))
	s.Deploy(release("one")) // which is new to state, and there already
	s.holds("one", "two", "three")
}

func TestAGCSparesTheAssetOfADeployThatHasSkippedItsUpload(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("one")
	creating, goOn := s.hold(func(c sandbox.Call) bool { return c.Operation == "PutParameter" })
	deployed := s.start(engine.Job{FS: release("one")})
	<-creating
	s.Direct(nil, atOnce) // it is busy, or has seen the plan
	s.holds("one")
	goOn()
	s.Succeeded(<-deployed)
}

func TestARunWhosePlanIsNotKnownStopsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("one")
	other, id := &store.Store{Cloud: s.Cloud, Bucket: s.Store.Bucket, Prefix: "other"}, state.ID{Name: "S", Region: rig.Region}
	_, _, err := other.Acquire(t.Context(), id, store.Holder{Run: "elsewhere"}, s.Clock.Now(), store.Lease{})
	rig.Must(0, err)
	s.Failed(s.Direct(nil, atOnce), "GC_BUSY")
	s.holds("one")

	// Once its lease is broken, its open journal speaks for it.
	rig.Must(0, other.Release(t.Context(), id, "elsewhere", store.Release{}))
	s.write(other.JournalFolder(id)+"elsewhere/00000000.json", `{"version": 2, "epoch": "e", "entries": [{"before": [{"key": "`+key("one")+`"}]}]}`)
	s.put("two")
	s.gc(atOnce)
	s.holds("one")
}

func TestAPausedGCDeletesNothingOnceADeployHasPassedIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("one")
	var looks int
	var mu sync.Mutex
	lookingAgain, goOn := s.hold(func(c sandbox.Call) bool {
		mu.Lock()
		defer mu.Unlock()
		if !c.Mutating && strings.HasSuffix(c.Path, key("one")) {
			looks++
		}
		return looks == 2
	})
	collected := s.start(engine.Job{Request: atOnce})
	<-lookingAgain
	// Its renewals do not arrive, as if it stood still.
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if bytes.Contains(c.Body, []byte("(assets)")) && bytes.Contains(c.Body, []byte(":version, #expiresAt = :until")) {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
		}
		return next
	})
	s.Clock.Advance(time.Minute)
	s.Deploy(release("one"))
	s.Intercept(nil)
	goOn()
	s.Failed(<-collected, "LOCK_ERROR")
	s.holds("one")
}

func TestAnUploadNeedsApprovalAndCannotHarmAnotherApp(t *testing.T) {
	t.Parallel()
	s := newSite(t, rig.Approval(engine.ApproveAlways))
	submit := func(app string, request events.Request) *events.Run {
		return s.Await(s.Put(app+"/gc.zip", rig.Zip(t, release("ignored"), request)), events.AwaitingApproval)
	}
	approve := func(run *events.Run) {
		rig.Must(0, s.Engine.Decide(t.Context(), run.ID, events.Decision{Approved: true, Digest: run.Digest}))
		s.Succeeded(s.Await(run.ID))
	}
	s.put("awaited", "unused")
	s.Failed(submit("a", atOnce), "USAGE_ERROR")
	approve(submit("a", collect))
	s.Clock.Advance(31 * day)
	s.Await(s.Upload(release("awaited"), events.Request{}), events.AwaitingApproval)

	asking := submit("b", collect)
	findings := rig.Must(runfiles.Review(t.Context(), s.Store, asking)).Findings
	if !slices.Contains(findings, events.PlanFinding{Kind: events.DeletesAssets}) {
		t.Errorf("its findings are %+v", findings)
	}
	s.holds("awaited", "unused")
	s.put("fresh") // which does not void the approval
	approve(asking)
	s.holds("awaited", "fresh")
}
