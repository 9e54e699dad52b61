package rollback

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	theirInbox = "arn:aws:sqs:" + rig.Region + ":" + sandbox.Account + ":their-inbox"
	theirSid   = "OnlyTheyKnowThis"
	ourSid     = "Ours"
)

func document(sid string) string {
	return `"PolicyDocument": {"Statement": [{"Sid": "` + sid + `", "Effect": "Deny", "Principal": "*", "Action": "*", "Resource": "*"}]}`
}

// byHand makes a resource as another team would, and gives a record to read it by.
func byHand(s Scene, typ, props string) *state.Record {
	s.T.Helper()
	r := &state.Record{Type: "AWS::" + typ, ProvisionedBy: events.SDK}
	rig.Must(0, value.Decode([]byte("{"+props+"}"), &r.Properties))
	request := resource.Request{Cloud: s.Cloud, Type: r.Type, LogicalID: "Theirs", Properties: r.Properties, Token: "by-hand"}
	made := rig.Must(provider.SDK()[r.Type].Create(s.T.Context(), request))
	r.PhysicalID, r.Attributes = made.ID, made.Attributes
	return r
}

// holds is all that the cloud says of a resource, or nothing if it is gone.
func holds(s Scene, r *state.Record) string {
	if live, exists := s.Live(r); exists {
		return value.JSON(live)
	}
	return ""
}

// attachment is something that another team has on a parent of theirs, and ours for the same place.
type attachment struct {
	typ string
	// setUp makes the parent, and gives the properties of their resource and ours.
	setUp      func(Scene) (theirs, ours string)
	overwrites bool // as CloudFormation does
}

// policyOn is the setUp of a policy. target is its property that names the parent, whose own name is in nameProperty.
func policyOn(parentType, nameProperty, target string) func(Scene) (theirs, ours string) {
	return func(s Scene) (theirs, ours string) {
		where := fmt.Sprintf(target, theirParent(s, parentType, nameProperty)) + ", "
		return where + document(theirSid), where + document(ourSid)
	}
}

func theirParent(s Scene, typ, nameProperty string) string {
	return byHand(s, typ, fmt.Sprintf("%q: %q", nameProperty, "theirs-"+rig.Unique())).PhysicalID
}

var queuePolicy = attachment{"SQS::QueuePolicy", policyOn("SQS::Queue", "QueueName", `"Queues": [%q]`), true}

var attachments = []attachment{
	queuePolicy,
	{"SNS::TopicPolicy", policyOn("SNS::Topic", "TopicName", `"Topics": [%q]`), true},
	{"S3::BucketPolicy", policyOn("S3::Bucket", "BucketName", `"Bucket": %q`), false},
	{"SNS::Subscription", func(s Scene) (theirs, ours string) {
		both := fmt.Sprintf(`"TopicArn": %q, "Protocol": "sqs", "Endpoint": %q`, theirParent(s, "SNS::Topic", "TopicName"), theirInbox)
		return both, both
	}, false},
}

// attachmentsOnMoto are of types for which the sandbox has only a stand-in.
var attachmentsOnMoto = []attachment{
	{"SQS::QueueInlinePolicy", policyOn("SQS::Queue", "QueueName", `"Queue": %q`), false},
	{"SNS::TopicInlinePolicy", policyOn("SNS::Topic", "TopicName", `"TopicArn": %q`), false},
	{"IAM::UserToGroupAddition", func(s Scene) (theirs, ours string) {
		group := theirParent(s, "IAM::Group", "GroupName")
		member, newcomer := theirParent(s, "IAM::User", "UserName"), theirParent(s, "IAM::User", "UserName")
		return fmt.Sprintf(`"GroupName": %q, "Users": [%q]`, group, member),
			fmt.Sprintf(`"GroupName": %q, "Users": [%q, %q]`, group, newcomer, member)
	}, true},
}

// G3
func TestARollbackPutsBackWhatACreateTookOver(t *testing.T) {
	t.Parallel()
	putsBackEach(t, attachments)
}

// G3
func TestOnMotoARollbackPutsBackWhatACreateTookOver(t *testing.T) {
	t.Parallel()
	putsBackEach(t, attachmentsOnMoto, rig.OnMoto)
}

func putsBackEach(t *testing.T, all []attachment, backend ...func(testing.TB) rig.Option) {
	for _, a := range all {
		t.Run(a.typ, func(t *testing.T) {
			s := start(t, backend...)
			theirProps, ourProps := a.setUp(s)
			theirs := byHand(s, a.typ, theirProps)
			theirs.Properties = value.Object{} // so that a read shows whatever either side has put there
			rig.Must(0, value.Decode([]byte("{"+ourProps+"}"), &theirs.Properties))
			was := holds(s, theirs)

			app := []string{Resource("Guest", a.typ, ourProps, `"DeletionPolicy": "Retain"`), Parameter("Last", `"x"`, After("Guest"))}
			s.Deny("AccessDenied", Match("PutParameter"))
			if !a.overwrites {
				s.Refused(events.Request{}, app, "ALREADY_ATTACHED", "Guest", "--take-over")
			}
			run := s.Try(events.Request{TakeOver: !a.overwrites}, app...)
			s.Ran(run, "Guest", "create sdk, undo delete sdk")
			s.Warned(run, "OVERWRITES", "Guest")
			if note := s.Row(run, "Guest").Note; !strings.HasPrefix(note, "takes over the ") {
				t.Errorf("the plan's row says %q", note)
			}
			if now := holds(s, theirs); now != was || was == "" {
				t.Errorf("before the run AWS held %s, and after its rollback %s", was, now)
			}
		})
	}
}

