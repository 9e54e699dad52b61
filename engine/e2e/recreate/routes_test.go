package recreate

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// Two updatable gaps of a log group.
const (
	bearer       = `"BearerTokenAuthenticationEnabled": true`
	indexes      = `"FieldIndexPolicies": [{"Fields": ["id"]}]`
	bearerWaiver = "AWS::Logs::LogGroup:BearerTokenAuthenticationEnabled"
)

var plain events.Request

func logs(props ...string) string {
	return Resource("Logs", "Logs::LogGroup", strings.Join(props, ","))
}

func topic(props ...string) string { return Resource("Topic", "SNS::Topic", strings.Join(props, ",")) }

func waive(entries ...string) events.Request { return events.Request{PreferSdkRoute: entries} }

// sent reports whether any call since the last upload that changed a resource held a text.
func sent(s Scene, text string) bool {
	return slices.ContainsFunc(s.Calls(), func(c sandbox.Call) bool { return c.Mutating && !s.Own(c) && bytes.Contains(c.Body, []byte(text)) })
}

func diff(s Scene, request events.Request, resources ...string) *events.Plan {
	request.All = true
	return rig.Must(s.Engine.Preview(s.T.Context(), engine.Job{FS: rig.Resources(resources...), Request: request}))
}

// R1, R4, R6, R7, R9
func TestANewResourceIsRoutedByItsTypeAndGaps(t *testing.T) {
	s := New(t, rig.Simulate)
	all := []string{
		Resource("Plain", "SQS::Queue", ""),
		Resource("ReadOnly", "SQS::Queue", `"Arn": "ignored"`),
		Resource("Newer", "SQS::Queue", `"NewerThanTheBundle": 1`),
		logs(bearer, indexes),
		Resource("Cluster", "ECS::Cluster", ""),
		`"Custom": {"Type": "Custom::Thing", "Properties": {"ServiceToken": "arn:aws:lambda:us-east-1:123456789012:function:handler", "Any": 1}}`,
	}
	run := s.With(waive(bearerWaiver), all...)
	for logicalID, route := range map[string]string{"Plain": "sdk", "ReadOnly": "sdk", "Custom": "sdk", "Newer": "cc-api", "Logs": "cc-api", "Cluster": "cc-api"} {
		s.Ran(run, logicalID, "create "+route)
		Is(s, logicalID+"'s record", string(s.Of(logicalID).ProvisionedBy), route)
	}
	Is(s, "the gaps that the plan names", strings.Join(s.Row(run, "Logs").Gaps, ","), "FieldIndexPolicies")
	Is(s, "the waived property", s.Holds("Logs", "BearerTokenAuthenticationEnabled"), "true")
	Is(s, "the unknown property", s.Holds("Newer", "NewerThanTheBundle"), "1")
}

func invokeConfig(props string) []string {
	return []string{Role("Role"), Function(), Resource("Config", "Lambda::EventInvokeConfig", `"Qualifier": "$LATEST", "FunctionName": `+Ref("Fn")+`, `+props)}
}

// R2
func TestATypeWithAnUnusableHandlerStaysOnTheSDK(t *testing.T) {
	s := New(t)
	s.Up(invokeConfig(`"MaximumRetryAttempts": 1`)...)
	s.Refused(plain, invokeConfig(`"Newer": 1`), "UNSUPPORTED_PROPERTY", "Newer")
	s.Rewrite(func(stack *state.Stack) { stack.Resources["Config"].ProvisionedBy = events.CloudControl })
	run := s.With(events.Request{PinCcAPI: []string{"Config"}}, invokeConfig(`"MaximumRetryAttempts": 2`)...)
	s.Ran(run, "Config", "update sdk")
	Is(s, "retries", s.Holds("Config", "MaximumRetryAttempts"), "2")
}

