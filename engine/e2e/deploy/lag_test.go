package deploy

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const gatewayType = "AWS::EC2::TransitGateway"

// lasting picks the calls that match for a while, counted from the first of them.
func lasting(s scene.Scene, d time.Duration, matches func(sandbox.Call) bool) func(sandbox.Call) bool {
	began := sync.OnceValue(s.Clock.Now)
	return func(c sandbox.Call) bool { return matches(c) && s.Clock.Now().Before(began().Add(d)) }
}

func count(calls []sandbox.Call, matches func(sandbox.Call) bool) int {
	return len(slices.DeleteFunc(calls, func(c sandbox.Call) bool { return !matches(c) }))
}

func answering(body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
}

func gateways(s scene.Scene) int {
	in := &cloudcontrol.ListResourcesInput{TypeName: new(gatewayType)}
	return len(rig.Must(cloud.Client(s.Cloud, cloudcontrol.NewFromConfig).ListResources(s.T.Context(), in)).ResourceDescriptions)
}

var createFunction = scene.Match("lambda POST", "Runtime")

// D61
func TestANewRoleIsAwaitedWhateverAWSSays(t *testing.T) {
	s := scene.New(t)
	s.Deny("UnheardOf", lasting(s, time.Minute, createFunction))
	var shown sync.Map
	s.Succeeded(rig.Must(local.Run(t.Context(), s.Engine, engine.Job{
		FS: rig.Resources(scene.Role("Role"), scene.Function()), Request: events.Request{All: true, Yes: true},
		Delayed: func(op events.Operation) { shown.Store(op.LogicalID+" waits for "+op.WaitingFor, true) },
	})))
	s.Truthful()
	if _, ok := shown.Load("Fn waits for IAM to catch up with Role"); !ok {
		t.Error("the run did not show what it was waiting for")
	}
}

func TestAGrantAndItsUseMayComeInOneUpdate(t *testing.T) {
	s := scene.New(t)
	s.Up(scene.Role("Role"), scene.Function())
	s.Clock.Advance(time.Hour)
	s.Deny("UnheardOf", lasting(s, 30*time.Second, scene.Match("lambda PUT", "Timeout")))
	policy := scene.Resource("Policy", "IAM::Policy", `"PolicyName": "p", "Roles": [`+scene.Ref("Role")+`], `+scene.Grant)
	function := scene.Function(`"Timeout": 9, "Description": ` + scene.Ref("Policy"))
	s.Up(scene.Role("Role"), policy, function)
	scene.Is(s, "the timeout", s.Holds("Fn", "Timeout"), "9")
}

func TestARefusalThatOutlastsTheLagSaysWhatWasAwaited(t *testing.T) {
	s := scene.New(t)
	s.Deny("UnheardOf", createFunction)
	s.Says(s.Failed(s.Try(events.Request{}, scene.Role("Role"), scene.Function()), "RESOURCE_FAILED"), "UnheardOf", "IAM to catch up with Role")
}

func TestAMistakeBesideANewRoleFailsAtOnce(t *testing.T) {
	for _, code := range []string{"ValidationException", "AccessDeniedException"} {
		t.Run(code, func(t *testing.T) {
			s, put := scene.New(t), scene.Match("CreateQueue")
			s.Deny(code, put)
			run := s.Try(events.Request{}, scene.Role("Role"), scene.Parameter("Note", `"x"`, scene.After("Role")),
				scene.Resource("Queue", "SQS::Queue", "", scene.After("Note")))
			s.Failed(run, "RESOURCE_FAILED")
			scene.Is(s, "calls", count(s.Calls(), put), 1)
		})
	}
}

func TestWritesToOneFunctionTakeTurns(t *testing.T) {
	s, write := scene.New(t), scene.Match("/policy")
	var writers, overlaps atomic.Int32
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.Mutating && write(c) {
				if writers.Add(1) > 1 {
					overlaps.Add(1)
				}
				time.Sleep(5 * time.Millisecond)
				writers.Add(-1)
			}
			next.ServeHTTP(w, r)
		})
	})
	all := []string{scene.Role("Role"), scene.Function()}
	for i := range 24 {
		all = append(all, scene.Permission("Grant"+strconv.Itoa(i), []string{scene.Ref("Fn"), scene.Att("Fn", "Arn")}[i%2]))
	}
	s.Up(all...)
	s.Truthful()
	s.With(events.Request{Command: events.Destroy}, all...)
	scene.Is(s, "writes that overlapped", overlaps.Load(), 0)
}

// D62
func TestANameThatAnEarlierRunFreedIsAwaited(t *testing.T) {
	s := scene.New(t)
	s.Deny("AWS.SimpleQueueService.QueueDeletedRecently", lasting(s, time.Minute, scene.Match("CreateQueue")))
	s.Up(scene.Resource("Queue", "SQS::Queue", `"QueueName": "orders"`))
	scene.Is(s, "queues", len(queues(s.Rig)), 1)
}

