package iam

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type user struct {
	grants
	UserName            string
	Path                *string
	Groups              []string
	LoginProfile        *loginProfile
	PermissionsBoundary *string
	Tags                kit.Tags
}

type loginProfile struct {
	Password              *string
	PasswordResetRequired *bool
}

// unknownPassword stands for one that was set by hand. A record that has accepted it may hold this text, which is never sent.
const unknownPassword = "(a password is set)"

func named(name, arn *string) resource.Result {
	return resource.Result{ID: aws.ToString(name), Attributes: value.Object{"Arn": aws.ToString(arn)}}
}

func createUser(ctx context.Context, c *kit.Call[user]) (resource.Result, error) {
	p := c.New
	out, err := client(c.Cloud).CreateUser(ctx, &iam.CreateUserInput{
		UserName: &p.UserName, Path: p.Path, PermissionsBoundary: p.PermissionsBoundary, Tags: toTags(c.Owned(p.Tags)),
	})
	if err != nil {
		return resource.Result{}, err
	}
	return named(out.User.UserName, out.User.Arn), equipUser(ctx, c, p.UserName)
}

// equipUser sends what CreateUser cannot take.
func equipUser(ctx context.Context, c *kit.Call[user], name string) error {
	api := client(c.Cloud)
	if err := (principal{api, aUser, name}).grant(ctx, c.Old.grants, c.New.grants, c.Resend); err != nil {
		return err
	}
	err := relink(c.Old.Groups, c.New.Groups, c.Resend,
		func(group string) error { return member{group, name}.join(ctx, api) },
		func(group string) error {
			if onlyRespelled := hasName(c.New.Groups, group); onlyRespelled {
				return nil
			}
			return member{group, name}.leave(ctx, api)
		})
	if err != nil || !c.Changed("LoginProfile") {
		return err
	}
	return setLogin(ctx, api, name, c.New.LoginProfile)
}

func setLogin(ctx context.Context, api *iam.Client, name string, login *loginProfile) error {
	if login == nil {
		return cloud.IgnoreMissing(kit.Err(api.DeleteLoginProfile(ctx, &iam.DeleteLoginProfileInput{UserName: &name})))
	}
	if aws.ToString(login.Password) == unknownPassword {
		return nil
	}
	reset := aws.ToBool(login.PasswordResetRequired)
	_, err := api.CreateLoginProfile(ctx, &iam.CreateLoginProfileInput{UserName: &name, Password: login.Password, PasswordResetRequired: reset})
	if cloud.Classify(err) == cloud.Exists {
		_, err = api.UpdateLoginProfile(ctx, &iam.UpdateLoginProfileInput{UserName: &name, Password: login.Password, PasswordResetRequired: &reset})
	}
	return err
}

func updateUser(ctx context.Context, c *kit.Call[user]) (resource.Result, error) {
	api, p := client(c.Cloud), c.New
	if c.Changed("Path") {
		if _, err := api.UpdateUser(ctx, &iam.UpdateUserInput{UserName: &c.ID, NewPath: cmp.Or(p.Path, new("/"))}); err != nil {
			return resource.Result{}, err
		}
	}
	result := named(&c.ID, new(globalARN(c.Cloud, "user", p.Path, c.ID)))
	if err := boundUser(ctx, c); err != nil {
		return result, err
	}
	if err := equipUser(ctx, c, c.ID); err != nil {
		return result, err
	}
	return result, c.Retag(c.Old.Tags, p.Tags,
		func(tags kit.Tags) error {
			return kit.Err(api.TagUser(ctx, &iam.TagUserInput{UserName: &c.ID, Tags: toTags(tags)}))
		},
		func(keys []string) error {
			return kit.Err(api.UntagUser(ctx, &iam.UntagUserInput{UserName: &c.ID, TagKeys: keys}))
		})
}

func boundUser(ctx context.Context, c *kit.Call[user]) error {
	api := client(c.Cloud)
	switch {
	case c.Removed("PermissionsBoundary"):
		return cloud.IgnoreMissing(kit.Err(api.DeleteUserPermissionsBoundary(ctx, &iam.DeleteUserPermissionsBoundaryInput{UserName: &c.ID})))
	case c.Changed("PermissionsBoundary"):
		return kit.Err(api.PutUserPermissionsBoundary(ctx, &iam.PutUserPermissionsBoundaryInput{UserName: &c.ID, PermissionsBoundary: c.New.PermissionsBoundary}))
	}
	return nil
}

