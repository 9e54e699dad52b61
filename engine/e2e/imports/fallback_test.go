package imports

import (
	"net/http"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// I107, I108, I109, I113, I115, I116, I117.
func TestOtherTypesAreImportedThroughCloudControl(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const typ = "AutoScaling::AutoScalingGroup"
	props := s.model(typ, `"AutoScalingGroupName": "a", "MinSize": "1", "MaxSize": "<<2~3>>"`)
	s.look(typ, props, "", events.ImportNotFound, "--resource 'X=<AutoScalingGroupName>'")
	s.look(typ, props, "b", events.ImportNotFound)
	s.given("First", typ, props, "a")
	s.given("Second", typ, s.model(typ, `"AutoScalingGroupName": "b"`), "b")
	same(t, "listings", called(s.Calls(), "ListResources"), 0)
	s.Clock.Advance(lookup.SchemaLife)
	imported(s.Rig, s.app(), with(dryRun, "First", "a", "Second", "b")).exits(0)
	same(t, "schema requests", called(s.Calls(), "DescribeType"), 1)

	imported(s.Rig, s.app(), only("First", "a", "Second", "b")).exits(0)
	record := s.Record(s.name, "First")
	same(t, "the record", []any{record.ProvisionedBy, record.Attributes["MaxSize"], record.Observed["MaxSize"]}, []any{events.CloudControl, value.Mask, "2"})
	contains(t, record.Attributes["AutoScalingGroupARN"].(string), "arn:aws:")
	unchanged(s.Rig, s.app())

	s.Deploy(stack(s.name, s.members("$2")...))
	live, _ := s.Live(record)
	same(t, "after an update", []any{live["MaxSize"], value.HasSecret(s.Record(s.name, "First").Attributes)}, []any{"3", false})
	s.Destroy(s.app())
	if _, exists := s.Live(record); exists {
		t.Error("it survived a destroy")
	}
}

// I110, I111, I112.
func TestACompoundIdIsCompletedFromTheTemplate(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.model("EC2::VPC", `"CidrBlock": "10.0.0.0/16"`)
	s.given("Vpc", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`, "${id}")
	s.model("EC2::VPCCidrBlock", `"VpcId": "${Vpc}"`)
	s.given("Block", "EC2::VPCCidrBlock", `"VpcId": &Vpc`, "${id}")
	own, whole := s.vars["Id"], s.fill("${Id}|${Vpc}")

	imported(s.Rig, s.app(), only("Block", own)).exits(2).row("Block", events.ImportFailed, "--resource 'Block=<Id>|<VpcId>'")
	s.look("EC2::VPCCidrBlock", `"VpcId": "${Vpc}"`, own, events.Imported, whole)
	s.look("EC2::VPCCidrBlock", ``, whole, events.Imported, whole)
	imported(s.Rig, s.app(), only("Block", own, "Vpc", s.vars["Vpc"])).exits(0)
	same(t, "the id", s.Record(s.name, "Block").PhysicalID, whole)
	unchanged(s.Rig, s.app())

	const scaling, dimension = "ApplicationAutoScaling::ScalingPolicy", "ecs:service:DesiredCount"
	s.model(scaling, `"ScalableDimension": "`+dimension+`"`)
	s.look(scaling, `"ScalingTargetId": "service/a/b|`+dimension+`|ecs"`, s.vars["Arn"], events.Imported, "${Arn}|"+dimension)
}

// I19, I113, I114, I115, I117, I118.
func TestWithoutASchemaEveryAttributeIsMasked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	thing := `"Thing": {"Type": "Acme::Shop::Thing", "Properties": {"Size": 1}}`
	reader := func(attribute string) []string {
		return []string{thing, member("Fact", "SSM::Parameter", `"Type": "String", "Value": {"Fn::Sub": "${Thing.%s}"}`, attribute)}
	}
	schema := ok(`<DescribeTypeResponse><DescribeTypeResult><Schema>{"typeName": "Acme::Shop::Thing", "properties": {"Id": {}, "Token": {}, "Size": {}},
		"primaryIdentifier": ["/properties/Id"], "readOnlyProperties": ["/properties/Id", "/properties/Token"],
		"handlers": {"create": {}, "read": {}, "delete": {}}}</Schema></DescribeTypeResult></DescribeTypeResponse>`)
	importAs := func(id string, describe http.Handler) (result, value.Object) {
		stub(r, map[string]http.Handler{
			"DescribeType": describe,
			"GetResource":  ok(`{"ResourceDescription": {"Properties": "{\"Id\": \"` + id + `\", \"Token\": \"t\", \"Size\": 1}"}}`),
		})
		return imported(r, rig.Resources(thing), with(force, "Thing", id)).exits(0), r.Record("App", "Thing").Attributes
	}
	denied, masked := xmlError("AccessDenied", "not allowed"), value.Object{"Id": value.Mask, "Size": value.Mask, "Token": value.Mask}

	out, attributes := importAs("a", denied)
	same(t, "denied", attributes, masked)
	contains(t, out.warnings("IMPORT_MASKED"), "cloudformation:DescribeType", "again")
	contains(t, r.Failed(r.Direct(rig.Resources(reader("Token")...), events.Request{}), "MASKED_VALUE").Message, "Thing.Token")
	same(t, "changes", r.Changes(), nil)

	readable := value.Object{"Id": "a", "Size": value.Mask, "Token": "t"}
	_, attributes = importAs("a", schema)
	same(t, "allowed", attributes, readable)
	_, attributes = importAs("a", denied)
	same(t, "denied again", attributes, readable)
	_, attributes = importAs("b", denied)
	same(t, "another resource", attributes, masked)
}
