package ssm

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestAuditsOfRealResponses(t *testing.T) {
	answers := func(described *ssm.DescribeParametersOutput) map[string]any {
		return map[string]any{
			"GetParameter":        &ssm.GetParameterOutput{Parameter: &types.Parameter{Type: types.ParameterTypeString, Value: new("a"), DataType: new("text")}},
			"DescribeParameters":  described,
			"ListTagsForResource": providertest.Recorded[ssm.ListTagsForResourceOutput](t, "ssm", "test_ssm_document_tag"),
		}
	}
	const declared = `"Type": "String", "Value": "a", "Tags": {"TestTag": "c7n"}`
	plain := providertest.Recorded[ssm.DescribeParametersOutput](t, "ssm", "test_ssm_parameter_delete")
	expiring := providertest.Recorded[ssm.DescribeParametersOutput](t, "ssm", "test_ssm_parameter_delete")
	expiring.Parameters[0].Tier = types.ParameterTierAdvanced
	expiring.Parameters[0].Policies = []types.ParameterInlinePolicy{{PolicyText: new(`{"Type":"Expiration","Version":"1.0"}`)}}
	providertest.RunReplays(t, Providers,
		providertest.Replay{
			Type: parameterType, ID: "not_secret", Declared: `{` + declared + `}`, Answers: answers(plain),
			Otherwise: map[string]string{"Tags": "", "Value": `"b"`, "Tier": `"Advanced"`},
		},
		providertest.Replay{
			Type: parameterType, ID: "not_secret", Answers: answers(expiring),
			Declared:  `{` + declared + `, "Tier": "Intelligent-Tiering", "Policies": "[{\"Version\": \"1.0\", \"Type\": \"Expiration\"}]"}`,
			Otherwise: map[string]string{"Policies": "", "Tier": ""},
		},
	)
}
