package catalog

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestThingsAreToldApartByIDAndByPlace(t *testing.T) {
	type record struct{ id, props string }
	for _, c := range []struct {
		name, key     string
		a, b          record
		same, collide bool
	}{
		{"one name", "SQS::Queue", record{"u", `{"QueueName": "a"}`}, record{"u", `{"QueueName": "a"}`}, true, true},
		{"two names", "SQS::Queue", record{"u", `{"QueueName": "a"}`}, record{"v", `{"QueueName": "b"}`}, false, false},
		{"no name", "SQS::Queue", record{"u", `{"QueueName": ""}`}, record{"v", `{"QueueName": ""}`}, false, false},
		{"a name not known yet", "SQS::Queue", record{"u", `{"QueueName": "?"}`}, record{"", `{"QueueName": "?"}`}, false, false},
		{"an id that AWS chooses", "EC2::VPC", record{"vpc-1", `{}`}, record{"vpc-1", `{}`}, true, false},
		{"a name under two parents", "Events::Rule",
			record{"r", `{"Name": "r"}`}, record{"r", `{"Name": "r", "EventBusName": "bus"}`}, false, false},
		{"a parent by default", "Events::Rule",
			record{"r", `{"Name": "r"}`}, record{"r", `{"Name": "r", "EventBusName": "default"}`}, true, true},
		{"an ARN needs no parent", "Events::Rule",
			record{"arn:r", `{"Name": "r"}`}, record{"arn:r", `{"Name": "r", "EventBusName": "?"}`}, true, false},
		{"one slot", "ElasticLoadBalancingV2::Listener",
			record{"arn:1", `{"LoadBalancerArn": "b", "Port": 80}`}, record{"arn:2", `{"LoadBalancerArn": "b", "Port": "80"}`}, false, true},
		{"two slots", "ElasticLoadBalancingV2::Listener",
			record{"arn:1", `{"LoadBalancerArn": "b", "Port": 80}`}, record{"arn:2", `{"LoadBalancerArn": "b", "Port": 81}`}, false, false},
		{"an identifier from the template", "S3::BucketPolicy", record{"b", `{"Bucket": "b"}`}, record{"", `{"Bucket": "b"}`}, false, true},
		{"an attachment on both routes", "EC2::VPCGatewayAttachment", record{"igw-1|v", `{}`}, record{"IGW|v", `{}`}, true, false},
		{"attachments of two gateways", "EC2::VPCGatewayAttachment", record{"igw-1|v", `{}`}, record{"igw-2|v", `{}`}, false, false},
		{"one handler", "CloudFormation::CustomResource",
			record{"x", `{"ServiceToken": "f"}`}, record{"x", `{"ServiceToken": "f"}`}, true, false},
		{"two handlers", "CloudFormation::CustomResource",
			record{"arn:x", `{"ServiceToken": "f"}`}, record{"arn:x", `{"ServiceToken": "g"}`}, false, false},
	} {
		a, b := Instance{ID: c.a.id, Properties: object(t, c.a.props)}, Instance{ID: c.b.id, Properties: object(t, c.b.props)}
		if got := of(c.key).Same(a, b); got != c.same {
			t.Errorf("%s: same is %t", c.name, got)
		}
		if got := of(c.key).Collides(a.Properties, b.Properties); got != c.collide {
			t.Errorf("%s: collide is %t", c.name, got)
		}
	}
}

func TestOnlyANameThatItsParentScopesIsFreeUnderANewParent(t *testing.T) {
	for typ, c := range map[string]struct {
		props value.Object
		want  bool
	}{
		"AWS::ApiGateway::Method": {value.Object{"RestApiId": "a", "ResourceId": "r", "HttpMethod": "GET"}, true},
		"AWS::IAM::Policy":        {value.Object{"Roles": []any{"r"}, "PolicyName": "p"}, true},
		"AWS::IAM::ManagedPolicy": {value.Object{"Roles": []any{"r"}, "ManagedPolicyName": "p"}, false},
		"AWS::SQS::Queue":         {value.Object{"QueueName": "q"}, false},
	} {
		if got := Lookup(typ).NamedWithinParent(c.props); got != c.want {
			t.Errorf("%s: got %t", typ, got)
		}
	}
}
