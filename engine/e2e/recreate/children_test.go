package recreate

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// R84
func TestAChildThatNamesItsParentByALiteralComesBack(t *testing.T) {
	s := New(t)
	const arn = `"arn:aws:lambda:us-east-1:123456789012:function:named`
	f := family{parent: "Fn", resources: FunctionFamily(`"FunctionName": "named"`), children: []string{"ByName", "ByARN", "ByAlias"}}
	s.Up(f.resources...)
	f.resources = append(f.resources, Permission("ByName", `"named"`), Permission("ByARN", arn+`"`),
		strings.Replace(Permission("ByAlias", arn+`:live"`), `"Type"`, After("Alias")+`, "Type"`, 1))
	s.Up(f.resources...)
	f.flip(s)
}

// R83
func TestChildrenFollowAParentToANewID(t *testing.T) {
	s := New(t)
	s.Up(FunctionFamily()...)
	f := families["function"]
	f.resources = FunctionFamily(`"FunctionName": "renamed"`)
	f.flip(s)
	Is(s, "the alias is the new function's", strings.HasSuffix(s.Of("Alias").PhysicalID, ":renamed:live"), true)
}

// R83
func TestChildrenMayChangeOrLeaveWithTheirParentsRecreate(t *testing.T) {
	s := New(t)
	s.Up(Role("Role"), Function(), Permission("Changed", Ref("Fn")), Permission("Dropped", Ref("Fn")), Permission("Target", Ref("Fn")))
	dropped := s.Of("Dropped")
	next := []string{Role("Role"), Function(), Permission("Changed", Ref("Fn"), `"SourceAccount": "123456789012"`), Permission("Target", Ref("Fn"))}
	run := s.With(ToCC("Fn", "Target"), next...)
	s.Ran(run, "Changed", "create sdk")
	s.Ran(run, "Target", "create cc-api")
	Is(s, "the changed permission", s.Holds("Changed", "SourceAccount"), "123456789012")
	Is(s, "the dropped permission exists", s.Exists(dropped), false)
	Is(s, "deleted", run.Stacks[0].Deleted, 1)
	s.Whole(next...)
}

func sharedPolicy() []string {
	return []string{Role("A"), Role("B"), Resource("Shared", "IAM::Policy", `"PolicyName": "shared", "Roles": [`+Ref("A")+`, `+Ref("B")+`], `+Grant)}
}

// R84
func TestAPolicyOfSeveralParentsIsWrittenToAll(t *testing.T) {
	s := New(t)
	s.Up(sharedPolicy()...)
	for _, request := range []events.Request{ToCC("A"), {RecreateViaSdkProvider: []string{"A"}, RecreateViaCcAPI: []string{"B"}}} {
		s.With(request, sharedPolicy()...)
		Is(s, "the policies of both roles", policiesOf(s, "A")+" "+policiesOf(s, "B"), "shared shared")
		s.Whole(sharedPolicy()...)
	}
}

// R85, R87
func TestStateListsNothingThatAWSRemoved(t *testing.T) {
	s := New(t)
	all := append(sharedPolicy(),
		Resource("Own", "IAM::Policy", `"PolicyName": "own", "Roles": [`+Ref("A")+`], `+Grant),
		Resource("Managed", "IAM::ManagedPolicy", `"Roles": [`+Ref("A")+`], `+Grant))
	s.Up(all...)
	name := s.Of("A").PhysicalID
	s.Deny("", Match("CreateResource"))
	run := s.Try(events.Request{RecreateViaCcAPI: []string{"A"}, NoRollback: true}, all...)
	s.Says(s.Failed(run, "RESOURCE_FAILED"), "missing")
	s.Truthful()
	Is(s, "state lists the role or its policy", s.Lists("A") || s.Lists("Own"), false)
	Is(s, "the shared policy's roles", slices.Equal(s.Of("Shared").Properties["Roles"].([]any), []any{s.Of("B").PhysicalID}), true)
	Is(s, "the managed policy's roles", len(s.Of("Managed").Properties["Roles"].([]any)), 0)

	s.Intercept(nil)
	s.Refused(ToCC("A"), all, invalid, "did not finish", "without the flag")
	s.Up(all...)
	Is(s, "the role's name", s.Of("A").PhysicalID, name)
	Is(s, "its policies", policiesOf(s, "A"), "own shared")
	s.Whole(all...)
}

func TestWhatAChildNeedsComesBeforeItsParentsDelete(t *testing.T) {
	s := New(t)
	s.Up(TopicFamily()...)
	next := TopicFamily()
	next[1] = Resource("Queue", "SQS::Queue", `"QueueName": "renamed"`)
	s.Deny("", Match("CreateQueue"))
	run := s.Try(ToCC("Topic"), next...)
	s.Failed(run, "RESOURCE_FAILED")
	s.Ran(run, "Topic", "")
	s.Whole(TopicFamily()...)
}

