package kms

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestAnAuditListsAKeysAliases(t *testing.T) {
	e := providertest.New(t)
	k := e.Create(Providers, keyType, `{}`)
	k.ExpectStrays(e.Create(Providers, "AWS::KMS::Alias", `{"AliasName": "alias/${name}", "TargetKeyId": "`+k.ID+`"}`))
}

func TestAuditsOfRealResponses(t *testing.T) {
	key, policy := providertest.Recorded[kms.DescribeKeyOutput](t, "kms", "test_kms_last_rotation_exception_handling"), providertest.Recorded[kms.GetKeyPolicyOutput](t, "kms", "test_cross_account_kms")
	aliases := providertest.Recorded[kms.ListAliasesOutput](t, "kms", "test_comprehend_document_classifier_kms_key")
	aliases.NextMarker = nil // only the first page was recorded
	first := aliases.Aliases[0]
	providertest.RunReplays(t, Providers,
		providertest.Replay{
			Type: keyType, ID: *key.KeyMetadata.KeyId,
			Declared: value.JSON(value.Object{
				"Description": key.KeyMetadata.Description, "KeyPolicy": policy.Policy, "EnableKeyRotation": true,
				"Tags": []any{value.Object{"Key": "RequisiteKey", "Value": "Required"}},
			}),
			Answers: map[string]any{
				"DescribeKey": key, "GetKeyPolicy": policy, "ListAliases": &kms.ListAliasesOutput{},
				"GetKeyRotationStatus": providertest.Recorded[kms.GetKeyRotationStatusOutput](t, "kms", "test_key_rotation"),
				"ListResourceTags":     providertest.Recorded[kms.ListResourceTagsOutput](t, "kms", "test_kms_key_tag"),
			},
			Otherwise: map[string]string{"KeyPolicy": "", "EnableKeyRotation": "", "Enabled": "false", "Tags": ""},
		},
		providertest.Replay{
			Type: "AWS::KMS::Alias", ID: *first.AliasName, Answers: map[string]any{"ListAliases": aliases},
			Declared:  `{"AliasName": "` + *first.AliasName + `", "TargetKeyId": "arn:aws:kms:${region}:${account}:key/` + *first.TargetKeyId + `"}`,
			Otherwise: map[string]string{"TargetKeyId": `"other"`},
		},
	)
}
