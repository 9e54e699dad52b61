package imports

import (
	"io/fs"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	parts "github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// These walks meet the sandbox's CloudFormation, and resources that only CloudFormation can deploy.

func transformed(members ...string) fs.FS {
	return rig.App(rig.Stack{Name: "App", Template: "{" + parts.Transforms + template(append(members, queue("Q", "a"))...)[1:]})
}

// takenOut walks the way past a resource that cannot leave the stack that it is in.
func takenOut(member string) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		t.Parallel()
		r, app := rig.New(t), transformed(member)
		rig.Must(0, r.CDKDeploy(app))
		r.Calls()
		refused := imported(r, app, migrate)
		contains(t, refused.fails("MIGRATION_FAILED").Message, "Stuck")
		meet(refused.shown())
		same(t, "what the refusal changed and recorded", []any{len(r.Changes()), r.State("App") != nil}, []any{0, false})

		rig.Must(0, r.CDKDeploy(transformed()))
		imported(r, transformed(), migrate).exits(0)
		r.Deploy(app)
		same(t, "the wrappers", value.Keys(r.Wrappers("")), []string{r.Record("App", "Stuck").Wrapper()})
	}
}

func leftBehind(t *testing.T, meet hints.Meet) {
	t.Parallel()
	r, app, forced := rig.New(t), transformed(parts.Unserved("Stuck", `"desks"`)), migrate
	rig.Must(0, r.CDKDeploy(app))
	meet(imported(r, app, migrate).exits(1).shown())
	forced.Force = true
	contains(t, imported(r, app, forced).exits(0).warnings("RESOURCES_UNMANAGED"), "Stuck")
}

// takenBack walks a hint on an app whose state is lost, and whose wrapper stays. The resource is in that again afterwards.
func takenBack(member string, first func(rig.Wrapper) events.Request) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		t.Parallel()
		r, app := rig.New(t), transformed(member)
		r.Deploy(app)
		was := r.Record("App", "Kept")
		forget(r, "App")
		r.Calls()
		meet(imported(r, app, first(r.Wrappers("")[was.Wrapper()])).shown())
		same(t, "changes", len(r.Changes()), 0)

		again := hybrid("Kept", was.Wrapper())
		again.Force = true
		imported(r, app, again).exits(0).row("Kept", events.Imported, was.PhysicalID)
		again.Resource = nil
		imported(r, app, again).exits(0).row("Kept", events.Imported, was.PhysicalID)
		same(t, "the next deploy", parts.Did(r.Deploy(app), "Kept"), "update "+string(events.CloudFormation))
		same(t, "the wrappers", value.Keys(r.Wrappers("")), []string{was.Wrapper()})
		r.Destroy(app)
		same(t, "the wrappers after a destroy", len(r.Wrappers("")), 0)
	}
}

func searching(rig.Wrapper) events.Request { return auto }

func migratingTheWrapper(wrapper rig.Wrapper) events.Request {
	return migrateFrom(*wrapper.StackName)
}

func policyRestored(t *testing.T, meet hints.Meet) {
	t.Parallel()
	r, app := rig.New(t), rig.Resources(parts.CanaryGroup, parts.Canary("Live", 1))
	rig.Must(0, r.CDKDeploy(app))
	hint := meet(imported(r, app, migrate).exits(0).shown())
	same(t, "it is wrapped", r.Record("App", "Live").Wrapped(), false)
	r.Succeeded(r.Direct(app, events.Request{RecreateViaCloudFormation: events.List{hints.Argument(hint, "--recreate-via-cloudformation")}}))
	same(t, "the policy is in a wrapper", r.Wrappers("")[r.Record("App", "Live").Wrapper()].Declared("UpdatePolicy") != nil, true)
}

// G3
func TestAResourceThatIsFoundInAWrapperIsImportedWithIt(t *testing.T) {
	t.Parallel()
	r, app := rig.New(t), rig.Resources(parts.CanaryGroup, parts.Canary("Live", 1))
	r.Deploy(app)
	was := r.Record("App", "Live")
	forget(r, "App")
	imported(r, app, only("Live", was.PhysicalID)).exits(0)
	same(t, "its wrapper", r.Record("App", "Live").Wrapper(), was.Wrapper())

	imported(r, stack("Other", parts.CanaryGroup, parts.Canary("Live", 1)), only("Live", was.Wrapper())).exits(2).
		row("Live", events.ImportFailed, "is recorded as Live in the stack App")
	imported(r, stack("Other", queue("Q", "a")), only("Q", was.Wrapper())).exits(2).
		row("Q", events.ImportFailed, "not a stack in which stackrun keeps a AWS::SQS::Queue")
}