// R88
func TestAFunctionURLIsWarnedOfAndNotCreatedAgain(t *testing.T) {
	s := New(t)
	all := []string{Role("Role"), Function(), Resource("URL", "Lambda::Url", `"AuthType": "NONE", "TargetFunctionArn": `+Att("Fn", "Arn"))}
	s.Up(all...)
	run := s.With(ToCC("Fn"), all...)
	s.Warned(run, "RECREATE_LOSES", "URL", "not created again")
	s.Ran(run, "URL", "")
}

func people() []string {
	return []string{
		Resource("Group", "IAM::Group", ""), Resource("Joined", "IAM::Group", ""), Resource("User", "IAM::User", `"Groups": [`+Ref("Group")+`]`),
		Resource("Membership", "IAM::UserToGroupAddition", `"GroupName": `+Ref("Joined")+`, "Users": [`+Ref("User")+`]`),
		Resource("UserInline", "IAM::Policy", `"PolicyName": "user", "Users": [`+Ref("User")+`], `+Grant),
		Resource("GroupInline", "IAM::Policy", `"PolicyName": "group", "Groups": [`+Ref("Group")+`], `+Grant),
		Resource("Managed", "IAM::ManagedPolicy", `"Users": [`+Ref("User")+`], "Groups": [`+Ref("Group")+`], `+Grant),
		Resource("Attached", "IAM::ManagedPolicy", Grant), Role("Role", `"ManagedPolicyArns": [`+Ref("Attached")+`]`),
		Resource("Profile", "IAM::InstanceProfile", `"Roles": [`+Ref("Role")+`]`),
	}
}

// R82, R86, R87
func TestOnMotoEveryLinkOfAPrincipalIsRestored(t *testing.T) {
	onMoto := rig.OnMoto(t)
	for _, parent := range []string{"User", "Group", "Joined", "Role", "Attached"} {
		t.Run(parent, func(t *testing.T) {
			s := New(t, onMoto)
			s.Up(people()...)
			for range 2 {
				request, _ := otherRoute(s, parent)
				run := s.With(request, people()...)
				Is(s, "warnings of lost links", len(Coded(run.Warnings, "PROVIDER_WARNING")), 0)
				for logicalID, links := range map[string][]string{
					"User": {"Groups"}, "Membership": {"Users"}, "UserInline": {"Users"}, "GroupInline": {"Groups"},
					"Managed": {"Users", "Groups"}, "Role": {"ManagedPolicyArns"}, "Profile": {"Roles"},
				} {
					for _, link := range links {
						Is(s, logicalID+"'s "+link, s.Holds(logicalID, link), `["`+s.Of(logicalID).Properties[link].([]any)[0].(string)+`"]`)
					}
				}
				s.Whole(people()...)
			}
		})
	}
}

// R81, R82
func TestThePoliciesOfAUserAGroupAndARoleAreCreatedAgain(t *testing.T) {
	s := New(t)
	all := people()[:3]
	all = append(all, Role("Role"))
	for _, parent := range []string{"User", "Group", "Role"} {
		all = append(all,
			Resource(parent+"Inline", "IAM::Policy", `"PolicyName": "inline", "`+parent+`s": [`+Ref(parent)+`], `+Grant),
			Resource(parent+"Policy", "IAM::"+parent+"Policy", `"PolicyName": "policy", "`+parent+`Name": `+Ref(parent)+`, `+Grant))
	}
	s.Up(all...)
	for _, parent := range []string{"User", "Group", "Role"} { // the sandbox would keep what it only models
		policy := s.Of(parent + "Policy")
		rig.Must(cloud.Client(s.Cloud, cloudcontrol.NewFromConfig).DeleteResource(t.Context(), &cloudcontrol.DeleteResourceInput{TypeName: &policy.Type, Identifier: &policy.PhysicalID}))
	}
	run := s.With(ToCC("User", "Group", "Role"), all...)
	for _, parent := range []string{"User", "Group", "Role"} {
		s.Ran(run, parent+"Inline", "create sdk")
		s.Ran(run, parent+"Policy", "create cc-api")
	}
	s.Whole(all...)
}

// R86
func TestAPrincipalIsUnlinkedBeforeCloudControlDeletesIt(t *testing.T) {
	s := New(t)
	s.Up(RoleFamily()...)
	s.With(ToCC("Role"), RoleFamily()...)
	s.With(ToSDK("Role"), RoleFamily()...)
	calls := s.Calls()
	detach := slices.IndexFunc(calls, func(c sandbox.Call) bool { return c.Operation == "DetachRolePolicy" })
	Is(s, "a detach came before the delete", detach >= 0 && detach < slices.IndexFunc(calls, Match("DeleteResource")), true)
}
