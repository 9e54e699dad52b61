package dynamodb

import (
	"maps"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	kmstypes "github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	const service = "dynamodb"
	answers := func(folder string, more map[string]any) map[string]any {
		all := map[string]any{
			"DescribeTable":      providertest.Recorded[dynamodb.DescribeTableOutput](t, service, folder),
			"DescribeTimeToLive": &dynamodb.DescribeTimeToLiveOutput{TimeToLiveDescription: &types.TimeToLiveDescription{TimeToLiveStatus: types.TimeToLiveStatusDisabled}},
			"GetResourcePolicy":  &types.PolicyNotFoundException{}, "ListTagsOfResource": &dynamodb.ListTagsOfResourceOutput{},
			"DescribeContinuousBackups": &dynamodb.DescribeContinuousBackupsOutput{},
		}
		maps.Copy(all, more)
		return all
	}
	table := func(name, key, rest string) string {
		return `{"TableName": "` + name + `", "KeySchema": [{"AttributeName": "` + key + `", "KeyType": "HASH"}], ` + attributes(key) + `, ` + rest + `}`
	}
	const key = "8785aeb9-a616-4e2b-bbd3-df3cde76bcc5"
	describeKey := func(_ *env, in any) any {
		id := map[bool]string{true: key, false: "another"}[*in.(*kms.DescribeKeyInput).KeyId == awsKey]
		return &kms.DescribeKeyOutput{KeyMetadata: &kmstypes.KeyMetadata{Arn: new("arn:aws:kms:us-east-1:644160558196:key/" + id)}}
	}
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: tableType, ID: "test-export-description-filter",
		Declared: table("test-export-description-filter", "id", `"BillingMode": "PAY_PER_REQUEST", "SSESpecification": {"SSEEnabled": false},
			"TimeToLiveSpecification": {"Enabled": false, "AttributeName": "expires"}, "PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": true},
			"Tags": [{"Key": "test_tag", "Value": "Resource does not meet policy: delete@2018/06/08"}]`),
		Answers: answers("test_dynamodb_export_description_filter", map[string]any{
			"DescribeContinuousBackups": providertest.Recorded[dynamodb.DescribeContinuousBackupsOutput](t, service, "test_dynamodb_continuous_backup_action"),
			"ListTagsOfResource":        providertest.Recorded[dynamodb.ListTagsOfResourceOutput](t, service, "test_dynamodb_mark"),
		}),
		Otherwise: map[string]string{"BillingMode": "", "PointInTimeRecoverySpecification": "", "Tags": "", "DeletionProtectionEnabled": `true`},
	}, providertest.Replay{
		Type: tableType, ID: "test-table-kms-filter",
		Declared:  table("test-table-kms-filter", "test", `"BillingMode": "PAY_PER_REQUEST", "SSESpecification": {"SSEEnabled": true}`),
		Answers:   answers("test_dynamodb_kms_key_filter", map[string]any{"DescribeKey": describeKey}),
		Otherwise: map[string]string{"SSESpecification": `{"SSEEnabled": true, "KMSMasterKeyId": "alias/ours"}`},
	}, providertest.Replay{
		Type: tableType, ID: "c7n-test",
		Declared: table("c7n-test", "test", `"ProvisionedThroughput": {"ReadCapacityUnits": 5, "WriteCapacityUnits": "5"}, "ResourcePolicy": {"PolicyDocument": {
			"Version": "2012-10-17", "Statement": [
				{"Sid": "Statement1", "Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::210987654321:root"}, "Action": "dynamodb:BatchGetItem",
					"Resource": "arn:aws:dynamodb:us-east-1:123456789012:table/c7n-cross-account"},
				{"Sid": "Statement2", "Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::123456789012:user/TestUser"}, "Action": "dynamodb:*",
					"Resource": "arn:aws:dynamodb:us-east-1:${account}:table/c7n-cross-account"}]}}`),
		Answers: answers("test_dynamodb_enable_stream", map[string]any{
			"GetResourcePolicy": providertest.Recorded[dynamodb.GetResourcePolicyOutput](t, service, "test_dynamodb_cross_account_filter"),
		}),
		Otherwise: map[string]string{"ResourcePolicy": "", "ProvisionedThroughput": `{"ReadCapacityUnits": 1, "WriteCapacityUnits": 5}`},
	})
}
