package apps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// handler answers for every function, and keeps the requests.
type handler struct {
	serve cfn.CustomResourceLambdaFunction

	mu   sync.Mutex
	seen []cfn.Event
}

func (h *handler) option(o *local.Options) {
	function := sandbox.Function(runtime.NewHandler(func(ctx context.Context, e cfn.Event) (string, error) {
		h.mu.Lock()
		h.seen = append(h.seen, e)
		h.mu.Unlock()
		return h.serve(ctx, e)
	}).Invoke)
	o.Sandbox.Functions = func(string) http.Handler { return function }
}

// requests gives those since it was last asked.
func (h *handler) requests() []cfn.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen := h.seen
	h.seen = nil
	return seen
}

func (h *handler) expect(t *testing.T, want ...string) []cfn.Event {
	t.Helper()
	seen := h.requests()
	var got []string
	for _, e := range seen {
		got = append(got, strings.TrimSpace(string(e.RequestType)+" "+e.PhysicalResourceID))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the handler got %q, want %q", got, want)
	}
	return seen
}

// echo takes the id from the property Name, and gives the properties as data.
var echo = cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
	if reason, ok := e.ResourceProperties["Fail"].(string); ok && e.RequestType != cfn.RequestDelete {
		return e.PhysicalResourceID, nil, errors.New(reason)
	}
	return fmt.Sprint(e.ResourceProperties["Name"]), e.ResourceProperties, nil
})

// withHandler is a stack with a function, and the custom resource Thing.
func withHandler(name, props string, members ...member) rig.Stack {
	return stack(name, append(members,
		resource("Role", "AWS::IAM::Role", `"AssumeRolePolicyDocument": {"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}`),
		resource("Policy", "AWS::IAM::Policy", `"PolicyName": "work", "Roles": [{"Ref": "Role"}], "PolicyDocument": {"Statement": [{"Effect": "Allow", "Action": "ssm:*", "Resource": "*"}]}`),
		resource("Function", "AWS::Lambda::Function", `"Role": `+getAtt("Role", "Arn")+`, "Runtime": "nodejs22.x", "Handler": "index.handler", "Code": {"ZipFile": "//"}`),
		resource("Thing", "Custom::Thing", `"ServiceToken": `+getAtt("Function", "Arn")+`, `+props))...)
}

func scratchIsEmpty(r *rig.Rig) {
	r.T.Helper()
	out := rig.Must(r.Cloud.S3().ListObjectVersions(r.T.Context(), &s3.ListObjectVersionsInput{Bucket: &r.Store.Bucket, Prefix: new("stackrun/scratch/")}))
	if n := len(out.Versions) + len(out.DeleteMarkers); n > 0 {
		r.T.Errorf("%d versions of answers are left", n)
	}
}

// D25, D29, D45, D46, D47, D48
func TestACustomResourceIsCreatedUpdatedReplacedAndDeleted(t *testing.T) {
	t.Parallel()
	h := &handler{serve: echo}
	r := rig.New(t, h.option)
	deploy := func(name string, size int) *events.Run {
		return r.Succeeded(upload(r, rig.App(withHandler("App", fmt.Sprintf(`"Name": %q, "Size": %d, "Deep": [{"On": true}]`, name, size),
			probe("Id", ref("Thing")), probe("Size", getAtt("Thing", "Size")), probe("Name", getAtt("Thing", "Name")))), events.Request{}))
	}
	slow(r, "PutRolePolicy")
	precedes(t, deploy("one", 1), "create Policy", "create Thing")
	holds(r, map[string]string{"Id": "one", "Size": "1"})
	e := h.expect(t, "Create")[0]
	if e.ResourceType != "Custom::Thing" || e.LogicalResourceID != "Thing" || !strings.Contains(e.StackID, ":stack/App/") || value.JSON(e.ResourceProperties["Deep"]) != `[{"On":"true"}]` {
		t.Errorf("the request was %+v", e)
	}

	deploy("one", 1)
	h.expect(t)
	if run := deploy("one", 2); run.Stacks[0].Updated != 2 { // the readers of what stayed are skipped
		t.Errorf("the run did %+v", run.Operations)
	}
	if e := h.expect(t, "Update one")[0]; e.OldResourceProperties["Size"] != "1" || e.ResourceProperties["Size"] != "2" {
		t.Errorf("the request was %+v", e)
	}
	holds(r, map[string]string{"Id": "one", "Size": "2"})

	precedes(t, deploy("two", 2), "update Id", "delete Thing")
	if e := h.expect(t, "Update one", "Delete one")[1]; e.ResourceProperties["Name"] != "one" {
		t.Errorf("the old resource was deleted with %v", e.ResourceProperties)
	}
	holds(r, map[string]string{"Id": "two", "Name": "two"})

	run := r.Succeeded(r.Direct(nil, events.Request{Command: events.StateDestroy}))
	h.expect(t, "Delete two")
	precedes(t, run, "delete Thing", "delete Policy")
	scratchIsEmpty(r)
}

