package wrapper

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	token    = "0123456789abcdef0123456789abcdef"
	stackARN = "arn:aws:cloudformation:us-east-1:111111111111:stack/w/1"
	innerARN = "arn:aws:cloudformation:us-east-1:111111111111:stack/w-inner/2"
)

// answer is what CloudFormation says to one call. With a code, it is an error.
type answer struct{ action, body, code string }

func accepts(action string) answer {
	return answer{action: action, body: "<StackId>" + stackARN + "</StackId>"}
}

func refuses(action, code, message string) answer { return answer{action, message, code} }

var absent = refuses("DescribeStacks", "ValidationError", "Stack with id w does not exist")

// shows is a stack that was last updated at a minute, by an operation.
func shows(status string, minute int, operation string) answer {
	output := func(key, text string) string {
		return "<member><OutputKey>" + key + "</OutputKey><OutputValue>" + text + "</OutputValue></member>"
	}
	return answer{action: "DescribeStacks", body: fmt.Sprintf("<Stacks><member><StackId>%s</StackId><StackName>w</StackName>"+
		"<StackStatus>%s</StackStatus><LastUpdatedTime>2026-01-01T00:%02d:00Z</LastUpdatedTime><Outputs>%s</Outputs></member></Stacks>",
		stackARN, status, minute, output("Ref", "id")+output("Operation", operation))}
}

// tells lists events, newest first, each as "physical id|type|status|reason".
func tells(events ...string) answer {
	var body strings.Builder
	for _, e := range events {
		part := strings.Split(html.EscapeString(e), "|")
		fmt.Fprintf(&body, "<member><LogicalResourceId>Fn</LogicalResourceId><PhysicalResourceId>%s</PhysicalResourceId>"+
			"<ResourceType>%s</ResourceType><ResourceStatus>%s</ResourceStatus><ResourceStatusReason>%s</ResourceStatusReason></member>",
			part[0], part[1], part[2], part[3])
	}
	return answer{action: "DescribeStackEvents", body: "<StackEvents>" + body.String() + "</StackEvents>"}
}

type method func(context.Context, resource.Request) (resource.Result, error)

// play calls a method until it ends, 20 seconds apart, against a script that it must follow to its end.
func play(t *testing.T, call method, props value.Object, script ...answer) (result resource.Result, sent []url.Values, err error) {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		action, next := r.FormValue("Action"), refuses("", "Unscripted", "")
		if len(sent) < len(script) {
			next = script[len(sent)]
		}
		if sent = append(sent, r.Form); action != next.action {
			t.Errorf("call %d is %s, want %q", len(sent), action, next.action)
		}
		if next.code != "" {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>", next.code, next.body)
			return
		}
		_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, next.body)
	}))
	r := resource.Request{
		Cloud: cloud.NewSession(aws.Config{
			Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
			Retryer: func() aws.Retryer { return aws.NopRetryer{} },
		}, "111111111111"),
		Stack: "App~Inner", LogicalID: "It", Type: "AWS::Lambda::Alias", ID: "id", Token: token, Now: time.Unix(1e9, 0),
		Attributes: value.Object{catalog.WrapperKey: stackARN}, Properties: props, Unrevealed: props,
	}
	for result, err = call(t.Context(), r); err == nil && result.Handle != ""; result, err = call(t.Context(), r) {
		r.Handle, r.Now = result.Handle, r.Now.Add(20*time.Second)
	}
	if server.Close(); len(sent) != len(script) {
		t.Errorf("it made %d calls of %d, and ended with %v", len(sent), len(script), err)
	}
	return result, sent, err
}

