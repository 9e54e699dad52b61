package drift

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const tableRuleAndAPI = `
"Table": {"Type": "AWS::DynamoDB::Table", "Properties": {"BillingMode": "PAY_PER_REQUEST", "SSESpecification": {"SSEEnabled": false},
	"KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}], "AttributeDefinitions": [{"AttributeName": "pk", "AttributeType": "S"}]}},
"Rule": {"Type": "AWS::Events::Rule", "Properties": {"EventPattern": {"source": ["a"]}}},
"Api": {"Type": "AWS::ApiGatewayV2::Api", "Properties": {"Name": "api", "ProtocolType": "HTTP", "Tags": {"team": "a"}}},
"Backend": {"Type": "AWS::ApiGatewayV2::Integration", "Properties": {"ApiId": {"Ref": "Api"}, "IntegrationType": "HTTP_PROXY",
	"IntegrationMethod": "ANY", "IntegrationUri": "https://a.example", "PayloadFormatVersion": "1.0"}},
"Route": {"Type": "AWS::ApiGatewayV2::Route", "Properties": {"ApiId": {"Ref": "Api"}, "RouteKey": "GET /", "AuthorizationType": "AWS_IAM",
	"Target": {"Fn::Sub": "integrations/${Backend}"}}},
"Stage": {"Type": "AWS::ApiGatewayV2::Stage", "Properties": {"ApiId": {"Ref": "Api"}, "StageName": "$default", "AutoDeploy": true, "Tags": {"team": "a"}}}`

const networkAndZone = `
"Vpc": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.0.0.0/16"}},
"Subnet": {"Type": "AWS::EC2::Subnet", "Properties": {"VpcId": {"Ref": "Vpc"}, "CidrBlock": "10.0.1.0/24"}},
"Routes": {"Type": "AWS::EC2::RouteTable", "Properties": {"VpcId": {"Ref": "Vpc"}}},
"Link": {"Type": "AWS::EC2::SubnetRouteTableAssociation", "Properties": {"SubnetId": {"Ref": "Subnet"}, "RouteTableId": {"Ref": "Routes"}}},
"Gateway": {"Type": "AWS::EC2::InternetGateway"},
"Attachment": {"Type": "AWS::EC2::VPCGatewayAttachment", "Properties": {"VpcId": {"Ref": "Vpc"}, "InternetGatewayId": {"Ref": "Gateway"}}},
"Group": {"Type": "AWS::EC2::SecurityGroup", "Properties": {"VpcId": {"Ref": "Vpc"}, "GroupDescription": "a"}},
"Https": {"Type": "AWS::EC2::SecurityGroupIngress", "Properties": {"GroupId": {"Ref": "Group"}, "IpProtocol": "6", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8"}},
"Zone": {"Type": "AWS::Route53::HostedZone", "Properties": {"Name": "example.com"}},
"Www": {"Type": "AWS::Route53::RecordSet", "Properties": {"HostedZoneId": {"Ref": "Zone"}, "Name": "www.example.com", "Type": "A", "TTL": "60", "ResourceRecords": ["192.0.2.1"]}},
"Rest": {"Type": "AWS::ApiGateway::RestApi", "Properties": {"Name": "rest"}},
"Get": {"Type": "AWS::ApiGateway::Method", "Properties": {"RestApiId": {"Ref": "Rest"}, "ResourceId": {"Fn::GetAtt": ["Rest", "RootResourceId"]},
	"HttpMethod": "GET", "AuthorizationType": "AWS_IAM", "Integration": {"Type": "MOCK"}}}`

// tampering is what someone does to a deployed resource: it sets properties, or makes a member of a type.
type tampering struct{ on, member, properties string }

func (change tampering) apply(r *rig.Rig) {
	record := r.Record("App", change.on)
	text := strings.ReplaceAll(change.properties, "@", record.PhysicalID)
	var given value.Object
	if err := value.Decode([]byte(text), &given); err != nil {
		r.T.Fatal(err)
	}
	request := resource.Request{Cloud: r.Cloud, Type: change.member, Properties: given, Token: rig.Unique()}
	call := func() (resource.Result, error) { return provider.SDK()[change.member].Create(r.T.Context(), request) }
	if change.member == "" {
		request.Type, request.ID, request.Previous, request.Properties = record.Type, record.PhysicalID, record.Properties, maps.Clone(record.Properties)
		maps.Copy(request.Properties, given)
		call = func() (resource.Result, error) { return provider.SDK()[record.Type].Update(r.T.Context(), request) }
	}
	for {
		if request.Handle = rig.Must(call()).Handle; request.Handle == "" {
			return
		}
		r.Clock.Advance(time.Minute)
	}
}

