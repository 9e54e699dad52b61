package kms

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// describeKey counts a key that awaits deletion as gone.
func describeKey(ctx context.Context, s *cloud.Session, id string) (*types.KeyMetadata, error) {
	out, err := client(s).DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &id})
	if err != nil {
		return nil, err
	}
	if state := out.KeyMetadata.KeyState; state == types.KeyStatePendingDeletion || state == types.KeyStatePendingReplicaDeletion {
		return nil, resource.ErrNotFound
	}
	return out.KeyMetadata, nil
}

func keyTags(ctx context.Context, s *cloud.Session, id string) (kit.Tags, error) {
	pages := kms.NewListResourceTagsPaginator(client(s), &kms.ListResourceTagsInput{KeyId: &id})
	all, err := kit.AllPages(ctx, pages, func(page *kms.ListResourceTagsOutput) []types.Tag { return page.Tags })
	return kit.TagMap(all, func(t types.Tag) (key, val *string) { return t.TagKey, t.TagValue }), err
}

func readKey(ctx context.Context, c *kit.Call[key]) (resource.Result, error) {
	d, err := describeKey(ctx, c.Cloud, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	api, live := client(c.Cloud), kit.Reshape[key](d)
	live.Enabled, live.EnableKeyRotation = new(d.KeyState != types.KeyStateDisabled), new(false)
	policy, err := api.GetKeyPolicy(ctx, &kms.GetKeyPolicyInput{KeyId: d.KeyId, PolicyName: new(policyName)})
	if err != nil {
		return resource.Result{}, err
	}
	live.KeyPolicy = kit.Document(aws.ToString(policy.Policy))
	if m := live.withDefaults(); m.KeySpec == types.KeySpecSymmetricDefault && m.Origin == types.OriginTypeAwsKms { // no other kind rotates
		rotation, err := api.GetKeyRotationStatus(ctx, &kms.GetKeyRotationStatusInput{KeyId: d.KeyId})
		if err != nil {
			return resource.Result{}, err
		}
		live.EnableKeyRotation, live.RotationPeriodInDays = &rotation.KeyRotationEnabled, rotation.RotationPeriodInDays
	}
	if live.Tags, err = keyTags(ctx, c.Cloud, *d.KeyId); err != nil {
		return resource.Result{}, err
	}
	var survey kit.Survey
	if c.Audit {
		if c.New.KeyPolicy == "" && kit.SamePolicy(live.KeyPolicy, defaultPolicy(c.Cloud)) {
			live.KeyPolicy = ""
		}
		surveyAliases(ctx, c.Cloud, *d.KeyId, &survey)
	}
	found := kit.Observed(keyResult(c.Cloud, *d.KeyId), live)
	found.Properties["MultiRegion"] = live.MultiRegion
	return survey.Onto(found)
}

// surveyAliases lists a key's aliases, by which IAM policies can grant it.
func surveyAliases(ctx context.Context, s *cloud.Session, id string, survey *kit.Survey) {
	const aliasType = "AWS::KMS::Alias"
	survey.Read(aliasType, func() error {
		all, err := aliasesOf(ctx, s, &id)
		for _, a := range all {
			survey.Found(aliasType, aws.ToString(a.AliasName), alias{aws.ToString(a.AliasName), id})
		}
		return err
	})
}

// findKey looks for the create's tag on every key. A key whose policy hides its tags is
// someone else's, unless it is as new as this create.
func findKey(ctx context.Context, c *kit.Call[key]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	pages := kms.NewListKeysPaginator(client(c.Cloud), &kms.ListKeysInput{Limit: new(int32(1000))})
	all, err := kit.AllPages(ctx, pages, func(page *kms.ListKeysOutput) []types.KeyListEntry { return page.Keys })
	if err != nil {
		return resource.Result{}, err
	}
	var doubt error
	for _, k := range all {
		id := aws.ToString(k.KeyId)
		tags, err := keyTags(ctx, c.Cloud, id)
		switch owner, tagged := tags[kit.OwnerTag]; {
		case cloud.Code(err) == "AccessDeniedException":
			if d, err := describeKey(ctx, c.Cloud, id); err == nil && d.KeyManager == types.KeyManagerTypeCustomer && c.MadeSince(d.CreationDate) {
				doubt = resource.ErrUnconfirmed
			}
		case cloud.IgnoreMissing(err) != nil:
			return resource.Result{}, err
		case tagged && owner == c.Token:
			// An earlier attempt's key, since deleted, has the same tag.
			if _, err := describeKey(ctx, c.Cloud, id); !cloud.Missing(err) {
				return keyResult(c.Cloud, id), err
			}
		}
	}
	return resource.Result{}, cmp.Or(doubt, resource.ErrNotFound)
}
