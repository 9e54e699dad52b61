package refactor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

func TestADiffSaysWhatLooksRenamed(t *testing.T) {
	t.Parallel()
	const versioned = ` bucket "VersioningConfiguration": {"Status": "Enabled"}`
	export := func(name string) string { return `; Out output "Value": <A>, "Export": {"Name": "` + name + `"}` }
	for _, e := range []edit{
		{name: "a bucket", before: "A bucket", after: "B bucket", warned: []string{"LOOKS_RENAMED App.A", "creates App.B", "--refactor"}},
		{name: "look-alikes", before: "A bucket; B bucket", after: "C bucket; D bucket", warned: []string{"App.A:", "App.B:"}},
		{name: "to another stack", before: "A bucket; Q queue", after: "Q queue; == Data; A bucket", warned: []string{"creates Data.A"}},
		{name: "a nested stack", before: "N nested; == App~N; A bucket", after: "M nested; == App~M; A bucket", warned: []string{"creates App~M.A"}},
		{name: "a stack", before: "== Old; A bucket" + export("a"), after: "== New; A bucket" + export("b"), warned: []string{"--move Old=New"}},
		{name: "another stack", before: "== Old; B bucket", after: "== New; A bucket" + export("b")},
		{name: "another bucket", before: "A bucket", after: "B" + versioned},
		{name: "the same bucket by name", before: `A bucket "BucketName": "orders"`, after: `B bucket "BucketName": "orders"`},
		{name: "no data", before: "A queue", after: "B queue"},
	} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(synth(e.before))
			diff := rig.Must(r.Engine.Preview(t.Context(), engine.Job{FS: synth(e.after), Request: events.Request{All: true}}))
			mustSay(t, told(slices.DeleteFunc(diff.Warnings, func(p events.Problem) bool { return p.Code != "LOOKS_RENAMED" })), e.warned...)
		})
	}
}

func TestANameThatOurOwnRecordHasLooksRenamed(t *testing.T) {
	t.Parallel()
	const bucket = ` bucket "BucketName": "orders"`
	r := rig.New(t)
	r.Deploy(synth("A" + bucket))
	for after, want := range map[string]string{"B" + bucket: "--refactor", "== New; B" + bucket: "--refactor --move App.A=New.B"} {
		next := r.Failed(r.Direct(synth(after), events.Request{}), "NAME_TAKEN").Next
		if !strings.Contains(next, "looks like a rename") || !strings.Contains(next, want) {
			t.Errorf("the advice for %s is: %s", after, next)
		}
	}
}
