package providertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest/relay"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// rename deploys the case with the real engine, and then under another logical id: first in a
// deploy that fails and is rolled back, then for good. Each time AWS must hold what it held.
func (s suite) rename(t *testing.T) {
	program := os.Getenv("STACKRUN_RENAMER")
	if program == "" {
		t.Skip("STACKRUN_RENAMER is not set; scripts/resource-types builds it")
	}
	e, r, want := s.begin(t)
	engine := s.startRenamer(e, program)
	deploy := func(logicalID string, fails bool) relay.Outcome {
		return engine.deploy(relay.Deploy{LogicalID: logicalID, Type: s.Type, Properties: r.Properties, Fails: fails})
	}
	holds := func(step string, outcome relay.Outcome, logicalID string) *Resource {
		t.Helper()
		record, recorded := outcome.Records[logicalID]
		if !recorded || len(outcome.Records) != 1 {
			t.Fatalf("%s: state has %v, want %s alone; the errors are %+v", step, value.Keys(outcome.Records), logicalID, outcome.Errors)
		}
		record.Cloud = e.Cloud
		res := e.track(s.provider, record)
		s.readBack(res, step, want)
		return res
	}

	old := holds("before the rename", deploy("Old", false), "Old")
	if kept := holds("after a rename that was rolled back", deploy("New", true), "Old"); kept.ID != old.ID {
		t.Errorf("the rollback left %s in the place of %s", kept.ID, old.ID)
	}
	outcome := deploy("New", false)
	if len(outcome.Errors) > 0 {
		if !s.mayRefuseRename(fault.Of(outcome.Errors[0])) {
			t.Errorf("the rename failed: %+v", outcome.Errors)
		}
		holds("after a rename that was refused", outcome, "Old")
		return
	}
	renamed := holds("after the rename", outcome, "New")
	if isAnother := !sharesAThing(old.Request, renamed.Request); isAnother && !s.Lingers {
		if _, err := old.Read(); !cloud.Missing(err) && !errors.Is(err, resource.ErrUnreadable) {
			t.Errorf("%s is still there beside %s: %v", old.ID, renamed.ID, err)
		}
	} else if !isAnother && engine.deletes > 0 {
		t.Errorf("it kept its place, and was deleted %d times on the way", engine.deletes)
	}
}

// mayRefuseRename allows for a named resource that holds data.
func (s suite) mayRefuseRename(code fault.Code) bool {
	return code == fault.NameTaken && catalog.Lookup(s.Type).Stateful != catalog.Stateless
}

func sharesAThing(a, b resource.Request) bool {
	key := func(r resource.Request) string {
		return catalog.Lookup(r.Type).Things(region, catalog.Instance{ID: r.ID, Properties: r.Properties, Attributes: r.Attributes})[0].Key
	}
	return key(a) == key(b)
}

// renamer is the engine's process. See package relay.
type renamer struct {
	env     *Env
	methods map[string]Method
	in      *json.Decoder
	out     *json.Encoder
	deletes int
}

func (s suite) startRenamer(e *Env, program string) *renamer {
	var log bytes.Buffer
	process := exec.Command(program)
	process.Stderr = &log
	stdin, err := process.StdinPipe()
	e.Check(err)
	stdout, err := process.StdoutPipe()
	e.Check(err)
	e.Check(process.Start())
	e.T.Cleanup(func() {
		if err := errors.Join(stdin.Close(), process.Wait()); err != nil {
			e.T.Errorf("the renamer: %v\n%s", err, &log)
		}
	})
	p := s.provider
	r := &renamer{env: e, in: json.NewDecoder(stdout), out: json.NewEncoder(stdin), methods: map[string]Method{
		"Create": p.Create, "Update": p.Update, "Delete": p.Delete, "Read": p.Read, "Probe": p.Probe, "Find": p.Find,
	}}
	r.in.UseNumber()
	return r
}

func (r *renamer) deploy(job relay.Deploy) relay.Outcome {
	r.env.Check(r.out.Encode(job))
	for {
		var message relay.Message
		r.env.Check(r.in.Decode(&message))
		if message.Outcome != nil {
			return *message.Outcome
		}
		call := message.Call
		if call.Method == "Delete" {
			r.deletes++
		}
		call.Request.Cloud = r.env.Cloud
		r.env.Check(r.out.Encode(relay.NewAnswer(r.methods[call.Method](r.env.Ctx, call.Request))))
	}
}
