package iam

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// The other ends of links, besides the kinds of principal. State stores these words.
const (
	aManagedPolicy = "managed policy"
	anInlinePolicy = "inline policy"
	aProfile       = "instance profile"
	anAccessKey    = "access key"
)

// Linkers holds the types whose deletes remove what others have linked to them.
var Linkers = map[string]resource.Linker{
	"AWS::IAM::Group":         kit.Links[group]{List: linksOfGroup, Restore: restoreLinkOf[group](aGroup)},
	"AWS::IAM::ManagedPolicy": kit.Links[managedPolicy]{List: linksOfManaged, Restore: restoreHolder},
	"AWS::IAM::Role":          kit.Links[role]{List: linksOfRole, Restore: restoreLinkOf[role](aRole)},
	"AWS::IAM::User":          kit.Links[user]{List: linksOfUser, Restore: restoreLinkOf[user](aUser)},
}

// linksTo is a link for each live name that is not declared.
func linksTo(otherEnd string, live, declared []string) []resource.Link {
	outlivesIt := otherEnd != anInlinePolicy && otherEnd != anAccessKey
	var links []resource.Link
	for _, name := range live {
		if !hasName(declared, name) {
			links = append(links, resource.Link{Kind: otherEnd, Name: name, Restorable: outlivesIt})
		}
	}
	return links
}

func (p principal) policyLinks(ctx context.Context, declared grants) ([]resource.Link, error) {
	arns, err := p.attached(ctx)
	if err != nil {
		return nil, err
	}
	names, err := p.inline(ctx)
	names = slices.DeleteFunc(names, declared.declares)
	return append(linksTo(aManagedPolicy, arns, declared.ManagedPolicyArns), linksTo(anInlinePolicy, names, nil)...), err
}

func linksOfRole(ctx context.Context, c *kit.Call[role]) ([]resource.Link, error) {
	api := client(c.Cloud)
	links, err := principal{api, aRole, c.ID}.policyLinks(ctx, c.New.grants)
	if err != nil {
		return nil, err
	}
	profiles, err := profilesOf(ctx, api, c.ID)
	return append(links, linksTo(aProfile, profiles, nil)...), err
}

func linksOfUser(ctx context.Context, c *kit.Call[user]) ([]resource.Link, error) {
	api := client(c.Cloud)
	links, err := principal{api, aUser, c.ID}.policyLinks(ctx, c.New.grants)
	if err != nil {
		return nil, err
	}
	groups, groupsErr := groupsOf(ctx, api, c.ID)
	keys, keysErr := keysOf(ctx, api, c.ID)
	keyIDs := pluck(keys, func(k types.AccessKeyMetadata) *string { return k.AccessKeyId })
	links = slices.Concat(links, linksTo(string(aGroup), groups, c.New.Groups), linksTo(anAccessKey, keyIDs, nil))
	return links, cmp.Or(groupsErr, keysErr)
}

func linksOfGroup(ctx context.Context, c *kit.Call[group]) ([]resource.Link, error) {
	api := client(c.Cloud)
	links, err := principal{api, aGroup, c.ID}.policyLinks(ctx, c.New.grants)
	if err != nil {
		return nil, err
	}
	users, err := usersOf(ctx, api, c.ID)
	return append(links, linksTo(string(aUser), users, nil)...), err
}

func linksOfManaged(ctx context.Context, c *kit.Call[managedPolicy]) ([]resource.Link, error) {
	live, err := attachedTo(ctx, client(c.Cloud), c.ID)
	return slices.Concat(
		linksTo(string(aRole), live.Roles, c.New.Roles),
		linksTo(string(aUser), live.Users, c.New.Users),
		linksTo(string(aGroup), live.Groups, c.New.Groups)), err
}

func restoreLinkOf[P any](k kind) func(context.Context, *kit.Call[P], resource.Link) (string, error) {
	return func(ctx context.Context, c *kit.Call[P], link resource.Link) (obstacle string, err error) {
		api := client(c.Cloud)
		switch link.Kind {
		case aProfile:
			return rejoinProfile(ctx, api, link.Name, c.ID)
		case string(aGroup):
			err = member{link.Name, c.ID}.join(ctx, api)
		case string(aUser):
			err = member{c.ID, link.Name}.join(ctx, api)
		default:
			err = principal{api, k, c.ID}.attach(ctx, link.Name)
		}
		return excuseIfGone(ctx, api, link, err)
	}
}

func restoreHolder(ctx context.Context, c *kit.Call[managedPolicy], link resource.Link) (obstacle string, err error) {
	api := client(c.Cloud)
	return excuseIfGone(ctx, api, link, principal{api, kind(link.Kind), link.Name}.attach(ctx, c.ID))
}

const goneSince = "that no longer exists"

// excuseIfGone asks after the other end of a link that IAM refused. "No such entity" may as well
// mean our own end, which is new.
func excuseIfGone(ctx context.Context, api *iam.Client, link resource.Link, refusal error) (obstacle string, err error) {
	if !cloud.Missing(refusal) {
		return "", refusal
	}
	switch link.Kind {
	case string(aRole):
		_, err = api.GetRole(ctx, &iam.GetRoleInput{RoleName: &link.Name})
	case string(aUser):
		_, err = api.GetUser(ctx, &iam.GetUserInput{UserName: &link.Name})
	case string(aGroup):
		_, err = api.GetGroup(ctx, &iam.GetGroupInput{GroupName: &link.Name})
	default:
		_, err = api.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &link.Name})
	}
	if cloud.Missing(err) {
		return goneSince, nil
	}
	return "", refusal
}

// rejoinProfile adds first, and reads only after a refusal: an earlier read could still show the role that was deleted.
func rejoinProfile(ctx context.Context, api *iam.Client, name, role string) (obstacle string, err error) {
	refusal := fillProfile(ctx, api, name, nil, []string{role})
	if refusal == nil {
		return "", nil
	}
	_, roles, err := getProfile(ctx, api, name)
	isFull := cloud.Code(refusal) == "LimitExceeded" || cloud.Classify(refusal) == cloud.Exists
	switch {
	case cloud.Missing(err):
		return goneSince, nil
	case !isFull || len(roles) == 0:
		return "", refusal
	case hasName(roles, role):
		return "", nil
	}
	return "that has another role by now", nil
}

func profilesOf(ctx context.Context, api *iam.Client, role string) ([]string, error) {
	return kit.AllPages(ctx, iam.NewListInstanceProfilesForRolePaginator(api, &iam.ListInstanceProfilesForRoleInput{RoleName: &role}),
		func(page *iam.ListInstanceProfilesForRoleOutput) []string {
			return pluck(page.InstanceProfiles, func(p types.InstanceProfile) *string { return p.InstanceProfileName })
		})
}
