package rollback

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// marked is a policy document that a test can recognize in the cloud.
func marked(mark string, principal bool) string {
	document := Grant
	if principal {
		document = Admit
	}
	return strings.Replace(document, `"Effect"`, `"Sid": "`+mark+`", "Effect"`, 1)
}

// A move is two ways of writing one thing. Each takes a mark, which it puts in the thing's content if it can.
type move struct {
	name     string
	from, to func(mark string) []string
	// removals are the calls that would take the thing away.
	removals []string
}

func renaming(name string, removal string, write func(logicalID, mark string) []string) move {
	return move{name, func(mark string) []string { return write("Old", mark) }, func(mark string) []string { return write("New", mark) },
		[]string{removal}}
}

func moves() []move {
	twoQueues := []string{queue("A", ""), queue("B", "")}
	onQueues := func(logicalID, mark string, queues ...string) string {
		for i := range queues {
			queues[i] = Ref(queues[i])
		}
		return Resource(logicalID, "SQS::QueuePolicy", `"Queues": [`+strings.Join(queues, ", ")+`], `+marked(mark, true))
	}
	ends := `"Protocol": "sqs", "Endpoint": ` + Att("A", "Arn")
	subscription := func(logicalID, more string) []string {
		return []string{queue("A", ""), Resource("Topic", "SNS::Topic", ""),
			Resource(logicalID, "SNS::Subscription", `"TopicArn": `+Ref("Topic")+`, `+ends+more)}
	}
	policy := func(logicalID, mark string) []string {
		return []string{Role("Role"),
			Resource(logicalID, "IAM::Policy", `"PolicyName": "p", "Roles": [`+Ref("Role")+`], `+marked(mark, false))}
	}
	vpc := Resource("Vpc", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`)
	group := func(rules string) string {
		return Resource("Group", "EC2::SecurityGroup", `"GroupDescription": "d", "VpcId": `+Ref("Vpc")+rules)
	}
	traffic := `"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8"`
	rule := func(logicalID, mark string) []string {
		return []string{vpc, group(""),
			Resource(logicalID, "EC2::SecurityGroupIngress", `"GroupId": `+Att("Group", "GroupId")+`, "Description": "`+mark+`", `+traffic)}
	}
	inline := []move{
		{"a policy", func(mark string) []string { return policy("Old", mark) }, func(mark string) []string {
			return []string{Role("Role", `"Policies": [{"PolicyName": "p", `+marked(mark, false)+`}]`)}
		}, []string{"DeleteRolePolicy"}},
		{"a subscription", func(string) []string { return subscription("Old", "") }, func(string) []string {
			return []string{queue("A", ""), Resource("Topic", "SNS::Topic", `"Subscription": [{`+ends+`}]`)}
		}, []string{"Unsubscribe"}},
		{"a rule", func(mark string) []string { return rule("Old", mark) }, func(mark string) []string {
			return []string{vpc, group(`, "SecurityGroupIngress": [{"Description": "` + mark + `", ` + traffic + `}]`)}
		}, []string{"RevokeSecurityGroupIngress"}},
		{"a membership", func(string) []string {
			return []string{Resource("User", "IAM::User", ""), Resource("Team", "IAM::Group", ""),
				Resource("Old", "IAM::UserToGroupAddition", `"GroupName": `+Ref("Team")+`, "Users": [`+Ref("User")+`]`)}
		}, func(string) []string {
			return []string{Resource("User", "IAM::User", `"Groups": [`+Ref("Team")+`]`), Resource("Team", "IAM::Group", "")}
		}, []string{"RemoveUserFromGroup"}},
		{"a link", func(string) []string {
			return []string{Role("Role"), Resource("Managed", "IAM::ManagedPolicy", `"Roles": [`+Ref("Role")+`], `+Grant)}
		}, func(string) []string {
			return []string{Role("Role", `"ManagedPolicyArns": [`+Ref("Managed")+`]`), Resource("Managed", "IAM::ManagedPolicy", Grant)}
		}, []string{"DetachRolePolicy"}},
	}
	all := []move{
		renaming("a bucket policy", "DeleteBucketPolicy", func(logicalID, mark string) []string {
			return []string{Resource("Bucket", "S3::Bucket", ""),
				Resource(logicalID, "S3::BucketPolicy", `"Bucket": `+Ref("Bucket")+`, `+marked(mark, true))}
		}),
		renaming("a queue policy", `"Policy":""`, func(logicalID, mark string) []string {
			return append(slices.Clone(twoQueues), onQueues(logicalID, mark, "A", "B"))
		}),
		renaming("a subscription", "Unsubscribe", func(logicalID, mark string) []string {
			return subscription(logicalID, `, "FilterPolicy": {"k": ["`+mark+`"]}`)
		}),
		renaming("an inline policy", "DeleteRolePolicy", policy),
		renaming("a rule", "RevokeSecurityGroupIngress", rule),
		renaming("a named queue with its policy", "DeleteQueue", func(logicalID, mark string) []string {
			return []string{queue(logicalID, `"QueueName": "orders"`), onQueues(logicalID+"Policy", mark, logicalID)}
		}),
		renaming("a dashboard on Cloud Control", "DeleteResource", func(logicalID, mark string) []string {
			return []string{Resource(logicalID, "CloudWatch::Dashboard", `"DashboardName": "d", "DashboardBody": "{\"k\": \"`+mark+`\"}"`)}
		}),
		{"a policy is split", func(mark string) []string { return append(slices.Clone(twoQueues), onQueues("Old", mark, "A", "B")) },
			func(mark string) []string {
				return append(slices.Clone(twoQueues), onQueues("Old", mark, "A"), onQueues("New", mark, "B"))
			}, []string{`"Policy":""`}},
		{"two policies change places", func(mark string) []string {
			return append(slices.Clone(twoQueues), onQueues("Old", mark+"1", "A"), onQueues("New", mark+"2", "B"))
		}, func(mark string) []string {
			return append(slices.Clone(twoQueues), onQueues("Old", mark+"1", "B"), onQueues("New", mark+"2", "A"))
		}, []string{`"Policy":""`}},
		{"a policy changes its type", func(mark string) []string { return []string{queue("A", ""), onQueues("Old", mark, "A")} },
			func(mark string) []string {
				return []string{queue("A", ""), Resource("Old", "SQS::QueueInlinePolicy", `"Queue": `+Ref("A")+`, `+marked(mark, true))}
			}, []string{`"Policy":""`}},
	}
	for _, m := range inline {
		all = append(all, move{m.name + " moves in", m.from, m.to, m.removals}, move{m.name + " moves out", m.to, m.from, m.removals})
	}
	return all
}

// holdsAsRecorded expects the cloud to have each mark and each list item where state says it is.
func holdsAsRecorded(s Scene, stacks ...string) {
	s.T.Helper()
	for _, stack := range stacks {
		for logicalID, r := range s.State(stack).Resources {
			live, exists := s.Live(r)
			Is(s, logicalID+" exists", exists, true)
			for _, mark := range []string{"first1", "first2", "first", "second1", "second2", "second"} {
				Is(s, logicalID+" has the mark "+mark,
					strings.Contains(value.JSON(live), mark), strings.Contains(value.JSON(r.Properties), mark))
			}
			for property, v := range r.Properties {
				if items, isList := v.([]any); isList {
					got, _ := live[property].([]any)
					Is(s, "the number of "+logicalID+"'s "+property, len(got), len(items))
				}
			}
		}
	}
}

func neverRemoved(s Scene, m move) {
	s.T.Helper()
	for _, call := range s.Calls() {
		for _, removal := range m.removals {
			if !s.Own(call) && strings.Contains(call.Operation+string(call.Body), removal) {
				s.T.Errorf("%s %s took it away", call.Service, call.Operation)
			}
		}
	}
}

func logicalIDs(resources []string) []string {
	var all []string
	for _, r := range resources {
		all = append(all, strings.Split(r, `"`)[1])
	}
	return all
}

