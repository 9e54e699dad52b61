package permission_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stackrun/stackrun/engine/internal/permission"
	"github.com/stackrun/stackrun/events"
)

func TestPermissionsComeWithTheirPrincipalAndBreadth(t *testing.T) {
	type all = []events.Permission
	const replica = `{"Replicas":[{"Region":"r","Tags":[{"Key":"k","Value":"v"}]`
	for _, c := range []struct {
		name, typ, before, after string
		want                     all
	}{
		{"resources with the same actions share a line", "IAM::Policy", "", allow(`"Action":["s3:Get","s3:List"],"Resource":["b","b/*"]`),
			all{{Principal: "role app", Access: "s3:Get, s3:List on b, b/*"}}},
		{"a broad action gets a line of its own", "IAM::Policy", "", allow(`"Action":["s3:Get","sqs:*","IAM:PassRole"],"Resource":"x"`), all{
			{Principal: "role app", Access: "IAM:PassRole on x", Breadth: events.MayEscalate},
			{Principal: "role app", Access: "s3:Get on x"},
			{Principal: "role app", Access: "sqs:* on x", Breadth: events.AllActions},
		}},
		{"a policy's target stays if its statements do not name it", "SQS::QueuePolicy", "",
			`{"Queues":["q"],"PolicyDocument":{"Statement":[{"Effect":"Allow","Action":"sqs:Send","Resource":"*","Principal":"*"}]}}`,
			all{{Access: "Queues: q"}, {Principal: "anyone", Access: "sqs:Send on ${Self}", Breadth: events.Public}}},
		{"a denial that goes", "IAM::Policy", policy(`[{"Effect":"Deny","Action":"s3:Get","Resource":"b"}]`), policy(`[]`),
			all{{Principal: "role app", Access: "no longer denied: s3:Get on b", Breadth: events.LiftsRestriction}}},
		{"a replica's tag", "DynamoDB::GlobalTable", `{"Replicas":[{"Region":"r"}]}`, replica + `}]}`, nil},
		{"a replica's policy", "DynamoDB::GlobalTable", replica + `}]}`,
			replica + `,"ResourcePolicy":{"PolicyDocument":{"Statement":[{"Effect":"Allow","Action":"a:B","Principal":"111122223333"}]}}}]}`,
			all{{Principal: "111122223333", Access: "a:B on ${Self}", Breadth: events.WholeAccount}}},
	} {
		got := permission.ByPrincipal("AWS::"+c.typ, "${Self}", props(t, c.before), props(t, c.after))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}
