package iam

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const defaultSessionSeconds = 3600

type role struct {
	grants
	RoleName                 string
	Path                     *string
	AssumeRolePolicyDocument kit.Document
	Description              *string
	MaxSessionDuration       *int32
	PermissionsBoundary      *string
	Tags                     kit.Tags
}

func roleResult(r *types.Role) resource.Result {
	return resource.Result{ID: aws.ToString(r.RoleName), Attributes: value.Object{"Arn": aws.ToString(r.Arn), "RoleId": aws.ToString(r.RoleId)}}
}

func createRole(ctx context.Context, c *kit.Call[role]) (resource.Result, error) {
	api, p := client(c.Cloud), c.New
	out, err := api.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName: &p.RoleName, Path: p.Path, AssumeRolePolicyDocument: p.AssumeRolePolicyDocument.Ptr(), Description: p.Description,
		MaxSessionDuration: p.MaxSessionDuration, PermissionsBoundary: p.PermissionsBoundary, Tags: toTags(c.Owned(p.Tags)),
	})
	if err != nil {
		return resource.Result{}, err
	}
	return roleResult(out.Role), principal{api, aRole, p.RoleName}.grant(ctx, grants{}, p.grants, false)
}

func updateRole(ctx context.Context, c *kit.Call[role]) (resource.Result, error) {
	api, p, result := client(c.Cloud), c.New, resource.Result{ID: c.ID}
	if err := trustRole(ctx, c); err != nil {
		return result, err
	}
	if c.Changed("Description", "MaxSessionDuration") {
		if _, err := api.UpdateRole(ctx, &iam.UpdateRoleInput{
			RoleName: &c.ID, Description: cmp.Or(p.Description, new("")), MaxSessionDuration: cmp.Or(p.MaxSessionDuration, new(int32(defaultSessionSeconds))),
		}); err != nil {
			return result, err
		}
	}
	if err := boundRole(ctx, c); err != nil {
		return result, err
	}
	if err := (principal{api, aRole, c.ID}).grant(ctx, c.Old.grants, p.grants, c.Resend); err != nil {
		return result, err
	}
	return result, c.Retag(c.Old.Tags, p.Tags,
		func(tags kit.Tags) error {
			return kit.Err(api.TagRole(ctx, &iam.TagRoleInput{RoleName: &c.ID, Tags: toTags(tags)}))
		},
		func(keys []string) error {
			return kit.Err(api.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &c.ID, TagKeys: keys}))
		})
}

// trustRole looks first if it is finishing a create, which has most likely sent the policy. Another write
// would be one more for IAM to spread.
func trustRole(ctx context.Context, c *kit.Call[role]) error {
	api, trust := client(c.Cloud), c.New.AssumeRolePolicyDocument
	if !c.Changed("AssumeRolePolicyDocument") {
		return nil
	}
	if finishesCreate := c.Previous == nil; finishesCreate {
		live, err := api.GetRole(ctx, &iam.GetRoleInput{RoleName: &c.ID})
		if err != nil || sameDocument(document(live.Role.AssumeRolePolicyDocument), trust) {
			return err
		}
	}
	return kit.Err(api.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &c.ID, PolicyDocument: trust.Ptr()}))
}

func boundRole(ctx context.Context, c *kit.Call[role]) error {
	api := client(c.Cloud)
	switch {
	case c.Removed("PermissionsBoundary"):
		return cloud.IgnoreMissing(kit.Err(api.DeleteRolePermissionsBoundary(ctx, &iam.DeleteRolePermissionsBoundaryInput{RoleName: &c.ID})))
	case c.Changed("PermissionsBoundary"):
		return kit.Err(api.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: &c.ID, PermissionsBoundary: c.New.PermissionsBoundary}))
	}
	return nil
}

func deleteRole(ctx context.Context, c *kit.Call[role]) (resource.Result, error) {
	result, err := unlinkRole(ctx, c)
	if err != nil {
		return result, err
	}
	return result, kit.Err(client(c.Cloud).DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &c.ID}))
}

func unlinkRole(ctx context.Context, c *kit.Call[role]) (result resource.Result, err error) {
	api := client(c.Cloud)
	var profiles []string
	var both errgroup.Group
	both.Go(func() (err error) {
		profiles, err = profilesOf(ctx, api, c.ID)
		return err
	})
	both.Go(func() (err error) {
		result.Warnings, err = (principal{api, aRole, c.ID}).strip(ctx, c.New.grants)
		return
	})
	if err := both.Wait(); err != nil {
		return result, err
	}
	result.Warnings = append(result.Warnings, undeclared(profiles, nil, "the role was removed from instance profile %q")...)
	return result, unlink(profiles, func(name string) error { return leaveProfile(ctx, api, name, c.ID) })
}

func readRole(ctx context.Context, c *kit.Call[role]) (resource.Result, error) {
	api := client(c.Cloud)
	out, err := api.GetRole(ctx, &iam.GetRoleInput{RoleName: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[role](out.Role)
	live.AssumeRolePolicyDocument, live.PermissionsBoundary = document(out.Role.AssumeRolePolicyDocument), boundaryARN(out.Role.PermissionsBoundary)
	live.grants, err = principal{api, aRole, c.ID}.granted(ctx, c.New.grants, c.Audit)
	result := roleResult(out.Role)
	result.Properties = kit.Unbind(live)
	return result, err
}

func boundaryARN(b *types.AttachedPermissionsBoundary) *string {
	if b == nil {
		return nil
	}
	return b.PermissionsBoundaryArn
}

func findRole(ctx context.Context, c *kit.Call[role]) (resource.Result, error) {
	out, err := client(c.Cloud).GetRole(ctx, &iam.GetRoleInput{RoleName: &c.New.RoleName})
	if err != nil {
		return resource.Result{}, err
	}
	result := roleResult(out.Role)
	result.Foreign = c.Probe || !c.Owns(fromTags(out.Role.Tags))
	return result, nil
}
