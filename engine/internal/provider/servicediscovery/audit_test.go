package servicediscovery

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	private := providertest.Recorded[servicediscovery.ListNamespacesOutput](t, "servicediscovery", "test_servicediscovery_instance").Namespaces[0]
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: "AWS::ServiceDiscovery::PrivateDnsNamespace", ID: "ns-1",
		Declared: `{"Name": "` + *private.Name + `", "Description": "` + *private.Description + `", "Vpc": "vpc-1"}`,
		Answers: map[string]any{
			"GetNamespace":        new(kit.Reshape[servicediscovery.GetNamespaceOutput](struct{ Namespace any }{private})),
			"ListTagsForResource": &servicediscovery.ListTagsForResourceOutput{},
			"GetHostedZone":       &route53.GetHostedZoneOutput{VPCs: []types.VPC{{VPCId: new("vpc-1")}}},
		},
		Otherwise: map[string]string{"Description": "", "Properties": `{"DnsProperties": {"SOA": {"TTL": 60}}}`},
	})
}
