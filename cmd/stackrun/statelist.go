package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

// listedStack is a row of `state list`.
type listedStack struct {
	Stack        string    `json:"stackName"`
	Region       string    `json:"region"`
	Resources    int       `json:"resourceCount"`
	LastModified time.Time `json:"lastModified"`
	Unsettled    string    `json:"unsettledRun,omitempty"`
	Account      string    `json:"account,omitempty"`
	Alias        string    `json:"accountAlias,omitempty"`
}

func (c *cli) stateListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the stacks that have state", Args: cobra.NoArgs,
		Long: "List the stacks that have state. With --pipeline, that covers each account that the pipeline's\npolicy names.",
	}
	long := cmd.Flags().BoolP("long", "l", false, "also show the number of resources and the last change")
	tree := cmd.Flags().Bool("tree", false, "indent nested stacks below their parents")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	region := cmd.Flags().String("stack-region", "", "list only the stacks in this `region`")
	var accounts events.List
	addAccounts(cmd.Flags(), &accounts)
	cmd.RunE = c.connected(func(ctx context.Context, s session, _ []string) error {
		if len(accounts) == 0 && s.pipeline != nil {
			accounts = c.pipelineAccounts(ctx, s)
		}
		stacks, unread := s.listIn(ctx, accounts, *region)
		for _, stack := range stacks {
			if stack.Unsettled != "" {
				c.log.Linef("%s has no state yet: run %s is deploying it, or was killed. The next deploy or destroy of it settles that.",
					stack.title(), stack.Unsettled)
			}
		}
		switch {
		case len(stacks) == 0 && unread != nil:
		case *asJSON:
			return errors.Join(unread, c.out.JSON(append([]listedStack{}, stacks...)))
		case len(stacks) == 0 && len(accounts) > 0:
			c.log.Linef("No stack has state in %s.", strings.Join(accounts, ", "))
		case len(stacks) == 0:
			c.log.Linef("No stack has state in %s.", s.Location().StateBucket)
		default:
			c.out.Table(stateRows(stacks, *long, *tree))
		}
		return unread
	})
	return cmd
}

// pipelineAccounts lists the pipeline's own account, and then the others that its policy names. It is empty if there are no others.
func (c *cli) pipelineAccounts(ctx context.Context, s session) []string {
	own := s.Location().Account
	named, err := s.PolicyAccounts(ctx)
	if err != nil {
		c.log.Linef("Warning: only account %s is listed, since the policy would have to name any other: %v", own, err)
	}
	others := slices.DeleteFunc(named, func(id string) bool { return id == own })
	if len(others) == 0 {
		return nil
	}
	return append([]string{own}, others...)
}

// listIn lists the stacks of some accounts, or with none the session's own. It gives what it could read beside any error.
func (s session) listIn(ctx context.Context, accounts []string, region string) (stacks []listedStack, unread error) {
	if len(accounts) == 0 {
		return s.list(ctx, region)
	}
	type listing struct {
		stacks []listedStack
		err    error
	}
	listings := eachAccount(accounts, func(id string) (l listing) {
		there, err := s.in(ctx, id)
		if err == nil {
			l.stacks, err = there.list(ctx, region)
		}
		l.err = err
		return l
	})
	for i, l := range listings {
		stacks, unread = append(stacks, l.stacks...), errors.Join(unread, engine.InAccount(l.err, accounts[i]))
	}
	return stacks, unread
}

func (s session) list(ctx context.Context, region string) ([]listedStack, error) {
	states, damaged := s.States(ctx, "", region)
	var stacks []listedStack
	for _, state := range states {
		stacks = append(stacks, listedStack{Stack: state.Stack, Region: state.Region, Resources: len(state.Resources), LastModified: state.LastModified})
	}
	unsettled, err := s.Unsettled(ctx, states)
	for _, stack := range unsettled {
		if region == "" || stack.Region == region {
			stacks = append(stacks, listedStack{Stack: stack.Stack, Region: stack.Region, Unsettled: stack.Run})
		}
	}
	for i := range stacks {
		stacks[i].Account, stacks[i].Alias = s.named.ID, s.named.Alias
	}
	return stacks, errors.Join(damaged, err)
}

func (s listedStack) account() string { return events.Account{ID: s.Account, Alias: s.Alias}.String() }

func (s listedStack) title() string {
	if s.Account == "" {
		return s.Stack
	}
	return s.Stack + " in " + s.account()
}

// stateRows lays out at least one stack. All have an account, or none has.
func stateRows(stacks []listedStack, long, tree bool) (rows [][]string) {
	add := func(stack, region, account, resources, changed string) {
		row := []string{stack, region}
		if stacks[0].Account != "" {
			row = append(row, account)
		}
		if long {
			row = append(row, resources, changed)
		}
		rows = append(rows, row)
	}
	if long {
		add("STACK", "REGION", "ACCOUNT", "RESOURCES", "CHANGED")
	}
	for _, s := range stacks {
		if s.Unsettled != "" {
			add(s.Stack, s.Region, s.account(), "unknown", "by run "+s.Unsettled)
			continue
		}
		name := s.Stack
		if tree {
			name = strings.Repeat("  ", strings.Count(name, "~")) + name
		}
		add(name, s.Region, s.account(), strconv.Itoa(s.Resources), stamp(s.LastModified))
	}
	return rows
}
