package kms

import (
	"context"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

type alias struct {
	AliasName   string
	TargetKeyID string `cfn:"TargetKeyId"`
}

func createAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	_, err := client(c.Cloud).CreateAlias(ctx, &kms.CreateAliasInput{AliasName: &c.New.AliasName, TargetKeyId: &c.New.TargetKeyID})
	return pointed(c, c.New.AliasName, err)
}

func updateAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	_, err := client(c.Cloud).UpdateAlias(ctx, &kms.UpdateAliasInput{AliasName: &c.ID, TargetKeyId: &c.New.TargetKeyID})
	return pointed(c, c.ID, err)
}

func pointed(c *kit.Call[alias], name string, err error) (resource.Result, error) {
	switch {
	case lagging(c.Request, err):
		return resource.Result{Handle: "awaiting the key"}, nil
	case err != nil:
		return resource.Result{}, err
	}
	return resource.Result{ID: name}, nil
}

func deleteAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteAlias(ctx, &kms.DeleteAliasInput{AliasName: &c.ID}))
}

// aliasesOf lists a key's aliases, or without one all of the account's.
func aliasesOf(ctx context.Context, s *cloud.Session, key *string) ([]types.AliasListEntry, error) {
	pages := kms.NewListAliasesPaginator(client(s), &kms.ListAliasesInput{KeyId: key, Limit: new(int32(100))})
	return kit.AllPages(ctx, pages, func(page *kms.ListAliasesOutput) []types.AliasListEntry { return page.Aliases })
}

// liveAlias spells the target as the template does, by id or by ARN, if it is the same key.
func liveAlias(ctx context.Context, c *kit.Call[alias], name string) (alias, error) {
	all, err := aliasesOf(ctx, c.Cloud, nil)
	if err != nil {
		return alias{}, err
	}
	for _, a := range all {
		if aws.ToString(a.AliasName) != name {
			continue
		}
		if target := aws.ToString(a.TargetKeyId); path.Base(target) != path.Base(c.New.TargetKeyID) {
			return alias{name, target}, nil
		}
		return alias{name, c.New.TargetKeyID}, nil
	}
	return alias{}, resource.ErrNotFound
}

func readAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	if c.Audit && stillPoints(ctx, c) {
		return kit.Observed(resource.Result{ID: c.ID}, alias{c.ID, c.New.TargetKeyID}), nil
	}
	live, err := liveAlias(ctx, c, c.ID)
	return kit.Observed(resource.Result{ID: c.ID}, live), err
}

// stillPoints asks the declared key, so that an audit of each alias does not list all the others. Any doubt is left to that list.
func stillPoints(ctx context.Context, c *kit.Call[alias]) bool {
	all, _ := aliasesOf(ctx, c.Cloud, &c.New.TargetKeyID)
	return slices.ContainsFunc(all, func(a types.AliasListEntry) bool {
		return aws.ToString(a.AliasName) == c.ID && path.Base(aws.ToString(a.TargetKeyId)) == path.Base(c.New.TargetKeyID)
	})
}

func findAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	live, err := liveAlias(ctx, c, c.New.AliasName)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{ID: live.AliasName, Foreign: c.Probe || live != c.New}, nil
}
