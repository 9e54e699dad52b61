package iam

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

type group struct {
	grants
	GroupName string
	Path      *string
}

func createGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	api := client(c.Cloud)
	out, err := api.CreateGroup(ctx, &iam.CreateGroupInput{GroupName: &c.New.GroupName, Path: c.New.Path})
	if err != nil {
		return resource.Result{}, err
	}
	return named(out.Group.GroupName, out.Group.Arn), principal{api, aGroup, c.New.GroupName}.grant(ctx, grants{}, c.New.grants, false)
}

func updateGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	api := client(c.Cloud)
	if c.Changed("Path") {
		if _, err := api.UpdateGroup(ctx, &iam.UpdateGroupInput{GroupName: &c.ID, NewPath: cmp.Or(c.New.Path, new("/"))}); err != nil {
			return resource.Result{}, err
		}
	}
	return named(&c.ID, new(globalARN(c.Cloud, "group", c.New.Path, c.ID))), principal{api, aGroup, c.ID}.grant(ctx, c.Old.grants, c.New.grants, c.Resend)
}

func usersOf(ctx context.Context, api *iam.Client, name string) ([]string, error) {
	return kit.AllPages(ctx, iam.NewGetGroupPaginator(api, &iam.GetGroupInput{GroupName: &name}), func(page *iam.GetGroupOutput) []string {
		return pluck(page.Users, func(u types.User) *string { return u.UserName })
	})
}

func deleteGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	result, err := unlinkGroup(ctx, c)
	if err != nil {
		return result, err
	}
	return result, kit.Err(client(c.Cloud).DeleteGroup(ctx, &iam.DeleteGroupInput{GroupName: &c.ID}))
}

func unlinkGroup(ctx context.Context, c *kit.Call[group]) (result resource.Result, err error) {
	api := client(c.Cloud)
	users, err := usersOf(ctx, api, c.ID)
	if err != nil {
		return result, err
	}
	if result.Warnings, err = (principal{api, aGroup, c.ID}).strip(ctx, c.New.grants); err != nil {
		return result, err
	}
	result.Warnings = append(result.Warnings, undeclared(users, nil, "user %q was removed from the group")...)
	return result, unlink(users, func(user string) error { return member{c.ID, user}.leave(ctx, api) })
}

func readGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	api := client(c.Cloud)
	out, err := api.GetGroup(ctx, &iam.GetGroupInput{GroupName: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[group](out.Group)
	live.grants, err = principal{api, aGroup, c.ID}.granted(ctx, c.New.grants, c.Audit)
	result := kit.Observed(named(out.Group.GroupName, out.Group.Arn), live)
	if err != nil || !c.Audit {
		return result, err
	}
	var survey kit.Survey
	survey.Read(membershipType, func() (err error) {
		users := pluck(out.Users, func(u types.User) *string { return u.UserName })
		if out.IsTruncated {
			users, err = usersOf(ctx, api, c.ID)
		}
		for _, user := range users {
			survey.Found(membershipType, c.ID+"/"+user, membership{c.ID, []string{user}})
		}
		return err
	})
	return survey.Onto(result)
}

// findGroup goes by path and creation time, since a group has no tags.
func findGroup(ctx context.Context, c *kit.Call[group]) (resource.Result, error) {
	out, err := client(c.Cloud).GetGroup(ctx, &iam.GetGroupInput{GroupName: &c.New.GroupName})
	if err != nil {
		return resource.Result{}, err
	}
	ours := c.Generated || c.MadeSince(out.Group.CreateDate) && aws.ToString(out.Group.Path) == cmp.Or(aws.ToString(c.New.Path), "/")
	result := named(out.Group.GroupName, out.Group.Arn)
	result.Foreign = c.Probe || !ours
	return result, nil
}
