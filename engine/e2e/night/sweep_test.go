package night

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func TestALargeStackIsReadOnceAcrossSlices(t *testing.T) {
	s := newSite(t, shortestSlices)
	var resources []string
	for i := range 140 {
		resources = append(resources, queue(fmt.Sprintf("Q%03d", i), 5))
	}
	app := rig.App(stack("Large", resources...))
	rig.Must(local.Run(t.Context(), unhurried(s.Rig), job(app)))
	setDelay(s.Rig, "Large", "Q000", 9)
	setDelay(s.Rig, "Large", "Q139", 9)

	run, count := s.night("new Large/Q000", "new Large/Q139"), 0
	for _, c := range s.Calls() {
		if c.Operation == "GetQueueAttributes" {
			count++
		}
	}
	if n := slicesOf(s.Rig, run); n != 3 || count != 140+2 || run.Drift.Totals.InSync != 138 {
		t.Errorf("%d slices made %d reads, and found %+v", n, count, run.Drift.Totals)
	}
}

func TestANestedStackIsCheckedAndSkippedWithItsParent(t *testing.T) {
	s := newSite(t)
	parent := stack("A", queue("Jobs", 5),
		`"Inner": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "x"}, "Metadata": {"aws:asset:path": "inner.json"}}`)
	parent.Nested = map[string]string{"inner.json": stack("", queue("Jobs", 5)).Template}
	s.Deploy(rig.App(parent))
	setDelay(s.Rig, "A~Inner", "Jobs", 9)
	if run := s.night("new A~Inner/Jobs"); run.Drift.Stacks[0].Root != "A" || run.Drift.Totals.InSync != 1 {
		t.Errorf("it found %s", value.JSON(run.Drift))
	}
	release := s.hold("A", 24*time.Hour)
	s.night("DRIFT_STACK_BUSY A")
	release()
	s.night("still A~Inner/Jobs")
	s.Deploy(queues("A"))
	s.night("resolved A~Inner/Jobs")
}

func TestAReadThatLagsBehindADeployIsNoDrift(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A"))
	url, deployed := s.Record("A", "Jobs").PhysicalID, s.Clock.Now()
	s.duringCalls(func(input any) error {
		if reads(input, url) && s.Clock.Now().Sub(deployed) < 30*time.Second {
			return new(types.QueueDoesNotExist)
		}
		return nil
	})
	s.ended(rig.Must(s.Sweep(t.Context(), onlyDrift)), 0, false)
}

func TestThrottlingIsWaitedOutAndAFailedReadIsNeverClean(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A", "B"))
	setDelay(s.Rig, "A", "Jobs", 9)
	url := s.Record("A", "Jobs").PhysicalID
	failFor := func(times int64, err error) *atomic.Int64 {
		tries := new(atomic.Int64)
		s.duringCalls(func(input any) error {
			if reads(input, url) && tries.Add(1) <= times {
				return err
			}
			return nil
		})
		return tries
	}
	failFor(3, errThrottled)
	s.night("new A/Jobs")

	failFor(1000, errThrottled)
	run := s.night("unread A/Jobs")
	if s.ended(run, 2, true); run.Drift.Totals.InSync != 1 {
		t.Errorf("it counts %+v", run.Drift.Totals)
	}
	tries := failFor(1000, errDenied)
	if s.ended(s.night("unread A/Jobs"), 2, false); tries.Load() != 1 {
		t.Errorf("a refused read was sent %d times", tries.Load())
	}
	s.duringCalls(nil)
	s.night("still A/Jobs")
}

func TestASkippedStackIsNeitherCleanNorResolved(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A"))
	setDelay(s.Rig, "A", "Jobs", 9)
	s.night("new A/Jobs")

	release := s.hold("A", 24*time.Hour)
	s.ended(s.night("DRIFT_STACK_BUSY A"), 2, true)
	s.ended(s.night("DRIFT_STACK_BUSY A"), 2, false)
	release()
	s.night("still A/Jobs")

	var failed string
	s.duringHandlers(func(in events.Night, handle func() error) error {
		if in.Step == events.NightScrub {
			failed = in.Run
			return errors.New("out of memory")
		}
		return handle()
	})
	if _, err := s.Sweep(t.Context(), onlyDrift); err == nil {
		t.Error("a night whose lane failed succeeded")
	}
	s.tells(rig.Must(s.Engine.Run(t.Context(), failed)), "RUN_INTERRUPTED A")
	s.duringHandlers(nil)
	s.night("still A/Jobs")
}

