package guarantees

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
	"github.com/stackrun/stackrun/statemachine"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // a killed process complains about all that it still tries
	m.Run()
}

const machineARN = "arn:aws:states:" + rig.Region + ":" + sandbox.Account + ":stateMachine:" + local.Name

// world is a pipeline whose handlers are processes, and all that is observed of them, as seen from one account.
type world struct {
	*rig.Rig
	*common
	things things
	watch  watch
	// secret is what the account's store has under secretName.
	secret string
}

// common is what all accounts of a world share.
type common struct {
	// accounts has the pipeline's, and then the target if there is one.
	accounts  []*world
	ctx       context.Context
	close     func()
	config    engine.Config
	clock     *clock
	processes sync.Map
	// tamper, if set, comes between the processes and the cloud.
	tamper func(sandbox.Call, http.Handler) http.Handler
	// beforeLock, if set, runs between a plan and its first step.
	beforeLock func()
	// beforeHandler, if set, runs before each invocation that the state machine asks for.
	beforeHandler func(invocation)
	// interlude is held while a stray process runs and all others stand still.
	interlude sync.Mutex

	mu         sync.Mutex
	script     script
	arrived    []byte // the event of the last upload
	uploads    int
	arrivals   sync.Map // the time of each upload, by its version
	shown      sync.Map // the plans that each direct run showed, by its record
	runs       runWatch
	violations []string
	trace      []byte
}

// brief ends its cleanups with the world, not with the test, which may go through thousands.
type brief struct {
	testing.TB
	cleanups []func()
}

func (b *brief) Cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

func newWorld(t testing.TB, options ...rig.Option) *world {
	ctx, cancel := context.WithCancel(t.Context())
	w, scope := (&common{ctx: ctx, runs: newRunWatch()}).addAccount(), &brief{TB: t}
	w.clock = &clock{ctx: ctx, idle: w.idle}
	w.Rig = rig.New(scope, append(options, func(o *local.Options) {
		o.Engine.Clock, o.Wrap = w.clock, func(local.Invoke) local.Invoke { return w.invoke }
		w.config = o.Engine
	})...)
	w.config.AWS, w.config.StateMachine = w.Config(), machineARN
	w.close = func() {
		cancel()
		for _, cleanup := range scope.cleanups {
			cleanup()
		}
	}
	w.Intercept(w.intercept)
	w.keepSecret(storedSecret)
	return w
}

func (c *common) addAccount() *world {
	w := &world{common: c, watch: newWatch(), things: things{marks: map[string]string{}}}
	c.accounts = append(c.accounts, w)
	return w
}

func (w *world) keepSecret(secret string) {
	w.secret = secret
	in := &secretsmanager.CreateSecretInput{Name: new(secretName), SecretString: &secret}
	rig.Must(cloud.Client(w.Cloud, secretsmanager.NewFromConfig).CreateSecret(w.ctx, in))
}

func (w *world) running() (all []*process) {
	w.processes.Range(func(p, _ any) bool { all = append(all, p.(*process)); return true })
	return all
}

func (w *world) idle() bool {
	return !slices.ContainsFunc(w.running(), func(p *process) bool { return p.frozen.Load() == nil })
}

// invoke stands in for Lambda. An upload's event is kept, for the test to deliver.
func (w *world) invoke(_ context.Context, handler string, payload []byte) ([]byte, error) {
	in := invocation{handler, payload}
	if handler == "trigger" && bytes.Contains(payload, []byte(`"Object Created"`)) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.arrived = payload
		return nil, nil
	}
	if handler == "lock" && w.beforeLock != nil {
		w.interlude.Lock()
		w.beforeLock()
		w.interlude.Unlock()
	}
	if w.beforeHandler != nil {
		w.beforeHandler(in)
	}
	return w.lambda(in)
}

