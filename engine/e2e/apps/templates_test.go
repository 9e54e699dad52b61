package apps

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// D8, D9
func TestParametersDecideConditionsAndValues(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	stage := parameter("Stage", `"Type": "String", "Default": "dev", "AllowedValues": ["dev", "prod"]`)
	app := rig.App(
		stack("App", stage, parameter("Zones", `"Type": "CommaDelimitedList"`), member{"Conditions", `"Prod": {"Fn::Equals": [{"Ref": "Stage"}, "prod"]}`},
			probe("OnlyProd", `{"Fn::Join": ["|", {"Ref": "Zones"}]}`, `"Condition": "Prod"`), probe("Chosen", `{"Fn::If": ["Prod", {"Ref": "OnlyProd"}, "none"]}`),
			member{"Outputs", `"Prod": {"Condition": "Prod", "Value": "yes"}`}),
		stack("Other", stage, probe("Theirs", ref("Stage"))))
	with := func(pairs ...string) events.Request {
		return events.Request{Parameters: rig.Must(events.ParsePairs(pairs))}
	}

	refused(r, app, with(), "MISSING_PARAMETER", "Zones")
	refused(r, app, with("Zones=a", "Stage=test"), "INVALID_PARAMETER", "Stage")
	refused(r, app, with("Zones=a", "Other:Zones=a"), "INVALID_PARAMETER", "Zones")
	refused(r, app, with("Zones=a", "Stag=prod"), "PARAMETER_UNKNOWN", "Stag")

	r.Succeeded(r.Direct(app, with("Zones=a, b", "Stage=prod", "Other:Stage=dev")))
	holds(r, map[string]string{"OnlyProd": "a|b", "Chosen": "/OnlyProd", "Theirs": "dev"})
	run := r.Succeeded(r.Direct(app, with("Zones=a")))
	precedes(t, run, "update Chosen", "delete OnlyProd")
	if holds(r, map[string]string{"OnlyProd": absent, "Chosen": "none"}); len(r.State("App").Outputs) > 0 {
		t.Errorf("the outputs are %v", r.State("App").Outputs)
	}
}

// D11, D12, D19, D23, D24
func TestEveryMistakeThatAPlanCanSeeIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := refused(r, rig.App(
		stack("Attribute", queue("Queue"), probe("A", getAtt("Queue", "Colour")), resource("Typo", "AWS::SQS::Kew", "")),
		stack("Variable", probe("B", `{"Fn::Sub": "${Absent}"}`)),
		stack("Function", probe("C", `{"Fn::Reverse": "abc"}`)),
		stack("Output", queue("Queue"), output("Out", ref("Absent"))),
		stack("Cycle", probe("D", ref("E")), probe("E", quoted("e"), `"DependsOn": "D"`)),
		stack("Fine", queue("Queue")),
	), events.Request{}, "DEPENDENCY_ERROR", "D -> E -> D")
	var got []string
	for _, p := range run.Errors {
		got = append(got, p.Stack+" "+p.Code)
	}
	if slices.Sort(got); !slices.Equal(got, []string{
		"Attribute UNKNOWN_ATTRIBUTE", "Attribute UNKNOWN_RESOURCE_TYPE", "Cycle DEPENDENCY_ERROR", "Function UNSUPPORTED_TEMPLATE", "Output UNRESOLVED_REFERENCE", "Variable UNRESOLVED_REFERENCE",
	}) {
		t.Errorf("the errors are %q", got)
	}
	refused(r, rig.App(stack("A", probe("A", imported("b")), export("Out", "a", quoted("a"))), stack("B", probe("B", imported("a")), export("Out", "b", quoted("b")))),
		events.Request{}, "DEPENDENCY_ERROR", "A -> B -> A")
}

// D23
func TestAnOutputThatFailsAtApplyKeepsWhatWasDeployed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Direct(rig.App(stack("App", probe("Made", quoted("made")), output("Out", `{"Fn::Select": [5, {"Fn::Split": [",", {"Ref": "Made"}]}]}`))), events.Request{})
	r.Failed(run, "INVALID_TEMPLATE")
	if holds(r, map[string]string{"Made": "made"}); r.Record("App", "Made").PhysicalID != "/Made" {
		t.Error("state lacks the resource")
	}
}

// D28
func TestOnlyValuesMakeAChange(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(props string) rig.Stack { return stack("App", resource("Queue", "AWS::SQS::Queue", props)) }
	r.Deploy(rig.App(app(`"DelaySeconds": 5, "Tags": [{"Key": "a", "Value": "1"}]`)))
	unchanged(r, rig.App(app(`"Tags": [{"Value": "1", "Key": "a"}], "DelaySeconds": 5.0, "QueueName": {"Ref": "AWS::NoValue"}`)), events.Request{})
	r.Deploy(rig.App(app(`"Tags": [{"Key": "a", "Value": "1"}]`)))
	if props, _ := r.Live(r.Record("App", "Queue")); props["DelaySeconds"] != nil && !value.Alike(props["DelaySeconds"], json.Number("0")) {
		t.Errorf("the queue has %v", props)
	}
}