// R5, R8
func TestWhatNoRouteCanSendIsRefused(t *testing.T) {
	s := New(t)
	s.Refused(plain, []string{Role("Role"), Resource("P", "IAM::Policy", `"PolicyName": "p", "Roles": ["r"], "One": 1, "Two": 2, `+Grant)}, "UNSUPPORTED_PROPERTY", "One, Two")
	s.Refused(plain, []string{Resource("Key", "IAM::AccessKey", `"UserName": "u", "Newer": 1`)}, "UNSUPPORTED_PROPERTY", "Newer")
	s.Refused(plain, []string{Resource("Typo", "SQS::Quue", "")}, "UNKNOWN_RESOURCE_TYPE")
	mesh := Resource("Layer", "OpsWorks::Layer", "")
	s.Refused(events.Request{NoCloudFormationRoute: true}, []string{mesh}, "UNSUPPORTED_RESOURCE_TYPE", "--allow-unsupported-types AWS::OpsWorks::Layer")
	s.Try(events.Request{AllowUnsupportedTypes: []string{"AWS::OpsWorks::Layer"}}, mesh)
	Is(s, "Cloud Control was tried", slices.Contains(s.Changes(), "cloudcontrolapi CreateResource"), true)
}

// R3, R9, R10
func TestAGapMovesAResourceInPlaceAndItStaysThere(t *testing.T) {
	s := New(t)
	s.Up(logs())
	id := s.Of("Logs").PhysicalID
	s.Rewrite(func(stack *state.Stack) { stack.Resources["Logs"].ProvisionedBy = "" })
	run := s.Up(logs(bearer))
	s.Ran(run, "Logs", "update cc-api")
	Is(s, "the route that it leaves", s.Row(run, "Logs").FromRoute, events.SDK)
	Is(s, "the gap", s.Holds("Logs", "BearerTokenAuthenticationEnabled"), "true")
	s.Ran(s.Up(logs()), "Logs", "update cc-api")
	s.Ran(s.Up(logs(`"RetentionInDays": 7`)), "Logs", "update cc-api")
	Is(s, "retention", s.Holds("Logs", "RetentionInDays"), "7")
	Is(s, "the id", s.Of("Logs").PhysicalID, id)

	// The new side of a replacement is routed afresh, and the old is deleted on its own route.
	s.Ran(s.With(Forced(plain), logs(`"LogGroupName": "named"`)), "Logs", "create sdk, delete cc-api")
}

// R11
func TestAMoveThatCloudControlCannotAddressRecommendsARecreate(t *testing.T) {
	s := New(t)
	s.Up(logs())
	s.Deny("ResourceNotFoundException", Match("cloudcontrolapi"))
	run := s.Try(plain, logs(bearer))
	s.Says(s.Failed(run, "ROUTE_MOVE_FAILED"), "--recreate-via-cc-api Logs")
	s.Intercept(nil)
	s.Ran(run, "Logs", "update cc-api failed")
	s.Whole(logs())
	s.With(ToCC("Logs"), logs(bearer))
	Is(s, "the gap", s.Holds("Logs", "BearerTokenAuthenticationEnabled"), "true")
}

// R12, R13
func TestATopicReturnsToTheSDKWithItsNextUpdateUnlessPinned(t *testing.T) {
	s := New(t)
	pin := events.Request{PinCcAPI: []string{"Topic"}}
	s.Up(topic(`"Newer": 1`))
	id := s.Of("Topic").PhysicalID
	s.Ran(s.Up(topic()), "Topic", "update cc-api")
	s.Ran(s.Up(topic()), "Topic", "")
	Is(s, "a pinned diff's route", diff(s, pin, topic(`"DisplayName": "a"`)).Stacks[0].Changes[0].Route, events.CloudControl)
	run := s.With(pin, topic(`"DisplayName": "a"`))
	s.Ran(run, "Topic", "update cc-api")
	Is(s, "warnings", len(run.Warnings), 0)
	s.Ran(s.Up(topic(`"DisplayName": "b"`)), "Topic", "update sdk")
	Is(s, "the id", s.Of("Topic").PhysicalID, id)
	run = s.With(pin, topic(`"DisplayName": "c"`))
	s.Ran(run, "Topic", "update sdk")
	s.Warned(run, "PIN_IGNORED", "Topic")
	Is(s, "the name", s.Holds("Topic", "DisplayName"), "c")
	s.Warned(s.With(events.Request{PinCcAPI: []string{"Typo"}}, topic(`"DisplayName": "c"`)), "PIN_IGNORED", "Typo")
}

