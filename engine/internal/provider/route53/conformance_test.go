package route53

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/stackrun/stackrun/engine/internal/provider/logs"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
)

const zoneType, recordType = "AWS::Route53::HostedZone", "AWS::Route53::RecordSet"

func withZone(e *env) {
	e.Set("zone", e.Create(Providers, zoneType, `{"Name": "${name}.example.com."}`).ID)
}

func TestConformance(t *testing.T) {
	tags := providertest.Tags
	tags.Name = "HostedZoneTags"
	logGroup := func(suffix string) string {
		return `{"CloudWatchLogsLogGroupArn": "arn:aws:logs:${region}:${account}:log-group:/aws/route53/${name}-` + suffix + `:*"}`
	}
	vpc := func(id string) string { return `{"VPCId": "vpc-` + id + `", "VPCRegion": "${region}"}` }
	const address = `"HostedZoneId": "${zone}", "Name": "www.${name}.example.com.", "Type": "A", "TTL": "60", "ResourceRecords": ["192.0.2.1"]`
	routed := func(p prop) providertest.Case {
		p.Required = true
		return providertest.Case{Type: recordType, Variant: p.Name, Named: true, Setup: withZone, Base: `{` + address + `, "SetIdentifier": "one"}`, Props: []prop{p}}
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: zoneType, Calls: 1, Base: `{"Name": "${name}.example.com"}`, Attributes: `{"Id": "${id}", "NameServers": ["*", "*", "*", "*"]}`,
			Gaps: []string{"HostedZoneFeatures"},
			Setup: func(e *env) {
				e.Create(logs.Providers, "AWS::Logs::LogGroup", `{"LogGroupName": "/aws/route53/${name}-a"}`)
				e.Create(logs.Providers, "AWS::Logs::LogGroup", `{"LogGroupName": "/aws/route53/${name}-b"}`)
			},
			Props: []prop{
				{Name: "HostedZoneConfig", A: `{"Comment": "a"}`, B: `{"Comment": "b"}`},
				{Name: "QueryLoggingConfig", A: logGroup("a"), B: logGroup("b")},
				tags,
			},
		},
		providertest.Case{
			Type: zoneType, Variant: "private", Base: `{"Name": "${name}.internal."}`,
			Props: []prop{{Name: "VPCs", A: `[` + vpc("a") + `, ` + vpc("b") + `]`, B: `[` + vpc("c") + `]`, Required: true}},
		},
		providertest.Case{
			Type: zoneType, Variant: "delegated", Base: `{"Name": "${name}.example.com", "DelegationSetId": "${set}"}`,
			Setup: func(e *env) {
				out, err := client(e.Cloud).CreateReusableDelegationSet(e.Ctx, &route53.CreateReusableDelegationSetInput{CallerReference: &e.Name})
				e.Check(err)
				e.Set("set", out.DelegationSet.Id)
			},
		},
		providertest.Case{
			Type: recordType, Named: true, Setup: withZone, Calls: 1, ID: "${zone}|www.${name}.example.com.|A",
			Base: `{"HostedZoneId": "${zone}", "Name": "www.${name}.example.com.", "Type": "A"}`,
			Props: []prop{
				{Name: "TTL", A: `"60"`, B: `300`, Required: true},
				{Name: "ResourceRecords", A: `["192.0.2.2", "192.0.2.1"]`, B: `["192.0.2.3"]`, Required: true},
				{Name: "HealthCheckId", A: `"check-a"`, B: `"check-b"`},
				{Name: "Comment", A: `"why"`, Wire: &providertest.Wire{A: `ChangeResourceRecordSets {"ChangeBatch": {"Comment": "why"}}`}},
			},
		},
		providertest.Case{
			Type: recordType, Variant: "alias", Named: true, Setup: withZone,
			Base: `{"HostedZoneName": "${name}.example.com.", "Name": "${name}.example.com", "Type": "A"}`,
			Props: []prop{
				{
					Name: "AliasTarget", Required: true,
					A: `{"DNSName": "a.cloudfront.net", "HostedZoneId": "Z2FDTNDATAQYW2"}`,
					B: `{"DNSName": "b.cloudfront.net", "HostedZoneId": "Z2FDTNDATAQYW2", "EvaluateTargetHealth": true}`,
				},
			},
		},
		routed(prop{Name: "Weight", A: `10`, B: `"20"`}),
		routed(prop{Name: "Region", A: `"us-east-1"`, B: `"eu-west-1"`}),
		routed(prop{Name: "Failover", A: `"PRIMARY"`, B: `"SECONDARY"`}),
		routed(prop{Name: "GeoLocation", A: `{"ContinentCode": "EU"}`, B: `{"CountryCode": "US", "SubdivisionCode": "WA"}`}),
		dropped("MultiValueAnswer", `true`, func(s *types.ResourceRecordSet) { s.MultiValueAnswer = new(true) }),
		dropped("AZAffinity", `{"LocationId": "use1-az1"}`, func(s *types.ResourceRecordSet) {
			s.AZAffinity = &types.AZAffinity{LocationId: new("use1-az1")}
		}),
		dropped("CidrRoutingConfig", `{"CollectionId": "c", "LocationName": "l"}`, func(s *types.ResourceRecordSet) {
			s.CidrRoutingConfig = &types.CidrRoutingConfig{CollectionId: new("c"), LocationName: new("l")}
		}),
		dropped("GeoProximityLocation", `{"AWSRegion": "eu-west-1"}`, func(s *types.ResourceRecordSet) {
			s.GeoProximityLocation = &types.GeoProximityLocation{AWSRegion: new("eu-west-1")}
		}),
	)
}

