// Package rig runs stackrun end to end for tests: the real state machine, handlers and SDK
// clients, on a sandbox of the test's own.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// Region is the region of a rig's stacks, unless they name another.
const Region = "us-east-1"

// testKey marks a test's own calls, which are neither recorded nor intercepted.
const testKey = "the-test-itself"

// Rig is a pipeline on a sandbox.
type Rig struct {
	*local.Pipeline
	T     testing.TB
	Clock *Clock
	// Account is where Engine, Cloud, Store and Config work: the pipeline's, unless In gave the rig.
	Account string
	// Engine is nil in another account until that is bootstrapped.
	Engine *engine.Engine
	// Cloud and Store are for the test's own looks and changes.
	Cloud *cloud.Session
	Store *store.Store

	*shared
}

// shared is the same for the rigs of all accounts.
type shared struct {
	home     *Rig
	settings engine.Config

	mu          sync.Mutex
	calls       []sandbox.Call
	intercept   func(sandbox.Call, http.Handler) http.Handler
	uploadDates map[upload]time.Time // see dateByClock
}

// Option changes how a Rig is set up.
type Option = func(*local.Options)

// RealTime has the rig wait as long as AWS would make it.
func RealTime(o *local.Options) { o.Engine.Clock = nil }

// Simulate has the sandbox accept what lies outside an assembly.
func Simulate(o *local.Options) { o.Sandbox.Simulate = true }

// Realistic has the sandbox lag and refuse as AWS does, on the engine's clock. The test's own
// calls see the truth at once. Refusals tells what the run met.
func Realistic(seed uint64) Option {
	return func(o *local.Options) { o.Sandbox.Realistic = &sandbox.Realism{Seed: seed, Trusted: []string{testKey}} }
}

// Approval sets the approval policy. The default is never.
func Approval(policy engine.Approval) Option {
	return func(o *local.Options) { o.Engine.Approval = policy }
}

// OnMoto puts the moto that STACKRUN_MOTO names behind the sandbox, with a state bucket of
// the test's own. Without one, it skips the test.
func OnMoto(t testing.TB) Option {
	url := os.Getenv("STACKRUN_MOTO")
	if url == "" {
		t.Skip("STACKRUN_MOTO is not set; `make conformance` runs this")
	}
	return func(o *local.Options) { o.Sandbox.Backend, o.Engine.StateBucket = url, "state-"+Unique() }
}

// New starts a rig that ends with the test.
func New(t testing.TB, options ...Option) *Rig {
	t.Helper()
	r := &Rig{T: t, Clock: new(Clock), Account: sandbox.Account, shared: &shared{uploadDates: map[upload]time.Time{}}}
	o := local.Options{Engine: engine.Config{Approval: engine.ApproveNever, Clock: r.Clock, StateBucket: "stackrun-state-" + sandbox.Account}}
	for _, option := range options {
		option(&o)
	}
	o.Sandbox.Intercept = r.see
	if o.Sandbox.Realistic != nil {
		r.Clock.careful = true
		o.Engine.AWS.APIOptions = append(o.Engine.AWS.APIOptions, r.Clock.holdDuringCalls)
	}
	var err error
	if r.Pipeline, err = local.Start(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	r.home, r.settings, r.Engine = r, o.Engine, r.Pipeline.Engine
	r.Cloud = cloud.NewSession(withKey(r.Config(), testKey), sandbox.Account)
	r.Store = &store.Store{Cloud: r.Cloud, Bucket: o.Engine.StateBucket, Prefix: "cdkd"}
	r.Calls()
	return r
}

func (r *Rig) see(call sandbox.Call, next http.Handler) http.Handler {
	if strings.HasPrefix(call.Path, "/"+local.Inbox+"/") {
		next = r.dateByClock(call, next)
	}
	if call.AccessKey == sandbox.KeyIn(call.Account, testKey) {
		return next
	}
	r.mu.Lock()
	intercept := r.intercept
	r.calls = append(r.calls, call)
	r.mu.Unlock()
	if intercept == nil {
		return next
	}
	return intercept(call, next)
}

// Intercept comes between stackrun and the sandbox from now on. Nil ends that.
func (r *Rig) Intercept(f func(call sandbox.Call, next http.Handler) http.Handler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = f
}

// Calls gives stackrun's calls, in all accounts, since it was last asked.
func (r *Rig) Calls() []sandbox.Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = nil
	return calls
}

