package deploy

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func installPolicy(r *rig.Rig, text string) {
	rig.Must(0, r.Engine.InstallPolicy(r.T.Context(), "policy.yaml", []byte(text)))
}

func roleARN(name string) string { return "arn:aws:iam::" + sandbox.Account + ":role/" + name }

// asRole is the pipeline as a session of a role sees it.
func asRole(r *rig.Rig, name string) *engine.Engine {
	config := r.Config()
	config.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), roleARN(name))
	return rig.Must(engine.New(r.T.Context(), engine.Config{AWS: config, Clock: r.Clock}))
}

// waitingAgain waits until a run has so many decisions, and then until it asks again or ends.
func waitingAgain(r *rig.Rig, id string, decisions int) *events.Run {
	for {
		if run := r.Await(id, events.AwaitingApproval); run.Status.Ended() || len(run.Decisions) >= decisions {
			return run
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// G2
func TestOnePolicyLetsDevThroughAsksForProdAndDeniesAnOpenPort(t *testing.T) {
	s := scene.New(t)
	installPolicy(s.Rig, strings.ReplaceAll(string(rig.Must(os.ReadFile("../../../examples/policy.yaml"))), "111122223333", sandbox.Account))
	s.Succeeded(s.Send(events.Request{}, stacksOf(map[string]string{"Dev-App": jobs + "," + role})))

	open := scene.Resource("Group", "EC2::SecurityGroup",
		`"GroupDescription": "ssh", "SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}]`)
	denied := s.Send(events.Request{}, stacksOf(map[string]string{"Dev-App": open}))
	s.Says(s.Failed(denied, "POLICY_DENIED"), "no port open to the world", "Dev-App/Group")
	scene.Is(s, "changes of the denied run", len(s.Changes()), 0)

	run := waiting(s.Rig, s.Upload(stacksOf(map[string]string{"Prod-App": mail}), events.Request{}))
	s.Says(events.Problem{Message: strings.Join(run.Gate.Why(), "")}, "Prod-App: creates a resource (Prod asks the platform group)")
	yes := events.Decision{Approved: true, By: roleARN("Platform"), As: roleARN("Platform")}
	if err := asRole(s.Rig, "Developer").Decide(t.Context(), run.ID, yes); !fault.Is(err, fault.NotAnApprover) {
		t.Errorf("a developer's approval gives %v", err)
	}
	rig.Must(0, asRole(s.Rig, "Platform").Decide(t.Context(), run.ID, events.Decision{Approved: true, By: "someone else"}))
	s.Says(events.Problem{Message: ended(s.Rig, run.ID, events.Succeeded).Decisions[0].By}, ":assumed-role/Platform/")
	scene.Is(s, "queues", len(queues(s.Rig)), 2)
}

// G2
func TestEachRuleThatAsksGetsItsOwnApprover(t *testing.T) {
	o := newOffice(t, engine.ApproveNever)
	installPolicy(o.Rig, fmt.Sprintf("rules: [{findings: changes-access, then: ask, approvers: %q}, {then: ask, approvers: %s}]",
		roleARN("Security"), slacktest.Group))
	id := o.Upload(rig.Resources(jobs, role), events.Request{})
	o.send(o.click(o.asked(0), "Approve", slacktest.Approver))
	if reply := o.lastReply(); !strings.Contains(reply, "may not approve") {
		t.Errorf("someone outside the group is told %q", reply)
	}
	o.send(o.click(o.asked(0), "Approve", slacktest.GroupMember))
	if run := waitingAgain(o.Rig, id, 1); run.Status != events.AwaitingApproval || len(queues(o.Rig)) > 0 {
		t.Fatalf("after one of two approvals the run is %s: %+v", run.Status, run.Errors)
	}
	rig.Must(0, asRole(o.Rig, "Security").Decide(t.Context(), id, events.Decision{Approved: true}))
	if run := ended(o.Rig, id, events.Succeeded); len(run.Decisions) != 2 || len(queues(o.Rig)) != 1 {
		t.Errorf("the decisions are %+v", run.Decisions)
	}
}

// G2
func TestAVerdictThatNobodyVouchesForApprovesNothing(t *testing.T) {
	otherPurpose := "AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host;x-amz-date, Signature=" + strings.Repeat("0", 64)
	for name, proof := range map[string]*store.Proof{"no proof": nil, "a signature of something else": {Authorization: otherPurpose}} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t, rig.Approval(engine.ApproveAlways))
			run := waiting(s.Rig, s.Upload(rig.Resources(jobs), events.Request{}))
			control := rig.Must(s.Store.Control(t.Context(), run.ID))
			verdict := store.Verdict{Proof: proof, Decision: events.Decision{
				Approved: true, By: "boss (Slack U0APPROVER)", Digest: run.Digest, Round: control.Round, At: s.Clock.Now(),
			}}
			_, _, err := s.Store.Decide(t.Context(), run.ID, verdict)
			answer := rig.Must(json.Marshal(approval.Answer(run.ID, control.Round, verdict)))
			rig.Must(0, errors.Join(err, s.States.SendTaskSuccess(control.Token, answer)))
			run = s.Await(run.ID)
			s.Failed(run, "NOT_APPROVED")
			scene.Is(s, "decisions and queues", len(run.Decisions)+len(queues(s.Rig)), 0)
		})
	}
}