// dropped is the case of a routing policy that moto does not keep, so its answer gets it added.
func dropped(name, policy string, fill func(*types.ResourceRecordSet)) providertest.Case {
	return providertest.Case{
		Type: recordType, Variant: name, Named: true,
		Base: `{"HostedZoneId": "${zone}", "Name": "www.${name}.example.com.", "Type": "A", "TTL": "60", "ResourceRecords": ["192.0.2.1"], "SetIdentifier": "one"}`,
		Props: []prop{{Name: name, A: policy, Wire: &providertest.Wire{
			A: `ChangeResourceRecordSets {"ChangeBatch": {"Changes": [{"ResourceRecordSet": {"` + name + `": ` + policy + `}}]}}`,
		}}},
		Setup: func(e *env) {
			withZone(e)
			moto := client(providertest.New(e.T).Cloud)
			e.Stub("ListResourceRecordSets", func(e *env, in any) any {
				out, err := moto.ListResourceRecordSets(e.Ctx, in.(*route53.ListResourceRecordSetsInput))
				e.Check(err)
				for i := range out.ResourceRecordSets {
					fill(&out.ResourceRecordSets[i])
				}
				return out
			})
		},
	}
}

func TestDeleteSparesARecordWithAnotherSetIdentifier(t *testing.T) {
	e := providertest.New(t)
	withZone(e)
	const shared = `"HostedZoneId": "${zone}", "Name": "www.${name}.example.com.", "Type": "A", "TTL": 60, "Weight": 1`
	kept := e.Create(Providers, recordType, `{`+shared+`, "SetIdentifier": "a", "ResourceRecords": ["192.0.2.1"]}`)
	gone := e.Create(Providers, recordType, `{`+shared+`, "SetIdentifier": "b", "ResourceRecords": ["192.0.2.2"]}`)
	e.Check(gone.Delete())
	e.Check(gone.Delete())
	kept.Expect(`{"ResourceRecords": ["192.0.2.1"]}`)
}

func TestNewTypeOrRoutingPolicyLeavesOneRecord(t *testing.T) {
	e := providertest.New(t)
	withZone(e)
	const shared = `"HostedZoneId": "${zone}", "Name": "www.${name}.example.com.", "TTL": 60`
	r := e.Create(Providers, recordType, `{`+shared+`, "Type": "A", "ResourceRecords": ["192.0.2.1"]}`)
	for _, next := range []string{
		`"Type": "AAAA", "ResourceRecords": ["2001:db8::1"]`,
		`"Type": "AAAA", "ResourceRecords": ["2001:db8::1"], "SetIdentifier": "one", "Weight": 1`,
		`"Type": "AAAA", "ResourceRecords": ["2001:db8::1"], "SetIdentifier": "one", "Region": "eu-west-1"`,
	} {
		e.Calls()
		e.Check(r.Update(`{` + shared + `, ` + next + `}`))
		e.Sent(e.Calls(), `ChangeResourceRecordSets {"ChangeBatch": {"Changes": [{"Action": "DELETE"}, {"Action": "CREATE"}]}}`)
		r.Expect(`{` + next + `}`)
		out, err := client(e.Cloud).ListResourceRecordSets(e.Ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: new(e.Expand("${zone}"))})
		e.Check(err)
		if n := len(out.ResourceRecordSets); n != 3 {
			t.Errorf("with %s the zone has %d record sets, want NS, SOA and one more", next, n)
		}
	}
}

func TestNamesCompareAsRoute53StoresThem(t *testing.T) {
	if live := `\052.example.com.`; spelled(&live, "*.Example.com") != "*.Example.com" || spelled(&live, "a.example.com") != live {
		t.Errorf("%s is *.Example.com and no other name", live)
	}
}
