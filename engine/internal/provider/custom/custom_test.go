package custom_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/custom"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// env is a sandbox with a function, and a bucket for its answers.
type env struct {
	*providertest.Env
	provider resource.Provider

	mu     sync.Mutex
	events []cfn.Event
}

func start(t *testing.T, handler cfn.CustomResourceLambdaFunction) *env {
	e := &env{}
	function := sandbox.Function(runtime.NewHandler(func(ctx context.Context, event cfn.Event) (string, error) {
		e.mu.Lock()
		e.events = append(e.events, event)
		e.mu.Unlock()
		return handler(ctx, event)
	}).Invoke)
	s, err := sandbox.Start(sandbox.Options{Functions: func(string) http.Handler { return function }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	t.Setenv("STACKRUN_MOTO", s.URL())
	e.Env, e.provider = providertest.New(t), custom.New(e)
	_, err = e.Cloud.S3().CreateBucket(e.Ctx, &s3.CreateBucketInput{Bucket: &e.Name})
	e.Check(err)
	made, err := e.lambda().CreateFunction(e.Ctx, &lambda.CreateFunctionInput{
		FunctionName: &e.Name, Role: new(e.Expand("arn:aws:iam::${account}:role/r")), Code: &types.FunctionCode{ZipFile: []byte("code")},
		Runtime: types.RuntimeProvidedal2023, Handler: new("bootstrap"), Timeout: new(int32(30)),
	})
	e.Check(err)
	e.Set("function", made.FunctionArn)
	return e
}

func (e *env) lambda() *lambda.Client { return cloud.Client(e.Cloud, lambda.NewFromConfig) }

func (e *env) PresignPut(ctx context.Context, name string, ttl time.Duration) (string, error) {
	config := e.Cloud.Config.Copy()
	config.APIOptions = nil // the recorder cannot follow a call that is only signed
	signed, err := s3.NewPresignClient(cloud.NewSession(config, e.Cloud.Account).S3()).
		PresignPutObject(ctx, &s3.PutObjectInput{Bucket: &e.Name, Key: &name}, s3.WithPresignExpires(ttl))
	if err != nil {
		return "", err
	}
	return signed.URL, nil
}

func (e *env) Get(ctx context.Context, name string) ([]byte, error) {
	out, err := e.Cloud.S3().GetObject(ctx, &s3.GetObjectInput{Bucket: &e.Name, Key: &name})
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Body.Close() }()
	return io.ReadAll(out.Body)
}

func (e *env) Purge(ctx context.Context, name string) error {
	_, err := e.Cloud.S3().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &e.Name, Key: &name})
	return err
}

func (e *env) answers() int {
	out, err := e.Cloud.S3().ListObjectsV2(e.Ctx, &s3.ListObjectsV2Input{Bucket: &e.Name})
	e.Check(err)
	return len(out.Contents)
}

// seen are the requests that reached the function.
func (e *env) seen() []cfn.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.events
}

func (e *env) request(props string) resource.Request {
	r := e.Request("Custom::Thing", props)
	r.StackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/Stack/id"
	r.Properties = value.With(r.Properties, e.Expand("${function}"), "ServiceToken")
	return r
}

func answering(id string, err error) cfn.CustomResourceLambdaFunction {
	return cfn.LambdaWrap(func(context.Context, cfn.Event) (string, map[string]any, error) { return id, nil, err })
}

func silent(context.Context, cfn.Event) (string, error) { return "", nil }

