package recreate

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const audit = "arn:aws:iam::aws:policy/SecurityAudit"

var attachingAudit = Match("AttachRolePolicy", "SecurityAudit")

// audited deploys a role, to which someone else then attaches a managed policy.
func audited(s Scene) Scene {
	s.Up(Role("Role"))
	rig.Must(iamOf(s).AttachRolePolicy(s.T.Context(), &iam.AttachRolePolicyInput{RoleName: &s.Of("Role").PhysicalID, PolicyArn: new(audit)}))
	return s
}

func stillAudited(s Scene) {
	s.T.Helper()
	Is(s, "the role's policies", policiesOf(s, "Role"), "SecurityAudit")
	Is(s, "resources that are owed links", len(s.State("App").Own.Detached), 0)
}

func putInline(s Scene, name string) {
	rig.Must(iamOf(s).PutRolePolicy(s.T.Context(), &iam.PutRolePolicyInput{
		RoleName: &s.Of("Role").PhysicalID, PolicyName: &name, PolicyDocument: new(strings.TrimPrefix(Grant, `"PolicyDocument": `)),
	}))
}

// R87
func TestOutsideManagedPoliciesComeBackAndOtherLinksAreNamedInThePlan(t *testing.T) {
	s := audited(New(t))
	s.Up(RoleFamily()...)
	for _, request := range []events.Request{ToCC("Role"), ToSDK("Role")} {
		putInline(s, "by-hand")
		run := s.With(request, RoleFamily()...)
		planned := s.Review(run).Warnings
		Is(s, "what is linked again", strings.HasSuffix(Coded(planned, "RECREATE_RELINKS")[0].Message, `: managed policy "`+audit+`"`), true)
		Is(s, "what is lost", strings.HasSuffix(Coded(planned, "RECREATE_LOSES")[0].Message, `: inline policy "by-hand"`), true)
		Is(s, "warnings of the delete", len(Coded(run.Warnings, "PROVIDER_WARNING")), 1)
		s.Warned(run, "RECREATE_CAUTION", "Principal")
		Is(s, "the role's policies", policiesOf(s, "Role"), "ReadOnlyAccess SecurityAudit inline own")
		s.Whole(RoleFamily()...)
	}
}

// R86
func TestALinkThatTheTemplateDropsWithTheRecreateStaysAway(t *testing.T) {
	s := New(t)
	s.Up(RoleFamily()...)
	s.With(ToCC("Role"), Role("Role"), Resource("Managed", "IAM::ManagedPolicy", Grant))
	attached := rig.Must(iamOf(s).ListAttachedRolePolicies(t.Context(), &iam.ListAttachedRolePoliciesInput{RoleName: &s.Of("Role").PhysicalID}))
	Is(s, "attached policies", len(attached.AttachedPolicies), 0)
}

// R85, R87
func TestOutsideLinksOutlastARecreateThatFails(t *testing.T) {
	t.Parallel()
	deleting := func(c sandbox.Call) bool { return c.Operation == "DeleteRole" }
	for name, refused := range map[string]func(sandbox.Call) bool{"the delete": deleting, "the create": Match("CreateResource")} {
		for _, noRollback := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, without a rollback: %t", name, noRollback), func(t *testing.T) {
				s := audited(New(t))
				s.Deny("", refused)
				s.Failed(s.Try(events.Request{RecreateViaCcAPI: []string{"Role"}, NoRollback: noRollback}, Role("Role")), "RESOURCE_FAILED")
				s.Intercept(nil)
				if noRollback {
					s.Up(Role("Role"))
				}
				stillAudited(s)
			})
		}
	}
}

func TestASecondTryKeepsTheLinksThatAFailedDeleteTook(t *testing.T) {
	s := audited(New(t))
	s.Deny("", func(c sandbox.Call) bool { return c.Operation == "DeleteRole" })
	s.Failed(s.Try(events.Request{RecreateViaCcAPI: []string{"Role"}, NoRollback: true}, Role("Role")), "RESOURCE_FAILED")
	s.Intercept(nil)
	s.With(ToCC("Role"), Role("Role"))
	stillAudited(s)
}