// D46
func TestAnAnswerIsAwaitedAcrossSlices(t *testing.T) {
	t.Parallel()
	// The answer comes only once the slice that sent the request, and the next, have ended.
	var (
		mu      sync.Mutex
		waiting []cfn.Event
		slices  int
	)
	h := &handler{serve: func(_ context.Context, e cfn.Event) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		waiting = append(waiting, e)
		return "", nil
	}}
	r := rig.New(t, h.option, func(o *local.Options) {
		o.Wrap = func(next local.Invoke) local.Invoke {
			return func(ctx context.Context, name string, in []byte) ([]byte, error) {
				out, err := next(ctx, name, in)
				mu.Lock()
				defer mu.Unlock()
				if name == "apply" && len(waiting) > 0 {
					if slices++; slices == 2 {
						rig.Must(echo(ctx, waiting[0]))
					}
				}
				return out, err
			}
		}
	})
	run := r.Succeeded(upload(r, rig.App(withHandler("App", `"Name": "late"`, probe("Name", getAtt("Thing", "Name")))), events.Request{}))
	if h.expect(t, "Create"); len(run.Operations) != 5 {
		t.Errorf("the run did %+v", run.Operations)
	}
	holds(r, map[string]string{"Name": "late"})
	scratchIsEmpty(r)
}

// D47, T17
func TestNoEchoDataReachesItsReadersAndOnlyTheVault(t *testing.T) {
	t.Parallel()
	w, h := new(witness), &handler{serve: func(_ context.Context, e cfn.Event) (string, error) {
		response := cfn.NewResponse(&e)
		response.Status, response.PhysicalResourceID, response.NoEcho, response.Data = cfn.StatusSuccess, "id", true, map[string]any{"Key": password}
		return "", response.Send()
	}}
	r := rig.New(t, w.option, h.option)
	members := []member{probe("First", getAtt("Thing", "Key")), output("Key", getAtt("Thing", "Key"))}
	for _, later := range [][]member{nil, {probe("Later", `{"Fn::Sub": "key=${Thing.Key}"}`)}} {
		run := r.Succeeded(upload(r, rig.App(withHandler("App", `"Name": "n"`, slices.Concat(members, later)...)), events.Request{}))
		if got := string(run.Stacks[0].Outputs["Key"]); got != `"***"` {
			t.Errorf("the output is shown as %s", got)
		}
	}
	h.expect(t, "Create")
	holds(r, map[string]string{"First": password, "Later": "key=" + password})
	if w.sawNo(r, password) != 1 || r.Record("App", "Thing").Attributes["Key"] != value.Mask {
		t.Error("the data is not masked in state and kept in the vault")
	}
}

// D41, D47, D49
func TestAHandlersFailureIsNamedAndRolledBack(t *testing.T) {
	t.Parallel()
	h := &handler{serve: echo}
	r := rig.New(t, h.option)
	deploy := func(props string) *events.Run { return upload(r, rig.App(withHandler("App", props)), events.Request{}) }
	if p := r.Failed(deploy(`"Name": "one", "Fail": "the disk is full"`), "CUSTOM_RESOURCE_FAILED"); p.Resource != "Thing" || !strings.Contains(p.Message, "the disk is full") {
		t.Errorf("the error is %+v", p)
	}
	// Its policy was new, so it had three attempts. Each is followed by the Delete that a failed Create gets.
	var kinds []cfn.RequestType
	for _, e := range h.requests() {
		kinds = append(kinds, e.RequestType)
	}
	if !slices.Equal(kinds, slices.Repeat([]cfn.RequestType{cfn.RequestCreate, cfn.RequestDelete}, 3)) || len(stateNames(r)) > 0 {
		t.Errorf("the handler got %v, and state has %v", kinds, stateNames(r))
	}

	r.Succeeded(deploy(`"Name": "one"`))
	r.Clock.Advance(time.Hour)
	r.Failed(deploy(`"Name": "one", "Fail": "AccessDenied: not authorized"`), "CUSTOM_RESOURCE_FAILED")
	seen := h.expect(t, "Create", "Update one", "Update one", "Update one", "Update one")
	if undo := seen[4]; undo.ResourceProperties["Fail"] != nil || undo.OldResourceProperties["Fail"] == nil || seen[1].ResponseURL == seen[2].ResponseURL {
		t.Errorf("the handler got %+v", seen)
	}
	unchanged(r, rig.App(withHandler("App", `"Name": "one"`)), events.Request{})
	scratchIsEmpty(r)
}