// failing adds a resource that fails last, on the sandbox and on moto.
func failing(resources []string) []string {
	return append(slices.Clone(resources),
		Resource("Broken", "IAM::Role", `"AssumeRolePolicyDocument": "not a policy",
			"Policies": [{"PolicyName": "p", "PolicyDocument": {}}]`,
			After(logicalIDs(resources)...)))
}

// movesFor parts the moves. The sandbox has only stand-ins for rules and a queue's inline policy, which it does not tie to their parents.
func movesFor(moto bool) []move {
	return slices.DeleteFunc(moves(), func(m move) bool {
		needsMoto := strings.HasPrefix(m.name, "a rule") || m.name == "a policy changes its type"
		return needsMoto != moto
	})
}

// G3, G6
func TestAThingOutlastsItsMoveAndTheRollbackOfThat(t *testing.T) {
	outlastsEach(t, movesFor(false))
}

func TestOnMotoAThingOutlastsItsMoveAndTheRollbackOfThat(t *testing.T) {
	outlastsEach(t, movesFor(true), rig.OnMoto)
}

func start(t *testing.T, backend ...func(testing.TB) rig.Option) Scene {
	if len(backend) > 0 {
		return New(t, backend[0](t))
	}
	return New(t)
}

func outlastsEach(t *testing.T, all []move, backend ...func(testing.TB) rig.Option) {
	for _, m := range all {
		t.Run(m.name, func(t *testing.T) {
			s := start(t, backend...)
			s.Up(m.from("first")...)
			records := value.JSON(s.State("App").Resources)

			run := s.Try(plain, failing(m.to("second"))...)
			s.Says(s.Failed(run, failed), "Broken")
			Is(s, "errors", len(run.Errors), 1)
			neverRemoved(s, m)
			holdsAsRecorded(s, "App")
			Is(s, "the records after the rollback", value.JSON(s.State("App").Resources), records)

			s.Up(m.to("second")...)
			neverRemoved(s, m)
			holdsAsRecorded(s, "App")
			s.Whole(m.to("second")...)

			last := s.State("App").Resources
			s.Destroy(rig.Resources(m.to("second")...))
			for logicalID, r := range last {
				Is(s, logicalID+" outlasts the destroy", s.Exists(r), false)
			}
		})
	}
}

