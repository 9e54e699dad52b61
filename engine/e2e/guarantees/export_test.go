package guarantees

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// leaver has a nested stack, a secret, an export, a policy that is in the way and one that is overwritten.
func leaver() fs.FS {
	return rig.App(rig.Stack{
		Name: producer,
		Template: `{"Outputs": {"Jobs": {"Value": {"Ref": "Jobs"}, "Export": {"Name": "jobs"}}}, "Resources": {` +
			scene.Resource("Jobs", "SQS::Queue", "") + "," + scene.Role("Role") + "," +
			scene.Resource("Admit", "SQS::QueuePolicy", `"Queues": [{"Ref": "Jobs"}], `+scene.Admit) + "," +
			scene.Resource("Inline", "IAM::Policy", `"PolicyName": "inline", "Roles": [{"Ref": "Role"}], `+scene.Grant) + `,
			"Inner": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "inner.json"},
				"Properties": {"TemplateURL": "https://s3.amazonaws.com/assets/inner.json"}}}}`,
		Nested: map[string]string{"inner.json": `{"Resources": {` + scene.Parameter("Login", `"`+secretReference+`"`) + `}}`},
	})
}

// inCloudFormation has the physical ids of a stack's resources, once no operation runs on it.
func (w *world) inCloudFormation(was *state.Stack) map[string]string {
	ids, name := map[string]string{}, was.Identity().StackName(was.ID())
	if w.CloudFormationStack(name) == nil {
		return ids
	}
	in := &cloudformation.ListStackResourcesInput{StackName: &name}
	for _, r := range rig.Must(cloud.Client(w.Cloud, cloudformation.NewFromConfig).ListStackResources(w.ctx, in)).StackResourceSummaries {
		ids[*r.LogicalResourceId] = aws.ToString(r.PhysicalResourceId)
	}
	return ids
}

// killExport kills an export after its nth mutating call. Another upload is a destroy, which must not get at what CloudFormation has.
func killExport(t *testing.T, n int, then sequel) (writes int, struck bool) {
	w, request := newWorld(t), events.Request{Command: events.Export}
	defer w.close()
	w.succeed(w.run(leaver(), plain))
	before := []*state.Stack{w.State(producer), w.State(nested)}
	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.run(leaver(), request)
	writes, struck = w.script.writes, w.script.struck[kill.Kind] > 0
	w.arm()
	w.clock.skip(3 * time.Minute)
	defer func() { w.report("killed after " + w.script.last) }()

	if then == another && len(w.inCloudFormation(before[1])) > 0 {
		w.Calls()
		destroy := w.run(leaver(), events.Request{Command: events.Destroy})
		if changes := w.Changes(); len(changes) > 0 || w.State(producer) != nil && !has(destroy.Errors, "STACK_BEING_EXPORTED") {
			w.violate("G3: a destroy called %v and ended with %+v, while CloudFormation has resources", changes, destroy.Errors)
		}
	}
	if then != retried {
		run = w.run(leaver(), request)
	}
	if w.succeed(run) {
		w.hasLeft(before)
	}
	return writes, struck
}

// hasLeft checks that each resource exists, and that CloudFormation is its one owner.
func (w *world) hasLeft(before []*state.Stack) {
	for _, was := range before {
		if w.State(was.Name) != nil || !w.settled() {
			w.violate("G3: the export succeeded, and %s still has state, a lease or a journal", was.Name)
		}
		ids := w.inCloudFormation(was)
		for logicalID, r := range was.Resources {
			if r.Facts().Nested {
				continue
			}
			_, exists := w.Live(r)
			if isAnother := r.Facts().Importable() && ids[logicalID] != r.Ref(); !exists || ids[logicalID] == "" || isAnother {
				w.violate("G1: %s was %q, CloudFormation has %q, and its existence is %v", logicalID, r.PhysicalID, ids[logicalID], exists)
			}
		}
	}
	for _, c := range w.CDKDiff(leaver()) {
		if c.LogicalID != "Inner" || c.Replacement == "True" {
			w.violate("G6: the export succeeded, and cdk diff shows %+v", c)
		}
	}
}

// G1, G3, G4, G5, G6
func TestAnExportKilledAfterAnyWriteLeavesEachResourceOneOwner(t *testing.T) {
	t.Parallel()
	writes, _ := killExport(t, 1<<30, retried)
	if t.Failed() {
		return
	}
	var kills atomic.Int64
	t.Cleanup(func() { t.Logf("%d mutating calls, %d kills", writes, kills.Load()) })
	const sampled = 2
	seeded := rand.New(rand.NewPCG(9, 18))
	for _, then := range []sequel{retried, same, another} {
		points := seeded.Perm(writes)
		if !rig.Soak {
			points = points[:sampled]
		}
		for _, n := range points {
			t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) {
				t.Parallel()
				if _, struck := killExport(t, n, then); struck {
					kills.Add(1)
				}
			})
		}
	}
}