// Own reports whether a call is stackrun's bookkeeping, and not about a resource.
func (r *Rig) Own(c sandbox.Call) bool {
	switch c.Service {
	case "s3":
		return strings.HasPrefix(c.Path, "/"+r.home.Store.Bucket) || strings.HasPrefix(c.Path, "/stackrun-")
	case "ecr":
		return bytes.Contains(c.Body, []byte(`"stackrun-assets-`))
	case "dynamodb":
		return bytes.Contains(c.Body, []byte(store.Table(r.stateBucket(c.Account))))
	case "events":
		return c.Operation == "PutEvents"
	case "states":
		return strings.HasSuffix(c.Operation, "Execution") || strings.HasPrefix(c.Operation, "SendTask")
	}
	return c.Service == "sts"
}

// Changes is Calls, but only those that change a resource, each as "service Operation".
func (r *Rig) Changes() []string {
	var all []string
	for _, c := range r.Calls() {
		if c.Mutating && !r.Own(c) {
			all = append(all, c.Service+" "+c.Operation)
		}
	}
	return all
}

// Direct carries out a direct run, with --all unless the request names stacks, and --yes.
func (r *Rig) Direct(app fs.FS, request events.Request) *events.Run {
	r.T.Helper()
	request.All, request.Yes = len(request.Stacks) == 0, true
	if r.Engine == nil {
		r.Engine = Must(r.openEngine())
	}
	run, err := local.Run(r.T.Context(), r.Engine, engine.Job{FS: app, Request: request})
	if err != nil {
		r.T.Fatal(err)
	}
	return run
}

// Deploy is a direct deploy that must succeed.
func (r *Rig) Deploy(app fs.FS) *events.Run {
	r.T.Helper()
	return r.Succeeded(r.Direct(app, events.Request{}))
}

// Destroy is a direct destroy that must succeed.
func (r *Rig) Destroy(app fs.FS) *events.Run {
	r.T.Helper()
	return r.Succeeded(r.Direct(app, events.Request{Command: events.Destroy}))
}

// Zip packs an assembly with a request as its stackrun.json.
func Zip(t testing.TB, app fs.FS, request events.Request) []byte {
	t.Helper()
	var archive bytes.Buffer
	if err := Must(assembly.OpenFS(app)).WriteZip(&archive, Must(json.Marshal(request))); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// Put puts an object in the inbox, and gives the id of its run.
func (r *Rig) Put(key string, data []byte) string {
	r.T.Helper()
	out := Must(r.home.Cloud.S3().PutObject(r.T.Context(), &s3.PutObjectInput{Bucket: new(local.Inbox), Key: &key, Body: bytes.NewReader(data)}))
	for _, run := range Must(r.home.Store.Runs(r.T.Context(), 0)) {
		if u := run.Upload; u != nil && u.Key == key && u.Version == *out.VersionId {
			return run.ID
		}
	}
	r.T.Fatalf("the upload of %s started no run", key)
	return ""
}

// Upload puts an assembly in the inbox as the app "app", and gives the id of its run.
func (r *Rig) Upload(app fs.FS, request events.Request) string {
	r.T.Helper()
	return r.Put("app/cdk.out.zip", Zip(r.T, app, request))
}

// Await waits until a run has ended, or has one of the statuses.
func (r *Rig) Await(id string, statuses ...events.Status) *events.Run {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), 5*time.Minute)
	defer cancel()
	for ; ; time.Sleep(5 * time.Millisecond) {
		run, err := r.Store.Run(ctx, id)
		if err != nil {
			r.T.Fatalf("waiting for run %s: %v", id, err)
		}
		if run.Status.Ended() && run.Execution != "" {
			_, _ = r.States.Execution(run.Execution).Wait(ctx) // its last handler may still be at work
		}
		if run.Status.Ended() || slices.Contains(statuses, run.Status) {
			return run
		}
	}
}

// Succeeded fails the test unless the run succeeded.
func (r *Rig) Succeeded(run *events.Run) *events.Run {
	r.T.Helper()
	if run.Status != events.Succeeded || run.ExitCode != 0 {
		r.T.Fatalf("the run ended as %s with exit code %d: %+v", run.Status, run.ExitCode, run.Errors)
	}
	return run
}

// Failed fails the test unless the run failed with an error of this code, which it gives.
func (r *Rig) Failed(run *events.Run, code string) events.Problem {
	r.T.Helper()
	i := slices.IndexFunc(run.Errors, func(p events.Problem) bool { return p.Code == code })
	if run.Status != events.Failed || i < 0 {
		r.T.Fatalf("the run ended as %s with %+v, want a failure with %s", run.Status, run.Errors, code)
	}
	return run.Errors[i]
}

// Must gives a value, or panics with the error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
