package apps

import (
	"bytes"
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func named(name string) state.ID { return state.ID{Name: name, Region: rig.Region} }

func exporting(name, queueName string) rig.Stack {
	return stack(name, resource("Queue", "AWS::SQS::Queue", `"QueueName": `+quoted(queueName)), export("Arn", "queue-arn", getAtt("Queue", "Arn")))
}

func destroying(stacks ...string) events.Request {
	return events.Request{Command: events.Destroy, Stacks: stacks, LockTimeout: "2s"}
}

// killAfter cuts a direct deploy short once the cloud has carried out an operation. Its journal stays open.
func killAfter(r *rig.Rig, operation string, app fs.FS, request events.Request) {
	r.T.Helper()
	ctx, kill := context.WithCancel(r.T.Context())
	defer kill()
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != operation {
			return next
		}
		return http.HandlerFunc(func(_ http.ResponseWriter, in *http.Request) { next.ServeHTTP(httptest.NewRecorder(), in); kill() })
	})
	defer r.Intercept(nil)
	request.All, request.Yes = true, true
	_, _ = local.Run(ctx, r.Engine, engine.Job{FS: app, Request: request}) // it ends with its context
	if ctx.Err() == nil {
		r.T.Fatalf("the run never called %s", operation)
	}
}

// meanwhile runs f just before the first call that matches.
func meanwhile(r *rig.Rig, matches func(sandbox.Call) bool, f func()) {
	var done atomic.Bool
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if matches(c) && !done.Swap(true) {
			f()
		}
		return next
	})
}

func calling(operation string) func(sandbox.Call) bool {
	return func(c sandbox.Call) bool { return c.Operation == operation }
}

// takingLease matches the call that follows a run's plan.
func takingLease(c sandbox.Call) bool {
	return bytes.Contains(c.Body, []byte("if_not_exists(#journal"))
}

var denial = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusBadRequest)
	_, _ = w.Write([]byte(`{"__type": "AccessDeniedException", "message": "explicit deny"}`))
})

func deny(r *rig.Rig, matches func(sandbox.Call) bool) {
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if matches(c) {
			return denial
		}
		return next
	})
}

func keepsItsQueue(r *rig.Rig) {
	r.T.Helper()
	if _, exists := r.Live(r.Record("Producer", "Queue")); !exists {
		r.T.Error("the imported queue is gone")
	}
}

func warnsOf(t *testing.T, warnings []events.Problem, code, text string) {
	t.Helper()
	if !slices.ContainsFunc(warnings, func(p events.Problem) bool { return p.Code == code && strings.Contains(p.Error(), text) }) {
		t.Errorf("no %s mentions %q: %+v", code, text, warnings)
	}
}

// D51, D52
func TestAProducerWaitsForAConsumerThatIsBeingDeployed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporter))
	var others []*events.Run
	meanwhile(r, calling("PutParameter"), func() {
		others = append(others, r.Direct(rig.App(exporter), destroying()),
			r.Direct(rig.App(stack("Producer", queue("Other"))), events.Request{LockTimeout: "2s"}))
	})
	r.Deploy(rig.App(importer))
	r.Failed(others[0], "LOCK_ERROR")
	r.Failed(others[1], "LOCK_ERROR")
	keepsItsQueue(r)
	if claims := rig.Must(r.Store.Lease(t.Context(), named("Producer"))).Claims; len(claims) > 0 {
		t.Errorf("the claims %v outlast their run", claims)
	}
}

// D16
func TestConsumersOfOneProducerDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporter))
	var second *events.Run
	meanwhile(r, calling("PutParameter"), func() {
		second = r.Direct(rig.App(stack("Second", probe("Second", imported("queue-arn")))), events.Request{LockTimeout: "0s"})
	})
	r.Deploy(rig.App(importer))
	r.Succeeded(second)
	arn := attribute(r, "Producer", "Queue", "Arn")
	holds(r, map[string]string{"Read": arn, "Second": arn})
}

