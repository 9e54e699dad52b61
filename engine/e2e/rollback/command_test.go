package rollback

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// rollBack is the command, with no assembly.
func rollBack(s Scene, request events.Request) *events.Run {
	request.Command, request.Stacks = events.Rollback, []string{"App"}
	s.Calls()
	return s.Direct(nil, request)
}

func halfDeployed(t *testing.T, options ...rig.Option) Scene {
	s := New(t, options...)
	s.Deploy(rig.Resources(before...))
	s.Failed(s.Direct(rig.Resources(after...), events.Request{NoRollback: true}), failed)
	return s
}

// D44
func TestTheCommandUndoesTheLastRunFromItsJournal(t *testing.T) {
	s := halfDeployed(t)
	run := s.Succeeded(rollBack(s, plain))
	Is(s, "rolled back", run.Stacks[0].RolledBack, 5)
	s.Warned(s.Succeeded(rollBack(s, plain)), "NOTHING_TO_ROLL_BACK")
	Is(s, "calls of a second rollback", len(s.Changes()), 0)
	isAsBefore(s)
}

// D44
func TestAnUploadedRollbackIsPlannedAndApproved(t *testing.T) {
	s := halfDeployed(t, rig.Approval(engine.ApproveDestructive))
	rollback := events.Request{Command: events.Rollback, Stacks: []string{"App"}}
	s.Refused(rollback, after, "STACK_UNCLAIMED") // it was deployed directly
	rig.Must(0, s.Engine.InstallPolicy(t.Context(), "policy.yaml", []byte("rules: [{findings: claims-stack, then: allow}]")))
	run := s.Await(s.Upload(rig.Resources(after...), rollback), events.AwaitingApproval)
	var rows []string
	for _, row := range s.Review(run).Stacks[0].Changes {
		rows = append(rows, row.LogicalID+" "+string(row.ChangeType))
	}
	slices.Sort(rows)
	Is(s, "the plan", strings.Join(rows, ", "), "Created DELETE, Dependant DELETE, Reader UPDATE, Replaced DELETE, Replaced UPDATE, Updated UPDATE")
	Is(s, "changes before approval", len(s.Changes()), 0)
	rig.Must(0, s.Engine.Decide(t.Context(), run.ID, events.Decision{Approved: true}))
	s.Succeeded(s.Await(run.ID))
	isAsBefore(s)
}

// D44
func TestTheCommandIsRefusedOnceStateHasMovedOrTheJournalIsGone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		disturb func(Scene)
		code    string
	}{
		"another tool": {func(s Scene) {
			key := "cdkd/App/us-east-1/state.json"
			text := strings.Replace(string(rig.Must(s.Store.Get(s.T.Context(), key)).Data), `"lastModified": 1`, `"lastModified": 2`, 1)
			rig.Must(s.Cloud.S3().PutObject(s.T.Context(), &s3.PutObjectInput{Bucket: &s.Store.Bucket, Key: &key, Body: strings.NewReader(text)}))
		}, "STATE_MOVED"},
		"another command": {func(s Scene) {
			s.Succeeded(s.Direct(nil, events.Request{Command: events.StateRefreshObserved}))
		}, "STATE_MOVED"},
		"an expired journal": {func(s Scene) {
			run := s.State("App").Own.Unfinished
			for _, o := range rig.Must(s.Cloud.S3().ListObjectsV2(s.T.Context(), &s3.ListObjectsV2Input{Bucket: &s.Store.Bucket})).Contents {
				if strings.Contains(*o.Key, run) {
					rig.Must(s.Cloud.S3().DeleteObject(s.T.Context(), &s3.DeleteObjectInput{Bucket: &s.Store.Bucket, Key: o.Key}))
				}
			}
		}, "JOURNAL_EXPIRED"},
	} {
		t.Run(name, func(t *testing.T) {
			s := halfDeployed(t)
			c.disturb(s)
			s.Failed(rollBack(s, plain), c.code)
			Is(s, "calls", len(s.Changes()), 0)
		})
	}
}

// D44
func TestOrphanSkipsAResource(t *testing.T) {
	s := halfDeployed(t)
	s.Failed(rollBack(s, events.Request{Orphan: []string{"Craeted"}}), "RESOURCE_NOT_FOUND")
	s.Succeeded(rollBack(s, events.Request{Orphan: []string{"Created", "Updated"}}))
	Is(s, "queues", queues(s), "Created Dropped Updated old")
	Is(s, "the skipped update", s.Holds("Updated", "DelaySeconds"), "2")
	Is(s, "state lists the skipped queue", s.Lists("Created"), true)
	s.Truthful()
}

