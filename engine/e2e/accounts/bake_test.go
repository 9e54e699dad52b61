package accounts

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// G5
func TestAWaveBakesBetweenItsUpdatesAndItsDeletesAndKeepsItsLeases(t *testing.T) {
	onBothHosts(t, func(t *testing.T, deploy deployer) {
		r, there := released(t)
		var seen atomic.Bool
		midBake(r, func() {
			seen.Store(true)
			for _, in := range []*rig.Rig{r, there} {
				wantSetting(in, "App", "2")
				wantQueues(in, "jobs-1", "jobs-2")
			}
		})
		r.Calls()
		began := r.Clock.Now()
		run := r.Succeeded(deploy(r, release("2"), baking("errors")))
		wantRelease("2", r, there)
		for _, op := range run.Operations {
			if waited := op.Started.Sub(began); op.Action == "delete" && waited < 5*time.Minute {
				t.Errorf("%s was deleted after %s", op.LogicalID, waited)
			}
		}
		renewals := 0
		for _, call := range r.Calls() {
			if call.Account == prod && call.Operation == "UpdateItem" && strings.Contains(string(call.Body), ":until") {
				renewals++
			}
		}
		if !seen.Load() || renewals < 8 || run.Waiting != "" {
			t.Errorf("it baked: %t, renewed %d times, and waits for %q", seen.Load(), renewals, run.Waiting)
		}
	})
}

func TestAnAlarmRollsBackTheWaveInAllAccounts(t *testing.T) {
	onBothHosts(t, func(t *testing.T, deploy deployer) {
		r, there := released(t)
		putAlarm(there, "errors")
		midBake(there, func() { setAlarm(there, "errors", "ALARM") })
		run := deploy(r, release("2"), baking("errors"))
		got := r.Failed(run, "ALARM_FIRED").Message
		if want := `the alarm "errors" of account ` + prod + " in us-east-1 went to ALARM: 7 errors"; got != want || len(run.Errors) != 1 {
			t.Errorf("it failed with %+v, want %q", run.Errors, want)
		}
		wantRelease("1", r, there)
	})
}

func TestAnAlarmThatClearedBetweenTwoLooksStopsTheRun(t *testing.T) {
	r, there := released(t)
	midBake(r, func() { setAlarm(r, "errors", "ALARM", "OK") })
	run := uploaded(r, release("2"), bakeDevThenProd)
	r.Failed(run, "ALARM_FIRED")
	wantWaves(t, run, events.Failed, "")
	wantRelease("1", r, there)

	midBake(r, func() { setAlarm(r, "errors", "INSUFFICIENT_DATA", "OK") })
	r.Succeeded(uploaded(r, release("3"), bakeDevThenProd))
	wantRelease("3", r, there)
}

func TestALaneThatFailsRollsBackThoseThatAreHeld(t *testing.T) {
	r, there := released(t)
	r.Intercept(refusing(prod, "CreateQueue"))
	r.Failed(uploaded(r, release("2"), baking("errors")), "RESOURCE_FAILED")
	wantRelease("1", r, there)
}

// tied has a producer in prod, with a reader beside it and one in home.
func tied(queue string) fs.FS {
	return rig.App(reader("A", home, output(prod, "B", "Publish")), reader("B", prod, `{"Fn::ImportValue": "url"}`), producer(prod, queue))
}

func TestConsumersBakeWithTheirProducersAndAreRolledBackFirst(t *testing.T) {
	r, there := promoting(t, unattended+bothAccounts)
	putAlarm(r, "errors")
	r.Succeeded(uploaded(r, tied("first"), baking("errors")))
	url := there.Record("C", "Queue").PhysicalID

	midBake(r, func() {
		wantSetting(r, "A", strings.Replace(url, "first", "second", 1))
		r.Calls()
		setAlarm(r, "errors", "ALARM")
	})
	r.Failed(uploaded(r, tied("second"), baking("errors")), "ALARM_FIRED")
	var order []string
	for _, call := range r.Calls() {
		if call.Operation == "PutParameter" || call.Operation == "DeleteQueue" {
			order = append(order, call.Account+" "+call.Operation)
		}
	}
	if want := []string{home + " PutParameter", prod + " PutParameter", prod + " DeleteQueue"}; !slices.Equal(order, want) {
		t.Errorf("it rolled back with %v, want %v", order, want)
	}
	wantSetting(r, "A", url)
	wantSetting(there, "B", url)
	wantQueues(there, "first")
	if got := there.State("C").Outputs["Url"]; got != url {
		t.Errorf("the output is %v", got)
	}
}