// D51
func TestAConsumerThatCameAfterThePlanStopsADestroy(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporter))
	meanwhile(r, takingLease, func() { r.Direct(rig.App(importer), events.Request{}) })
	r.Failed(r.Direct(rig.App(exporter), destroying()), "STACK_HAS_ACTIVE_IMPORTS")
	keepsItsQueue(r)
}

// D16, G6
func TestAConsumerPlansAgainIfItsProducerMovedAfterThePlan(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporting("Producer", "first")))
	meanwhile(r, takingLease, func() {
		r.Direct(rig.App(exporting("Producer", "second")), events.Request{ForceStatefulRecreation: true})
	})
	r.Deploy(rig.App(importer))
	holds(r, map[string]string{"Read": "arn:aws:sqs:us-east-1:" + sandbox.Account + ":second"})

	r.Destroy(rig.App(importer))
	meanwhile(r, takingLease, func() { r.Direct(rig.App(exporter), destroying()) })
	r.Failed(r.Direct(rig.App(importer), events.Request{}), "EXPORT_NOT_FOUND")
	holds(r, map[string]string{"Read": absent})
}

// D51, G1
func TestAKilledConsumerStillHoldsItsImport(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string][]rig.Stack{"alone": {importer}, "in one run with its producer": {exporter, importer}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(rig.App(exporter))
			killAfter(r, "PutParameter", rig.App(killed...), events.Request{})
			r.Failed(r.Await(r.Upload(rig.App(exporter), events.Request{Command: events.Destroy})), "STACK_HAS_ACTIVE_IMPORTS")
			keepsItsQueue(r)
		})
	}
}

// D16, G1
func TestAConsumerSettlesAKilledProducerBeforeItReads(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporting("Producer", "first")))
	killAfter(r, "DeleteQueue", rig.App(exporting("Producer", "second")), events.Request{ForceStatefulRecreation: true})
	warnsOf(t, preview(r, rig.App(importer), events.Request{}).Warnings, "STATE_UNSETTLED", "Producer")
	r.Deploy(rig.App(importer))
	holds(r, map[string]string{"Read": "arn:aws:sqs:us-east-1:" + sandbox.Account + ":second"})
}

// D16
func TestOutputsOfAHalfReplacedProducerAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporting("Producer", "first")))
	second := rig.App(exporting("Producer", "second"))
	killAfter(r, "CreateQueue", second, events.Request{ForceStatefulRecreation: true})
	reader := rig.App(stack("Audit", probe("Weak", outputOf("Producer", "Arn"))))
	r.Failed(r.Direct(reader, events.Request{}), "OUTPUTS_OUTDATED")
	holds(r, map[string]string{"Weak": absent})

	r.Succeeded(r.Direct(reader, events.Request{AllowOutdatedOutputs: true}))
	holds(r, map[string]string{"Weak": "arn:aws:sqs:us-east-1:" + sandbox.Account + ":first"})
	r.Succeeded(r.Direct(second, events.Request{ForceStatefulRecreation: true}))
	r.Deploy(reader)
	holds(r, map[string]string{"Weak": "arn:aws:sqs:us-east-1:" + sandbox.Account + ":second"})
}

// D52
func TestOnlyOneOfTwoProducersGetsAName(t *testing.T) {
	t.Parallel()
	ours, theirs := rig.App(exporting("Ours", "ours")), rig.App(exporting("Theirs", "theirs"))
	t.Run("the other came after the plan", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t)
		meanwhile(r, takingLease, func() { r.Direct(theirs, events.Request{}) })
		r.Failed(r.Direct(ours, events.Request{}), "EXPORT_NAME_TAKEN")
		r.Destroy(theirs)
		r.Deploy(ours)
	})
	t.Run("the other is being deployed", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t)
		var run *events.Run
		meanwhile(r, calling("CreateQueue"), func() { run = r.Direct(ours, events.Request{LockTimeout: "2s"}) })
		r.Deploy(theirs)
		if r.Failed(run, "LOCK_ERROR"); r.State("Ours") != nil {
			t.Error("both have state")
		}
	})
	t.Run("the other was killed before it exported", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t)
		killAfter(r, "CreateQueue", theirs, events.Request{})
		r.Deploy(ours)
		r.Failed(r.Direct(theirs, events.Request{}), "EXPORT_NAME_TAKEN")
	})
}

