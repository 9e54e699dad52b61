package secretsmanager

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestAnAuditListsASecretsPolicyAndNeverFetchesItsValue(t *testing.T) {
	e := providertest.New(t)
	s := e.Create(Providers, secretType, `{"Name": "${name}", "SecretString": "a"}`)
	e.Check(kit.Err(cloud.Client(e.Cloud, secretsmanager.NewFromConfig).PutResourcePolicy(e.Ctx, &secretsmanager.PutResourcePolicyInput{
		SecretId: &s.ID, ResourcePolicy: new(e.Expand(providertest.Policy("secretsmanager:GetSecretValue"))),
	})))
	e.Calls()
	if found := s.Drift(s.Properties); len(found.Members) != 1 || found.Members[0].Type != policyType || found.Members[0].ID != s.ID {
		t.Errorf("the members are %+v", found.Members)
	}
	if calls := e.Calls(); slices.ContainsFunc(calls, func(c providertest.Call) bool { return c.Operation == "GetSecretValue" }) {
		t.Errorf("the audit made %+v", calls)
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	replay := func(folder, declared, property string) providertest.Replay {
		secret := providertest.Recorded[secretsmanager.DescribeSecretOutput](t, "secretsmanager", folder)
		return providertest.Replay{
			Type: secretType, ID: *secret.ARN, Declared: declared, Otherwise: map[string]string{property: ""},
			Answers: map[string]any{"DescribeSecret": secret, "GetResourcePolicy": &secretsmanager.GetResourcePolicyOutput{}},
		}
	}
	rotated := replay("test_secrets_manager_version_age", `{"KmsKeyId": "a69548f6-9637-4325-b511-ac59056e7302", "GenerateSecretString": {}}`, "KmsKeyId")
	rotated.Members = []string{rotated.ID}
	providertest.RunReplays(t, Providers, rotated,
		replay("test_secrets_manager_delete", `{"ReplicaRegions": [{"Region": "eu-west-1"}]}`, "ReplicaRegions"),
		replay("test_secrets_manager_cross_account", `{"Description": "c7n-test-key description",
			"Tags": [{"Key": "maid_status", "Value": "Resource does not meet policy: tag@2018/05/18"}]}`, "Tags"),
	)
}