// The sandbox checks no signature, so this does it as STS would, from the request that arrives.
func TestSTSGetsTheVeryRequestThatTheApproverSigned(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveAlways))
	keys := aws.Credentials{AccessKeyID: "approver", SecretAccessKey: "its secret", SessionToken: "its token"}
	config := s.Config()
	config.Credentials = credentials.StaticCredentialsProvider{Value: keys}
	approver := rig.Must(engine.New(t.Context(), engine.Config{AWS: config, Clock: s.Clock}))
	id := waiting(s.Rig, s.Upload(rig.Resources(jobs), events.Request{})).ID
	var verified atomic.Int32
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.Operation == "GetCallerIdentity" {
				again := rig.Must(http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.URL.RequestURI(), bytes.NewReader(c.Body)))
				again.Header.Set("X-Stackrun-Verdict", r.Header.Get("X-Stackrun-Verdict"))
				keys.SessionToken = r.Header.Get("X-Amz-Security-Token")
				at := rig.Must(time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")))
				rig.Must(0, v4.NewSigner().SignHTTP(r.Context(), keys, again, fmt.Sprintf("%x", sha256.Sum256(c.Body)), "sts", rig.Region, at))
				if again.Header.Get("Authorization") == r.Header.Get("Authorization") {
					verified.Add(1)
				}
			}
			next.ServeHTTP(w, r)
		})
	})
	rig.Must(0, approver.Decide(t.Context(), id, events.Decision{Approved: true}))
	ended(s.Rig, id, events.Succeeded)
	scene.Is(s, "good signatures, from the CLI and from the pipeline", verified.Load(), 2)
}

// G2
func TestAPolicyThatCannotBeReadLetsNothingThrough(t *testing.T) {
	const key = "stackrun/policy/@cdkd/policy.yaml"
	put := func(text string) func(scene.Scene) {
		return func(s scene.Scene) { rig.Must(s.Store.Put(s.T.Context(), key, []byte(text))) }
	}
	for name, c := range map[string]struct {
		preset engine.Approval
		spoil  func(scene.Scene)
	}{
		"damaged": {engine.ApproveNever, put("rules: [")},
		"emptied": {engine.ApproveNever, put("")},
		"denied": {engine.ApproveNever, func(s scene.Scene) {
			s.Deny("AccessDenied", func(c sandbox.Call) bool { return strings.HasSuffix(c.Path, "policy.yaml") })
		}},
		"required, and absent": {engine.ApproveByFile, func(scene.Scene) {}},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t, rig.Approval(c.preset))
			c.spoil(s)
			s.Refused(events.Request{}, []string{jobs}, "POLICY_UNREADABLE")
		})
	}
}

func TestABrokenPolicyLeavesTheInstalledOneInEffect(t *testing.T) {
	s := scene.New(t)
	installPolicy(s.Rig, "rules: [{then: deny}]")
	if err := s.Engine.InstallPolicy(t.Context(), "new.yaml", []byte("rules:\n- then: alow")); !fault.Is(err, fault.PolicyInvalid) {
		t.Errorf("installing gives %v", err)
	}
	s.Refused(events.Request{}, []string{jobs}, "POLICY_DENIED")
}

// G2
func TestARuleThatIsInstalledDuringTheWaitStillApplies(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveAlways))
	id := waiting(s.Rig, s.Upload(rig.Resources(jobs), events.Request{})).ID
	installPolicy(s.Rig, "rules: [{types: 'AWS::SQS::*', then: deny}]")
	approve(s.Rig, id)
	s.Failed(s.Await(id), "POLICY_DENIED")
	scene.Is(s, "queues", len(queues(s.Rig)), 0)
}

func TestAFreezeHoldsMatchingRunsUntilItIsLifted(t *testing.T) {
	s := scene.New(t, rig.RealTime)
	freeze := events.Freeze{Stacks: []string{"Prod-*"}, Reason: "an incident"}
	rig.Must(0, s.Engine.Freeze(t.Context(), freeze))
	prod := stacksOf(map[string]string{"Prod-App": jobs})
	s.Says(s.Failed(s.Direct(prod, events.Request{LockTimeout: "1ms"}), "FROZEN"), "an incident")
	held := s.Await(s.Upload(prod, events.Request{}), events.Queued)
	s.Says(events.Problem{Message: held.Waiting}, "freeze", "an incident")
	s.Succeeded(s.Send(events.Request{}, stacksOf(map[string]string{"Dev-App": mail})))
	scene.Is(s, "queues while frozen", len(queues(s.Rig)), 1)
	if _, err := s.Engine.Unfreeze(t.Context(), &events.Freeze{}); !fault.Is(err, fault.FreezeNotFound) {
		t.Errorf("lifting another freeze gives %v", err)
	}
	rig.Must(s.Engine.Unfreeze(t.Context(), &freeze))
	ended(s.Rig, held.ID, events.Succeeded)
	scene.Is(s, "queues", len(queues(s.Rig)), 2)
}

func TestAReleaseBehindAnAliasNeedsNoApproval(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveDestructive))
	release := func(version string) []string {
		return []string{
			scene.Role("Role"), scene.Function(`"Description": "` + version + `"`),
			scene.Resource(version, "Lambda::Version", `"FunctionName": `+scene.Ref("Fn")),
			scene.Resource("Alias", "Lambda::Alias", `"Name": "live", "FunctionName": `+scene.Ref("Fn")+`, "FunctionVersion": `+scene.Att(version, "Version")),
			scene.Permission("AliasPermission", scene.Ref("Alias")),
		}
	}
	first := waiting(s.Rig, s.Upload(rig.Resources(release("One")...), events.Request{})).ID
	approve(s.Rig, first)
	ended(s.Rig, first, events.Succeeded)
	s.Succeeded(s.Await(s.Upload(rig.Resources(release("Two")...), events.Request{}), events.AwaitingApproval))
	scene.Is(s, "the alias's version", s.Holds("Alias", "FunctionVersion"), "2")
}