func (w *world) lambda(in invocation) (output []byte, err error) {
	w.interlude.Lock()
	p := w.spawn(in, false)
	w.interlude.Unlock()
	w.mu.Lock()
	w.script.saw(in)
	w.mu.Unlock()
	select {
	case <-p.lost:
	case <-p.ended:
	}
	if p.stray.Load() {
		output, err = nil, &statemachine.Error{Name: "Lambda.Unknown", Cause: "the process died"}
	} else {
		output, err = p.output, p.err
	}
	w.scan("the payload of "+in.handler, fmt.Appendf(nil, "%s %s %v", in.payload, output, err))
	switch {
	case err != nil && in.handler == "trigger" && w.ctx.Err() == nil: // EventBridge delivers again
		return w.lambda(in)
	case err == nil && in.handler == "promptwait":
		w.answer(in.payload)
	}
	return output, err
}

// answer decides as the script says. A verdict that comes too late is refused, as it should be.
func (w *world) answer(payload []byte) {
	var prompt events.Prompt
	rig.Must(0, json.Unmarshal(payload, &prompt))
	w.mu.Lock()
	approve := !w.script.reject
	w.runs.approved[prompt.Payload.Digest] = approve
	w.mu.Unlock()
	_ = w.Engine.Decide(w.ctx, prompt.Payload.Run, events.Decision{Approved: approve, Digest: prompt.Payload.Digest, By: "reviewer"})
}

// upload is an archive in the inbox, whose event may not have been delivered yet.
type upload struct {
	order int
	event []byte
	// inTurn says that its waves take one stack after the other.
	inTurn bool
}

func (w *world) put(app fs.FS, request events.Request) upload { return w.putAs("app", app, request) }

func (w *world) putAs(name string, app fs.FS, request events.Request) upload {
	in := &s3.PutObjectInput{Bucket: new(local.Inbox), Key: new(name + "/cdk.out.zip"), Body: bytes.NewReader(rig.Zip(w.T, app, request))}
	w.arrivals.Store(*in.Key+" "+*rig.Must(w.Cloud.S3().PutObject(w.ctx, in)).VersionId, w.clock.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.uploads++
	inTurn := slices.ContainsFunc(request.Waves, func(wave events.Wave) bool { return len(wave.Stacks) > 0 })
	return upload{w.uploads, w.arrived, inTurn}
}

// deliver gives the id of the upload's run.
func (w *world) deliver(u upload) string {
	var ids []string
	rig.Must(0, json.Unmarshal(rig.Must(w.lambda(invocation{"trigger", u.event})), &ids))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs.order[ids[0]], w.runs.inTurn[ids[0]] = u.order, u.inTurn
	return ids[0]
}

func (w *world) execution(run string) *statemachine.Execution {
	return w.States.Execution(strings.Replace(machineARN, ":stateMachine:", ":execution:", 1) + ":" + run)
}

func (w *world) await(run string) *events.Run {
	_, _ = w.execution(run).Wait(w.ctx) // the record says how it ended
	return rig.Must(w.Store.Run(w.ctx, run))
}

// run uploads an app and waits for the end of its run.
func (w *world) run(app fs.FS, request events.Request) *events.Run {
	return w.await(w.deliver(w.put(app, request)))
}

func (w *world) violate(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
	if w.Account != home {
		w.violations[len(w.violations)-1] += " (in the target)"
	}
}

// verdict lists the guarantees that were broken.
func (w *world) verdict() []string {
	for _, in := range w.accounts {
		in.checkOrder()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.violations)
}

func (w *world) note(p *process, c sandbox.Call, label string, kind mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.Mutating || kind != "" {
		w.trace = fmt.Appendf(w.trace, "%p %s %s [%s] %s\n", p, c.Account, label, kind, bytes.Join(bytes.Fields(c.Body), []byte(" ")))
	}
}

// report fails the test if a guarantee was broken. No two runs are scheduled alike, so it
// leaves the calls that were made where -artifacts keeps them.
func (w *world) report(circumstances string) {
	w.T.Helper()
	if violations := w.verdict(); len(violations) > 0 {
		w.T.Errorf("%s\n%s", strings.Join(violations, "\n"), circumstances)
		rig.Must(0, os.WriteFile(filepath.Join(w.T.ArtifactDir(), "calls.log"), w.trace, 0o600))
	}
}

// succeed notes a violation unless the run succeeded.
func (w *world) succeed(run *events.Run) bool {
	if run.Status != events.Succeeded {
		w.violate("G1: a run that nothing disturbed ended as %s: %+v", run.Status, run.Errors)
	}
	return run.Status == events.Succeeded
}