func TestADeployDuringTheNightIsNoDrift(t *testing.T) {
	s := newSite(t)
	s.Deploy(queues("A"))
	url := s.Record("A", "Jobs").PhysicalID
	var deployed atomic.Bool
	s.duringCalls(func(input any) error {
		if reads(input, url) && !deployed.Swap(true) { // the night has read state, and the deploy does not wait for it
			s.Deploy(rig.App(stack("A", queue("Jobs", 9))))
		}
		return nil
	})
	if run := s.night(); run.Drift.Totals.InSync != 1 || !deployed.Load() {
		t.Errorf("it counts %+v", run.Drift.Totals)
	}
}

const trustPolicy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}]}`

func role(name string) string {
	return fmt.Sprintf(`"Role": {"Type": "AWS::IAM::Role", "Properties": {"RoleName": %q, "AssumeRolePolicyDocument": %s}}`, name, trustPolicy)
}

const grantDocument = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}`

func grant(name, role string) string {
	return fmt.Sprintf(`"Grant": {"Type": "AWS::IAM::Policy", "Properties": {"PolicyName": %q, "Roles": [%s], "PolicyDocument": %s}}`, name, role, grantDocument)
}

func TestWhatAnotherStackAttachesDuringTheNightIsNoDrift(t *testing.T) {
	s := newSite(t, shortestSlices)
	rig.Must(local.Run(t.Context(), unhurried(s.Rig), job(rig.App(stack("A", role("a")), stack("B", role("b")), stack("C", role("c"))))))
	s.Deploy(rig.App(stack("OnA", grant("early", `"a"`))))

	// The night gathers the claims for A. Then one deploy ends, and another stops between its call and its state file.
	stopped, resume := make(chan struct{}), make(chan struct{})
	var granted atomic.Bool
	var deploys sync.WaitGroup
	stop := sync.OnceFunc(func() { close(stopped) })
	s.duringCalls(func(input any) error {
		if put, ok := input.(*iam.PutRolePolicyInput); ok && *put.RoleName == "c" {
			granted.Store(true)
		}
		if put, ok := input.(*s3.PutObjectInput); ok && granted.Load() && strings.HasPrefix(*put.Key, "cdkd/OnC/") {
			stop()
			<-resume
		}
		return nil
	})
	s.duringHandlers(func(in events.Night, handle func() error) error {
		if in.Slice == 1 {
			s.Deploy(rig.App(stack("OnB", grant("ended", `"b"`))))
			deploys.Go(func() { s.Direct(rig.App(stack("OnC", grant("under-way", `"c"`))), events.Request{}) })
			<-stopped
		}
		return handle()
	})
	s.night()
	close(resume)
	deploys.Wait()
	s.duringHandlers(nil)

	rig.Must(cloud.Client(s.Cloud, iam.NewFromConfig).PutRolePolicy(t.Context(), &iam.PutRolePolicyInput{
		RoleName: new("c"), PolicyName: new("by-hand"), PolicyDocument: new(strings.ReplaceAll(grantDocument, "GetObject", "*")),
	}))
	if run := s.night("new C/Role"); !strings.Contains(value.JSON(run.Drift.Stacks), "s3:*") {
		t.Errorf("it does not say what was gained: %s", value.JSON(run.Drift))
	}

	rig.Must(s.Store.Put(t.Context(), s.Store.StateKey(stackID("OnA")), []byte("damaged")))
	s.ended(s.night("STATE_ERROR OnA", "unread A/Role", "unread C/Role"), 2, true)
}

// G4
func TestANightStoresNoTextThatMayBeASecret(t *testing.T) {
	const leftInState, typedIn = "correct-horse", "battery-staple"
	s := newSite(t)
	s.Deploy(rig.Resources(`"Key": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "key", "Type": "String", "Value": "` + leftInState + `"}}`))
	rig.Must(cloud.Client(s.Cloud, ssm.NewFromConfig).PutParameter(t.Context(), &ssm.PutParameterInput{
		Name: new("key"), Value: new(typedIn), Type: "String", Overwrite: new(true),
	}))
	s.night("new App/Key")
	for _, c := range s.Calls() {
		if body := string(c.Body); strings.Contains(body, leftInState) || strings.Contains(body, typedIn) {
			t.Errorf("%s %s holds it: %s", c.Operation, c.Path, body)
		}
	}
}
