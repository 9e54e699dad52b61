package kms

import (
	"cmp"
	"context"
	"maps"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const policyName = "default" // the only one that KMS allows

type key struct {
	BypassPolicyLockoutSafetyCheck            bool
	Description                               string
	Enabled, EnableKeyRotation                *bool
	KeyPolicy                                 kit.Document
	PendingWindowInDays, RotationPeriodInDays *int32
	Tags                                      kit.Tags
	material
}

// material is what a key keeps for life.
type material struct {
	KeySpec     types.KeySpec
	KeyUsage    types.KeyUsageType
	MultiRegion bool
	Origin      types.OriginType
}

func (m material) withDefaults() material {
	return material{cmp.Or(m.KeySpec, types.KeySpecSymmetricDefault), cmp.Or(m.KeyUsage, types.KeyUsageTypeEncryptDecrypt), m.MultiRegion, cmp.Or(m.Origin, types.OriginTypeAwsKms)}
}

func (k key) disabled() bool { return k.Enabled != nil && !*k.Enabled }

// period is the days between rotations, or 0 for none.
func (k key) period() int32 {
	if !aws.ToBool(k.EnableKeyRotation) {
		return 0
	}
	return cmp.Or(aws.ToInt32(k.RotationPeriodInDays), 365)
}

func keyResult(s *cloud.Session, id string) resource.Result {
	id = path.Base(id) // an import may give the ARN
	return resource.Result{ID: id, Attributes: value.Object{"Arn": s.ARN("kms", "key/"+id), "KeyId": id}}
}

func tag(key, val *string) types.Tag { return types.Tag{TagKey: key, TagValue: val} }

func createKey(ctx context.Context, c *kit.Call[key]) (resource.Result, error) {
	if c.Handle == "" {
		k, m := c.New, c.New.withDefaults()
		tags := kit.Tags{kit.OwnerTag: c.Token} // a key has no name to find it by
		maps.Copy(tags, k.Tags)
		out, err := client(c.Cloud).CreateKey(ctx, &kms.CreateKeyInput{
			BypassPolicyLockoutSafetyCheck: k.BypassPolicyLockoutSafetyCheck, Description: &k.Description, Policy: k.KeyPolicy.Ptr(),
			KeySpec: m.KeySpec, KeyUsage: m.KeyUsage, MultiRegion: &m.MultiRegion, Origin: m.Origin, Tags: kit.TagList(tags, tag),
		})
		if err != nil {
			return resource.Result{}, err
		}
		c.ID = aws.ToString(out.KeyMetadata.KeyId)
	}
	done, err := keyResult(c.Cloud, c.ID), setState(ctx, c)
	if lagging(c.Request, err) {
		done.Handle, err = "configuring", nil
	}
	return done, err
}

// setState sets the rotation while the key is enabled, the only time that KMS allows it.
func setState(ctx context.Context, c *kit.Call[key]) error {
	api := client(c.Cloud)
	if c.Old.disabled() && !c.New.disabled() {
		if _, err := api.EnableKey(ctx, &kms.EnableKeyInput{KeyId: &c.ID}); err != nil {
			return err
		}
	}
	var err error
	switch period := c.New.period(); {
	case period > 0 && (c.Resend || period != c.Old.period()):
		_, err = api.EnableKeyRotation(ctx, &kms.EnableKeyRotationInput{KeyId: &c.ID, RotationPeriodInDays: &period})
	case period == 0 && c.Old.period() > 0:
		_, err = api.DisableKeyRotation(ctx, &kms.DisableKeyRotationInput{KeyId: &c.ID})
	}
	switch {
	case !c.New.disabled() || !c.Changed("Enabled"):
		return err
	case err != nil && cloud.Code(err) != "DisabledException": // else an earlier attempt got past this point
		return err
	}
	return kit.Err(api.DisableKey(ctx, &kms.DisableKeyInput{KeyId: &c.ID}))
}

func updateKey(ctx context.Context, c *kit.Call[key]) (resource.Result, error) {
	switch {
	case c.Previous != nil && c.Old.withDefaults() != c.New.withDefaults():
		return resource.Result{}, resource.NotUpdatable("the KeySpec, KeyUsage, MultiRegion and Origin of key %s cannot be changed", c.ID)
	case c.Old.disabled() && c.New.disabled() && c.Old.period() != c.New.period():
		return resource.Result{}, fault.New(fault.InvalidProperty, "Set Enabled to true in the same deploy.", "the rotation of key %s cannot be changed while it is disabled", c.ID)
	}
	api := client(c.Cloud)
	err := setState(ctx, c)
	if err == nil && c.Changed("Description") {
		_, err = api.UpdateKeyDescription(ctx, &kms.UpdateKeyDescriptionInput{KeyId: &c.ID, Description: &c.New.Description})
	}
	if err == nil {
		err = c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
			return kit.Err(api.TagResource(ctx, &kms.TagResourceInput{KeyId: &c.ID, Tags: kit.TagList(tags, tag)}))
		}, func(keys []string) error {
			return kit.Err(api.UntagResource(ctx, &kms.UntagResourceInput{KeyId: &c.ID, TagKeys: keys}))
		})
	}
	if err == nil && c.Changed("KeyPolicy") { // last, as it may take away the right to the other calls
		_, err = api.PutKeyPolicy(ctx, &kms.PutKeyPolicyInput{
			KeyId: &c.ID, PolicyName: new(policyName), Policy: cmp.Or(c.New.KeyPolicy, defaultPolicy(c.Cloud)).Ptr(),
			BypassPolicyLockoutSafetyCheck: c.New.BypassPolicyLockoutSafetyCheck,
		})
	}
	return keyResult(c.Cloud, c.ID), err
}

// defaultPolicy is that of a key created without one: it leaves access to the account's IAM.
func defaultPolicy(s *cloud.Session) kit.Document {
	return kit.Document(value.JSON(value.Object{"Version": "2012-10-17", "Id": "key-default-1", "Statement": []any{value.Object{
		"Sid": "Enable IAM User Permissions", "Effect": "Allow", "Action": "kms:*", "Resource": "*",
		"Principal": value.Object{"AWS": "arn:" + s.Partition + ":iam::" + s.Account + ":root"},
	}}}))
}

// deleteKey schedules the deletion, which is all that KMS offers.
func deleteKey(ctx context.Context, c *kit.Call[key]) (resource.Result, error) {
	_, err := client(c.Cloud).ScheduleKeyDeletion(ctx, &kms.ScheduleKeyDeletionInput{KeyId: &c.ID, PendingWindowInDays: c.New.PendingWindowInDays})
	if cloud.Code(err) == "KMSInvalidStateException" {
		if _, gone := describeKey(ctx, c.Cloud, c.ID); gone != nil {
			err = gone
		}
	}
	return resource.Result{}, err
}
