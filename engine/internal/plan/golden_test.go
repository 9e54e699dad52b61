package plan

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

var rewriteGolden = flag.Bool("update", false, "rewrite the golden plans in testdata")

func TestWorkloadsKeepTheirPlans(t *testing.T) {
	for _, name := range []string{"chain", "multi", "serverless", "wide"} {
		t.Run(name, func(t *testing.T) {
			a := must(assembly.OpenFS(os.DirFS(filepath.Join("../../../testdata/workloads", name))))
			w := &world{states: state.Tree{}}
			first := w.describe(w.plan(a, events.Request{}, false))
			w.deployed(a)
			again := w.describe(w.plan(a, events.Request{}, false))
			destroy := w.describe(w.plan(a, events.Request{Command: events.Destroy}, false))
			matchGolden(t, "workload-"+name, "# first deploy\n"+first+"\n# again\n"+again+"\n# destroy\n"+destroy)
		})
	}
}

func TestEditsKeepTheirPlans(t *testing.T) {
	for group, edits := range goldenEdits {
		t.Run(group, func(t *testing.T) {
			var all []string
			for _, e := range edits {
				all = append(all, "# "+e.name+"\n"+e.describe(t))
			}
			matchGolden(t, group, strings.Join(all, "\n"))
		})
	}
}

// edit is a deploy of one app over the state of another. See synth for how they are written.
type edit struct {
	name          string
	before, after string
	request       events.Request
	preview       bool
	given         []func(*world) // change the world once before is deployed
}

func (e edit) describe(t *testing.T) string {
	t.Helper()
	w := &world{states: state.Tree{}}
	if e.before != "" {
		w.deployed(synth(t, e.before))
	}
	for _, change := range e.given {
		change(w)
	}
	return w.describe(w.plan(synth(t, e.after), e.request, e.preview))
}

// describe writes out a plan with a line for each step and row, and what was asked of AWS to make it.
func (w *world) describe(p *Plan, err error) string {
	var out strings.Builder
	line := func(label string, v any, omit ...string) { out.WriteString(label + fields(v, omit...) + "\n") }
	for _, problem := range fault.List(err, "") {
		line("refused", problem)
	}
	if p != nil {
		line("plan "+p.Sum()[:16], p, "version", "run", "request", "lanes", "review")
		line("review", p.Review, "digest", "stacks", "warnings", "findings")
		for _, warning := range p.Review.Warnings {
			line("warning", warning)
		}
		for _, stack := range p.Review.All() {
			line("stack", stack, "changes", "children")
			for _, row := range stack.Changes {
				line(fmt.Sprint("  ", row.ChangeType, " ", row.LogicalID), row, "changeType", "logicalId")
			}
		}
		for _, lane := range p.Lanes {
			fmt.Fprintln(&out, "lane", lane.Stacks)
			for i, step := range lane.Steps {
				line(fmt.Sprint("  ", i, " ", step.Key), step, "key", "stack") // the key has the stack
			}
		}
	}
	if len(w.asked) > 0 {
		out.WriteString("asked " + strings.Join(distinct(w.asked), ", ") + "\n")
	}
	w.asked = nil
	return strings.ReplaceAll(out.String(), `{name:App,region:us-east-1}`, "App")
}

// fields gives the JSON fields of v as " key=value", without quotes and empty lists.
func fields(v any, omit ...string) string {
	var object map[string]json.RawMessage
	must(0, json.Unmarshal(must(json.Marshal(v)), &object))
	var out strings.Builder
	for _, key := range value.Keys(object) {
		if text := string(bytes.ReplaceAll(object[key], []byte(`"`), nil)); text != "[]" && !slices.Contains(omit, key) {
			out.WriteString(" " + key + "=" + text)
		}
	}
	return out.String()
}

func matchGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *rewriteGolden {
		must(0, os.WriteFile(path, []byte(got), 0o644))
	}
	gotLines, wantLines := strings.Split(got+"(end)", "\n"), strings.Split(string(must(os.ReadFile(path)))+"(end)", "\n")
	heading, differences := "", 0
	for i := 0; i < min(len(gotLines), len(wantLines)) && differences < 4; i++ {
		if strings.HasPrefix(wantLines[i], "# ") {
			heading = wantLines[i]
		}
		if gotLines[i] != wantLines[i] {
			differences++
			t.Errorf("%s:%d %s (if this is meant, run with -update)\n got: %s\nwant: %s", path, i+1, heading, gotLines[i], wantLines[i])
		}
	}
}