func TestAnOperationEndsAsItsStackDoes(t *testing.T) {
	t.Parallel()
	var p Provider
	const stackType = "AWS::CloudFormation::Stack"
	old, done, working := shows("UPDATE_COMPLETE", 1, "earlier"), shows("UPDATE_COMPLETE", 2, token), shows("UPDATE_IN_PROGRESS", 2, "earlier")
	made, rolledBack, stuck := shows("CREATE_COMPLETE", 0, token), shows("UPDATE_ROLLBACK_COMPLETE", 2, "earlier"), shows("UPDATE_ROLLBACK_FAILED", 1, "")
	create, update, remove := accepts("CreateStack"), accepts("UpdateStack"), accepts("DeleteStack")
	throttled := refuses("DescribeStacks", "Throttling", "Rate exceeded")
	// A replay's handle is for Create.
	replay := func(ctx context.Context, r resource.Request) (resource.Result, error) {
		if r.Handle != "" {
			return p.Create(ctx, r)
		}
		return p.Replay(ctx, r)
	}
	for name, c := range map[string]struct {
		call   method
		script []answer
		id     string
		says   string
	}{
		"a new stack is unseen, then throttled": {p.Create, []answer{create, absent, throttled, shows("CREATE_IN_PROGRESS", 0, ""), made}, "id", ""},
		"the name is our own earlier request's": {p.Create, []answer{refuses("CreateStack", "AlreadyExistsException", ""), made}, "id", ""},
		"a new stack never shows":               {p.Create, []answer{create, absent, absent, absent}, "", "was deleted while"},
		"a replay finds the stack":              {replay, []answer{made, made}, "id", ""},
		"a replay does not trust a stale read":  {replay, []answer{absent, refuses("CreateStack", "TokenAlreadyExistsException", ""), made}, "id", ""},
		"a replay of a rejected create":         {replay, []answer{absent, refuses("CreateStack", "ValidationError", "bad")}, "", "does not exist"},
		"a create fails inside a nested stack": {p.Create, []answer{
			create, shows("ROLLBACK_IN_PROGRESS", 0, ""), shows("ROLLBACK_COMPLETE", 0, ""),
			tells(innerARN+"|"+stackType+"|CREATE_FAILED|Embedded stack failed", stackARN+"|"+stackType+"|CREATE_IN_PROGRESS|"),
			tells(innerARN+"|"+stackType+"|DELETE_IN_PROGRESS|", "f|AWS::Lambda::Function|CREATE_FAILED|no subnet",
				"r|AWS::IAM::Role|CREATE_FAILED|Resource creation cancelled"),
		}, stackARN, "ROLLBACK_COMPLETE: Fn (AWS::Lambda::Function): no subnet"},
		"a transform fails": {p.Create, []answer{
			create, shows("ROLLBACK_COMPLETE", 0, ""), tells(stackARN + "|" + stackType + "|ROLLBACK_IN_PROGRESS|Transform failed"),
		}, stackARN, "Transform failed"},
		"the events may not be read": {p.Create, []answer{
			create, shows("ROLLBACK_FAILED", 0, ""), refuses("DescribeStackEvents", "AccessDenied", ""),
		}, stackARN, "ROLLBACK_FAILED"},

		"the old success is read again":   {p.Update, []answer{old, update, old, old, working, done}, "id", ""},
		"the old failure is read again":   {p.Update, []answer{rolledBack, update, rolledBack, done}, "id", ""},
		"an earlier call has landed":      {p.Update, []answer{working, done}, "id", ""},
		"another operation is waited out": {p.Update, []answer{working, old, update, done}, "id", ""},
		"it is busier than it was read": {p.Update, []answer{
			old, refuses("UpdateStack", "ValidationError", "Stack:w is in UPDATE_IN_PROGRESS state and can not be updated."), old, update, done,
		}, "id", ""},
		"nothing differs":        {p.Update, []answer{old, refuses("UpdateStack", "ValidationError", "No updates are to be performed.")}, "id", ""},
		"the stack is gone":      {p.Update, []answer{shows("DELETE_COMPLETE", 1, "")}, "", "does not exist"},
		"the update never shows": {p.Update, []answer{old, update, old, old, old}, "", resource.ErrUnobserved.Error()},
		"an earlier failure is not this one's": {p.Update, []answer{
			old, update, rolledBack, tells("a|A::B::C|UPDATE_FAILED|today", stackARN+"|"+stackType+"|UPDATE_IN_PROGRESS|", "a|A::B::C|UPDATE_FAILED|last week"),
		}, "", ": today"},
		"it would be replaced": {p.Update, []answer{
			old, update, rolledBack, tells("a|A::B::C|UPDATE_FAILED|Action denied by stack policy: Statement [#2] does not allow [Update:Replace]"),
		}, "", "would have to replace it"},
		"a stuck rollback is continued": {p.Update, []answer{stuck, accepts("ContinueUpdateRollback"), stuck, rolledBack, update, done}, "id", ""},
		"and sticks again": {p.Update, []answer{
			stuck, accepts("ContinueUpdateRollback"), shows("UPDATE_ROLLBACK_IN_PROGRESS", 1, ""), stuck, tells("a|A::B::C|UPDATE_FAILED|gone"),
		}, "", "UPDATE_ROLLBACK_FAILED: gone"},

		"a delete waits for an update": {p.Delete, []answer{working, done, remove, done, shows("DELETE_IN_PROGRESS", 2, ""), shows("DELETE_COMPLETE", 2, "")}, "", ""},
		"a failed delete is repeated":  {p.Delete, []answer{shows("DELETE_FAILED", 1, ""), remove, shows("DELETE_FAILED", 1, ""), absent}, "", ""},
		"a delete fails": {p.Delete, []answer{
			old, remove, shows("DELETE_FAILED", 1, ""), tells("a|A::B::C|DELETE_FAILED|in use"),
		}, "", "DELETE_FAILED: in use"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, _, err := play(t, c.call, value.Object{}, c.script...)
			if result.ID != c.id || (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %q and %v, want %q and %q", result.ID, err, c.id, c.says)
			}
		})
	}
}

func TestAFailedCanaryIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	script := []answer{
		shows("CREATE_COMPLETE", 0, ""), accepts("UpdateStack"), shows("UPDATE_ROLLBACK_COMPLETE", 2, ""), tells("a|A::B::C|UPDATE_FAILED|alarm"),
	}
	for wantRetry, props := range map[bool]value.Object{true: {}, false: {catalog.UpdatePolicyKey: value.Object{"CodeDeployLambdaAliasUpdate": value.Object{}}}} {
		_, _, err := play(t, Provider{}.Update, props, script...)
		if _, retried := errors.AsType[*resource.Reported](err); retried != wantRetry || !fault.Is(err, fault.ResourceFailed) {
			t.Errorf("%v: %v may be retried: %v", props, err, retried)
		}
	}
}

func TestANewWrapperForbidsReplacementAndARemovedTagGoes(t *testing.T) {
	t.Parallel()
	_, sent, _ := play(t, Provider{}.Create, value.Object{}, accepts("CreateStack"), shows("CREATE_COMPLETE", 0, token))
	var policy value.Object
	if err := value.Decode([]byte(sent[0].Get("StackPolicyBody")), &policy); err != nil || !strings.Contains(value.JSON(policy), "Update:Replace") {
		t.Errorf("the stack policy is %v: %v", policy, err)
	}
	if name := sent[0].Get("StackName"); name != "wrapped-App-Inner-It-0123456789ab" {
		t.Errorf("the name is %s", name)
	}
	_, sent, _ = play(t, Provider{}.Update, value.Object{}, shows("CREATE_COMPLETE", 0, ""), accepts("UpdateStack"), shows("UPDATE_COMPLETE", 1, token))
	if !sent[1].Has("Tags") {
		t.Error("an update without Tags leaves the old ones")
	}
}