func succeed(event cfn.Event, noEcho bool) error {
	answer := cfn.NewResponse(&event)
	answer.Status, answer.PhysicalResourceID, answer.NoEcho, answer.Data = cfn.StatusSuccess, "thing", noEcho, map[string]any{"Key": "hunter22"}
	return answer.Send()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// D45, D46, D47, D48
func TestAHandlerSeesCloudFormationsRequests(t *testing.T) {
	e := start(t, cfn.LambdaWrap(func(_ context.Context, event cfn.Event) (string, map[string]any, error) {
		return "thing-" + event.ResourceProperties["Size"].(string), map[string]any{"Did": event.RequestType}, nil
	}))
	step := func(method func(context.Context, resource.Request) (resource.Result, error), r resource.Request) resource.Result {
		result, err := e.Do(method, r)
		e.Check(err)
		equal(t, "answers before tidying", e.answers(), 1)
		e.Check(e.provider.(resource.Tidier).Tidy(e.Ctx, r))
		equal(t, "answers after tidying", e.answers(), 0)
		return result
	}
	first, second, last := e.request(`{"Size": 1, "Deep": [{"On": true, "Rate": 1.50}]}`), e.request(`{"Size": 2}`), e.request(`{"Size": 1}`)
	created := step(e.provider.Create, first)
	equal(t, "created", created.ID+value.JSON(created.Attributes), `thing-1{"Did":"Create"}`)
	second.ID, second.Previous, last.ID = created.ID, first.Properties, created.ID
	equal(t, "the id after the update", step(e.provider.Update, second).ID, "thing-2")
	step(e.provider.Delete, last)

	sent := e.Expand(`{"Deep":[{"On":"true","Rate":"1.50"}],"ServiceToken":"${function}","Size":"1"}`)
	create, update, remove := e.seen()[0], e.seen()[1], e.seen()[2]
	equal(t, "properties", value.JSON(create.ResourceProperties), sent)
	equal(t, "old properties", value.JSON(update.OldResourceProperties), sent)
	equal(t, "ids", create.PhysicalResourceID+"/"+update.PhysicalResourceID+"/"+remove.PhysicalResourceID, "/thing-1/thing-1")
	equal(t, "kinds", create.RequestType+update.RequestType+remove.RequestType, "CreateUpdateDelete")
	equal(t, "resource", create.ResourceType+" "+create.LogicalResourceID, "Custom::Thing "+first.LogicalID)
	equal(t, "the stack's name", strings.Split(create.StackID, "/")[1], "Stack")
	equal(t, "request ids differ", create.RequestID != update.RequestID, true)
}

// D47
func TestNoEchoDataIsHidden(t *testing.T) {
	e := start(t, func(_ context.Context, event cfn.Event) (string, error) { return "", succeed(event, true) })
	result, err := e.Do(e.provider.Create, e.request(`{}`))
	e.Check(err)
	equal(t, "as stored", value.JSON(result.Attributes), `{"Key":"***"}`)
	equal(t, "for readers", value.Unhide(result.Attributes["Key"]), "hunter22")
}

// D47
func TestEveryKindOfFailureIsNamed(t *testing.T) {
	for _, c := range []struct {
		handler     cfn.CustomResourceLambdaFunction
		code        fault.Code
		message, id string
		unconfirmed bool
	}{
		{answering("half", errors.New("out of widgets")), "CUSTOM_RESOURCE_FAILED", "out of widgets", "half", false},
		{func(_ context.Context, event cfn.Event) (string, error) {
			return "", errors.New("cannot reach " + event.ResponseURL)
		}, "CUSTOM_RESOURCE_FAILED", "X-Amz-Signature=***", "", false},
		{silent, "CUSTOM_RESOURCE_TIMEOUT", "did not answer within 5s", "", true},
		{func(_ context.Context, event cfn.Event) (string, error) { return "", cfn.NewResponse(&event).Send() }, "CUSTOM_RESOURCE_FAILED", "Status", "", true},
	} {
		e := start(t, c.handler)
		result, err := e.Do(e.provider.Create, e.request(`{"ServiceTimeout": "5"}`))
		if !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.message) || result.ID != c.id || errors.Is(err, resource.ErrUnconfirmed) != c.unconfirmed {
			t.Errorf("want %s, %q: got %q, %v", c.code, c.message, result.ID, err)
		}
		equal(t, "invocations", len(e.seen()), 1)
	}
}

// D46
func TestALateAnswerIsAwaitedWithoutASecondRequest(t *testing.T) {
	running, release := make(chan cfn.Event, 1), make(chan struct{})
	defer close(release)
	e := start(t, func(_ context.Context, event cfn.Event) (string, error) {
		running <- event
		<-release
		return "", nil
	})
	r := e.request(`{}`)
	for _, p := range []resource.Provider{custom.Impatient(e), e.provider} {
		waiting, err := p.Create(e.Ctx, r)
		if err != nil || waiting.Handle == "" {
			t.Fatalf("got %+v, %v", waiting, err)
		}
		r.Handle, r.Now = waiting.Handle, r.Now.Add(29*time.Minute)
	}
	e.Check(succeed(<-running, false))
	result, err := e.provider.Create(e.Ctx, r)
	e.Check(err)
	equal(t, "id", result.ID+result.Handle, "thing")
	equal(t, "invocations", len(e.seen()), 1)
}

func TestAnInterruptedCreateIsNeverSentTwice(t *testing.T) {
	e := start(t, answering("thing", nil))
	answered, lost := e.request(`{}`), e.request(`{}`)
	_, err := e.provider.Create(e.Ctx, answered)
	e.Check(err)
	answered.Resumed, lost.Resumed = true, true
	for _, method := range []func(context.Context, resource.Request) (resource.Result, error){e.provider.Find, e.provider.Create} {
		found, err := method(e.Ctx, answered)
		e.Check(err)
		equal(t, "id", found.ID, "thing")

		lost.Now = lost.Started.Add(time.Minute)
		waiting, err := method(e.Ctx, lost)
		equal(t, "it waits while the function could be running", err == nil && waiting.Handle != "", true)
		lost.Now = lost.Started.Add(3 * time.Minute)
		_, err = method(e.Ctx, lost)
		equal(t, "then it is unconfirmed", errors.Is(err, resource.ErrUnconfirmed), true)
	}
	equal(t, "invocations", len(e.seen()), 1)
}