func TestALaterResourceInheritsNoLinksFromItsLogicalID(t *testing.T) {
	s := audited(New(t))
	s.Deny("", Match("CreateResource"))
	s.Failed(s.Try(events.Request{RecreateViaCcAPI: []string{"Role"}, NoRollback: true}, Role("Role")), "RESOURCE_FAILED")
	s.Intercept(nil)
	s.Up(topic())
	s.Up(topic(), Role("Role"))
	Is(s, "the new role's policies", policiesOf(s, "Role"), "")
}

func TestALinkWaitsUntilIAMShowsTheNewRole(t *testing.T) {
	s := audited(New(t))
	var tries atomic.Int32
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if attachingAudit(c) && tries.Add(1) <= 3 {
			return Error(c, "NoSuchEntity")
		}
		return next
	})
	s.With(ToCC("Role"), Role("Role"))
	stillAudited(s)
}

func TestALinkWhoseOtherEndHasGoneIsAWarning(t *testing.T) {
	s := audited(New(t))
	s.Deny("NoSuchEntity", attachingAudit, Match("GetPolicy", "SecurityAudit"))
	s.Warned(s.With(ToCC("Role"), Role("Role")), "PROVIDER_WARNING", "SecurityAudit", "no longer exists")
	s.Whole(Role("Role"))
}

// R85, R87
func TestOutsideLinksOutlastAKillAnywhere(t *testing.T) {
	t.Parallel()
	for n, killed := 1, true; killed; n++ {
		killed = false
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			k := &killer{left: n, counts: func(c sandbox.Call) bool { return c.Mutating }}
			s, started := audited(Scene{Rig: rig.New(t, k.wrap)}), make(chan string, 1)
			k.final = func() { s.States.Execution(rig.Must(s.Store.Run(t.Context(), <-started)).Execution).Stop() }
			s.Intercept(k.after)
			id := s.Upload(rig.Resources(Role("Role")), ToCC("Role"))
			started <- id
			s.Await(id)
			s.Intercept(nil)
			k.mu.Lock()
			killed = k.killed
			k.mu.Unlock()
			s.Clock.Advance(3 * time.Minute) // the lease runs out
			s.Up(Role("Role"))
			stillAudited(s)
		})
	}
}

// R87
func TestOnMotoLinksFromAnotherStackComeBack(t *testing.T) {
	s := New(t, rig.OnMoto(t))
	own := []string{Role("Role"), Resource("User", "IAM::User", ""), Resource("Group", "IAM::Group", ""), Resource("Policy", "IAM::ManagedPolicy", Grant)}
	s.Up(own...)
	list := func(logicalID string) string { return `["` + s.Of(logicalID).PhysicalID + `"]` }
	s.Deploy(rig.App(rig.Stack{Name: "Other", Template: template("",
		Resource("Granted", "IAM::ManagedPolicy", `"Roles": `+list("Role")+`, "Users": `+list("User")+`, "Groups": `+list("Group")+`, `+Grant),
		Resource("Profile", "IAM::InstanceProfile", `"Roles": `+list("Role")),
		Resource("Member", "IAM::User", `"Groups": `+list("Group")+`, "ManagedPolicyArns": `+list("Policy")),
		Resource("Team", "IAM::Group", ""), Resource("Joining", "IAM::UserToGroupAddition", `"GroupName": `+Ref("Team")+`, "Users": `+list("User")))}))
	for _, request := range []events.Request{ToCC("Role", "User", "Group", "Policy"), ToSDK("Role", "User", "Group", "Policy")} {
		run := s.With(request, own...)
		Is(s, "warnings of lost links", len(Coded(run.Warnings, "PROVIDER_WARNING"))+len(Coded(run.Warnings, "RECREATE_LOSES")), 0)
		for logicalID, links := range map[string][]string{
			"Granted": {"Roles", "Users", "Groups"}, "Profile": {"Roles"}, "Member": {"Groups", "ManagedPolicyArns"}, "Joining": {"Users"},
		} {
			record := s.Record("Other", logicalID)
			live, _ := s.Live(record)
			for _, link := range links {
				Is(s, logicalID+"'s "+link, fmt.Sprint(live[link]), fmt.Sprint(record.Properties[link]))
			}
		}
	}
}