func TestWithoutRollbackAnAlarmLeavesTheWaveForTheRollbackCommand(t *testing.T) {
	r, there := promoting(t, unattended+bothAccounts)
	putAlarm(r, "errors")
	midBake(r, func() { setAlarm(r, "errors", "ALARM") })
	request := baking("errors")
	request.NoRollback = true
	r.Failed(uploaded(r, tied("first"), request), "ALARM_FIRED")
	wantQueues(there, "first")

	r.Succeeded(r.Direct(nil, events.Request{Command: events.Rollback, Account: events.List{home, prod}, Stacks: events.List{"A", "B", "C"}}))
	wantQueues(there)
	wantSetting(r, "A", "")
	wantSetting(there, "B", "")
}

func TestCancellingABakeStopsItAndRollsNothingBack(t *testing.T) {
	r, there := released(t)
	midBake(r, func() {
		run := latestRun(r)
		if !strings.HasPrefix(run.Waiting, "the bake to end at ") || !strings.HasSuffix(run.Waiting, "watching errors") {
			t.Errorf("it waits for %q", run.Waiting)
		}
		rig.Must(0, r.Engine.Cancel(t.Context(), run.ID))
	})
	began := r.Clock.Now()
	run := ended(r, r.Upload(release("2"), forced(bakeDevThenProd)), events.Cancelled)
	if took := run.Ended.Sub(began); took > 4*time.Minute || len(run.Errors) > 0 {
		t.Errorf("it took %s, and has %+v", took, run.Errors)
	}
	wantQueues(r, "jobs-1", "jobs-2")
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Rollback, Stacks: events.List{"App"}}))
	wantRelease("1", r, there)
}

func TestInterruptingADirectRunEndsThePauseOfItsBake(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.RealTime)
	putAlarm(r, "errors")
	interrupt := make(chan struct{})
	job := engine.Job{FS: rig.App(stack("", "App", "", "1")), Request: baking("errors"), Cancel: interrupt}
	job.Waiting = func(string) { time.AfterFunc(100*time.Millisecond, func() { close(interrupt) }) }
	r.Calls()
	run := rig.Must(local.Run(t.Context(), r.Engine, job))
	if took := run.Ended.Sub(run.Started); run.Status != events.Cancelled || took >= 30*time.Second {
		t.Errorf("it ended as %s after %s: %+v", run.Status, took, run.Errors)
	}
	wantSetting(r, "App", "1")
	wantFree(r, "App")
}

// G1, G6
func TestAWaveWhoseBakeWasKilledIsNotPromotedUntilOneHasPassed(t *testing.T) {
	r, there := released(t)
	stopped := make(chan struct{})
	midBake(r, func() {
		r.States.Execution(latestRun(r).Execution).Stop()
		close(stopped)
	})
	r.Upload(release("2"), forced(bakeDevThenProd))
	<-stopped
	for range 2 { // the first of these rolls back to what the killed run left
		midBake(r, func() { setAlarm(r, "errors", "ALARM", "OK") })
		r.Failed(uploaded(r, release("2"), bakeDevThenProd), "ALARM_FIRED")
		wantRelease("1", there)
	}
	r.Succeeded(uploaded(r, release("2"), bakeDevThenProd))
	wantRelease("2", r, there)

	midBake(r, func() { t.Error("it bakes once more") })
	r.Succeeded(uploaded(r, release("2"), bakeDevThenProd))
}

func TestAWaveWithNoChangeDoesNotPromoteWhileItsAlarmFires(t *testing.T) {
	r, there := released(t)
	r.Succeeded(direct(r, release("2"), events.Request{Stacks: events.List{"Dev/*"}}))
	setAlarm(r, "errors", "ALARM")
	r.Failed(uploaded(r, release("2"), bakeDevThenProd), "ALARM_FIRING")
	wantRelease("1", there)
	setAlarm(r, "errors", "OK")
	r.Succeeded(uploaded(r, release("2"), bakeDevThenProd))
	wantRelease("2", there)
}

func TestAFixShipsWhileItsAlarmFiresAndIsPromotedOnlyIfThatClears(t *testing.T) {
	r, there := released(t)
	setAlarm(r, "errors", "ALARM")
	r.Failed(uploaded(r, release("2"), bakeDevThenProd), "ALARM_FIRING")
	wantSetting(r, "App", "2")
	wantQueues(r, "jobs-1", "jobs-2")
	wantRelease("1", there)

	midBake(r, func() { setAlarm(r, "errors", "OK") })
	r.Succeeded(uploaded(r, release("3"), bakeDevThenProd))
	wantRelease("3", r, there)
}

