// Package secretsmanager provides secrets.
package secretsmanager

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::SecretsManager::Secret": kit.Spec[secret]{Create: create, Update: update, Delete: remove, Read: read, Find: find}.Provider(),
}

type secret struct {
	Name                 string
	Description, Type    *string
	KmsKeyID             *string `cfn:"KmsKeyId"`
	SecretString         *string
	GenerateSecretString *recipe
	ReplicaRegions       []types.ReplicaRegionType
	Tags                 kit.Tags
}

type call = kit.Call[secret]

func client(c *call) *secretsmanager.Client {
	return cloud.Client(c.Cloud, secretsmanager.NewFromConfig)
}

func tag(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} }

func result(id string) resource.Result {
	return resource.Result{ID: id, Attributes: value.Object{"Id": id}}
}

func create(ctx context.Context, c *call) (resource.Result, error) {
	text, err := content(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	s := c.New
	out, err := client(c).CreateSecret(ctx, &secretsmanager.CreateSecretInput{
		Name: &s.Name, Description: s.Description, KmsKeyId: s.KmsKeyID, Type: s.Type, SecretString: text, ClientRequestToken: &c.Token,
		AddReplicaRegions: append([]types.ReplicaRegionType(nil), s.ReplicaRegions...), // an empty list is refused
		Tags:              kit.TagList(c.Owned(s.Tags), tag),
	})
	if err != nil {
		return resource.Result{}, err
	}
	return result(aws.ToString(out.ARN)), failedReplica(out.ReplicationStatus)
}

func update(ctx context.Context, c *call) (resource.Result, error) {
	err := putSettings(ctx, c)
	if err == nil && contentChanged(c) {
		err = putContent(ctx, c)
	}
	if err == nil && c.Changed("ReplicaRegions") {
		err = replicate(ctx, c, c.Old.ReplicaRegions, c.New.ReplicaRegions)
	}
	if err != nil {
		return resource.Result{}, err
	}
	return result(c.ID), c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(client(c).TagResource(ctx, &secretsmanager.TagResourceInput{SecretId: &c.ID, Tags: kit.TagList(tags, tag)}))
	}, func(keys []string) error {
		return kit.Err(client(c).UntagResource(ctx, &secretsmanager.UntagResourceInput{SecretId: &c.ID, TagKeys: keys}))
	})
}

// putSettings sends what changed beside the value. An empty key is Secrets Manager's own.
func putSettings(ctx context.Context, c *call) error {
	if !c.Changed("Description", "KmsKeyId", "Type") {
		return nil
	}
	var next secret
	if err := kit.Bind(c.Delta(value.Object{"Description": "", "KmsKeyId": "", "Type": ""}), &next); err != nil {
		return err
	}
	return kit.Err(client(c).UpdateSecret(ctx, &secretsmanager.UpdateSecretInput{SecretId: &c.ID, Description: next.Description, KmsKeyId: next.KmsKeyID, Type: next.Type}))
}

// remove leaves no recovery window, which would hold the name for days.
func remove(ctx context.Context, c *call) (resource.Result, error) {
	if len(c.New.ReplicaRegions) > 0 {
		if err := replicate(ctx, c, c.New.ReplicaRegions, nil); err != nil {
			return resource.Result{}, err
		}
	}
	return resource.Result{}, kit.Err(client(c).DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: &c.ID, ForceDeleteWithoutRecovery: new(true)}))
}

// describe counts a secret that awaits deletion as gone. A create then waits for its name.
func describe(ctx context.Context, c *call, id string) (*secretsmanager.DescribeSecretOutput, error) {
	out, err := client(c).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &id})
	if err == nil && out.DeletedDate != nil {
		return nil, resource.ErrNotFound
	}
	return out, err
}

// read never fetches the value.
func read(ctx context.Context, c *call) (resource.Result, error) {
	out, err := describe(ctx, c, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[secret](out)
	for _, r := range out.ReplicationStatus {
		live.ReplicaRegions = append(live.ReplicaRegions, types.ReplicaRegionType{Region: r.Region, KmsKeyId: r.KmsKeyId})
	}
	var survey kit.Survey
	if c.Audit {
		surveyMembers(ctx, c, out, &survey)
	}
	return survey.Onto(kit.Observed(result(aws.ToString(out.ARN)), live))
}

func find(ctx context.Context, c *call) (resource.Result, error) {
	out, err := describe(ctx, c, c.New.Name)
	if err != nil {
		return resource.Result{}, err
	}
	return c.Claim(result(aws.ToString(out.ARN)), func() (kit.Tags, error) { return kit.Reshape[secret](out).Tags, nil })
}