// R87
func TestThePlanNamesWhatWasLinkedByHandAndNotWhatComesBack(t *testing.T) {
	t.Parallel()
	linksAreNamed(t)
}

func TestOnMotoThePlanNamesWhatWasLinkedByHand(t *testing.T) {
	linksAreNamed(t, rig.OnMoto(t))
}

func linksAreNamed(t *testing.T, options ...rig.Option) {
	for kind, c := range map[string]struct {
		parent    string
		resources []string
		link      func(logicalID, parentID string) string
	}{
		"permission": {"Fn", []string{Role("Role"), Function()}, func(logicalID, id string) string { return Permission(logicalID, id) }},
		"subscription": {"Topic", []string{topic()}, func(logicalID, id string) string {
			return Resource(logicalID, "SNS::Subscription", `"Protocol": "sqs", "Endpoint": "arn:aws:sqs:us-east-1:123456789012:q", "TopicArn": `+id)
		}},
		"resource policy #queue": {"Queue", []string{Resource("Queue", "SQS::Queue", "")}, func(logicalID, id string) string {
			return Resource(logicalID, "SQS::QueuePolicy", `"Queues": [`+id+`], `+Admit)
		}},
		"resource policy #bucket": {"Bucket", []string{bucket("")}, func(logicalID, id string) string {
			return Resource(logicalID, "S3::BucketPolicy", `"Bucket": `+id+`, `+Admit)
		}},
	} {
		t.Run(kind, func(t *testing.T) {
			s := New(t, options...)
			declared := append([]string{c.link("Own", Ref(c.parent))}, c.resources...)
			s.Up(declared...)
			Is(s, "warnings about its own child", len(Coded(s.With(ToCC(c.parent), declared...).Warnings, "RECREATE_LOSES")), 0)

			s.Rewrite(func(stack *state.Stack) { delete(stack.Resources, "Own") }) // so nothing records it
			lost := Coded(s.Review(s.With(ToSDK(c.parent), c.resources...)).Warnings, "RECREATE_LOSES")
			words, _, _ := strings.Cut(kind, " #")
			Is(s, fmt.Sprintf("%v names it", lost), len(lost) == 1 && strings.Contains(lost[0].Message, "come back: "+words), true)
		})
	}
}

// R87
func TestOnMotoThePlanNamesALogGroupsFilters(t *testing.T) {
	s := New(t, rig.OnMoto(t))
	s.Up(logs())
	rig.Must(cloud.Client(s.Cloud, cloudwatchlogs.NewFromConfig).PutMetricFilter(t.Context(), &cloudwatchlogs.PutMetricFilterInput{
		LogGroupName: &s.Of("Logs").PhysicalID, FilterName: new("errors"), FilterPattern: new("ERROR"),
		MetricTransformations: []types.MetricTransformation{{MetricName: new("n"), MetricNamespace: new("app"), MetricValue: new("1")}},
	}))
	s.Warned(s.With(ToCC("Logs"), logs()), "RECREATE_LOSES", `metric filter "errors"`)
}

func TestLinksThatAreOnlyNamedStopNoRecreateIfTheyCannotBeListed(t *testing.T) {
	s := New(t)
	s.Up(topic())
	s.Deny("AuthorizationError", Match("ListSubscriptionsByTopic"))
	s.Warned(s.With(ToCC("Topic"), topic()), "RECREATE_LOSES", "could not be listed")
}
