package apps

import (
	"bytes"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

var (
	exporter = stack("Producer", queue("Queue"), export("Arn", "queue-arn", getAtt("Queue", "Arn")), output("Private", quoted("private")))
	importer = stack("Consumer", probe("Read", imported("queue-arn")), queue("Own"))
)

func index(r *rig.Rig) map[string]store.IndexEntry {
	found, _, err := r.Store.Index(r.T.Context(), rig.Region)
	return rig.Must(found, err).Exports
}

// D4, D16, D17, T14, T15, T16, T20
func TestReadsOrderStacksAndAreRecorded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(stack("Audit", probe("Weak", outputOf("Producer", "Private"))), importer, exporter)
	if row := preview(r, app, events.Request{Stacks: events.List{"Consumer", "Producer"}}).Stacks[1].Changes[1]; !slices.ContainsFunc(row.Properties,
		func(p events.PropertyChange) bool { return bytes.HasSuffix(p.New, []byte(`(known after apply)"`)) }) {
		t.Errorf("the plan shows %s", value.JSON(row))
	}
	r.Deploy(app)
	arn := attribute(r, "Producer", "Queue", "Arn")
	holds(r, map[string]string{"Read": arn, "Weak": "private"})
	for _, c := range []struct{ got, want any }{
		{r.State("Producer").Outputs, value.Object{"Arn": arn, "queue-arn": arn, "Private": "private"}},
		{r.State("Producer").ExportNames, []string{"queue-arn"}},
		{r.State("Consumer").Imports, []state.Read{{SourceStack: "Producer", SourceRegion: rig.Region, ExportName: "queue-arn"}}},
		{r.State("Audit").OutputReads, []state.Read{{SourceStack: "Producer", SourceRegion: rig.Region, OutputName: "Private"}}},
		{index(r), map[string]store.IndexEntry{"queue-arn": {Value: arn, ProducerStack: "Producer", ProducerRegion: rig.Region}}},
	} {
		if value.JSON(c.got) != value.JSON(c.want) {
			t.Errorf("stored %s, want %s", value.JSON(c.got), value.JSON(c.want))
		}
	}
	unchanged(r, app, events.Request{})
	refused(r, rig.App(stack("Other", probe("Other", imported("Private")))), events.Request{}, "EXPORT_NOT_FOUND", "Private")
	refused(r, rig.App(stack("Other", probe("Other", outputOf("Producer", "Absent")))), events.Request{}, "OUTPUT_NOT_FOUND", "Absent")

	precedes(t, r.Destroy(app), "delete Read", "delete Queue")
	if len(index(r)) > 0 {
		t.Errorf("the index still has %v", index(r))
	}
}

// T14
func TestEachOutputIsReportedOnceAndAnExportNamedBySecretIsSkipped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(stack("App", queue("Queue"), export("Same", "Same", quoted("v")), output("Twin", quoted("v")), export("Aliased", "alias", quoted("v")),
		export("Clash", "Twin", quoted("other")), export("Hush", passwordRef, quoted("v"))))
	if !hasCode(preview(r, app, events.Request{}).Warnings, "EXPORT_SKIPPED") {
		t.Error("no warning says that an export is skipped")
	}
	for range 2 {
		if got := value.Keys(r.Deploy(app).Stacks[0].Outputs); !slices.Equal(got, []string{"Aliased", "Clash", "Hush", "Same", "Twin"}) {
			t.Errorf("the run reports the outputs %v", got)
		}
	}
	if s := r.State("App"); !slices.Equal(s.Exports(), []string{"Same", "Twin", "alias"}) || s.Outputs["Twin"] != "v" {
		t.Errorf("state exports %v of %v", s.ExportNames, s.Outputs)
	}
}