// D49
func TestAHandlerWaitsForItsPolicyAndIsRetriedInANewContainer(t *testing.T) {
	t.Parallel()
	var r *rig.Rig
	var restarted atomic.Bool
	var firstRun atomic.Pointer[time.Time]
	h := &handler{serve: cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
		firstRun.CompareAndSwap(nil, new(r.Clock.Now()))
		if e.RequestType == cfn.RequestCreate && !restarted.Load() {
			return "half", nil, errors.New("exit status 1")
		}
		return "whole", nil, nil
	})}
	r = rig.New(t, h.option)
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Mutating && strings.HasSuffix(c.Operation, "/configuration") {
			restarted.Store(true)
		}
		return next
	})
	run := r.Deploy(rig.App(withHandler("App", `"Name": "one"`)))
	h.expect(t, "Create", "Delete half", "Create")
	policy := run.Operations[slices.IndexFunc(run.Operations, func(op events.Operation) bool { return op.LogicalID == "Policy" })]
	if age := firstRun.Load().Sub(policy.Ended); age < 12*time.Second || r.Record("App", "Thing").PhysicalID != "whole" {
		t.Errorf("the handler first ran %s after its policy was put, and made %s", age, r.Record("App", "Thing").PhysicalID)
	}
	scratchIsEmpty(r)
}

// D46, D47
func TestASilentHandlerTimesOut(t *testing.T) {
	t.Parallel()
	h := &handler{serve: func(context.Context, cfn.Event) (string, error) { return "", nil }}
	r := rig.New(t, h.option)
	run := upload(r, rig.App(withHandler("App", `"ServiceTimeout": 90`)), events.Request{})
	if r.Failed(run, "CUSTOM_RESOURCE_TIMEOUT"); !hasCode(run.Warnings, "RESOURCE_UNCONFIRMED") || run.Ended.Sub(run.Started) < 90*time.Second {
		t.Errorf("the run is %s", value.JSON(run))
	}
	h.expect(t, "Create")
}

// D49
func TestADeleteDoesWithoutAHandlerThatIsGone(t *testing.T) {
	t.Parallel()
	h := &handler{serve: echo}
	r, app := rig.New(t, h.option), rig.App(withHandler("App", `"Name": "one"`))
	r.Deploy(app)
	rig.Must(cloud.Client(r.Cloud, lambda.NewFromConfig).DeleteFunction(t.Context(), &lambda.DeleteFunctionInput{FunctionName: &r.Record("App", "Function").PhysicalID}))
	if run := r.Destroy(app); !hasCode(run.Warnings, "PROVIDER_WARNING") || len(stateNames(r)) > 0 {
		t.Errorf("the run warns of %+v and leaves %v", run.Warnings, stateNames(r))
	}
	h.expect(t, "Create")
}

// This is how the CDK's crossRegionReferences work.
func TestAParameterThatACustomResourceWritesIsReadAtApply(t *testing.T) {
	t.Parallel()
	var r *rig.Rig
	h := &handler{serve: cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
		for name, v := range e.ResourceProperties["Exports"].(map[string]any) {
			putParameter(r, rig.Region, name, v.(string), ssmtypes.ParameterTypeString)
		}
		return "writer", nil, nil
	})}
	r = rig.New(t, h.option)
	for _, text := range []string{"first", "second"} {
		producer := withHandler("Producer", `"Exports": `+string(rig.Must(json.Marshal(map[string]string{"/cdk/exports/Arn": text}))))
		consumer := stack("Consumer", probe("Read", quoted("{{resolve:ssm:/cdk/exports/Arn}}")))
		producer.Region, consumer.Needs = "eu-west-1", []string{"Producer"}
		r.Deploy(rig.App(producer, consumer))
		holds(r, map[string]string{"Read": text})
		unchanged(r, rig.App(producer, consumer), events.Request{})
	}
}
