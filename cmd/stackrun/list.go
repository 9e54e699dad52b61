package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func (c *cli) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [stack...]",
		Aliases: []string{"ls"},
		Short:   "List an app's stacks",
		Long:    `List the stacks that an app defines. For those that are deployed, use "stackrun state list".`,
	}
	j := new(job).withApp(cmd)
	j.app.skipBundling = true
	long := cmd.Flags().BoolP("long", "l", false, "also show display paths, environments and dependencies")
	cmd.Flags().BoolVar(&j.json, "json", false, "print JSON")
	var accounts events.List
	addAccounts(cmd.Flags(), &accounts)
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		if err := j.app.resolve(cmd); err != nil {
			return err
		}
		var account, region string
		if j.app.command || len(accounts) > 0 {
			account, region = c.target.guess(cmd.Context())
		}
		if j.App, err = c.assembly(cmd.Context(), j.app, account, region); err != nil {
			return err
		}
		j.Request.Stacks, j.Request.All = names, true
		stacks, err := j.Stacks()
		if err != nil {
			return err
		}
		if len(accounts) > 0 {
			stacks = slices.DeleteFunc(stacks, func(s engine.AppStack) bool { return !slices.Contains(accounts, cmp.Or(s.Account, account)) })
		}
		if j.json {
			return c.out.JSON(stacks)
		}
		rows := [][]string{{"STACK", "PATH", "ACCOUNT", "REGION", "DEPENDS ON"}}
		for _, s := range stacks {
			rows = append(rows, []string{s.Name, s.DisplayPath, cmp.Or(s.Account, "any"), cmp.Or(s.Region, "any"), strings.Join(s.Dependencies, ", ")})
			if !*long {
				c.out.Linef("%s", listedName(s, stacks))
			}
		}
		if *long {
			c.out.Table(rows)
		}
		return nil
	}
	return cmd
}

// listedName is a stack's name, with its account if another account has a stack of that name.
func listedName(s engine.AppStack, all []engine.AppStack) string {
	if slices.ContainsFunc(all, func(other engine.AppStack) bool { return other.Name == s.Name && other.Account != s.Account }) {
		return s.Name + aside(s.Account)
	}
	return s.Name
}

// guess gives the account and region if they can be had quickly. Many apps synthesize without.
func (t target) guess(ctx context.Context) (account, region string) {
	if t.local {
		return sandbox.Account, cmp.Or(t.region, "us-east-1")
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	cfg, err := t.aws(ctx)
	if err != nil || cfg.Region == "" {
		return "", t.region
	}
	if caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil, func(o *sts.Options) { o.RetryMaxAttempts = 1 }); err == nil {
		account = aws.ToString(caller.Account)
	}
	return account, cfg.Region
}