// G3, G4
func TestWhatWasOverwrittenIsKeptHiddenUntilTheDeployIsComplete(t *testing.T) {
	s := New(t)
	theirProps, ourProps := queuePolicy.setUp(s)
	theirs, ours := byHand(s, queuePolicy.typ, theirProps), Resource("Guest", queuePolicy.typ, ourProps)
	says := func(when, sid string) {
		t.Helper()
		if now := holds(s, theirs); !strings.Contains(now, sid) {
			t.Errorf("%s, the policy is %s", when, now)
		}
	}
	fail := func() {
		s.Failed(s.Try(events.Request{NoRollback: true}, ours, Broken("Guest")), "RESOURCE_FAILED")
		says("after the failed deploy", ourSid)
	}

	fail()
	for _, key := range []string{"state.json", "journal", "/runs/"} {
		if holder := storedWith(s, key, theirSid); holder != "" {
			t.Errorf("%s has their policy in the clear", holder)
		}
	}
	s.With(events.Request{Command: events.Rollback}, ours)
	says("after a later rollback", theirSid)
	fail()
	s.With(events.Request{Command: events.Destroy}, ours)
	says("after a destroy", theirSid)
	fail()
	s.Up(queue("Other", ""))
	says("after a deploy without it", theirSid)

	s.Up(ours)
	says("after a complete deploy", ourSid)
	Is(s, "the kept policy", len(s.Of("Guest").Own.Displaced), 0)
	s.With(events.Request{Command: events.Destroy}, ours)
	Is(s, "the policy after the destroy", holds(s, theirs), "")
}

// storedWith names an object of the state bucket whose key and content have these parts.
func storedWith(s Scene, key, text string) string {
	ctx, api := s.T.Context(), s.Cloud.S3()
	for _, o := range rig.Must(api.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &s.Store.Bucket})).Contents {
		body := rig.Must(api.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.Store.Bucket, Key: o.Key})).Body
		data := rig.Must(io.ReadAll(body))
		_ = body.Close()
		if strings.Contains(aws.ToString(o.Key), key) && bytes.Contains(data, []byte(text)) {
			return aws.ToString(o.Key)
		}
	}
	return ""
}

// G3
func TestAnUpdateThatReachesAnotherQueueIsUndoneThereToo(t *testing.T) {
	s := New(t)
	theirProps, _ := queuePolicy.setUp(s)
	theirs := byHand(s, queuePolicy.typ, theirProps)
	policy := func(queues string) string {
		return Resource("Policy", queuePolicy.typ, `"Queues": [`+queues+`], `+document(ourSid))
	}
	s.Up(queue("Own", ""), policy(Ref("Own")))
	was := holds(s, theirs)

	run := s.Try(events.Request{}, queue("Own", ""), policy(Ref("Own")+`, "`+theirs.PhysicalID+`"`), Broken("Policy"))
	s.Ran(run, "Policy", "update sdk, undo update sdk")
	s.Warned(run, "OVERWRITES", theirs.PhysicalID)
	Is(s, "their policy", holds(s, theirs), was)
	s.Whole(queue("Own", ""), policy(Ref("Own")))
}

// G1, G3
func TestADestroyAlsoLeavesTheQueueThatAFailedUpdateReached(t *testing.T) {
	s := New(t)
	theirProps, _ := queuePolicy.setUp(s)
	theirs := byHand(s, queuePolicy.typ, theirProps)
	was := holds(s, theirs)
	app := func(queues string) []string {
		return []string{queue("Own", ""), Resource("Policy", queuePolicy.typ, `"Queues": [`+queues+`], `+document(ourSid))}
	}
	s.Up(app(Ref("Own"))...)
	s.Deny("AccessDenied", Match("SetQueueAttributes", "-Own-"))
	s.Failed(s.Try(events.Request{NoRollback: true}, app(`"`+theirs.PhysicalID+`", `+Ref("Own"))...), "RESOURCE_FAILED")
	Is(s, "the update reached their queue", strings.Contains(holds(s, theirs), ourSid), true)
	s.Intercept(nil)
	s.With(events.Request{Command: events.Destroy}, app(Ref("Own"))...)
	Is(s, "their policy", holds(s, theirs), was)
}

