package ssm

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	prop = providertest.Prop
)

const parameterType = "AWS::SSM::Parameter"

func TestConformance(t *testing.T) {
	expiry := func(day string) string {
		return `[{"Type": "Expiration", "Version": "1.0", "Attributes": {"Timestamp": "2099-01-` + day + `T00:00:00Z"}}]`
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: parameterType, Named: true, Calls: 1, Base: `{"Name": "/app/${name}", "Type": "String", "DataType": "text"}`,
			ID: "/app/${name}", Attributes: `{"Arn": "arn:aws:ssm:${region}:${account}:parameter/app/${name}", "Type": "String", "Value": "a"}`,
			Props: []prop{
				{Name: "Value", A: `"a"`, B: `"b"`, Required: true},
				{Name: "AllowedPattern", A: `"^[ab]$"`, B: `"^[a-z]$"`},
				{Name: "Description", A: `"a"`, B: `"b"`},
				providertest.TagMap,
			},
		},
		providertest.Case{
			Type: parameterType, Variant: "advanced", Named: true, Base: `{"Name": "${name}", "Type": "StringList", "Value": "a,b", "Tier": "Advanced"}`,
			Unread: []string{"Tier"}, Stubs: map[string]any{"DescribeParameters": &ssm.DescribeParametersOutput{}}, // moto garbles policies
			Props: []prop{prop{Name: "Policies", A: expiry("01"), B: expiry("02"), Default: `"[{}]"`}.Sent("PutParameter", "PutParameter")},
		},
	)
}

func TestTheAdvancedTierCannotBeLeft(t *testing.T) {
	e := providertest.New(t)
	p := e.Create(Providers, parameterType, `{"Name": "${name}", "Type": "String", "Value": "a", "Tier": "Advanced"}`)
	e.Refused(p.Update(`{"Name": "${name}", "Type": "String", "Value": "b"}`), fault.ResourceUpdateNotSupported)
	p.Expect(`{"Value": "a"}`)
}