// G1
func TestANewResourceIsNotTakenForDeleted(t *testing.T) {
	queue := scene.Resource("Queue", "SQS::Queue", "")
	t.Run("by a rollback", func(t *testing.T) {
		s := scene.New(t)
		s.Deny("QueueDoesNotExist", lasting(s, 6*time.Second, scene.Match("DeleteQueue")))
		s.Failed(s.Try(events.Request{}, queue, scene.Broken("Queue")), "RESOURCE_FAILED")
		scene.Is(s, "queues", len(queues(s.Rig)), 0)
	})
	t.Run("by the next run", func(t *testing.T) {
		s := scene.New(t)
		s.Up(queue)
		s.Deny("QueueDoesNotExist", lasting(s, 3*time.Second, scene.Match("DeleteQueue")))
		s.With(events.Request{Command: events.Destroy}, queue)
		scene.Is(s, "queues", len(queues(s.Rig)), 0)
	})
	t.Run("but an old one is", func(t *testing.T) {
		s := scene.New(t)
		s.Up(queue)
		s.Clock.Advance(time.Hour)
		s.Deny("QueueDoesNotExist", scene.Match("DeleteQueue"))
		s.With(events.Request{Command: events.Destroy}, queue)
		scene.Is(s, "calls", count(s.Calls(), scene.Match("DeleteQueue")), 1)
	})
}

// G1, D68
func TestACreateWhoseAnswerWasLostIsNotRepeatedWhileListsLag(t *testing.T) {
	s := scene.New(t)
	stale := lasting(s, 10*time.Second, scene.Match("GET /v2/apis"))
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		switch {
		case stale(c):
			return answering(`{"items": []}`)
		case c.Operation == "POST /v2/apis":
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				w.WriteHeader(http.StatusInternalServerError)
			})
		}
		return next
	})
	s.Up(scene.Resource("Api", "ApiGatewayV2::Api", `"Name": "shop", "ProtocolType": "HTTP"`))
	scene.Is(s, "APIs", len(rig.Must(cloud.Client(s.Cloud, apigatewayv2.NewFromConfig).GetApis(t.Context(), &apigatewayv2.GetApisInput{})).Items), 1)
}

func TestANewSecretIsReadAgainUntilItShows(t *testing.T) {
	s := scene.New(t)
	s.Deny("ResourceNotFoundException", lasting(s, 6*time.Second, scene.Match("GetSecretValue")))
	s.Up(scene.Resource("Secret", "SecretsManager::Secret", `"GenerateSecretString": {}`),
		scene.Parameter("Copy", `{"Fn::Sub": "{{resolve:secretsmanager:${Secret}}}"}`))
	s.Truthful()
}

// leftRunning fails a deploy while AWS is still creating a gateway, which depends on a queue.
func leftRunning(s scene.Scene, polls http.Handler, request events.Request, code string) []string {
	all := []string{scene.Resource("Queue", "SQS::Queue", ""), scene.Resource("Gateway", "EC2::TransitGateway", "", scene.After("Queue"))}
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "GetResourceRequestStatus" {
			return polls
		}
		return next
	})
	run := s.Try(request, all...)
	s.Intercept(nil)
	s.Failed(run, code)
	s.Warned(run, "ROLLBACK_WITHHELD", "Gateway")
	scene.Is(s, "queues beneath the running create", len(queues(s.Rig)), 1)
	return all
}

func TestNothingIsRolledBackBeneathARunningCreate(t *testing.T) {
	slow, hasty := answering(`{"ProgressEvent": {"OperationStatus": "IN_PROGRESS"}}`), events.Request{ResourceTimeout: events.List{"1m"}}
	t.Run("the next deploy picks it up", func(t *testing.T) {
		s := scene.New(t)
		s.Up(leftRunning(s, slow, hasty, "RESOURCE_TIMEOUT")...)
		scene.Is(s, "gateways", gateways(s), 1)
	})
	t.Run("also after its polls were refused", func(t *testing.T) {
		s := scene.New(t)
		s.Up(leftRunning(s, scene.Error(sandbox.Call{}, "AccessDeniedException"), events.Request{}, "RESOURCE_FAILED")...)
		scene.Is(s, "gateways", gateways(s), 1)
	})
	t.Run("a rollback must be told to wait for it", func(t *testing.T) {
		s := scene.New(t)
		all, rollback := leftRunning(s, slow, hasty, "RESOURCE_TIMEOUT"), events.Request{Command: events.Rollback, Stacks: []string{"App"}}
		s.Refused(rollback, all, "ROLLBACK_WITHHELD", "--revert-failed")
		rollback.RevertFailed = true
		s.With(rollback, all...)
		scene.Is(s, "resources", gateways(s)+len(queues(s.Rig)), 0)
	})
}

func TestWhatAHandlerLeftOnLagIsDeletedAndMadeAgain(t *testing.T) {
	s := scene.New(t)
	var deleted atomic.Bool
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "DeleteResource" {
			deleted.Store(true)
		}
		if c.Service != "cloudcontrolapi" || deleted.Load() {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			w.WriteHeader(answer.Code)
			_, _ = w.Write(bytes.ReplaceAll(answer.Body.Bytes(), []byte(`"SUCCESS"`), []byte(`"FAILED", "ErrorCode": "InvalidRequest"`)))
		})
	})
	s.Up(scene.Role("Role"), scene.Resource("Gateway", "EC2::TransitGateway", `"Description": `+scene.Att("Role", "Arn")))
	s.Truthful()
	scene.Is(s, "the first was deleted", deleted.Load(), true)
	scene.Is(s, "gateways", gateways(s), 1)
}
