package secretsmanager

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

// The types of members. Cloud Control serves them, and knows each by the secret's ARN.
const (
	policyType   = "AWS::SecretsManager::ResourcePolicy"
	rotationType = "AWS::SecretsManager::RotationSchedule"
)

type member struct {
	SecretID          string `cfn:"SecretId"`
	ResourcePolicy    kit.Document
	RotationLambdaARN *string
}

// surveyMembers lists who else may read the secret, and what rotates it.
func surveyMembers(ctx context.Context, c *call, live *secretsmanager.DescribeSecretOutput, survey *kit.Survey) {
	arn := aws.ToString(live.ARN)
	if aws.ToBool(live.RotationEnabled) {
		survey.Found(rotationType, arn, member{SecretID: arn, RotationLambdaARN: live.RotationLambdaARN})
	}
	survey.Read(policyType, func() error {
		out, err := client(c).GetResourcePolicy(ctx, &secretsmanager.GetResourcePolicyInput{SecretId: &arn})
		if err == nil && aws.ToString(out.ResourcePolicy) != "" {
			survey.Found(policyType, arn, member{SecretID: arn, ResourcePolicy: kit.Document(*out.ResourcePolicy)})
		}
		return err
	})
}
