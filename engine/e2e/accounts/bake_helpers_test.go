package accounts

import (
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func alarms(in *rig.Rig) *cloudwatch.Client { return cloud.Client(in.Cloud, cloudwatch.NewFromConfig) }

func putAlarm(in *rig.Rig, name string) (arn string) {
	rig.Must(alarms(in).PutMetricAlarm(in.T.Context(), &cloudwatch.PutMetricAlarmInput{
		AlarmName: &name, Namespace: new("Shop"), MetricName: new("Errors"), Statistic: "Sum", Period: new(int32(60)),
		EvaluationPeriods: new(int32(1)), Threshold: new(1.0), ComparisonOperator: "GreaterThanThreshold",
	}))
	return in.Cloud.ARN("cloudwatch", "alarm:"+name)
}

func setAlarm(in *rig.Rig, name string, states ...types.StateValue) {
	for _, to := range states {
		rig.Must(alarms(in).SetAlarmState(in.T.Context(), &cloudwatch.SetAlarmStateInput{AlarmName: &name, StateValue: to, StateReason: new("7 errors")}))
	}
	in.Clock.Advance(time.Second)
}

// midBake calls f once, ahead of a look at an account's alarms that is later than those of planning.
func midBake(in *rig.Rig, f func()) {
	var looks atomic.Int32
	in.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Account == in.Account && call.Operation == "DescribeAlarms" && looks.Add(1) == 5 {
			f()
		}
		return next
	})
}

func baking(names ...string) events.Request {
	return events.Request{Waves: []events.Wave{{Bake: "5m", Alarms: names}}}
}

var bakeDevThenProd = events.Request{Waves: []events.Wave{
	{Stacks: events.List{"Dev/*"}, Bake: "5m", Alarms: events.List{"errors"}}, {Stacks: events.List{"Prod/*"}},
}}

// release updates a parameter and replaces a queue, in both accounts.
func release(version string) fs.FS {
	return stages(version, `"Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs-`+version+`"}}`)
}

func forced(request events.Request) events.Request {
	request.ForceStatefulRecreation = true
	return request
}

func wantQueues(in *rig.Rig, want ...string) {
	in.T.Helper()
	var got []string
	for _, url := range rig.Must(cloud.Client(in.Cloud, sqs.NewFromConfig).ListQueues(in.T.Context(), &sqs.ListQueuesInput{})).QueueUrls {
		got = append(got, url[strings.LastIndex(url, "/")+1:])
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		in.T.Errorf("%s has the queues %v, want %v", in.Account, got, want)
	}
}

func wantRelease(version string, accounts ...*rig.Rig) {
	accounts[0].T.Helper()
	for _, in := range accounts {
		wantSetting(in, "App", version)
		wantQueues(in, "jobs-"+version)
		wantFree(in, "App")
	}
}

// released has the first release in both accounts, and an alarm "errors" in the pipeline's.
func released(t *testing.T) (r, there *rig.Rig) {
	r, there = promoting(t, unattended+anywhere)
	putAlarm(r, "errors")
	ended(r, r.Upload(release("1"), events.Request{}), events.Succeeded)
	return r, there
}

func latestRun(r *rig.Rig) *events.Run {
	runs := rig.Must(r.Store.Runs(r.T.Context(), 0))
	return runs[slices.IndexFunc(runs, func(run *events.Run) bool { return !run.Status.Ended() })]
}

type deployer func(*rig.Rig, fs.FS, events.Request) *events.Run

func uploaded(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
	return r.Await(r.Upload(app, forced(request)))
}

func direct(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
	return r.Direct(app, forced(request))
}

func onBothHosts(t *testing.T, test func(t *testing.T, deploy deployer)) {
	t.Parallel()
	t.Run("upload", func(t *testing.T) { test(t, uploaded) })
	t.Run("direct", func(t *testing.T) { test(t, direct) })
}