// D11, T31, T32
func TestRefAndAttributesAreCloudFormationsOnCloudControl(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(stack("App",
		resource("Pool", "AWS::Cognito::UserPool", ""), resource("Client", "AWS::Cognito::UserPoolClient", `"UserPoolId": `+ref("Pool")),
		resource("Cluster", "AWS::ECS::Cluster", ""), resource("Service", "AWS::ECS::Service", `"Cluster": `+ref("Cluster")),
		resource("Db", "AWS::RDS::DBInstance", `"DBInstanceClass": "db.t4g.micro", "Engine": "postgres"`),
		probe("ClientId", ref("Client")), probe("ServiceArn", ref("Service")), probe("Host", getAtt("Db", "Endpoint.Address")),
		probe("Address", `{"Fn::Sub": "${Db.Endpoint.Address}:${Db.Endpoint.Port}"}`)))
	r.Deploy(app)
	model := func(id string, path ...string) string {
		t.Helper()
		record := r.Record("App", id)
		text, _ := value.Text(value.Get(cloudControlModel(r, record.Type, record.PhysicalID), path...))
		return text
	}
	host := model("Db", "Endpoint", "Address")
	holds(r, map[string]string{
		"ClientId": model("Client", "ClientId"), "ServiceArn": model("Service", "ServiceArn"), "Host": host, "Address": host + ":" + model("Db", "Endpoint", "Port"),
	})
	unchanged(r, app, events.Request{})
}

// D26, D27
func TestWaitsForRoutingAreDroppedUnlessTheRequestKeepsThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(stack("App",
		resource("Vpc", "AWS::EC2::VPC", `"CidrBlock": "10.0.0.0/16"`), resource("Table", "AWS::EC2::RouteTable", `"VpcId": `+ref("Vpc")),
		resource("Gateway", "AWS::EC2::InternetGateway", ""), resource("Attachment", "AWS::EC2::VPCGatewayAttachment", `"VpcId": `+ref("Vpc")+`, "InternetGatewayId": `+ref("Gateway")),
		resource("Route", "AWS::EC2::Route", `"RouteTableId": `+ref("Table")+`, "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": `+ref("Gateway"), `"DependsOn": "Attachment"`),
		resource("Role", "AWS::IAM::Role", `"AssumeRolePolicyDocument": {"Statement": []}`, `"DependsOn": "Route"`)))
	slow(r, "CreateResource")
	run := r.Deploy(app)
	started := func(id string) int {
		return slices.IndexFunc(run.Operations, func(op events.Operation) bool { return op.LogicalID == id })
	}
	if !run.Operations[started("Role")].Started.Before(run.Operations[started("Route")].Ended) {
		t.Error("the role waited for the route")
	}
	precedes(t, r.Succeeded(r.Direct(app, events.Request{Command: events.Destroy, NoAggressiveVpcParallel: true})), "delete Role", "delete Route")
	precedes(t, r.Succeeded(r.Direct(app, events.Request{NoAggressiveVpcParallel: true})), "create Route", "create Role")
}

func TestATypeThatAWSCannotProvisionIsRefusedOrOnlySimulated(t *testing.T) {
	t.Parallel()
	app := rig.App(stack("App", resource("Wait", "AWS::CloudFormation::WaitCondition", "")))
	refused(rig.New(t), app, events.Request{}, "UNSUPPORTED_RESOURCE_TYPE", "AWS::CloudFormation::WaitCondition")
	r := rig.New(t, rig.Simulate)
	if p := preview(r, app, events.Request{}); !hasCode(p.Warnings, "UNSUPPORTED_RESOURCE_TYPE") {
		t.Errorf("the plan warns of %+v", p.Warnings)
	}
	if run := r.Deploy(app); !hasCode(run.Warnings, "UNSUPPORTED_RESOURCE_TYPE") {
		t.Errorf("the run warns of %+v", run.Warnings)
	}
}

func TestARehearsalsPlaceholdersStandForListsAndCompoundValues(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Simulate)
	part := func(i, list string) string { return `{"Fn::Select": [` + i + `, ` + list + `]}` }
	app := rig.App(withHandler("App", `"Name": "n"`, parameter("Subnets", `"Type": "AWS::SSM::Parameter::Value<List<String>>", "Default": "/subnets"`),
		probe("Item", part("1", getAtt("Thing", "Ids"))), probe("Joined", `{"Fn::Join": [",", `+getAtt("Thing", "Ids")+`]}`), probe("Subnet", part("2", ref("Subnets"))),
		probe("Region", part("3", `{"Fn::Split": [":", `+imported("QueueArn")+`]}`)), probe("Part", part("3", `{"Fn::Split": ["||", `+imported("Zones")+`]}`))))
	if run := r.Deploy(app); len(run.Simulated) == 0 {
		t.Error("the run does not say what was simulated")
	}
	holds(r, map[string]string{"Item": "placeholder-Ids", "Joined": "placeholder-Ids", "Subnet": "placeholder", "Region": rig.Region, "Part": "placeholder-Zones"})
	unchanged(r, app, events.Request{})
	refused(r, rig.App(stack("Real", probe("Real", part("2", `["a", "b"]`)))), events.Request{}, "INVALID_TEMPLATE", "no index 2")
}

// D30
func TestAPolicyThatOnlyCloudFormationActsOnDrawsAWarning(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(stack("App", probe("Made", quoted("made"), `"CreationPolicy": {"ResourceSignal": {"Count": 1}}`)))
	if run := r.Deploy(app); len(run.Warnings) != 1 || !strings.Contains(run.Warnings[0].Error(), "CreationPolicy (ResourceSignal)") {
		t.Errorf("the run warns of %+v", run.Warnings)
	}
	if run := r.Deploy(app); len(run.Warnings) > 0 {
		t.Errorf("a deploy that leaves the resource alone warns of %+v", run.Warnings)
	}
}
