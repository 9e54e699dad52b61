package apps

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func answer(status int, body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// D16, D17, D20, T16
func TestCloudFormationAnswersForWhatNoStateHas(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		result := ""
		switch {
		case c.Operation == "ListExports" && bytes.Contains(c.Body, []byte("NextToken=more")):
			result = `<Exports><member><Name>vpc</Name><Value>vpc-1</Value></member></Exports>`
		case c.Operation == "ListExports":
			result = `<Exports><member><Name>queue-arn</Name><Value>outranked</Value></member></Exports><NextToken>more</NextToken>`
		case c.Operation == "DescribeStacks" && bytes.Contains(c.Body, []byte("StackName=Network")):
			result = `<Stacks><member><Outputs><member><OutputKey>Subnet</OutputKey><OutputValue>subnet-1</OutputValue></member></Outputs></member></Stacks>`
		default:
			return next
		}
		return answer(http.StatusOK, "<"+c.Operation+"Response><"+c.Operation+"Result>"+result+"</"+c.Operation+"Result></"+c.Operation+"Response>")
	})
	r.Deploy(rig.App(exporter))
	app := rig.App(stack("App", probe("Vpc", imported("vpc")), probe("Subnet", outputOf("Network", "Subnet")), probe("Ours", imported("queue-arn"))))

	r.Calls()
	run := r.Direct(app, events.Request{NoCfnFallback: true, IgnoreCloudformationStack: true})
	r.Failed(run, "EXPORT_NOT_FOUND")
	r.Failed(run, "OUTPUT_NOT_FOUND")
	if slices.ContainsFunc(r.Calls(), func(c sandbox.Call) bool { return c.Service == "cloudformation" }) {
		t.Error("--no-cfn-fallback called CloudFormation")
	}

	r.Deploy(app)
	holds(r, map[string]string{"Vpc": "vpc-1", "Subnet": "subnet-1", "Ours": attribute(r, "Producer", "Queue", "Arn")})
	if reads := r.State("App").Reads(); len(reads) != 1 {
		t.Errorf("state records the reads %v", reads)
	}

	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Service == "cloudformation" {
			return answer(http.StatusForbidden, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>not you</Message></Error></ErrorResponse>`)
		}
		return next
	})
	if run := refused(r, app, events.Request{}, "EXPORT_NOT_FOUND", "vpc"); !bytes.Contains([]byte(value.JSON(run)), []byte("not you")) {
		t.Errorf("the run does not say that the lookup failed: %+v", run)
	}
}

// D17, T16
func TestAnotherAccountsOutputIsReadThroughItsRole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	there := r.Reader("210987654321", "reader")
	theirs := &store.Store{Cloud: there.Cloud, Bucket: "cdkd-state-210987654321", Prefix: r.Store.Prefix}
	rig.Must(0, store.CreateBucket(t.Context(), there.Cloud, theirs.Bucket))
	shared := state.New(state.ID{Name: "Shared", Region: rig.Region})
	shared.Outputs = value.Object{"Zone": "Z1", "Token": passwordRef}
	rig.Must(0, theirs.WriteState(t.Context(), shared, time.Now()))
	read := func(name string) rig.Stack {
		return stack("App", probe("Read", outputOf("Shared", name, `"RoleArn": "arn:aws:iam::210987654321:role/reader"`)))
	}

	r.Deploy(rig.App(read("Zone")))
	holds(r, map[string]string{"Read": "Z1"})
	if !slices.ContainsFunc(r.Calls(), func(c sandbox.Call) bool {
		return c.Operation == "AssumeRole" && bytes.Contains(c.Body, []byte("&Policy="))
	}) {
		t.Error("the role was not assumed with a policy that only reads")
	}
	if reads := r.State("App").Reads(); len(reads) > 0 {
		t.Errorf("state records the reads %v", reads)
	}
	refused(r, rig.App(read("Token")), events.Request{}, "CROSS_ACCOUNT_SECRET", "Token")
	refused(r, rig.App(read("Absent")), events.Request{}, "OUTPUT_NOT_FOUND", "Absent")
}

// D8, D21
func TestAnSSMValueIsReadAfterTheRunHasWrittenIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	slow(r, "PutParameter")
	for _, text := range []string{"first", "second"} {
		app := rig.App(
			stack("A", probe("Source", quoted(text)), probe("Within", quoted("{{resolve:ssm:/Source}}"))),
			stack("B", parameter("Typed", `"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/Source"`), probe("Across", ref("Typed"))))
		r.Deploy(app)
		holds(r, map[string]string{"Within": text, "Across": text})
		unchanged(r, app, events.Request{})
	}
}

// D8, D21
func TestAnOutsideSSMValueIsFetchedOnlyIfItIsRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(members ...member) rig.Stack {
		return stack("App", append(members, parameter("List", `"Type": "AWS::SSM::Parameter::Value<List<String>>", "Default": "/list"`))...)
	}
	r.Deploy(rig.App(app(queue("Queue"))))
	reader := rig.App(app(probe("Last", `{"Fn::Select": [1, `+ref("List")+`]}`), probe("Pinned", quoted("{{resolve:ssm:/list:1}}"))))
	refused(r, reader, events.Request{}, "SSM_PARAMETER_UNRESOLVED", "/list")
	for _, last := range []string{"b", "c"} {
		putParameter(r, rig.Region, "/list", "a,"+last, ssmtypes.ParameterTypeStringList)
		r.Deploy(reader)
		holds(r, map[string]string{"Last": last, "Pinned": "a,b"})
	}
}