// G1, G6
func TestAMoveThatStoppedHalfwayCanBeFinishedOrTakenBack(t *testing.T) {
	stopsEachHalfway(t, movesFor(false))
}

func TestOnMotoAMoveThatStoppedHalfwayCanBeFinishedOrTakenBack(t *testing.T) {
	stopsEachHalfway(t, movesFor(true), rig.OnMoto)
}

func stopsEachHalfway(t *testing.T, all []move, backend ...func(testing.TB) rig.Option) {
	for _, m := range all {
		for way, end := range map[string][]string{"finished": m.to("second"), "taken back": m.from("first")} {
			t.Run(m.name+" and is "+way, func(t *testing.T) {
				s := start(t, backend...)
				s.Up(m.from("first")...)
				s.Failed(s.Try(events.Request{NoRollback: true}, failing(m.to("second"))...), failed)
				s.Up(end...)
				neverRemoved(s, m)
				holdsAsRecorded(s, "App")
				s.Whole(end...)
			})
		}
	}
}

// G3
func TestOnlyTheThingsWithoutAnHeirAreRemoved(t *testing.T) {
	s := New(t)
	policy := func(logicalID, queues string) []string {
		return []string{queue("A", ""), queue("B", ""), Resource(logicalID, "SQS::QueuePolicy", `"Queues": [`+queues+`], `+Admit)}
	}
	s.Up(policy("Old", Ref("A")+", "+Ref("B"))...)
	old := s.Of("Old")
	run := s.Up(policy("New", Ref("A"))...)
	Is(s, "the row", s.Row(run, "Old").Note, "partly handed over to New")
	live, _ := s.Live(old)
	Is(s, "the queues with a policy", value.JSON(live["Queues"]), value.JSON([]any{s.Of("A").PhysicalID}))
}

// G3
func TestOnMotoARuleThatMovedIntoItsGroupCanBeRemovedFromIt(t *testing.T) {
	s := New(t, rig.OnMoto(t))
	m := moves()[slices.IndexFunc(moves(), func(m move) bool { return m.name == "a rule moves in" })]
	s.Up(m.from("first")...)
	rule := s.Of("Old")
	s.Up(m.to("first")...)
	s.Up(m.from("first")[:2]...)
	Is(s, "the rule exists", s.Exists(rule), false)
}