func TestAnAlarmThatCannotBeSeenDoesNotCountAsQuiet(t *testing.T) {
	for code, hide := range map[string]func(*rig.Rig){
		"ALARM_UNREADABLE": func(r *rig.Rig) { r.Intercept(refusing(home, "DescribeAlarms")) },
		"ALARM_MISSING": func(r *rig.Rig) {
			rig.Must(alarms(r).DeleteAlarms(r.T.Context(), &cloudwatch.DeleteAlarmsInput{AlarmNames: []string{"errors"}}))
		},
	} {
		t.Run(code, func(t *testing.T) {
			r, there := released(t)
			midBake(r, func() { hide(r) })
			r.Failed(uploaded(r, release("2"), bakeDevThenProd), code)
			wantRelease("1", r, there)
		})
	}
}

// G5
func TestABakeThatLosesALeaseRollsBackTheRest(t *testing.T) {
	r, there := released(t)
	midBake(r, func() {
		rig.Must(0, there.Store.Release(t.Context(), state.ID{Name: "App", Region: rig.Region}, latestRun(r).ID, store.Release{}))
	})
	r.Failed(uploaded(r, release("2"), baking("errors")), "LOCK_ERROR")
	wantRelease("1", r)
	wantQueues(there, "jobs-1", "jobs-2")
}

func TestAnAlarmThatCannotBeWatchedIsRefusedBeforeAnyChange(t *testing.T) {
	r, there := promoting(t, unattended+bothAccounts)
	elsewhere := putAlarm(r.Trust(third), "errors")
	putAlarm(r, "errors")
	r.Calls()
	for alarm, code := range map[string]string{
		"erors": "ALARM_MISSING", "errors": "ALARM_MISSING", there.Cloud.ARN("cloudwatch", "alarm:errors"): "ALARM_MISSING",
		elsewhere: "ACCOUNT_MISMATCH",
	} {
		request := events.Request{Waves: wavesOf("Dev/*", "Prod/*")}
		request.Waves[1].Alarms = events.List{alarm}
		if problem := r.Failed(uploaded(r, stages("1"), request), code); !strings.Contains(problem.Message, alarm) {
			t.Errorf("%q does not name %s", problem.Message, alarm)
		}
	}
	if changes := r.Changes(); len(changes) > 0 {
		t.Errorf("it made %v", changes)
	}
}

func TestAWaveWatchesACompositeAlarmThatItMakes(t *testing.T) {
	r, _ := promoting(t, unattended)
	putAlarm(r, "errors")
	app := rig.App(stack("", "App", "", "1",
		`"Health": {"Type": "AWS::CloudWatch::CompositeAlarm", "Properties": {"AlarmName": "health", "AlarmRule": "ALARM(errors)"}}`))
	midBake(r, func() { setAlarm(r, "health", "ALARM") })
	r.Failed(direct(r, app, baking("health")), "ALARM_FIRED")
	wantSetting(r, "App", "")
	r.Succeeded(direct(r, app, baking("health")))
	wantSetting(r, "App", "1")
}

func TestTheCDKsRollbackAlarmsBakeADeployWithoutWaves(t *testing.T) {
	onBothHosts(t, func(t *testing.T, deploy deployer) {
		r, there := released(t)
		monitoring := r.Trust(third) // it has no stack
		request := events.Request{RollbackTriggerAlarmArns: events.List{putAlarm(monitoring, "latency")}, MonitoringTimeMinutes: 5}
		midBake(monitoring, func() { setAlarm(monitoring, "latency", "ALARM") })
		r.Failed(deploy(r, release("2"), request), "ALARM_FIRED")
		wantRelease("1", r, there)
		r.Succeeded(deploy(r, release("3"), events.Request{RollbackTriggerAlarmArns: events.List{"none"}}))
		wantRelease("3", r, there)
	})
}

// G2
func TestAnApprovalCoversTheBakeAndOutlastsTheStateOfItsAlarm(t *testing.T) {
	r, there := promoting(t, "preset: always\n"+bothAccounts)
	putAlarm(r, "errors")
	setAlarm(r, "errors", "ALARM")
	id := r.Upload(stages("1"), baking("errors"))
	review := rig.Must(r.Engine.Review(t.Context(), waiting(r, id)))
	if got := fmt.Sprint(review.Bakes); got != "[{1 5m [errors]}]" || len(review.Warnings) != 1 {
		t.Errorf("the review has %s and %+v", got, review.Warnings)
	}
	setAlarm(r, "errors", "OK")
	answer(r, id, true)
	if run := r.Await(id, events.Running); len(run.Decisions) != 1 || run.Digest != review.Digest {
		t.Errorf("it runs %s with %+v", run.Digest, run.Decisions)
	}
	ended(r, id, events.Succeeded)
	wantSetting(there, "App", "1")
}

