package deploy

import (
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func stacksOf(resources map[string]string) fs.FS {
	var stacks []rig.Stack
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		stacks = append(stacks, rig.Stack{Name: name, Template: `{"Resources": {` + resources[name] + `}}`})
	}
	return rig.App(stacks...)
}

// G5
func TestARefusedRunSupersedesNothing(t *testing.T) {
	destroy := func(s scene.Scene, confirm func(*events.Plan) bool) *events.Run {
		job := engine.Job{FS: rig.Resources(jobs), Request: events.Request{Command: events.Destroy}, Confirm: confirm}
		return rig.Must(local.Run(s.T.Context(), s.Engine, job))
	}
	unresolved := scene.Parameter("Bad", scene.Ref("Nothing"))
	for name, refused := range map[string]func(scene.Scene) *events.Run{
		"a destroy with no terminal": func(s scene.Scene) *events.Run { return destroy(s, nil) },
		"a declined destroy":         func(s scene.Scene) *events.Run { return destroy(s, func(*events.Plan) bool { return false }) },
		"a deploy with a mistake":    func(s scene.Scene) *events.Run { return s.Direct(rig.Resources(unresolved), events.Request{}) },
		"an upload with a mistake":   func(s scene.Scene) *events.Run { return s.Try(events.Request{}, unresolved) },
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t, rig.Approval(engine.ApproveAlways))
			s.Deploy(rig.Resources(jobs))
			id := waiting(s.Rig, s.Upload(rig.Resources(jobs, mail), events.Request{})).ID
			s.Clock.Advance(2 * time.Minute)
			scene.Is(s, "the exit code", refused(s).ExitCode, 1)
			approve(s.Rig, id)
			ended(s.Rig, id, events.Succeeded)
			scene.Is(s, "queues", len(queues(s.Rig)), 2)
		})
	}
}

// G5
func TestADirectRunSupersedesAnUploadThatWaits(t *testing.T) {
	for name, resources := range map[string][]string{"with no change": {jobs}, "with a change": {jobs, role}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t, rig.Approval(engine.ApproveAlways))
			s.Deploy(rig.Resources(jobs))
			id := waiting(s.Rig, s.Upload(rig.Resources(jobs, mail), events.Request{})).ID
			s.Clock.Advance(time.Minute)
			s.Deploy(rig.Resources(resources...))
			ended(s.Rig, id, events.Superseded)
			scene.Is(s, "queues", len(queues(s.Rig)), 1)
		})
	}
}

// G5, G6
func TestAnUploadOfFewerStacksNamesWhatItLeavesUndeployed(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveAlways))
	app := stacksOf(map[string]string{"Orders": jobs, "Billing": mail})
	older := waiting(s.Rig, s.Upload(app, events.Request{})).ID
	newer := waiting(s.Rig, s.Upload(app, events.Request{Stacks: []string{"Orders"}}))
	for _, run := range []*events.Run{ended(s.Rig, older, events.Superseded), newer} {
		s.Warned(run, "STACKS_DROPPED", older, "as they are: Billing in us-east-1 Upload")
	}
}

// G5
func TestAnUploadWithNoChangeNoticesAnOlderOneThatRanWhileItPlanned(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveDestructive))
	s.Up(jobs, mail)
	older := waiting(s.Rig, s.Upload(rig.Resources(jobs), events.Request{})).ID
	var raced atomic.Bool
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if scene.Match("UpdateItem", "#markRun")(c) && !raced.Swap(true) {
			approve(s.Rig, older)
			s.Await(older)
		}
		return next
	})
	s.Up(jobs, mail)
	scene.Is(s, "the older upload", s.Await(older).Status, events.Succeeded)
	scene.Is(s, "queues", len(queues(s.Rig)), 2)
}