// D51, D54
func TestAnImportLastsUntilWhatHoldsItIsDeleted(t *testing.T) {
	t.Parallel()
	without := rig.App(stack("Consumer", queue("Own")))
	broken := rig.App(stack("Consumer", queue("Own"), probe("Read", imported("queue-arn")),
		probe("Bad", quoted("x"), `"DependsOn": "Read"`)))
	for name, c := range map[string]struct {
		before, failing fs.FS
		request         events.Request
	}{
		"a destroy":  {rig.App(importer), rig.App(importer), destroying()},
		"a deploy":   {rig.App(importer), without, events.Request{}},
		"a rollback": {without, broken, events.Request{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(rig.App(exporter))
			r.Deploy(c.before)
			deny(r, func(call sandbox.Call) bool {
				return call.Operation == "DeleteParameter" || call.Operation == "PutParameter" && bytes.Contains(call.Body, []byte("/Bad"))
			})
			if run := r.Direct(c.failing, c.request); run.ExitCode == 0 {
				t.Fatal("the run succeeded")
			}
			r.Intercept(nil)
			holds(r, map[string]string{"Read": attribute(r, "Producer", "Queue", "Arn")})
			refused(r, rig.App(exporter), destroying(), "STACK_HAS_ACTIVE_IMPORTS", "Consumer")
			r.Deploy(without)
			r.Destroy(rig.App(exporter))
		})
	}
}

// D52
func TestARollbackKeepsAnExportThatWasImportedSince(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent := stack("Producer", nested("Child", ""), probe("Late", quoted("x"), `"DependsOn": "Child"`))
	parent.Nested = map[string]string{"Child.json": exporter.Template}
	deny(r, calling("PutParameter"))
	r.Failed(r.Direct(rig.App(parent), events.Request{NoRollback: true}), "RESOURCE_FAILED")
	r.Intercept(nil)
	r.Deploy(rig.App(importer))
	rollback := events.Request{Command: events.Rollback, Stacks: events.List{"Producer"}}
	refused(r, nil, rollback, "EXPORT_IN_USE", "Consumer")
	r.Destroy(rig.App(importer))
	r.Succeeded(r.Direct(nil, rollback))
}

// D17, D51
func TestReadersOfOutputsThatGoAreNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	audit := stack("Audit", probe("Weak", outputOf("Producer", "Private")))
	far := stack("Far", probe("Far", outputOf("Producer", "Private", `"Region": "us-east-1"`)))
	far.Region = "eu-west-1"
	r.Deploy(rig.App(exporter, audit, far, stack("Bystander", probe("Other", outputOf("Producer", "Arn")))))

	dropped := stack("Producer", queue("Queue"), export("Arn", "queue-arn", getAtt("Queue", "Arn")))
	for want, p := range map[string]*events.Plan{
		"Audit, Far (eu-west-1)":            preview(r, rig.App(dropped), events.Request{}),
		"Far (eu-west-1)":                   preview(r, rig.App(dropped, stack("Audit", probe("Weak", quoted("free")))), events.Request{Stacks: events.List{"Producer", "Audit"}}),
		"Audit, Bystander, Far (eu-west-1)": preview(r, rig.App(exporter), destroying()),
	} {
		i := slices.IndexFunc(p.Stacks, func(s events.StackPlan) bool { return s.Stack == "Producer" })
		if got := strings.Join(p.Stacks[i].Consumers, ", "); got != want {
			t.Errorf("the plan names %q, want %q", got, want)
		}
		warnsOf(t, p.Warnings, "OUTPUT_STILL_READ", "Far (eu-west-1)")
	}
	run := r.Destroy(rig.App(exporter, audit, far))
	if warnsOf(t, run.Warnings, "OUTPUT_STILL_READ", "Bystander"); len(run.Warnings) != 1 {
		t.Errorf("readers that go too are named: %+v", run.Warnings)
	}
}

