package route53

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	const service, zone = "route53", "Z20H1474487I0O"
	records := providertest.Recorded[route53.ListResourceRecordSetsOutput](t, service, "test_r53_resourcerecordset_remove")
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: zoneType, ID: zone,
		Declared: `{"Name": "Subdomain.example.com",
			"QueryLoggingConfig": {"CloudWatchLogsLogGroupArn": "arn:aws:logs:us-east-1:${account}:log-group:/aws/route53/cloudcustodian.io:*"}}`,
		Answers: map[string]any{
			"GetHostedZone": &route53.GetHostedZoneOutput{HostedZone: &types.HostedZone{Name: new("subdomain.example.com.")}}, "ListResourceRecordSets": records,
			"ListQueryLoggingConfigs": providertest.Recorded[route53.ListQueryLoggingConfigsOutput](t, service, "test_route53_enable_query_logging"),
			"ListTagsForResource":     &route53.ListTagsForResourceOutput{},
		},
		Members:   []string{zone + "|subdomain.example.com.|A", zone + "|mail.subdomain.example.com.|CNAME"},
		Otherwise: map[string]string{"QueryLoggingConfig": ""},
	}, providertest.Replay{
		Type: recordType, ID: zone + "|subdomain.example.com|A",
		Declared: `{"HostedZoneId": "` + zone + `", "Name": "subdomain.example.com", "Type": "A",
			"AliasTarget": {"HostedZoneId": "Z1YSA3EXCYUU9Z", "DNSName": "VPCE-12345abcdefgh-mxpozkdy.us-west-2.vpce.amazonaws.com", "EvaluateTargetHealth": true}}`,
		Answers:   map[string]any{"ListResourceRecordSets": records},
		Otherwise: map[string]string{"AliasTarget": `{"HostedZoneId": "Z1YSA3EXCYUU9Z", "DNSName": "a.example", "EvaluateTargetHealth": true}`},
	})
}

func TestAnAuditListsAZonesRecordsButNotThoseOfAWS(t *testing.T) {
	e := providertest.New(t)
	z := e.Create(Providers, zoneType, `{"Name": "${name}.example.com"}`)
	e.Set("zone", z.ID)
	add := func(name, kind, text string) *providertest.Resource {
		return e.Create(Providers, recordType,
			`{"HostedZoneId": "${zone}", "Name": "`+name+`.${name}.example.com", "Type": "`+kind+`", "TTL": 60, "ResourceRecords": ["`+text+`"]}`)
	}
	z.ExpectStrays(add("*", "A", "192.0.2.1"), add("delegated", "NS", "ns.example.org."))
}