// D44
func TestTheOperationThatFailedIsOnlyUndoneOnRequest(t *testing.T) {
	s := New(t)
	s.Up(Role("Role", `"Description": "old"`))
	s.Deny("", Match("TagRole"))
	s.Failed(s.Try(events.Request{NoRollback: true}, Role("Role", `"Description": "new", "Tags": [{"Key": "k", "Value": "v"}]`)), failed)
	s.Warned(s.Succeeded(rollBack(s, plain)), "FAILED_OPERATION_KEPT", "Role", "--revert-failed")
	Is(s, "the description", s.Holds("Role", "Description"), "new")
	s.Succeeded(rollBack(s, events.Request{RevertFailed: true}))
	Is(s, "the description", s.Holds("Role", "Description"), "old")
	s.Whole(Role("Role", `"Description": "old"`))
}

// D44
func TestAnUndoneFirstDeployLeavesNoState(t *testing.T) {
	s := New(t)
	s.Failed(s.Try(events.Request{NoRollback: true}, after...), failed)
	s.Succeeded(rollBack(s, plain))
	Is(s, "queues", queues(s), "")
	Is(s, "there is a state file", s.State("App") != nil, false)
}

// shortSlices has a slice start one step, so that the next sees a cancellation at once.
func shortSlices(o *local.Options) { o.Engine.Slice = time.Nanosecond }

// cancelAt uploads App, and cancels its run during the first call that a test picks.
func cancelAt(s Scene, picks func(sandbox.Call) bool, request events.Request, resources ...string) *events.Run {
	started := make(chan string, 1)
	var once sync.Once
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if picks(c) {
			once.Do(func() { rig.Must(0, s.Engine.Cancel(s.T.Context(), <-started)) })
		}
		return next
	})
	defer s.Intercept(nil)
	id := s.Upload(rig.Resources(resources...), request)
	started <- id
	return s.Await(id)
}

// D43, D44
func TestACancelDrainsReleasesAndUndoesNothing(t *testing.T) {
	s := New(t, shortSlices)
	run := cancelAt(s, Match("CreateQueue", "Second"), plain, queue("First", ""), queue("Second", "", After("First")), queue("Third", "", After("Second")))
	Is(s, "the status", run.Status, events.Cancelled)
	Is(s, "the exit code", run.ExitCode, 1)
	Is(s, "queues", queues(s), "First Second")
	Is(s, "records", len(s.State("App").Resources), 2)
	Is(s, "the lease is held", rig.Must(s.Store.Lease(t.Context(), state.ID{Name: "App", Region: rig.Region})).Busy(), false)
	s.Succeeded(rollBack(s, plain))
	Is(s, "queues after a rollback", queues(s), "")
}

// D43
func TestADirectRunIsCancelledThroughItsJob(t *testing.T) {
	s := New(t)
	cancel := make(chan struct{})
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if Match("CreateQueue", "First")(c) {
			close(cancel)
		}
		return next
	})
	run := rig.Must(local.Run(t.Context(), s.Engine, engine.Job{FS: rig.Resources(queue("First", ""), queue("Second", "", After("First"))), Cancel: cancel}))
	Is(s, "the status", run.Status, events.Cancelled)
	Is(s, "queues", queues(s), "First")
	Is(s, "state lists it", s.Lists("First"), true)
}

// D43
func TestACancelDuringARecreateStillBringsTheChildrenBack(t *testing.T) {
	s := New(t, shortSlices)
	all := append(FunctionFamily(),
		Resource("Rule", "Events::Rule", `"ScheduleExpression": "rate(1 day)", "Targets": [{"Id": "t", "Arn": `+Att("Fn", "Arn")+`}]`),
		Permission("BehindTheRule", Ref("Fn"), `"SourceArn": `+Att("Rule", "Arn")))
	s.Up(all...)
	run := cancelAt(s, Match("lambda DELETE"), ToCC("Fn"), append(all, queue("Never", "", After("BehindTheRule")))...)
	Is(s, "the status", run.Status, events.Cancelled)
	Is(s, "queues", queues(s), "")
	s.Whole(all...)
}