// D45
func TestAFunctionIsInvokedOnlyOnceItIsReady(t *testing.T) {
	e := start(t, answering("thing", nil))
	r := e.request(`{}`)
	for _, state := range []*lambda.GetFunctionConfigurationOutput{{State: types.StatePending}, {LastUpdateStatus: types.LastUpdateStatusInProgress}} {
		e.Stub("GetFunctionConfiguration", state)
		waiting, err := e.provider.Create(e.Ctx, r)
		e.Check(err)
		r.Handle = waiting.Handle
	}
	equal(t, "early invocations", len(e.seen()), 0)
	e.Stub("GetFunctionConfiguration", nil)
	result, err := e.provider.Create(e.Ctx, r)
	e.Check(err)
	equal(t, "id", result.ID, "thing")
}

// D45
func TestATopicCarriesTheRequest(t *testing.T) {
	e := start(t, silent)
	e.Stub("Publish", func(_ *providertest.Env, in any) any {
		var event cfn.Event
		e.Check(value.Decode([]byte(*in.(*sns.PublishInput).Message), &event))
		e.Check(succeed(event, false))
		return &sns.PublishOutput{}
	})
	result, err := e.Do(e.provider.Create, e.Request("Custom::Thing", `{"ServiceToken": "arn:aws:sns:${region}:${account}:handlers"}`))
	e.Check(err)
	equal(t, "id", result.ID, "thing")
	e.Sent(e.Calls(), `Publish {"TopicArn": "arn:aws:sns:${region}:${account}:handlers"}`)
}

// D46, D49
func TestEachAttemptHasItsOwnAnswerAndADenialReadsAsLag(t *testing.T) {
	e := start(t, answering("half", errors.New("AccessDenied: s3:PutObject")))
	r, urls := e.request(`{}`), map[string]bool{}
	for attempt := range 3 {
		r.Attempt = attempt
		_, err := e.Do(e.provider.Create, r)
		reported, ok := errors.AsType[*resource.Reported](err)
		equal(t, "it reads as lag", ok && reported.Class == cloud.Propagating, true)
		path, _, _ := strings.Cut(e.seen()[attempt].ResponseURL, "?")
		urls[path] = true
	}
	equal(t, "response URLs", len(urls), 3)
	e.Check(e.provider.(resource.Tidier).Tidy(e.Ctx, r))
	equal(t, "answers after tidying", e.answers(), 0)
}

// D49
func TestOnlyADeleteDoesWithoutItsFunction(t *testing.T) {
	e := start(t, silent)
	_, err := e.lambda().DeleteFunction(e.Ctx, &lambda.DeleteFunctionInput{FunctionName: &e.Name})
	e.Check(err)
	r := e.request(`{}`)
	_, err = e.provider.Create(e.Ctx, r)
	equal(t, "a create fails", fault.Is(err, "CUSTOM_RESOURCE_FAILED"), true)
	r.ID = "thing"
	if result, err := e.provider.Delete(e.Ctx, r); err != nil || result.Handle != "" || len(result.Warnings) != 1 {
		t.Errorf("delete: got %+v, %v", result, err)
	}
}

func TestTheDeleteAfterAFailedCreateAwaitsItsOwnAnswer(t *testing.T) {
	e := start(t, func(ctx context.Context, event cfn.Event) (string, error) {
		if event.RequestType == cfn.RequestDelete {
			return "", nil
		}
		return answering("half", errors.New("out of widgets"))(ctx, event)
	})
	r := e.request(`{}`)
	failed, _ := e.provider.Create(e.Ctx, r)
	r.ID = failed.ID
	if result, err := e.provider.Delete(e.Ctx, r); err != nil || result.Handle == "" || e.seen()[1].PhysicalResourceID != "half" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestABadTokenOrTimeoutIsRefusedByName(t *testing.T) {
	check := custom.New(nil).(interface{ Check(value.Object) error }).Check
	for want, props := range map[string]value.Object{
		"ServiceToken":   {"ServiceToken": "arn:aws:sqs:us-east-1:123456789012:q"},
		"ServiceTimeout": {"ServiceToken": value.Unknown{}, "ServiceTimeout": "3601"},
	} {
		if err := check(props); !fault.Is(err, fault.InvalidProperty) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