func groupsOf(ctx context.Context, api *iam.Client, name string) ([]string, error) {
	return kit.AllPages(ctx, iam.NewListGroupsForUserPaginator(api, &iam.ListGroupsForUserInput{UserName: &name}),
		func(page *iam.ListGroupsForUserOutput) []string {
			return pluck(page.Groups, func(g types.Group) *string { return g.GroupName })
		})
}

func deleteUser(ctx context.Context, c *kit.Call[user]) (resource.Result, error) {
	result, err := unlinkUser(ctx, c)
	if err != nil {
		return result, err
	}
	return result, kit.Err(client(c.Cloud).DeleteUser(ctx, &iam.DeleteUserInput{UserName: &c.ID}))
}

func unlinkUser(ctx context.Context, c *kit.Call[user]) (result resource.Result, err error) {
	api := client(c.Cloud)
	groups, err := groupsOf(ctx, api, c.ID)
	if err != nil {
		return result, err
	}
	keys, err := keysOf(ctx, api, c.ID)
	if err != nil {
		return result, err
	}
	if result.Warnings, err = (principal{api, aUser, c.ID}).strip(ctx, c.New.grants); err != nil {
		return result, err
	}
	keyIDs := pluck(keys, func(k types.AccessKeyMetadata) *string { return k.AccessKeyId })
	result.Warnings = slices.Concat(result.Warnings,
		undeclared(groups, c.New.Groups, "the user was removed from group %q"),
		undeclared(keyIDs, nil, "access key %q was deleted with the user"))
	if err := unlink(groups, func(group string) error { return member{group, c.ID}.leave(ctx, api) }); err != nil {
		return result, err
	}
	if err := unlink(keyIDs, func(id string) error { return revokeKey(ctx, api, c.ID, id) }); err != nil {
		return result, err
	}
	return result, setLogin(ctx, api, c.ID, nil)
}

func readUser(ctx context.Context, c *kit.Call[user]) (resource.Result, error) {
	api := client(c.Cloud)
	out, err := api.GetUser(ctx, &iam.GetUserInput{UserName: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[user](out.User)
	if login, err := api.GetLoginProfile(ctx, &iam.GetLoginProfileInput{UserName: &c.ID}); err == nil {
		live.LoginProfile = &loginProfile{PasswordResetRequired: &login.LoginProfile.PasswordResetRequired}
	} else if !cloud.Missing(err) {
		return resource.Result{}, err
	}
	groups, err := groupsOf(ctx, api, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	live.Groups, live.PermissionsBoundary = shown(c.New.Groups, groups, c.Audit), boundaryARN(out.User.PermissionsBoundary)
	live.grants, err = principal{api, aUser, c.ID}.granted(ctx, c.New.grants, c.Audit)
	result := named(out.User.UserName, out.User.Arn)
	if err != nil || !c.Audit {
		return kit.Observed(result, live), err
	}
	live.LoginProfile = auditedLogin(live.LoginProfile, c.New.LoginProfile)
	var survey kit.Survey
	survey.Read(keyType, func() error {
		keys, err := keysOf(ctx, api, c.ID)
		for _, key := range keys {
			survey.Found(keyType, aws.ToString(key.AccessKeyId), accessKey{UserName: c.ID, Status: key.Status})
		}
		return err
	})
	return survey.Onto(kit.Observed(result, live))
}

// auditedLogin makes a password that nobody declared show, though IAM never gives it. A demand to reset
// the password is not missed: it ends when the user has done so.
func auditedLogin(live, declared *loginProfile) *loginProfile {
	switch {
	case live == nil:
		return nil
	case declared == nil:
		return &loginProfile{Password: new(unknownPassword)}
	}
	return &loginProfile{PasswordResetRequired: declared.PasswordResetRequired}
}

func findUser(ctx context.Context, c *kit.Call[user]) (resource.Result, error) {
	out, err := client(c.Cloud).GetUser(ctx, &iam.GetUserInput{UserName: &c.New.UserName})
	if err != nil {
		return resource.Result{}, err
	}
	result := named(out.User.UserName, out.User.Arn)
	result.Foreign = c.Probe || !c.Owns(fromTags(out.User.Tags))
	return result, nil
}
