package iam

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// maxPolicyVersions is how many versions of a managed policy IAM keeps.
const maxPolicyVersions = 5

type managedPolicy struct {
	holders
	ManagedPolicyName string
	Path              *string
	Description       *string
	PolicyDocument    kit.Document
}

func managedResult(p *types.Policy) resource.Result {
	all := kit.Unbind(p)
	attributes := value.Object{"PolicyArn": aws.ToString(p.Arn), "IsAttachable": p.IsAttachable}
	for _, name := range []string{"PolicyId", "DefaultVersionId", "AttachmentCount", "PermissionsBoundaryUsageCount", "CreateDate", "UpdateDate"} {
		if v, ok := all[name]; ok {
			attributes[name] = v
		}
	}
	return resource.Result{ID: aws.ToString(p.Arn), Attributes: attributes}
}

func createManaged(ctx context.Context, c *kit.Call[managedPolicy]) (resource.Result, error) {
	p := c.New
	out, err := client(c.Cloud).CreatePolicy(ctx, &iam.CreatePolicyInput{
		PolicyName: &p.ManagedPolicyName, Path: p.Path, Description: p.Description, PolicyDocument: p.PolicyDocument.Ptr(), Tags: toTags(c.Owned(nil)),
	})
	if err != nil {
		return resource.Result{}, err
	}
	out.Policy.AttachmentCount = new(int32(len(p.principals(c.Cloud))))
	return managedResult(out.Policy), attachManaged(ctx, c, aws.ToString(out.Policy.Arn))
}

func attachManaged(ctx context.Context, c *kit.Call[managedPolicy], arn string) error {
	return relink(c.Old.principals(c.Cloud), c.New.principals(c.Cloud), c.Resend,
		func(p principal) error { return p.attach(ctx, arn) },
		func(p principal) error { return p.detach(ctx, arn) })
}

func updateManaged(ctx context.Context, c *kit.Call[managedPolicy]) (resource.Result, error) {
	api := client(c.Cloud)
	if c.Changed("PolicyDocument") {
		if err := publishDocument(ctx, c); err != nil {
			return resource.Result{}, err
		}
	}
	if err := attachManaged(ctx, c, c.ID); err != nil {
		return resource.Result{}, err
	}
	out, err := api.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	return managedResult(out.Policy), nil
}

// publishDocument looks before it resends: each repeat would push an earlier version out.
func publishDocument(ctx context.Context, c *kit.Call[managedPolicy]) error {
	api, arn, doc := client(c.Cloud), c.ID, c.New.PolicyDocument
	if c.Resend {
		if _, live, err := getManaged(ctx, api, arn); err != nil || sameDocument(live, doc) {
			return err
		}
	}
	if err := pruneVersions(ctx, api, arn, maxPolicyVersions-2); err != nil {
		return err
	}
	return kit.Err(api.CreatePolicyVersion(ctx, &iam.CreatePolicyVersionInput{PolicyArn: &arn, PolicyDocument: doc.Ptr(), SetAsDefault: true}))
}

// pruneVersions deletes the oldest versions, until at most keep are left beside the default.
func pruneVersions(ctx context.Context, api *iam.Client, arn string, keep int) error {
	versions, err := kit.AllPages(ctx, iam.NewListPolicyVersionsPaginator(api, &iam.ListPolicyVersionsInput{PolicyArn: &arn}),
		func(page *iam.ListPolicyVersionsOutput) []types.PolicyVersion { return page.Versions })
	if err != nil {
		return err
	}
	versions = slices.DeleteFunc(versions, func(v types.PolicyVersion) bool { return v.IsDefaultVersion })
	slices.SortStableFunc(versions, func(a, b types.PolicyVersion) int { return aws.ToTime(a.CreateDate).Compare(aws.ToTime(b.CreateDate)) })
	return unlink(versions[:max(0, len(versions)-keep)], func(v types.PolicyVersion) error {
		return kit.Err(api.DeletePolicyVersion(ctx, &iam.DeletePolicyVersionInput{PolicyArn: &arn, VersionId: v.VersionId}))
	})
}

func attachedTo(ctx context.Context, api *iam.Client, arn string) (holders, error) {
	in := &iam.ListEntitiesForPolicyInput{PolicyArn: &arn, PolicyUsageFilter: types.PolicyUsageTypePermissionsPolicy}
	var h holders
	for pager := iam.NewListEntitiesForPolicyPaginator(api, in); pager.HasMorePages(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return h, err
		}
		h.Roles = append(h.Roles, pluck(page.PolicyRoles, func(r types.PolicyRole) *string { return r.RoleName })...)
		h.Users = append(h.Users, pluck(page.PolicyUsers, func(u types.PolicyUser) *string { return u.UserName })...)
		h.Groups = append(h.Groups, pluck(page.PolicyGroups, func(g types.PolicyGroup) *string { return g.GroupName })...)
	}
	return h, nil
}

func deleteManaged(ctx context.Context, c *kit.Call[managedPolicy]) (resource.Result, error) {
	api := client(c.Cloud)
	live, err := attachedTo(ctx, api, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	result := resource.Result{Warnings: slices.Concat(
		undeclared(live.Roles, c.New.Roles, "the policy was detached from role %q"),
		undeclared(live.Users, c.New.Users, "the policy was detached from user %q"),
		undeclared(live.Groups, c.New.Groups, "the policy was detached from group %q"),
	)}
	if err := unlink(live.principals(c.Cloud), func(p principal) error { return p.detach(ctx, c.ID) }); err != nil {
		return result, err
	}
	if err := pruneVersions(ctx, api, c.ID, 0); err != nil {
		return result, err
	}
	return result, kit.Err(api.DeletePolicy(ctx, &iam.DeletePolicyInput{PolicyArn: &c.ID}))
}

// getManaged is a policy with the document that is in force.
func getManaged(ctx context.Context, api *iam.Client, arn string) (*types.Policy, kit.Document, error) {
	out, err := api.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
	if err != nil {
		return nil, "", err
	}
	version, err := api.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: out.Policy.DefaultVersionId})
	if err != nil {
		return nil, "", err
	}
	return out.Policy, document(version.PolicyVersion.Document), nil
}

func readManaged(ctx context.Context, c *kit.Call[managedPolicy]) (resource.Result, error) {
	api := client(c.Cloud)
	p, doc, err := getManaged(ctx, api, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := attachedTo(ctx, api, c.ID)
	result := managedResult(p)
	result.Properties = kit.Unbind(managedPolicy{
		holders: holders{
			shown(c.New.Roles, live.Roles, c.Audit), shown(c.New.Users, live.Users, c.Audit), shown(c.New.Groups, live.Groups, c.Audit),
		},
		ManagedPolicyName: aws.ToString(p.PolicyName), Path: p.Path, Description: cmp.Or(p.Description, new("")),
		PolicyDocument: doc,
	})
	return result, err
}

func findManaged(ctx context.Context, c *kit.Call[managedPolicy]) (resource.Result, error) {
	out, err := client(c.Cloud).GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: new(globalARN(c.Cloud, "policy", c.New.Path, c.New.ManagedPolicyName))})
	if err != nil {
		return resource.Result{}, err
	}
	result := managedResult(out.Policy)
	result.Foreign = c.Probe || !c.Owns(fromTags(out.Policy.Tags))
	return result, nil
}
