package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestRecordsShareTheThingsThatAWSTakesToBeOne(t *testing.T) {
	type record struct{ key, id, props string }
	const rule = `"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.0.0.0/8"`
	dns := func(rest string) record { return record{"Route53::RecordSet", "", `{"Type": "A", ` + rest + `}`} }
	for _, c := range []struct {
		name string
		a, b record
		want string // the kind of the shared thing
	}{
		{"one name", record{"SQS::Queue", "", `{"QueueName": "a"}`}, record{"SQS::Queue", "u", `{"QueueName": "a"}`}, "AWS::SQS::Queue"},
		{"a queue's case counts", record{"SQS::Queue", "", `{"QueueName": "a"}`}, record{"SQS::Queue", "", `{"QueueName": "A"}`}, ""},
		{"a role's does not", record{"IAM::Role", "", `{"RoleName": "a"}`}, record{"IAM::Role", "", `{"RoleName": "A"}`}, "AWS::IAM::Role"},
		{"no name", record{"SQS::Queue", "", `{}`}, record{"SQS::Queue", "", `{}`}, ""},
		{"an unknown parent", record{"S3::BucketPolicy", "", `{"Bucket": "?"}`}, record{"S3::BucketPolicy", "", `{"Bucket": "?"}`}, ""},
		{"a masked parent", record{"S3::BucketPolicy", "", `{"Bucket": "***"}`}, record{"S3::BucketPolicy", "", `{"Bucket": "***"}`}, ""},
		{"one id", record{"EC2::VPC", "vpc-1", `{}`}, record{"EC2::VPC", "vpc-1", `{}`}, "AWS::EC2::VPC"},
		{"a handler's id", record{"CloudFormation::CustomResource", "x", `{}`}, record{"CloudFormation::CustomResource", "x", `{}`}, ""},
		{"one of two queues",
			record{"SQS::QueuePolicy", "", `{"Queues": ["https://sqs.eu-west-1.amazonaws.com/1/a",
				"https://sqs.eu-west-1.amazonaws.com/1/b"]}`},
			record{"SQS::QueueInlinePolicy", "", `{"Queue": "https://eu-west-1.queue.amazonaws.com/1/b"}`}, "queue policy"},
		{"a policy in its role", record{"IAM::Role", "r", `{"Policies": [{"PolicyName": "P"}]}`},
			record{"IAM::Policy", "", `{"Roles": ["R"], "PolicyName": "p"}`}, "role's inline policy"},
		{"a user is no role", record{"IAM::User", "r", `{"Policies": [{"PolicyName": "p"}]}`},
			record{"IAM::Policy", "", `{"Roles": ["r"], "PolicyName": "p"}`}, ""},
		{"a link from both ends", record{"IAM::Role", "r", `{"ManagedPolicyArns": ["arn:p"]}`},
			record{"IAM::ManagedPolicy", "arn:p", `{"Roles": ["r"]}`}, "role's link to a managed policy"},
		{"a membership", record{"IAM::User", "u", `{"Groups": ["g"]}`},
			record{"IAM::UserToGroupAddition", "", `{"GroupName": "g", "Users": ["u"]}`}, "group membership"},
		{"a rule in its group", record{"EC2::SecurityGroup", "sg-1", `{"SecurityGroupIngress": [{` + rule + `}]}`},
			record{"EC2::SecurityGroupIngress", "",
				`{"GroupId": "sg-1", "IpProtocol": "6", "FromPort": "443", "ToPort": 443, "CidrIp": "10.1.0.0/8"}`},
			"ingress rule"},
		{"a rule the other way", record{"EC2::SecurityGroup", "sg-1", `{"SecurityGroupEgress": [{` + rule + `}]}`},
			record{"EC2::SecurityGroupIngress", "", `{"GroupId": "sg-1", ` + rule + `}`}, ""},
		{"a subscription in its topic", record{"SNS::Topic", "arn:t", `{"Subscription": [{"Protocol": "sqs", "Endpoint": "q"}]}`},
			record{"SNS::Subscription", "", `{"TopicArn": "arn:t", "Protocol": "sqs", "Endpoint": "q"}`}, "subscription"},
		{"a trailing dot", dns(`"HostedZoneId": "Z1", "Name": "*.Example.com."`),
			dns(`"HostedZoneId": "/hostedzone/Z1", "Name": "\\052.example.com"`), "DNS record"},
		{"two weighted records", dns(`"HostedZoneId": "Z1", "Name": "a", "SetIdentifier": "x"`),
			dns(`"HostedZoneId": "Z1", "Name": "a", "SetIdentifier": "y"`), ""},
	} {
		things := func(r record) []Thing {
			return of(r.key).Things("us-east-1", Instance{ID: r.id, Properties: object(t, r.props)})
		}
		got := ""
		for _, thing := range things(c.a) {
			if slices.ContainsFunc(things(c.b), func(other Thing) bool { return other.Key == thing.Key }) {
				got = thing.Kind
			}
		}
		if got != c.want {
			t.Errorf("%s: they share %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyGlobalNamesClashAcrossRegions(t *testing.T) {
	for key, global := range map[string]bool{"SQS::Queue": false, "IAM::Role": true, "S3::Bucket": true} {
		in := Instance{Properties: value.With(nil, "name", of(key).NamePath()...)}
		if got := of(key).Things("us-east-1", in)[0].Key == of(key).Things("eu-west-1", in)[0].Key; got != global {
			t.Errorf("%s: the keys are equal: %t", key, got)
		}
	}
}

func TestAttachmentsNameRealProperties(t *testing.T) {
	for key, rows := range attachmentsOf() {
		for _, row := range rows {
			for _, property := range append(strings.Split(strings.Join(row.key, "|"), "|"), row.list) {
				if property != "" && !strings.ContainsAny(property[:1], ".@=") && !of(key).writable(property) && property != "GroupName" &&
					property != "DestinationSecurityGroupName" { // only ingress rules can name groups
					t.Errorf("%s has no property %s", key, property)
				}
			}
			if first := row.kind.writtenAs[0]; len(row.key) != len(first.key) {
				t.Errorf("%s and %s give keys of different lengths", key, first.typ)
			}
		}
	}
}

func TestRulesForOnePortAreToldApartByTheirOwnIDs(t *testing.T) {
	rule := func(id string) Instance { return Instance{ID: "sg-1|tcp|443|443", Attributes: value.Object{"Id": id}} }
	if kind := of("EC2::SecurityGroupIngress"); kind.Same(rule("sgr-1"), rule("sgr-2")) || !kind.Same(rule("sgr-1"), rule("sgr-1")) {
		t.Error("the stored id decided")
	}
}
