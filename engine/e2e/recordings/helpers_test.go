package recordings

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const recordedAccount = "111111111111"

// read decodes a file of the recordings, as if it had been recorded in the sandbox's account.
func read[T any](t *testing.T, path ...string) (recording T) {
	data := rig.Must(os.ReadFile(filepath.Join(rig.Outside(t, "recordings"), filepath.Join(path...))))
	if err := value.Decode(bytes.ReplaceAll(data, []byte(recordedAccount), []byte(sandbox.Account)), &recording); err != nil {
		t.Fatalf("%v: %v", path, err)
	}
	return recording
}

// namesIn lists the recordings in a folder.
func namesIn(t *testing.T, folder string) []string {
	var names []string
	for _, entry := range rig.Must(os.ReadDir(rig.Outside(t, "recordings", folder))) {
		names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return names
}

// deployment is a template with its parameters.
type deployment struct {
	Template   any // text if it is not JSON
	Parameters events.Pairs
}

func (d deployment) app(stack string) fs.FS {
	text, ok := d.Template.(string)
	if !ok {
		text = value.JSON(d.Template)
	}
	return rig.App(rig.Stack{Name: stack, Template: text})
}

// request lets a replacement lose data, as CloudFormation does without asking.
func (d deployment) request() events.Request {
	return events.Request{All: true, Parameters: d.Parameters, ForceStatefulRecreation: true}
}

func (d deployment) deploy(r *rig.Rig, stack string) (*events.Run, error) {
	run := r.Direct(d.app(stack), d.request())
	return run, failure(run)
}

func (d deployment) preview(r *rig.Rig, stack string) (*events.Plan, error) {
	return r.Engine.Preview(r.T.Context(), engine.Job{FS: d.app(stack), Request: d.request()})
}

func failure(run *events.Run) error {
	if run.ExitCode == 0 {
		return nil
	}
	return errors.New(value.JSON(run.Errors))
}

// outputs are the stack's outputs, as the run reports them.
func outputs(run *events.Run) value.Object {
	all := value.Object{}
	for _, stack := range run.Stacks {
		for name, raw := range stack.Outputs {
			var v any
			rig.Must(0, value.Decode(raw, &v))
			all[name] = v
		}
	}
	return all
}

// physicalIDs gives each resource's Ref, which is what CloudFormation lists as its physical id.
func physicalIDs(r *rig.Rig, stack string) value.Object {
	ids := value.Object{}
	if s := r.State(stack); s != nil {
		for logicalID, record := range s.Resources {
			ids[logicalID] = record.Ref()
		}
	}
	return ids
}
