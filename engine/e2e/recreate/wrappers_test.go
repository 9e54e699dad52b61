package recreate

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// fleet is of a type that only CloudFormation serves. Its name is create-only.
func fleet(name, description string, attributes ...string) string {
	return Resource("Fleet", "AppStream::Fleet", fmt.Sprintf(`"Name": %q, "InstanceType": "small", "Description": %s`, name, description), attributes...)
}

func canaryFamily(version string) []string {
	return []string{
		Role("Role"), Function(`"Description": "` + version + `"`),
		Resource("Group", "CodeDeploy::DeploymentGroup", `"ApplicationName": "a", "DeploymentGroupName": "g", "ServiceRoleArn": `+Att("Role", "Arn")),
		Resource(version, "Lambda::Version", `"FunctionName": `+Ref("Fn"), `"DeletionPolicy": "Retain"`),
		Resource("Alias", "Lambda::Alias", `"Name": "live", "FunctionName": `+Ref("Fn")+`, "FunctionVersion": `+Att(version, "Version"),
			`"UpdatePolicy": {"CodeDeployLambdaAliasUpdate": {"ApplicationName": "a", "DeploymentGroupName": `+Ref("Group")+`}}`),
	}
}

func liveStacks(s Scene) []types.Stack {
	return rig.Must(cloudformation.NewFromConfig(s.Config()).DescribeStacks(s.T.Context(), &cloudformation.DescribeStacksInput{})).Stacks
}

// sentTemplates lists the templates of the last run's calls of an operation.
func sentTemplates(s Scene, operation string) (bodies []string) {
	for _, c := range s.Calls() {
		if Match("cloudformation " + operation)(c) {
			bodies = append(bodies, rig.Must(url.ParseQuery(string(c.Body))).Get("TemplateBody"))
		}
	}
	return bodies
}

func TestAWrappersPlanSaysWhyAndWaitsForApproval(t *testing.T) {
	s := New(t, rig.Approval("destructive"))
	run := s.Await(s.Upload(rig.Resources(fleet("a", `"d"`)), plain), events.AwaitingApproval)
	const why = "neither an SDK provider nor Cloud Control serves its type"
	Is(s, "the reason", s.Row(run, "Fleet").RouteReason, why)
	concerns := report.Concerns(s.Review(run))
	Is(s, "the approver's list", len(concerns) == 1 && concerns[0].Topic == report.Wrapped && concerns[0].Items[0].Detail == why, true)
	Is(s, "stacks before the approval", len(liveStacks(s)), 0)
}

// G2
func TestAWrappedResourceIsReplacedByASecondWrapperBeforeTheFirstGoes(t *testing.T) {
	s := New(t)
	reader := Parameter("Reader", Ref("Fleet"))
	s.Up(fleet("a", `"d"`), reader)
	first := s.Of("Fleet")
	s.Ran(s.Up(fleet("a", `"e"`), reader), "Fleet", "update cloudformation")
	s.Whole(fleet("a", `"e"`), reader)

	run := s.Try(plain, fleet("b", `"e"`), reader, Broken("Reader"))
	s.Ran(run, "Fleet", "create cloudformation, undo record, undo delete cloudformation")
	Is(s, "the wrapper after a rollback", s.Of("Fleet").Wrapper(), first.Wrapper())

	run = s.Up(fleet("b", `"e"`), reader)
	changes := s.Changes()
	Is(s, "the row", s.Row(run, "Fleet").Replacement, events.Replaced)
	Is(s, "the calls", strings.Join(changes, ", "), "cloudformation CreateStack, ssm PutParameter, cloudformation DeleteStack")
	Is(s, "what the reader has", s.Holds("Reader", "Value"), s.Of("Fleet").PhysicalID)
	Is(s, "a new id", s.Of("Fleet").PhysicalID != first.PhysicalID, true)
	s.Up(Parameter("Reader", `"none"`))
	Is(s, "stacks at the end", len(liveStacks(s)), 0)
}

