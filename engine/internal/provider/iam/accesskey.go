package iam

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type accessKey struct {
	UserName string
	Status   types.StatusType
	Serial   *int64 // never sent: a change to it replaces the key
}

func keyResult(id *string) resource.Result {
	return resource.Result{ID: aws.ToString(id), Attributes: value.Object{"Id": aws.ToString(id)}}
}

func createKey(ctx context.Context, c *kit.Call[accessKey]) (resource.Result, error) {
	if c.New.UserName == "" { // IAM would make a key for the caller
		return resource.Result{}, resource.Invalid("an access key needs a UserName")
	}
	out, err := client(c.Cloud).CreateAccessKey(ctx, &iam.CreateAccessKeyInput{UserName: &c.New.UserName})
	if err != nil {
		return resource.Result{}, err
	}
	result := keyResult(out.AccessKey.AccessKeyId)
	result.Attributes["SecretAccessKey"] = value.Hide(aws.ToString(out.AccessKey.SecretAccessKey))
	if c.New.Status != "" && c.New.Status != types.StatusTypeActive {
		c.ID = result.ID
		_, err = updateKey(ctx, c)
	}
	return result, err
}

func updateKey(ctx context.Context, c *kit.Call[accessKey]) (resource.Result, error) {
	return keyResult(&c.ID), kit.Err(client(c.Cloud).UpdateAccessKey(ctx, &iam.UpdateAccessKeyInput{
		UserName: &c.New.UserName, AccessKeyId: &c.ID, Status: cmp.Or(c.New.Status, types.StatusTypeActive),
	}))
}

func revokeKey(ctx context.Context, api *iam.Client, user, id string) error {
	return kit.Err(api.DeleteAccessKey(ctx, &iam.DeleteAccessKeyInput{UserName: &user, AccessKeyId: &id}))
}

func deleteKey(ctx context.Context, c *kit.Call[accessKey]) (resource.Result, error) {
	if c.New.UserName == "" {
		return resource.Result{}, resource.Unaddressable("the record of access key %s names no user", c.ID)
	}
	return resource.Result{}, revokeKey(ctx, client(c.Cloud), c.New.UserName, c.ID)
}

func keysOf(ctx context.Context, api *iam.Client, user string) ([]types.AccessKeyMetadata, error) {
	return kit.AllPages(ctx, iam.NewListAccessKeysPaginator(api, &iam.ListAccessKeysInput{UserName: &user}),
		func(page *iam.ListAccessKeysOutput) []types.AccessKeyMetadata { return page.AccessKeyMetadata })
}

func readKey(ctx context.Context, c *kit.Call[accessKey]) (resource.Result, error) {
	api, user := client(c.Cloud), c.New.UserName
	if user == "" { // an import does not know it, and IAM would list the caller's keys
		out, err := api.GetAccessKeyLastUsed(ctx, &iam.GetAccessKeyLastUsedInput{AccessKeyId: &c.ID})
		if err != nil {
			return resource.Result{}, err
		}
		user = aws.ToString(out.UserName)
	}
	keys, err := keysOf(ctx, api, user)
	for _, key := range keys {
		if aws.ToString(key.AccessKeyId) == c.ID {
			result := keyResult(&c.ID)
			result.Properties = kit.Unbind(accessKey{user, key.Status, c.New.Serial})
			return result, nil
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}

// findKey cannot claim a key: its secret is lost, and one made at the same time may belong
// to another resource of the same user.
func findKey(ctx context.Context, c *kit.Call[accessKey]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	if c.ID != "" {
		return readKey(ctx, c)
	}
	keys, err := keysOf(ctx, client(c.Cloud), c.New.UserName)
	for _, key := range keys {
		if c.MadeSince(key.CreateDate) {
			return keyResult(key.AccessKeyId), resource.ErrUnconfirmed
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}
