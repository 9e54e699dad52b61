package refactor

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// orders is a version of a small CDK app: a table and a queue in Data, and a function in Svc that reads both.
func orders(version, account string) fs.FS {
	read := func(stack string) string {
		return string(rig.Must(os.ReadFile(filepath.Join("testdata", "orders", version, stack+".template.json"))))
	}
	return rig.App(
		rig.Stack{Name: "Data", Account: account, Template: read("Data")},
		rig.Stack{Name: "Svc", Account: account, Template: read("Svc"), Needs: []string{"Data"}})
}

func stack(name string, members ...string) rig.Stack {
	return rig.Stack{Name: name, Template: `{"Resources": {` + strings.Join(members, ",") + `}}`}
}

// with adds a section to a stack's template.
func with(s rig.Stack, section string) rig.Stack {
	s.Template = "{" + section + "," + s.Template[1:]
	return s
}

// nesting adds a nested stack.
func nesting(s, child rig.Stack) rig.Stack {
	file := s.Name + child.Name + ".json"
	row := fmt.Sprintf(`%q: {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": %q},
		"Properties": {"TemplateURL": "https://assets.invalid/x.json"}},`, child.Name, file)
	s.Template = strings.Replace(s.Template, `"Resources": {`, `"Resources": {`+row, 1)
	s.Nested = map[string]string{file: child.Template}
	return s
}

// queue has a generated name. Its delay tells it from others.
func queue(id string, delay int) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": %d}}`, id, delay)
}

func parameter(id, valueJSON string) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": %s}}`, id, valueJSON)
}

func refactoring(others ...string) events.Request {
	return events.Request{Command: events.Refactor, RefactorOptions: events.RefactorOptions{AdditionalStackName: others}}
}

// deploying is the same moves as part of a deploy.
func deploying(request events.Request) events.Request {
	request.Command, request.Refactor = events.Deploy, true
	return request
}

// move carries out a refactor that must succeed with no call that changes a resource.
func move(r *rig.Rig, app fs.FS, request events.Request) {
	r.T.Helper()
	r.Calls()
	r.Succeeded(r.Direct(app, request))
	equal(r.T, "the refactor's changes", r.Changes(), nil)
}

// unchanged checks that a deploy has nothing to do in AWS.
func unchanged(r *rig.Rig, app fs.FS, request events.Request) {
	r.T.Helper()
	r.Calls()
	r.Succeeded(r.Direct(app, request))
	equal(r.T, "the deploy's changes", r.Changes(), nil)
}

// places gives the physical id of every record but the rows of nested stacks, by Stack.LogicalId.
func places(r *rig.Rig) map[string]string {
	all := map[string]string{}
	for _, s := range rig.Must(r.Store.States(r.T.Context(), rig.Region)) {
		for id, record := range s.Resources {
			if !record.Facts().Nested {
				all[s.Name+"."+id] = record.PhysicalID
			}
		}
	}
	return all
}

// movedSince checks that state has exactly the earlier resources, of which those in moves have a new place.
func movedSince(r *rig.Rig, before, moves map[string]string) {
	r.T.Helper()
	want := maps.Clone(before)
	for from := range moves {
		delete(want, from)
	}
	for from, to := range moves {
		want[to] = before[from]
	}
	if got := places(r); !maps.Equal(got, want) {
		r.T.Fatalf("state has %v, want %v", got, want)
	}
}

func id(name string) state.ID { return state.ID{Name: name, Region: rig.Region} }

func equal(t testing.TB, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