// G2, G3
func TestAParentThatIsKnownOnlyAtApplyIsNotOverwrittenUnasked(t *testing.T) {
	s := New(t)
	theirProps, _ := queuePolicy.setUp(s)
	theirs := byHand(s, queuePolicy.typ, theirProps)
	was := holds(s, theirs)
	app := []string{
		Parameter("Finder", `"`+theirs.PhysicalID+`"`),
		Resource("Guest", queuePolicy.typ, `"Queues": [`+Att("Finder", "Value")+`], `+document(ourSid)),
	}
	s.Says(s.Failed(s.Try(events.Request{}, app...), "ALREADY_ATTACHED"), "the plan did not show", "--take-over")
	Is(s, "their policy after the refusal", holds(s, theirs), was)

	run := s.Try(events.Request{TakeOver: true}, append(app, Broken("Guest"))...)
	s.Ran(run, "Guest", "create sdk, undo delete sdk")
	s.Warned(run, "OVERWRITES", "Guest")
	Is(s, "their policy after the rollback", holds(s, theirs), was)
}

// G3
func TestAPolicyThatCannotBeReadIsNotOverwrittenUnasked(t *testing.T) {
	s := New(t)
	_, ourProps := queuePolicy.setUp(s)
	app := []string{Resource("Guest", queuePolicy.typ, ourProps)}
	s.Deny("AccessDenied", Match("GetQueueAttributes"))
	s.Refused(events.Request{}, app, "OCCUPANT_UNREAD", "--take-over")
	s.Warned(s.With(events.Request{TakeOver: true}, app...), "OCCUPANT_UNREAD", "cannot put that back")
}

func stackOf(name string, resources ...string) rig.Stack {
	return rig.Stack{Name: name, Template: `{"Resources": {` + strings.Join(resources, ",") + `}}`}
}

// G3
func TestAPolicyThatAnotherStackHasIsRefusedThoughCloudFormationWouldOverwriteIt(t *testing.T) {
	s := New(t)
	theirProps, ourProps := queuePolicy.setUp(s)
	s.Deploy(rig.App(stackOf("Team", Resource("Access", queuePolicy.typ, theirProps))))
	s.Refused(events.Request{}, []string{Resource("Guest", queuePolicy.typ, ourProps)}, "OWNED_ELSEWHERE", "Access in Team")
}

// G3
func TestOfTwoAppsThatRaceForANameOneIsRefused(t *testing.T) {
	s := New(t)
	var firstCreate sync.Once
	var second *events.Run
	named := queue("Orders", `"QueueName": "orders"`)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "CreateQueue" { // both have found the name free, and neither has created it
			firstCreate.Do(func() { second = s.Direct(rig.App(stackOf("Second", named)), events.Request{}) })
		}
		return next
	})
	s.Deploy(rig.App(stackOf("First", named)))
	s.Says(s.Failed(second, "OWNED_ELSEWHERE"), "First", "is creating")

	s.Deny("QueueDoesNotExist", Match("GetQueueUrl")) // as AWS may say of a new queue
	s.Says(s.Failed(s.Direct(rig.App(stackOf("Second", named)), events.Request{}), "OWNED_ELSEWHERE"), "Orders in First")
	s.Intercept(nil)
	s.Destroy(rig.App(stackOf("First", named)))
	s.Deploy(rig.App(stackOf("Second", named)))
	Is(s, "the queues", queues(s), "orders")
}

func TestNothingIsReadOrReservedOnAParentThatTheRunHasMade(t *testing.T) {
	s := New(t)
	s.Up(append(TopicFamily(),
		Resource("Pages", "S3::Bucket", ""), Resource("PagesPolicy", "S3::BucketPolicy", `"Bucket": `+Ref("Pages")+", "+document(ourSid)),
		queue("Jobs", ""), Resource("JobsPolicy", queuePolicy.typ, `"Queues": [`+Ref("Jobs")+"], "+document(ourSid)))...)
	for _, c := range s.Calls() {
		isRead := slices.Contains([]string{"GetBucketPolicy", "GetQueueAttributes", "GetTopicAttributes", "ListSubscriptionsByTopic"}, c.Operation)
		if isRead && !s.Own(c) || bytes.Contains(c.Body, []byte("thing#")) {
			t.Errorf("it called %s %s", c.Operation, c.Body)
		}
	}
}

// G3
func TestALostCallDoesNotMakeAnotherStacksPermissionOurs(t *testing.T) {
	s := New(t)
	s.Deploy(rig.App(stackOf("Team", Role("Role"), Function(), Permission("Invoke", Ref("Fn")))))
	theirs := s.Record("Team", "Invoke")
	var lose sync.Once
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Service == "lambda" && c.Mutating && strings.HasSuffix(c.Path, "/policy") {
			lose.Do(func() {
				next = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
			})
		}
		return next
	})
	run := s.Try(events.Request{}, Permission("Invoke", `"`+s.Record("Team", "Fn").PhysicalID+`"`), Broken("Invoke"))
	s.Ran(run, "Invoke", "create sdk, undo delete sdk")
	Is(s, "their permission exists", s.Exists(theirs), true)
}