// R14, R15, R16
func TestAWaivedGapIsWithheldUntilARunWithoutTheWaiver(t *testing.T) {
	s := New(t)
	both := []string{logs(bearer, indexes), Resource("Other", "Logs::LogGroup", bearer)}
	run := s.With(waive("AWS::SQS::Queue:Newer", bearerWaiver+", AWS::Logs::LogGroup:FieldIndexPolicies"), both...)
	s.Ran(run, "Logs", "create sdk")
	s.Ran(run, "Other", "create sdk")
	s.Warned(run, "PROPERTY_WITHHELD", "BearerTokenAuthenticationEnabled")
	Is(s, "AWS was given it", sent(s, "earerToken"), false)
	Is(s, "recorded properties", len(s.Of("Logs").Properties), 0)
	Is(s, "operations of a second waived run", len(s.With(waive(bearerWaiver, "AWS::Logs::LogGroup:FieldIndexPolicies"), both...).Operations), 0)

	s.Ran(s.Up(both...), "Other", "update cc-api")
	Is(s, "the gap", s.Holds("Other", "BearerTokenAuthenticationEnabled"), "true")
	both[1] = Resource("Other", "Logs::LogGroup", `"BearerTokenAuthenticationEnabled": false`)
	s.Warned(s.With(waive(bearerWaiver), both...), "WAIVER_IGNORED", "no effect")
	Is(s, "the gap on Cloud Control", s.Holds("Other", "BearerTokenAuthenticationEnabled"), "false")
}

// R14, R36
func TestMalformedFlagsAreUsageErrors(t *testing.T) {
	s := New(t)
	s.Up(topic())
	for _, request := range []events.Request{
		waive("AWS::SNS::Topic"), waive("Newer"), waive(bearerWaiver + ","),
		ToCC("Topic,Queue"), ToCC("*"), ToSDK(""), ToCC("a-b"), ToSDK(strings.Repeat("a", 256)), {PinCcAPI: []string{"App/Topic,App/Queue"}},
	} {
		s.Refused(request, []string{topic()}, "USAGE_ERROR")
	}
	s.Ran(s.With(ToCC("Topic", "Topic"), topic()), "Topic", "delete sdk, create cc-api")
}

// describing has the registry answer with a schema of the test's.
func describing(s Scene, schema string) {
	s.Clock.Advance(lookup.SchemaLife)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "DescribeType" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte("<DescribeTypeResponse><DescribeTypeResult><Schema>" + schema + "</Schema></DescribeTypeResult></DescribeTypeResponse>"))
		})
	})
}