// expected is what drift must name.
func (change tampering) expected() []string {
	if change.member != "" {
		return []string{change.on + " " + change.member}
	}
	var given value.Object
	_ = value.Decode([]byte(change.properties), &given) // apply has checked it
	var names []string
	for key := range given {
		names = append(names, change.on+" "+key)
	}
	return names
}

func seesAndMends(t *testing.T, r *rig.Rig, changes ...tampering) {
	t.Helper()
	expect := func(when string, want []string) {
		t.Helper()
		d := examine(r)
		var got []string
		for _, drifted := range d.Drifted {
			for _, p := range drifted.Properties {
				got = append(got, drifted.LogicalID+" "+p.Path)
			}
			for _, m := range drifted.Members {
				got = append(got, drifted.LogicalID+" "+m.ResourceType)
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) || len(d.Unknown) > 0 || len(want) == 0 && len(d.Drifted) > 0 {
			t.Fatalf("%s: got %q, want %q: %s", when, got, want, rig.Must(json.Marshal(d)))
		}
	}
	expect("after the deploy", nil)
	var want []string
	for _, change := range changes {
		change.apply(r)
		want = append(want, change.expected()...)
	}
	r.Clock.Advance(time.Hour)
	expect("after the changes", want)
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Drift, Revert: true}))
	expect("after the revert", nil)
}

func TestChangesToATableARuleAndAnAPIAreSeenAndMended(t *testing.T) {
	for name, options := range map[string][]rig.Option{"plain": nil, "realistic": {rig.Realistic(1)}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, options...)
			r.Deploy(rig.Resources(tableRuleAndAPI))
			seesAndMends(t, r,
				tampering{on: "Table", properties: `{"DeletionProtectionEnabled": true, "PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": true},
					"StreamSpecification": {"StreamViewType": "NEW_IMAGE"}, "SSESpecification": {"SSEEnabled": true}, "Tags": [{"Key": "a", "Value": "b"}],
					"ResourcePolicy": {"PolicyDocument": {"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "dynamodb:Scan", "Resource": "*"}]}}}`},
				tampering{on: "Rule", properties: `{"State": "DISABLED", "Targets": [{"Id": "extra", "Arn": "arn:aws:events:us-east-1:111111111111:event-bus/b"}]}`},
				tampering{on: "Api", properties: `{"CorsConfiguration": {"AllowOrigins": ["*"]}, "Tags": {"team": "a", "extra": "b"}}`},
				tampering{on: "Api", member: "AWS::ApiGatewayV2::Route", properties: `{"ApiId": "@", "RouteKey": "GET /admin"}`},
				tampering{on: "Api", member: "AWS::ApiGatewayV2::Stage", properties: `{"ApiId": "@", "StageName": "test"}`},
				tampering{on: "Backend", properties: `{"TimeoutInMillis": 1000, "RequestParameters": {"overwrite:path": "/a"}}`},
				tampering{on: "Route", properties: `{"AuthorizationType": "NONE"}`},
				tampering{on: "Stage", properties: `{"StageVariables": {"a": "b"}, "DefaultRouteSettings": {"ThrottlingRateLimit": 1},
					"RouteSettings": {"GET /": {"ThrottlingBurstLimit": 1}}}`},
			)
		})
	}
}

func TestOnMotoChangesToANetworkAZoneAndARestAPIAreSeenAndMended(t *testing.T) {
	for name, more := range map[string][]rig.Option{"plain": nil, "realistic": {rig.Realistic(1)}} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t, append(more, rig.OnMoto(t))...)
			r.Deploy(rig.Resources(networkAndZone))
			root, _ := value.Text(r.Record("App", "Rest").Attributes["RootResourceId"])
			seesAndMends(t, r,
				tampering{on: "Vpc", properties: `{"EnableDnsHostnames": true}`},
				tampering{on: "Subnet", properties: `{"MapPublicIpOnLaunch": true}`},
				tampering{on: "Group", properties: `{"SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}]}`},
				tampering{on: "Routes", member: "AWS::EC2::Route", properties: `{"RouteTableId": "@", "DestinationCidrBlock": "0.0.0.0/0",
					"GatewayId": "` + r.Record("App", "Gateway").PhysicalID + `"}`},
				tampering{on: "Zone", member: "AWS::Route53::RecordSet", properties: `{"HostedZoneId": "@", "Name": "*.example.com", "Type": "A", "TTL": 5,
					"ResourceRecords": ["192.0.2.9"]}`},
				tampering{on: "Www", properties: `{"ResourceRecords": ["192.0.2.1", "192.0.2.9"]}`},
				tampering{on: "Rest", member: "AWS::ApiGateway::Method", properties: `{"RestApiId": "@", "ResourceId": "` + root + `", "HttpMethod": "POST"}`},
				tampering{on: "Get", properties: `{"AuthorizationType": "NONE"}`},
			)
		})
	}
}
