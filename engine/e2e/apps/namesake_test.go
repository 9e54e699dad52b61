package apps

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// cloudFormationRuns has CloudFormation hold stacks of these names and statuses.
func cloudFormationRuns(r *rig.Rig, statuses map[string]string) {
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		member := func(name string) string {
			return "<member><StackName>" + name + "</StackName><StackStatus>" + statuses[name] + "</StackStatus></member>"
		}
		form, _ := url.ParseQuery(string(c.Body))
		result := ""
		switch name := form.Get("StackName"); {
		case c.Operation == "DescribeStacks" && statuses[name] != "":
			result = "<Stacks>" + member(name) + "</Stacks>"
		case c.Operation == "ListStacks":
			for name := range statuses {
				result += member(name)
			}
			result = "<StackSummaries>" + result + "</StackSummaries>"
		default:
			return next
		}
		return answer(http.StatusOK, fmt.Sprintf("<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", c.Operation, result))
	})
}

func callsOf(r *rig.Rig, operation string) int {
	return len(slices.DeleteFunc(r.Calls(), func(c sandbox.Call) bool { return c.Operation != operation }))
}

const plainQueue = `"Queue": {"Type": "AWS::SQS::Queue"}`

func TestAStackThatCloudFormationRunsIsNotDeployedASecondTime(t *testing.T) {
	t.Parallel()
	r, app := rig.New(t), rig.Resources(plainQueue)
	for status, hint := range map[string]string{
		"UPDATE_COMPLETE":        "`stackrun import App --migrate-from-cloudformation`",
		"UPDATE_IN_PROGRESS":     "Wait until CloudFormation has finished",
		"UPDATE_ROLLBACK_FAILED": "repair it there",
		"DELETE_IN_PROGRESS":     "has deleted its resources",
	} {
		cloudFormationRuns(r, map[string]string{"App": status})
		if problem := r.Failed(r.Direct(app, events.Request{}), "STACK_IN_CLOUDFORMATION"); !strings.Contains(problem.Next, hint) {
			t.Errorf("%s: the hint is %q", status, problem.Next)
		}
	}
	r.Failed(r.Await(r.Upload(app, events.Request{})), "STACK_IN_CLOUDFORMATION")
	if changes := r.Changes(); len(changes) > 0 || r.State("App") != nil {
		t.Fatalf("a refused deploy did %v", changes)
	}

	r.Succeeded(r.Await(r.Upload(app, events.Request{IgnoreCloudformationStack: true})))
	r.Deploy(rig.Resources(plainQueue, `"Other": {"Type": "AWS::SQS::Queue"}`))
	if n := callsOf(r, "DescribeStacks"); n > 0 {
		t.Errorf("CloudFormation was asked %d times despite the flag, or about a stack that has state", n)
	}
}

func TestACloudFormationStackWithoutResourcesStopsNothing(t *testing.T) {
	t.Parallel()
	r, app := rig.New(t), rig.Resources(plainQueue)
	for _, status := range []string{"ROLLBACK_COMPLETE", "REVIEW_IN_PROGRESS"} {
		cloudFormationRuns(r, map[string]string{"App": status})
		r.Deploy(app)
		r.Destroy(app)
	}
}

func TestADeployThatMayNotAskCloudFormationOnlyWarns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "DescribeStacks" {
			return next
		}
		return answer(http.StatusForbidden, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>")
	})
	run := r.Deploy(rig.Resources(plainQueue))
	if !slices.ContainsFunc(run.Warnings, func(p events.Problem) bool { return p.Code == "CLOUDFORMATION_UNCHECKED" }) {
		t.Errorf("the warnings are %+v", run.Warnings)
	}
}

func TestManyNewStacksShareOneListingOfCloudFormation(t *testing.T) {
	t.Parallel()
	r, statuses := rig.New(t), map[string]string{}
	var stacks []rig.Stack
	for i := range 30 {
		stacks = append(stacks, rig.Stack{Name: fmt.Sprint("S", i), Template: `{"Resources": {` + plainQueue + `}}`})
		if i%2 == 0 {
			statuses[stacks[i].Name] = "CREATE_COMPLETE"
		}
	}
	cloudFormationRuns(r, statuses)
	run := r.Direct(rig.App(stacks...), events.Request{})
	for _, problem := range run.Errors {
		if problem.Code != "STACK_IN_CLOUDFORMATION" || statuses[problem.Stack] == "" {
			t.Errorf("got %+v", problem)
		}
	}
	if n := callsOf(r, "DescribeStacks"); len(run.Errors) != len(statuses) || n > 8 {
		t.Errorf("%d of %d stacks were refused, after %d calls by name", len(run.Errors), len(statuses), n)
	}
}