func TestAnAttributeThatALaterDeployReadsBecomesAnOutput(t *testing.T) {
	s := New(t)
	mesh := Resource("Mesh", "AppMesh::Mesh", `"MeshName": "m"`)
	s.Up(mesh)
	run := s.Up(mesh, Parameter("Reader", Att("Mesh", "Arn")))
	s.Ran(run, "Mesh", "update cloudformation")
	Is(s, "an ARN is read", strings.HasPrefix(s.Holds("Reader", "Value"), "arn:"), true)
	s.Whole(mesh, Parameter("Reader", Att("Mesh", "Arn")))
	s.Ran(s.Up(mesh), "Mesh", "")
}

func TestARetainedResourceKeepsItsWrapperAndAChangedPolicyCounts(t *testing.T) {
	s := New(t)
	const retain = `"DeletionPolicy": "Retain"`
	other := Parameter("Other", `"v"`)
	s.Up(fleet("a", `"d"`, retain), other)
	s.Up(fleet("a", `"d"`), other)
	s.Up(other)
	Is(s, "stacks after a delete", len(liveStacks(s)), 0)
	s.Up(fleet("a", `"d"`, retain), other)
	wrapper := s.Of("Fleet").Wrapper()
	Is(s, "the row names the stack", strings.Contains(s.Row(s.Up(other), "Fleet").Note, wrapper), true)
	Is(s, "stacks after a retain", len(liveStacks(s)), 1)
}

// G4
func TestAWrapperGetsNoEchoValuesAsParametersAndTheStacksTags(t *testing.T) {
	s := New(t)
	app := rig.App(rig.Stack{Name: "App", Template: `{"Parameters": {"Word": {"Type": "String", "NoEcho": true}}, "Resources": {` +
		fleet("a", Ref("Word")) + `}}`})
	s.Succeeded(s.Send(events.Request{Parameters: map[string]string{"Word": "hunter2"}, Tags: map[string]string{"team": "a"}}, app))
	bodies, stack := sentTemplates(s, "CreateStack"), liveStacks(s)[0]
	Is(s, "a template without the secret", len(bodies) == 1 && !strings.Contains(bodies[0], "hunter2"), true)
	Is(s, "the parameter as it is shown", *stack.Parameters[0].ParameterValue, "****")
	Is(s, "the tag", len(stack.Tags) == 1 && *stack.Tags[0].Value == "a", true)
}

func TestADeployedAliasGetsItsCanaryOnlyOnRequest(t *testing.T) {
	s := New(t)
	s.With(events.Request{NoCloudFormationRoute: true}, canaryFamily("V1")...)
	run := s.Up(canaryFamily("V2")...)
	s.Ran(run, "Alias", "update sdk")
	s.Warned(run, "POLICY_IGNORED", "--recreate-via-cloudformation Alias")

	run = s.With(events.Request{RecreateViaCloudFormation: events.List{"Alias"}}, canaryFamily("V2")...)
	s.Ran(run, "Alias", "delete sdk, create cloudformation")
	s.Whole(canaryFamily("V2")...)
	s.Refused(ToCC("Fn"), canaryFamily("V2"), "RECREATE_TARGETS_INVALID", "Alias is in a CloudFormation stack")

	before := s.Holds("Alias", "FunctionVersion")
	s.Ran(s.Try(plain, append(canaryFamily("V3"), Broken("Alias"))...), "Alias", "update cloudformation, undo update cloudformation")
	bodies := sentTemplates(s, "UpdateStack")
	Is(s, "only the way forward is a canary", len(bodies) == 2 && strings.Contains(bodies[0], "CodeDeploy") && !strings.Contains(bodies[1], "CodeDeploy"), true)
	Is(s, "the version after a rollback", s.Holds("Alias", "FunctionVersion"), before)

	s.Ran(s.With(ToSDK("Alias"), canaryFamily("V2")...), "Alias", "delete cloudformation, create sdk")
	Is(s, "stacks at the end", len(liveStacks(s)), 0)
}