// R18, R19, R21
func TestCreateOnlyPropertiesComeFromRulesThenTheRegistryThenTheBundle(t *testing.T) {
	s := New(t)
	queues := func(props string) []string {
		return []string{Resource("A", "SQS::Queue", props), Resource("B", "SQS::Queue", props)}
	}
	s.Up(queues(`"DelaySeconds": 1`)...)
	describing(s, `{"typeName": "AWS::SQS::Queue", "properties": {"DelaySeconds": {}}, "createOnlyProperties": ["/properties/DelaySeconds"]}`)
	s.Calls()
	diff(s, plain, queues(`"DelaySeconds": 2`)...)
	Is(s, "questions to the registry", len(slices.DeleteFunc(s.Calls(), func(c sandbox.Call) bool { return c.Operation != "DescribeType" })), 1)
	s.Ran(s.Up(queues(`"DelaySeconds": 2`)...), "A", "create sdk, delete sdk")
	s.Ran(s.Up(queues(`"DelaySeconds": 2, "FifoQueue": true`)...), "A", "create sdk, delete sdk")

	application := func(props string) string { return Resource("App", "CodeDeploy::Application", props) }
	s.Intercept(nil)
	s.Up(application(`"ComputePlatform": "Lambda"`))
	s.Deny("AccessDenied", Match("DescribeType"))
	s.Clock.Advance(lookup.SchemaLife)
	run := s.Up(application(`"ComputePlatform": "ECS"`))
	s.Ran(run, "App", "create cc-api, delete cc-api")
	s.Warned(run, "SCHEMA_BUNDLED", "AWS::CodeDeploy::Application")
	s.Ran(s.Up(application(`"ComputePlatform": "ECS", "KnownToNoSchema": 1`)), "App", "update cc-api")
}

// R20
func TestANestedCreateOnlyPathReplacesOnlyIfItDiffers(t *testing.T) {
	s := New(t)
	cluster := func(fixed, free, list string) string {
		return Resource("C", "ECS::Cluster", `"Configuration": {"Fixed": `+fixed+`, "Free": `+free+`}, "ClusterSettings": [{"Name": "n", "Value": "`+list+`"}]`)
	}
	describing(s, `{"typeName": "AWS::ECS::Cluster", "properties": {"Configuration": {}, "ClusterSettings": {}},
		"createOnlyProperties": ["/properties/Configuration/Fixed", "/properties/ClusterSettings/*/Name"]}`)
	s.Up(cluster(`"1"`, "1", "a"))
	for _, c := range []struct{ changed, want string }{
		{cluster(`"1"`, "2", "a"), "update cc-api"},
		{cluster(`"2"`, "2", "a"), "create cc-api, delete cc-api"},
		{cluster(`"2"`, "2", "b"), "create cc-api, delete cc-api"},
	} {
		s.Ran(s.Up(c.changed), "C", c.want)
	}
	rows := diff(s, plain, topic(), cluster(Ref("Topic"), "2", "b")).Stacks[0].Changes
	Is(s, "a value that is not known yet", rows[1].Replacement, events.Replaced)
}

// R22
func TestAMaskedCreateOnlyValueIsLeftAloneUntilARecreate(t *testing.T) {
	s := New(t)
	send := func(request events.Request, path string) *events.Run {
		request.Parameters = events.Pairs{"Path": path}
		return s.Succeeded(s.Send(request, rig.App(rig.Stack{Name: "App", Template: `{"Parameters": {"Path": {"Type": "String", "NoEcho": true}},
			"Resources": {` + Role("Role", `"Path": `+Ref("Path")) + `}}`})))
	}
	send(plain, "/one/")
	s.Ran(send(plain, "/two/"), "Role", "create sdk, delete sdk") // the vault has the old value
	Is(s, "the stored value", s.Of("Role").Properties["Path"], any(value.Mask))
	s.Rewrite(func(stack *state.Stack) { stack.Resources["Role"].Own.Vault = nil })
	run := send(plain, "/three/")
	s.Ran(run, "Role", "")
	s.Warned(run, "VALUE_UNCONFIRMED", "Path")
	Is(s, "the path", s.Holds("Role", "Path"), "/two/")
	send(ToCC("Role"), "/three/")
	Is(s, "the path after a recreate", s.Holds("Role", "Path"), "/three/")
}

func TestARecordedGapThatTheSDKCannotResetIsNamed(t *testing.T) {
	s := New(t)
	s.Up(logs())
	s.Rewrite(func(stack *state.Stack) {
		stack.Resources["Logs"].Properties["BearerTokenAuthenticationEnabled"] = true
	})
	s.Warned(s.Up(logs()), "PROPERTY_NOT_RESET", "BearerTokenAuthenticationEnabled")
}