func TestARenameShowsAsOneAndLeavesItsReadersAlone(t *testing.T) {
	s := New(t)
	app := func(logicalID string) []string {
		return []string{queue(logicalID, `"QueueName": "orders"`), Parameter("Reader", Ref(logicalID))}
	}
	s.Up(app("Old")...)
	run := s.Up(app("New")...)
	Is(s, "calls", fmt.Sprint(s.Changes()), "[]")
	Is(s, "the new row", s.Row(run, "New").Note, "takes over from Old")
	Is(s, "the old row", s.Row(run, "Old").Note, "handed over to New")
	Is(s, "the reader's row", s.Row(run, "Reader").LogicalID, "")
	s.Whole(app("New")...)
}

func TestARenameOfANamedResourceWithDataIsRefused(t *testing.T) {
	s := New(t)
	bucket := func(logicalID string) []string {
		return []string{Resource(logicalID, "S3::Bucket", `"BucketName": "pages"`)}
	}
	s.Up(bucket("Old")...)
	s.Refused(plain, bucket("New"), "NAME_TAKEN", "Old still stands for", "hold data", "Keep the logical id Old")
	s.Whole(bucket("Old")...)
}

func stacks(resources map[string][]string) fs.FS {
	var all []rig.Stack
	for _, name := range value.Keys(resources) {
		members := append([]string{Parameter("Filler", `"x"`)}, resources[name]...)
		all = append(all, rig.Stack{Name: name, Template: `{"Resources": {` + strings.Join(members, ", ") + `}}`})
	}
	return rig.App(all...)
}

// G3
func TestAThingOutlastsAMoveToAnUnrelatedStack(t *testing.T) {
	policy := func(mark string) []string {
		return []string{Resource("Policy", "S3::BucketPolicy", `"Bucket": "pages", `+marked(mark, true))}
	}
	for _, way := range [][2]string{{"One", "Two"}, {"Two", "One"}} {
		t.Run(way[0]+" to "+way[1], func(t *testing.T) {
			s := New(t)
			from, to := way[0], way[1]
			s.Up(Resource("Bucket", "S3::Bucket", `"BucketName": "pages"`))
			s.Deploy(stacks(map[string][]string{from: policy("first"), to: nil}))

			s.Failed(s.Direct(stacks(map[string][]string{from: nil, to: failing(policy("second"))}), plain), failed)
			holdsAsRecorded(s, from, to)
			Is(s, "the policy is back", s.State(from).Get(state.Resources, "Policy") != nil, true)

			s.Deploy(stacks(map[string][]string{from: nil, to: policy("second")}))
			holdsAsRecorded(s, from, to)
			neverRemoved(s, move{removals: []string{"DeleteBucketPolicy"}})
		})
	}
}

// G3
func TestAThingOutlastsAMoveOutOfANestedStackThatGoes(t *testing.T) {
	s := New(t)
	named := queue("Queue", `"QueueName": "orders"`)
	s.Deploy(rig.App(rig.Stack{
		Name: "App", Nested: map[string]string{"inner.json": `{"Resources": {` + named + `}}`},
		Template: `{"Resources": {` + Resource("Inner", "CloudFormation::Stack", `"TemplateURL": "x"`,
			`"Metadata": {"aws:asset:path": "inner.json"}`) + `}}`,
	}))
	s.Up(named)
	Is(s, "calls", fmt.Sprint(s.Changes()), "[]")
	Is(s, "the nested stack has state", s.State("App~Inner") != nil, false)
	s.Whole(named)
}

// G3
func TestTwoResourcesThatClaimOneThingAreRefused(t *testing.T) {
	record := func(logicalID, name string) string {
		return Resource(logicalID, "Route53::RecordSet",
			`"HostedZoneId": "Z1", "Type": "A", "TTL": 5, "ResourceRecords": ["192.0.2.1"], "Name": "`+name+`"`)
	}
	onBucket := func(logicalID string) string {
		return Resource(logicalID, "S3::BucketPolicy", `"Bucket": `+Ref("Bucket")+`, `+Admit)
	}
	for name, resources := range map[string][]string{
		"letter case":    {Role("One", `"RoleName": "admin"`), Role("Two", `"RoleName": "Admin"`)},
		"a trailing dot": {record("One", "a.example.com"), record("Two", "A.example.com.")},
		"a new parent":   {Resource("Bucket", "S3::Bucket", ""), onBucket("One"), onBucket("Two")},
		"inline": {Role("One", `"RoleName": "r", "Policies": [{"PolicyName": "p", `+Grant+`}]`),
			Resource("Two", "IAM::Policy", `"PolicyName": "P", "Roles": ["r"], `+Grant)},
	} {
		t.Run(name, func(t *testing.T) {
			New(t).Refused(plain, resources, "CLAIMED_TWICE", "One", "Two", "--allow-shared-resources")
		})
	}
	t.Run("two stacks", func(t *testing.T) {
		s, named := New(t), []string{queue("Queue", `"QueueName": "orders"`)}
		s.Says(s.Failed(s.Direct(stacks(map[string][]string{"Dev": named, "Prod": named}), plain), "CLAIMED_TWICE"), "Queue in Dev")
		Is(s, "queues", queues(s), "")
	})
	t.Run("only known at apply", func(t *testing.T) {
		s := New(t)
		s.Failed(s.Try(plain, Role("One", `"Policies": [{"PolicyName": "p", `+Grant+`}]`),
			Resource("Two", "IAM::Policy", `"PolicyName": "p", "Roles": [`+Ref("One")+`], `+Grant)), "CLAIMED_TWICE")
	})
}