func TestARehearsalDoesNotWaitForItsBakeAndSaysSo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Simulate)
	run := r.Succeeded(direct(r, release("1"), bakeDevThenProd))
	said := strings.Join(run.Simulated, "\n")
	if !strings.Contains(said, "its 5m were not waited for") || !strings.Contains(said, `"errors" counted as quiet`) {
		t.Errorf("it says %q", said)
	}
	if took := run.Ended.Sub(run.Started); took >= 5*time.Minute {
		t.Errorf("it took %s", took)
	}
}

// G3
func TestAnAlarmPutsBackWhatTheWaveTookOver(t *testing.T) {
	r, _ := promoting(t, unattended)
	putAlarm(r, "errors")
	api := cloud.Client(r.Cloud, sqs.NewFromConfig)
	const theirs = `{"Version":"2012-10-17","Statement":[{"Sid":"Theirs","Effect":"Allow","Principal":"*","Action":"sqs:SendMessage"}]}`
	url := rig.Must(api.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("shared")})).QueueUrl
	rig.Must(api.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{QueueUrl: url, Attributes: map[string]string{"Policy": theirs}}))
	app := rig.App(stack("", "App", "", "1", fmt.Sprintf(
		`"Access": {"Type": "AWS::SQS::QueuePolicy", "Properties": {"Queues": [%q], "PolicyDocument": %s}}`,
		*url, strings.Replace(theirs, "Theirs", "Ours", 1))))
	midBake(r, func() { setAlarm(r, "errors", "ALARM") })
	request := baking("errors")
	request.TakeOver = true
	r.Failed(direct(r, app, request), "ALARM_FIRED")
	in := &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []sqstypes.QueueAttributeName{"Policy"}}
	if got := rig.Must(api.GetQueueAttributes(t.Context(), in)).Attributes["Policy"]; !strings.Contains(got, "Theirs") {
		t.Errorf("the queue's policy is %q", got)
	}
}

// With more than four lanes, each reads only its part of the plan. One at a time, each is held while others are yet to run.
func TestManyLanesBakeTogetherInShortSlices(t *testing.T) {
	t.Parallel()
	r := rig.New(t, func(o *local.Options) { o.Engine.Slice = time.Nanosecond })
	putAlarm(r, "errors")
	names := []string{"A", "B", "C", "D", "E"}
	app := func(text string) fs.FS {
		var stacks []rig.Stack
		for _, name := range names {
			stacks = append(stacks, stack("", name, "", text))
		}
		return rig.App(stacks...)
	}
	request := baking("errors")
	request.StackConcurrency = 1
	r.Succeeded(uploaded(r, app("1"), request))
	midBake(r, func() { setAlarm(r, "errors", "ALARM") })
	r.Failed(uploaded(r, app("2"), request), "ALARM_FIRED")
	for _, name := range names {
		wantSetting(r, name, "1")
		wantFree(r, name)
	}
}

func TestSlackSaysWhatARunBakesForAndWhichAlarmStoppedIt(t *testing.T) {
	t.Parallel()
	r, slack := rig.New(t, func(o *local.Options) { o.Engine.SlackSecret = "slack" }), slacktest.New()
	t.Cleanup(slack.Close)
	secret := &secretsmanager.CreateSecretInput{Name: new("slack"), SecretString: new(slack.Secret())}
	rig.Must(cloud.Client(r.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), secret))
	wantMessage := func(text string) {
		if all := slack.Messages(); len(all) != 1 || !strings.Contains(all[0].String(), text) {
			t.Errorf("Slack has %v, want one message with %q", all, text)
		}
	}
	putAlarm(r, "errors")
	midBake(r, func() {
		wantMessage("Waiting for the bake to end at")
		setAlarm(r, "errors", "ALARM")
	})
	r.Failed(uploaded(r, rig.App(stack("", "App", "", "1")), baking("errors")), "ALARM_FIRED")
	wantMessage("went to ALARM: 7 errors")
}

// The interpreter enforces the limit on a history.
func TestTheLongestBakesOfTheMostWavesFitOneExecution(t *testing.T) {
	if !rig.Soak {
		t.Skip("`make soak` runs this")
	}
	r, _ := promoting(t, unattended)
	putAlarm(r, "errors")
	var stacks []rig.Stack
	var request events.Request
	for i := range wave.Max {
		name := fmt.Sprint("S", i)
		stacks = append(stacks, stack("", name, "", "1"))
		request.Waves = append(request.Waves, events.Wave{Stacks: events.List{name}, Bake: "3h", Alarms: events.List{"errors"}})
	}
	began := r.Clock.Now()
	if run := r.Succeeded(uploaded(r, rig.App(stacks...), request)); run.Ended.Sub(began) < wave.Max*3*time.Hour {
		t.Errorf("it took only %s", run.Ended.Sub(began))
	}
}
