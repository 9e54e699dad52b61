package dynamodb

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// awsKey encrypts a table that asks for KMS and names no key.
const awsKey = "alias/aws/dynamodb"

// audit puts a live table into the template's words.
func audit(ctx context.Context, c *call, result resource.Result, live table) (resource.Result, error) {
	// Of a feature that is off, DynamoDB keeps no details.
	declared := c.New
	if expiry(live) == "" && expiry(declared) == "" {
		live.TimeToLiveSpecification = declared.TimeToLiveSpecification
	}
	if !recovers(live) && !recovers(declared) {
		live.PointInTimeRecoverySpecification = declared.PointInTimeRecoverySpecification
	}
	switch isOn, shouldBeOn := live.SSESpecification.sdk() != nil, declared.SSESpecification.sdk() != nil; {
	case !isOn && !shouldBeOn:
		live.SSESpecification = declared.SSESpecification
	case isOn && shouldBeOn:
		name := declared.SSESpecification.KMSMasterKeyID
		same, err := isKey(ctx, c.Cloud, cmp.Or(aws.ToString(name), awsKey), aws.ToString(live.SSESpecification.KMSMasterKeyID))
		switch class := cloud.Classify(err); {
		case class == cloud.Transient || class == cloud.Ambiguous:
			return resource.Result{}, err
		case err != nil:
			result.Unread = []string{"SSESpecification"}
		case same:
			live.SSESpecification.KMSMasterKeyID = name
		}
	}
	return kit.Observed(result, live), nil
}

// isKey reports whether a key's id, ARN or alias means the key with this ARN.
func isKey(ctx context.Context, s *cloud.Session, name, arn string) (bool, error) {
	if isAlias := strings.Contains(name, "alias/"); !isAlias || name == arn {
		return name == arn || strings.HasSuffix(arn, ":key/"+name), nil
	}
	out, err := cloud.Client(s, kms.NewFromConfig).DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &name})
	if err != nil {
		return false, err
	}
	return aws.ToString(out.KeyMetadata.Arn) == arn, nil
}
