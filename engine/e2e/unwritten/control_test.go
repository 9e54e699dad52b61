package unwritten

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/sandbox"
)

// change patches a resource behind stackrun's back.
func change(s Scene, logicalID, patch string) {
	r := s.Of(logicalID)
	rig.Must(cloud.Client(s.Cloud, cloudcontrol.NewFromConfig).UpdateResource(s.T.Context(),
		&cloudcontrol.UpdateResourceInput{TypeName: &r.Type, Identifier: &r.PhysicalID, PatchDocument: &patch}))
}

// D70
func TestAnUpdateLeavesAPasswordAndAnUpgradeAlone(t *testing.T) {
	s := New(t)
	database := func(password string, days int) string {
		return Resource("Db", "RDS::DBInstance", fmt.Sprintf(`"EngineVersion": "8.0.32", "MasterUserPassword": %q, "BackupRetentionPeriod": %d`, password, days))
	}
	deploy(s, database("first-word", 1))
	change(s, "Db", `[{"op": "add", "path": "/EngineVersion", "value": "8.0.36"}]`)
	deploy(s, database("first-word", 2))
	Is(s, "the password was sent", slices.ContainsFunc(s.Calls(), Match("UpdateResource", "first-word")), false)
	Is(s, "the database", s.Holds("Db", "EngineVersion")+" "+s.Holds("Db", "BackupRetentionPeriod"), "8.0.36 2")
	deploy(s, database("second-word", 2))
	Is(s, "a new password was sent", slices.ContainsFunc(s.Calls(), Match("UpdateResource", "second-word")), true)
}

func TestAThrottleInAHandlersMessageIsOutlasted(t *testing.T) {
	s := New(t)
	var creates atomic.Int32
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "CreateResource" || creates.Add(1) > 2 {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(`{"ProgressEvent": {"Operation": "CREATE", "OperationStatus": "FAILED", "RequestToken": "t",
				"ErrorCode": "GeneralServiceException", "StatusMessage": "Rate exceeded (Service: Kinesis, Status Code: 400)"}}`))
		})
	})
	deploy(s, Resource("Stream", "Kinesis::Stream", `"ShardCount": 2`))
	Is(s, "shards", s.Holds("Stream", "ShardCount"), "2")
	Is(s, "creates", creates.Load(), 3)
}

// The realistic sandbox adds to each of these read models what its handler refuses on AWS.
func TestUpdatesGetPastWhatHandlersRefuseOfTheirOwnReadModels(t *testing.T) {
	const visibility = `"VisibilityConfig": {"MetricName": "m", "CloudWatchMetricsEnabled": false, "SampledRequestsEnabled": false}`
	cases := []struct{ typ, fixed, property, before, after string }{
		{"ElasticLoadBalancingV2::ListenerRule", `"ListenerArn": "l", "Actions": [{"Type": "fixed-response"}], "Conditions": [
			{"Field": "path-pattern", "PathPatternConfig": {"Values": ["/a"]}}]`, "Priority", "1", "2"},
		{"WAFv2::WebACL", `"Scope": "REGIONAL", "DefaultAction": {"Allow": {}}, ` + visibility + `, "Rules": [{"Name": "r", "Priority": 0, ` +
			visibility + `, "Statement": {"ByteMatchStatement": {"SearchString": "/login"}}}]`, "TokenDomains", `["a.com"]`, `["b.com"]`},
		{"OpenSearchService::Domain", `"EngineVersion": "OpenSearch_2.19"`, "IPAddressType", `"ipv4"`, `"dualstack"`},
		{"Cognito::UserPool", `"AdminCreateUserConfig": {"AllowAdminCreateUserOnly": true},
			"Policies": {"PasswordPolicy": {"TemporaryPasswordValidityDays": 7}}`, "EmailVerificationSubject", `"a"`, `"b"`},
		{"GuardDuty::Detector", `"Features": [{"Name": "S3_DATA_EVENTS", "Status": "ENABLED"}]`, "Enable", "true", "false"},
		{"DataSync::Task", `"SourceLocationArn": "a", "DestinationLocationArn": "b"`, "Options", `{"VerifyMode":"NONE"}`, `{"Atime":"NONE"}`},
		{"ImageBuilder::InfrastructureConfiguration", `"Name": "n", "InstanceProfileName": "p"`, "Description", `"a"`, `"b"`},
		{"Bedrock::Flow", `"Name": "f", "ExecutionRoleArn": "r", "DefinitionString": "{}"`, "Description", `"a"`, `"b"`},
		{"Connect::User", `"InstanceArn": "i", "PhoneConfig": {"PhoneType": "SOFT_PHONE"}, "RoutingProfileArn": "r",
			"SecurityProfileArns": ["s"]`, "Username", `"a"`, `"b"`},
		{"StepFunctions::StateMachineAlias", `"Name": "live",
			"DeploymentPreference": {"Type": "ALL_AT_ONCE", "StateMachineVersionArn": "v"}`, "Description", `"a"`, `"b"`},
	}
	s := New(t, rig.Realistic(1))
	var before, after []string
	for i, c := range cases {
		before = append(before, Resource(fmt.Sprint("R", i), c.typ, fmt.Sprintf("%s, %q: %s", c.fixed, c.property, c.before)))
		after = append(after, Resource(fmt.Sprint("R", i), c.typ, fmt.Sprintf("%s, %q: %s", c.fixed, c.property, c.after)))
	}
	deploy(s, before...)
	run := deploy(s, after...)
	for i, c := range cases {
		s.Ran(run, fmt.Sprint("R", i), "update cc-api")
		Is(s, c.typ, s.Holds(fmt.Sprint("R", i), c.property), strings.Trim(c.after, `"`))
	}
}