// T21
func TestTheIndexIsOnlyAHintAndIsMended(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		"corrupt": `{"indexVersion": 1, "exp`,
		"a miss":  `{"indexVersion": 1, "region": "us-east-1", "exports": {}}`,
		"wrong":   `{"indexVersion": 1, "region": "us-east-1", "exports": {"queue-arn": {"value": "stale", "producerStack": "Gone", "producerRegion": "us-east-1"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(rig.App(exporter))
			rig.Must(r.Store.Put(t.Context(), r.Store.IndexKey(rig.Region), []byte(content)))
			r.Deploy(rig.App(importer))
			arn := attribute(r, "Producer", "Queue", "Arn")
			if holds(r, map[string]string{"Read": arn}); index(r)["queue-arn"].Value != arn {
				t.Errorf("the index has %v", index(r))
			}
		})
	}
}

// T21
func TestAnIndexThatCannotBeWrittenOnlyWarns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Mutating && c.Path == "/"+r.Store.Bucket+"/"+r.Store.IndexKey(rig.Region) {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		}
		return next
	})
	if run := r.Deploy(rig.App(exporter)); !hasCode(run.Warnings, "INDEX_STALE") {
		t.Errorf("the run warns of %+v", run.Warnings)
	}
	r.Deploy(rig.App(importer))
	holds(r, map[string]string{"Read": attribute(r, "Producer", "Queue", "Arn")})
}

// D51, D52, D53, D79
func TestAnImportedExportIsProtected(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	audit := stack("Audit", probe("Weak", outputOf("Producer", "Private")))
	r.Deploy(rig.App(exporter, importer, audit))
	rig.Must(0, r.Store.Delete(t.Context(), r.Store.IndexKey(rig.Region), ""))

	dropped := stack("Producer", queue("Queue"))
	refused(r, rig.App(dropped), events.Request{}, "EXPORT_IN_USE", "Consumer")
	refused(r, rig.App(importer, dropped), events.Request{}, "EXPORT_IN_USE", "Consumer") // in either order of planning
	refused(r, rig.App(stack("Zebra", probe("Late", imported("queue-arn"))), stack("Consumer", queue("Own")), dropped), events.Request{}, "EXPORT_IN_USE", "Zebra")
	refused(r, rig.App(stack("Thief", queue("Queue"), export("Arn", "queue-arn", quoted("x")))), events.Request{}, "EXPORT_NAME_TAKEN", "Producer")
	if run := refused(r, rig.App(exporter), events.Request{Command: events.Destroy, Force: true, RemoveProtection: true}, "STACK_HAS_ACTIVE_IMPORTS", "Consumer"); run.ExitCode != 2 {
		t.Errorf("the exit code is %d", run.ExitCode)
	}

	changed := rig.App(stack("Producer", queue("Queue"), export("Arn", "queue-arn", quoted("changed"))))
	if p := preview(r, changed, events.Request{}); !hasCode(p.Warnings, "EXPORT_CHANGES") || !slices.Equal(p.Stacks[0].Consumers, []string{"Audit", "Consumer"}) {
		t.Errorf("the plan is %s", value.JSON(p))
	}
	r.Deploy(changed)
	r.Deploy(rig.App(importer))
	holds(r, map[string]string{"Read": "changed"})

	r.Destroy(rig.App(importer))
	r.Destroy(changed) // an output that is only read blocks nothing
	if names := stateNames(r); !slices.Equal(names, []string{"Audit"}) {
		t.Errorf("state has %v", names)
	}
}

// slow delays one operation, so that whatever does not wait for it overtakes it.
func slow(r *rig.Rig, operation string) {
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == operation {
			time.Sleep(150 * time.Millisecond)
		}
		return next
	})
}

// D27, D52
func TestAReferenceIsDroppedInOneRun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Before", "Then"} { // planned before and after Producer
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(rig.App(exporter, stack(name, probe("Read", imported("queue-arn")), probe("Gone", imported("queue-arn")))))
			app := rig.App(stack("Producer", queue("Other")), stack(name, probe("Read", quoted("free"))))
			slow(r, "DeleteParameter")
			run := r.Deploy(app)
			precedes(t, run, "update Read", "delete Queue")
			precedes(t, run, "delete Gone", "delete Queue")
			if holds(r, map[string]string{"Read": "free", "Gone": absent}); len(r.State("Producer").Outputs)+len(r.State(name).Imports)+len(index(r)) > 0 {
				t.Errorf("%v, %v and %v are left", r.State("Producer").Outputs, r.State(name).Imports, index(r))
			}
			unchanged(r, app, events.Request{})
		})
	}
}

// D40, D52
func TestAnExportOutlivesAConsumerThatFailsToLetGo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(exporter, importer))
	run := r.Direct(rig.App(stack("Producer", queue("Other")), stack("Consumer", probe("Read", quoted("{{resolve:secretsmanager:absent}}")))), events.Request{NoRollback: true})
	r.Failed(run, "SECRET_UNRESOLVED")
	if _, exported := r.State("Producer").Export("queue-arn"); !exported || len(r.State("Consumer").Imports) != 1 {
		t.Errorf("state has %v and %v", r.State("Producer").Outputs, r.State("Consumer").Imports)
	}
	if _, exists := r.Live(r.Record("Producer", "Queue")); !exists {
		t.Error("the imported queue is gone")
	}
}

// D52
func TestAnExportMovesToAnotherStackInOneRun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Before", "Then"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(rig.App(exporter, importer))
			app := rig.App(stack("Producer", queue("Other")), importer, stack(name, queue("New"), export("Arn", "queue-arn", getAtt("New", "Arn"))))
			r.Deploy(app)
			holds(r, map[string]string{"Read": attribute(r, name, "New", "Arn")})
			if reads := r.State("Consumer").Imports; len(reads) != 1 || reads[0].SourceStack != name {
				t.Errorf("the consumer imports %v", reads)
			}
			unchanged(r, app, events.Request{})
		})
	}
}

// D29
func TestAReplacedResourceOutlivesItsReadersInOtherStacks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(name string) []rig.Stack {
		return []rig.Stack{importer, stack("Producer", resource("Topic", "AWS::SNS::Topic", `"TopicName": `+quoted(name)), export("Arn", "queue-arn", ref("Topic")))}
	}
	r.Deploy(rig.App(app("first")...))
	slow(r, "PutParameter")
	precedes(t, r.Deploy(rig.App(app("second")...)), "update Read", "delete Topic")
	holds(r, map[string]string{"Read": "arn:aws:sns:us-east-1:" + sandbox.Account + ":second"})
}