func protect(s rig.Stack) rig.Stack {
	s.Properties = value.Object{"terminationProtection": true}
	return s
}

// D53
func TestWhatAProtectedStackDependsOnIsNotDestroyed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	db := protect(stack("Db", probe("Db", outputOf("Subnets", "Id"))))
	db.Needs = []string{"Keys"}
	network := stack("Net", probe("Net", quoted("net")), output("Id", quoted("net")))
	app := rig.App(db, network, stack("Subnets", probe("Subnets", outputOf("Net", "Id")), output("Id", quoted("db"))),
		stack("Keys", probe("Keys", quoted("keys"))), stack("Web", probe("Web", outputOf("Net", "Id"))))
	r.Deploy(app)
	kept := map[string]string{"Db": "db", "Subnets": "net", "Net": "net", "Keys": "keys", "Web": absent}

	r.Failed(r.Direct(app, destroying()), "STACK_HAS_PROTECTED_DEPENDENTS")
	holds(r, kept)
	refused(r, nil, events.Request{Command: events.StateDestroy}, "STACK_TERMINATION_PROTECTION", "Db")
	for _, name := range []string{"Net", "Keys"} {
		alone := events.Request{Command: events.StateDestroy, Stacks: events.List{name}, RemoveProtection: true}
		refused(r, nil, alone, "STACK_HAS_PROTECTED_DEPENDENTS", "Db")
	}
	holds(r, kept)

	r.Succeeded(r.Direct(rig.App(network), events.Request{Command: events.Destroy, IgnoreProtectedDependents: true}))
	run := r.Succeeded(r.Direct(nil, events.Request{Command: events.StateDestroy, RemoveProtection: true}))
	precedes(t, run, "delete Db", "delete Keys")
	holds(r, map[string]string{"Db": absent, "Subnets": absent, "Net": absent, "Keys": absent})
}

// D53
func TestProtectionFollowsTheAssemblyAndShowsNoChange(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	audit := stack("Audit", probe("Weak", outputOf("Producer", "Private")))
	open, guarded := rig.App(exporter, audit), rig.App(exporter, protect(audit))
	r.Deploy(open) // as a release that recorded no protection left it
	refused(r, guarded, destroying("Producer"), "STACK_HAS_PROTECTED_DEPENDENTS", "Audit")

	unchanged(r, guarded, events.Request{})
	refused(r, nil, events.Request{Command: events.StateDestroy}, "STACK_TERMINATION_PROTECTION", "Audit")
	refused(r, open, destroying(), "STACK_TERMINATION_PROTECTION", "Audit")
	warnsOf(t, r.Deploy(open).Warnings, "PROTECTION_LIFTED", "Audit")
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateDestroy}))
	holds(r, map[string]string{"Weak": absent})
}

// T13
func TestADamagedStateFileStopsOnlyWhatNeedsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(stack("Old", queue("Queue"), export("Name", "old", quoted("x")))))
	rig.Must(r.Store.Put(t.Context(), r.Store.StateKey(named("Old")), []byte(`{"version": 9, "reso`)))
	refused(r, rig.App(stack("Other", probe("Other", imported("old")))), events.Request{}, "STATE_ERROR", "Old")
	refused(r, rig.App(stack("Other", queue("Queue"), export("Name", "old", quoted("y")))), events.Request{}, "EXPORT_NAME_TAKEN", "Old")

	rig.Must(0, r.Store.Delete(t.Context(), r.Store.IndexKey(rig.Region), ""))
	warnsOf(t, r.Deploy(rig.App(exporter)).Warnings, "STATE_SKIPPED", "Old")
	r.Deploy(rig.App(importer))
	holds(r, map[string]string{"Read": index(r)["queue-arn"].Value.(string)})
	r.Destroy(rig.App(importer))
	refused(r, rig.App(exporter), destroying(), "STATE_ERROR", "may be imported by Old")
}