func TestResourcesThatShareAThingAlreadyDeployAndCanBeParted(t *testing.T) {
	s := New(t)
	policy := func(logicalID, mark string, more ...string) string {
		return Resource(logicalID, "SQS::QueuePolicy", `"Queues": [`+Ref("Queue")+`], `+marked(mark, true), more...)
	}
	both := []string{queue("Queue", ""), policy("One", "first"), policy("Two", "second", After("One"))}
	s.Warned(s.With(events.Request{AllowSharedResources: true}, both...), "CLAIMED_TWICE")
	s.Whole(both...)
	s.Warned(s.Up(both...), "CLAIMED_TWICE", "Take one of the two out")
	s.Up(both[:2]...)
	holdsAsRecorded(s, "App")
}

// G3
func TestADestroySparesAStackThatSharesAThingWithAProtectedOne(t *testing.T) {
	s := New(t)
	s.Up(Resource("Bucket", "S3::Bucket", `"BucketName": "pages"`))
	template := `{"Resources": {` + Resource("Policy", "S3::BucketPolicy", `"Bucket": "pages", `+Admit) + `}}`
	app := rig.App(rig.Stack{Name: "Dev", Template: template},
		rig.Stack{Name: "Prod", Template: template, Needs: []string{"Dev"}, Properties: value.Object{"terminationProtection": true}})
	s.Succeeded(s.Direct(app, events.Request{AllowSharedResources: true}))
	run := s.Direct(app, events.Request{Command: events.Destroy, IgnoreProtectedDependents: true})
	Is(s, "refusals for the shared policy", len(Coded(run.Errors, "CLAIMED_TWICE")), 1)
	Is(s, "the policy exists", s.Exists(s.Record("Prod", "Policy")), true)
}

func TestALinkMayBeStatedFromBothEndsAndGoesWithTheLast(t *testing.T) {
	s := New(t)
	user := func(groups string) []string {
		return []string{Resource("Team", "IAM::Group", ""), Resource("User", "IAM::User", groups)}
	}
	addition := func(logicalID string) string {
		return Resource(logicalID, "IAM::UserToGroupAddition", `"GroupName": `+Ref("Team")+`, "Users": [`+Ref("User")+`]`)
	}
	s.Up(append(user(`"Groups": [`+Ref("Team")+`]`), addition("One"), addition("Two"))...)
	one, two := s.Of("One"), s.Of("Two")
	s.Up(append(user(""), addition("One"), addition("Two"))...)
	Is(s, "it outlasts one end", s.Exists(one) && s.Exists(two), true)
	s.Up(user("")...)
	// The stand-in has a model for each addition, and either may be the last to go.
	Is(s, "just one of the two deletes it", s.Exists(one) != s.Exists(two), true)
}

func TestOnMotoAReplacedRuleForTheSamePortIsRevoked(t *testing.T) {
	s := New(t, rig.OnMoto(t))
	app := moves()[slices.IndexFunc(moves(), func(m move) bool { return m.name == "a rule" })].from("first")
	s.Up(app...)
	old := s.Of("Old")
	app[2] = strings.Replace(app[2], "10.0.0.0/8", "10.1.0.0/16", 1)
	s.Up(app...)
	Is(s, "the old rule exists", s.Exists(old), false)
}
