package night

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// unhurried is an engine for a test's setting up. It has whole slices, and meets no rate limit.
func unhurried(r *rig.Rig) *engine.Engine {
	return rig.Must(engine.New(r.T.Context(), engine.Config{AWS: r.Cloud.Config, Clock: new(rig.Clock), StateBucket: r.Store.Bucket}))
}

func job(app fs.FS) engine.Job {
	return engine.Job{FS: app, Request: events.Request{All: true, Yes: true}}
}

func slicesOf(r *rig.Rig, run *events.Run) int {
	return strings.Count(strings.Join(r.States.Execution(run.Execution).Path(), " "), "AfterSlice")
}

// simple are the resources of each stack of a fleet, besides a role and a policy.
var simple = []struct {
	service, name, resource string
	read                    string // the call that is made once for each read
	count                   int
}{
	{"sqs", "Queue", `{"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": 5}}`, "GetQueueAttributes", 6},
	{"sns", "Topic", `{"Type": "AWS::SNS::Topic"}`, "GetTopicAttributes", 4},
	{"ssm", "Parameter", `{"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "v"}}`, "GetParameter", 6},
	{"logs", "LogGroup", `{"Type": "AWS::Logs::LogGroup", "Properties": {"RetentionInDays": 7}}`, "DescribeLogGroups", 2},
}

const resourcesInAStack = 20

func fleetStack(i int) rig.Stack {
	name := func(i int) string { return fmt.Sprintf("S%04d", i) }
	granted, needs := `{"Ref": "Role"}`, []string(nil)
	if i%2 == 1 { // its policy is on its neighbour's role
		granted, needs = `"`+name(i-1)+`"`, []string{name(i - 1)}
	}
	resources := []string{role(name(i)), grant(name(i), granted)}
	for _, kind := range simple {
		for n := range kind.count {
			resources = append(resources, fmt.Sprintf(`"%s%d": %s`, kind.name, n, kind.resource))
		}
	}
	s := stack(name(i), resources...)
	s.Needs = needs
	return s
}

// deployFleet puts half of the stacks in one app, and the rest in apps of five. One in ten has drifted.
func deployFleet(r *rig.Rig, stacks int) {
	const atOnce = 10
	deployer := unhurried(r)
	for first := 0; first < stacks; first += atOnce {
		var some []rig.Stack
		for i := range atOnce {
			some = append(some, fleetStack(first+i))
		}
		r.Succeeded(rig.Must(local.Run(r.T.Context(), deployer, job(rig.App(some...)))))
		for i, s := range some {
			rig.Must(r.Store.Claim(r.T.Context(), stackID(s.Name), fmt.Sprint("app-", max((first+i)/5+1-stacks/10, 0))))
		}
		setDelay(r, some[0].Name, "Queue0", 9)
		r.Calls() // which the rig would keep
	}
}

// BenchmarkNight scrubs a fleet and checks it for drift, under the sandbox's rate limits.
func BenchmarkNight(b *testing.B) {
	for _, stacks := range []int{20, 100, 1000} {
		b.Run(fmt.Sprint(stacks, " stacks"), func(b *testing.B) {
			// A slice has 450 s on AWS, where a call takes longer. A short one makes more history, and more reads of state.
			r := rig.New(b, rig.Realistic(1), func(o *local.Options) { o.Engine.Slice = time.Minute })
			deployFleet(r, stacks)
			for b.Loop() {
				r.Clock.Advance(3 * time.Hour)
				r.Calls()
				throttled := r.Refusals()["throttle"]
				run := rig.Must(r.Sweep(b.Context(), events.NightInput{Mode: events.Audit, Drift: events.DriftReport}))
				b.ReportMetric(float64(r.Refusals()["throttle"]-throttled), "throttled")
				measureCalls(b, r.Calls(), stacks)
				measureNight(b, r, run, stacks)
			}
		})
	}
}

func measureNight(b *testing.B, r *rig.Rig, run *events.Run, stacks int) {
	const mostEvents, largestPayload = 25_000, 256 << 10
	execution, t := r.States.Execution(run.Execution), run.Drift.Totals
	b.ReportMetric(float64(execution.Events()), "events")
	b.ReportMetric(float64(execution.LargestPayload()), "payload-bytes")
	b.ReportMetric(float64(slicesOf(r, run)), "slices")
	b.ReportMetric(run.Ended.Sub(run.Started).Seconds(), "model-s")
	b.ReportMetric(float64(len(rig.Must(r.Store.Get(b.Context(), store.RunKey(run.ID, "run.json"))).Data)), "record-bytes")
	if execution.Events() > mostEvents || execution.LargestPayload() > largestPayload {
		b.Error("the night is outside Step Functions' limits")
	}
	if drifted := t.New + t.Still; drifted != stacks/10 || drifted+t.InSync+t.Partial != stacks*resourcesInAStack {
		b.Errorf("it found %+v: %v", t, run.Errors)
	}
}

// measureCalls also counts the calls that were throttled.
func measureCalls(b *testing.B, calls []sandbox.Call, stacks int) {
	const mostReads = 1.5
	const mostStateReads = 8 // of one stack: the scrub's, the two looks', and one for each lane that gathers claims at first
	byService, byOperation, stateReads := map[string]int{}, map[string]int{}, 0
	for _, c := range calls {
		byService[c.Service]++
		byOperation[c.Operation]++
		if strings.HasSuffix(c.Path, rig.Region+"/state.json") {
			stateReads++
		}
	}
	for _, kind := range simple {
		b.ReportMetric(float64(byService[kind.service])/float64(kind.count*stacks), "calls/"+kind.name)
		reads := float64(byOperation[kind.read]) / float64(kind.count*stacks)
		if b.ReportMetric(reads, "reads/"+kind.name); reads < 1 || reads > mostReads {
			b.Errorf("each %s was read %.2f times", kind.name, reads)
		}
	}
	b.ReportMetric(float64(byService["iam"])/float64(stacks), "calls/Role+Policy")
	b.ReportMetric(float64(stateReads)/float64(stacks), "state-reads/stack")
	if stateReads > mostStateReads*stacks {
		b.Errorf("it read state %d times", stateReads)
	}
}