func TestAnUpdateThatTakesHoursIsAwaited(t *testing.T) {
	s := New(t)
	s.Up(fleet("a", `"d"`))
	end, updated := s.Clock.Now().Add(3*time.Hour), make(chan struct{})
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		select {
		case <-updated:
			if Match("cloudformation DescribeStacks")(c) && s.Clock.Now().Before(end) {
				return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					_, _ = fmt.Fprint(w, "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackStatus>UPDATE_IN_PROGRESS"+
						"</StackStatus></member></Stacks></DescribeStacksResult></DescribeStacksResponse>")
				})
			}
		default:
			if Match("cloudformation UpdateStack")(c) {
				close(updated)
			}
		}
		return next
	})
	s.Ran(s.Up(fleet("a", `"e"`)), "Fleet", "update cloudformation")
	Is(s, "it was awaited", s.Clock.Now().After(end), true)
}

func TestAFailedCreateSaysWhyAndLeavesNoStack(t *testing.T) {
	s := New(t)
	run := s.Try(plain, Resource("Remote", "CloudFormation::Stack", `"TemplateURL": "https://s3.amazonaws.com/absent/t.json"`))
	s.Says(s.Failed(run, "RESOURCE_FAILED"), "ROLLBACK_COMPLETE", "S3")
	Is(s, "stacks", len(liveStacks(s)), 0)
}

func TestWhatNeedsTheWholeStackIsNamedWithItsPathAndARecipe(t *testing.T) {
	s := New(t)
	path := `"Metadata": {"aws:cdk:path": "App/It"}`
	p := s.Refused(plain, []string{Resource("It", "CloudFormation::WaitCondition", "", path)}, "UNSUPPORTED_RESOURCE_TYPE", "custom resource")
	Is(s, "the wait condition's path", p.ConstructPath, "App/It")
	p = s.Refused(plain, []string{Resource("It", "SQS::Queue", `"Fn::Transform": {"Name": "Mine"}`, path)}, "UNSUPPORTED_TEMPLATE", "Mine", "TemplateURL")
	Is(s, "the macro's path", p.ConstructPath, "App/It")
	run := s.Up(Resource("It", "EC2::LaunchTemplate", `"LaunchTemplateData": {"UserData": {"Fn::Base64": "cfn-signal -e 0"}}`, path))
	s.Warned(run, "POLICY_IGNORED", "cfn-signal", "health check")
	Is(s, "the signal's path", slices.ContainsFunc(run.Warnings, func(p events.Problem) bool { return p.ConstructPath == "App/It" }), true)
}

func TestDriftReadsAWrappedResourceFromItsOwnService(t *testing.T) {
	s := New(t)
	s.Up(canaryFamily("V1")...)
	drift := func() events.StackDrift { return rig.Must(s.Engine.Drift(t.Context(), events.Request{All: true}))[0] }
	Is(s, "without drift", len(drift().Drifted)+len(drift().Unknown), 0)

	s.Rewrite(func(stack *state.Stack) { stack.Resources["Alias"].Properties["FunctionVersion"] = "9" })
	drifted := drift().Drifted
	Is(s, "the alias differs", len(drifted) == 1 && drifted[0].Properties[0].Path == "FunctionVersion", true)
	s.Failed(s.Direct(nil, events.Request{Command: events.Drift, Revert: true}), "DRIFT_NOT_REVERTED")

	wrapper := s.Of("Alias").Wrapper()
	rig.Must(cloudformation.NewFromConfig(s.Config()).DeleteStack(t.Context(), &cloudformation.DeleteStackInput{StackName: &wrapper}))
	s.CloudFormationStack(wrapper) // waits
	Is(s, "it is gone with its wrapper", drift().Drifted[0].Gone, true)
}