// D16, D17, S43
func TestANameBuiltFromASecretIsLookedUpAndRecordedAsItsReference(t *testing.T) {
	t.Parallel()
	const tenant = "{{resolve:secretsmanager:tenant}}"
	kept, spare := export("Url", "acme-url", quoted("url")), export("Spare", "spare-url", quoted("spare"))
	producer := stack("acme-base", queue("Queue"), kept, spare)
	reader := stack("Reader", probe("Strong", imported(tenant+"-url")), probe("Weak", outputOf(tenant+"-base", "Url")))
	reader.Needs = []string{"acme-base"}
	alone := rig.Stack{Name: reader.Name, Template: reader.Template}
	for name, apps := range map[string][]fs.FS{"one run": {rig.App(producer, reader)}, "two runs": {rig.App(producer), rig.App(alone)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			putSecret(r, rig.Region, "tenant", "acme")
			for _, app := range apps {
				r.Deploy(app)
			}
			holds(r, map[string]string{"Strong": "url", "Weak": "url"})
			s := r.State("Reader")
			if s.Imports[0].ExportName != tenant+"-url" || s.OutputReads[0].SourceStack != tenant+"-base" {
				t.Errorf("state has %s", value.JSON(s.Reads()))
			}
			unchanged(r, rig.App(alone), events.Request{})
			r.Deploy(rig.App(stack("acme-base", queue("Queue"), kept)))

			putSecret(r, rig.Region, "tenant", "rotated")
			refused(r, rig.App(stack("acme-base", queue("Queue"))), events.Request{}, "EXPORT_IN_USE", "Reader")
			if run := refused(r, rig.App(alone), events.Request{}, "EXPORT_NOT_FOUND", tenant); strings.Contains(value.JSON(run), "rotated") {
				t.Errorf("the run shows the secret: %+v", run.Errors)
			}
		})
	}
}

// T21
func TestADeployWithNoChangeMendsItsOwnEntriesInTheIndex(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(exporter, importer)
	r.Deploy(app)
	rig.Must(r.Store.Put(t.Context(), r.Store.IndexKey(rig.Region), []byte(`{"indexVersion": 1, "region": "us-east-1", "exports": {
		"gone": {"value": "x", "producerStack": "Consumer~Child", "producerRegion": "us-east-1"},
		"theirs": {"value": "x", "producerStack": "Other", "producerRegion": "us-east-1"}}}`)))
	r.Succeeded(upload(r, app, events.Request{}))
	if got := value.Keys(index(r)); !slices.Equal(got, []string{"queue-arn", "theirs"}) {
		t.Errorf("the index has %v", got)
	}
}

// G2
func TestALaneRunsNoPartOfAPlanButTheOneThatWasApproved(t *testing.T) {
	t.Parallel()
	r, want := rig.New(t), map[string]string{}
	var stacks []rig.Stack
	for _, id := range []string{"A", "B", "C", "D", "E"} {
		stacks, want[id] = append(stacks, stack(id, probe(id, quoted(id)))), id
	}
	var altered atomic.Int64
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Mutating || !strings.Contains(c.Path, "/plans/parts/") {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
			stored := httptest.NewRecorder()
			next.ServeHTTP(stored, in)
			altered.Add(1)
			w.Header().Set("ETag", `"altered"`)
			_, _ = w.Write(bytes.ReplaceAll(stored.Body.Bytes(), []byte(`"action":"ensure"`), []byte(`"action":"gate"`)))
		})
	})
	r.Succeeded(upload(r, rig.App(stacks...), events.Request{}))
	if holds(r, want); altered.Load() < int64(len(stacks)) {
		t.Errorf("only %d lanes asked for their part", altered.Load())
	}
}
