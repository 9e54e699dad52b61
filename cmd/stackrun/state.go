package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

func (c *cli) stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Look at and change state, without the app",
		Long:  "Work on what stackrun has recorded of each stack. None of this needs the app.\nA nested stack is named <parent>~<logical id>.",
	}
	cmd.AddCommand(c.stateListCommand(), c.stateResourcesCommand(), c.stateShowCommand(), c.stateInfoCommand(),
		c.stateJob(events.StateDestroy, "destroy", "Delete the resources that state records, and that state"),
		c.stateJob(events.StateOrphan, "orphan", "Forget a stack, and leave its resources in AWS"),
		c.stateJob(events.StateRefreshObserved, "refresh-observed", "Record what AWS holds now as the baseline for drift"))
	return cmd
}

func (c *cli) stateJob(command events.Command, name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [stack...]", Short: short}
	j := c.newJob(cmd, command)
	f := cmd.Flags()
	f.BoolVar(&j.Request.All, "all", false, "select every stack that has state")
	if addStackRegion(f, &j.Request.StackRegion); command == events.StateDestroy {
		j.addDestroyFlags(f)
	} else {
		f.BoolVarP(&j.Request.Force, "force", "f", false, "do not ask; the same as --yes")
		f.BoolVar(&j.Request.DryRun, "dry-run", false, "print the plan, and change nothing")
	}
	j.addRunFlags(cmd)
	return cmd
}

// stackTree gives the state of one stack, followed by that of its nested stacks.
func (c *cli) stackTree(ctx context.Context, s session, name, region string) ([]engine.StackState, error) {
	stacks, err := s.States(ctx, name, region)
	var regions []string
	for _, stack := range stacks {
		if stack.Stack == name {
			regions = append(regions, stack.Region)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(regions) == 0:
		return nil, problem("STACK_NOT_FOUND", "See `stackrun state list"+s.accountArgument()+"`.", "no stack %q has state%s", name, s.inNamed())
	case len(regions) > 1:
		return nil, problem("STACK_AMBIGUOUS", "Pick one with --stack-region.", "%s has state in %s", name, strings.Join(regions, " and "))
	}
	stacks = slices.DeleteFunc(stacks, func(stack engine.StackState) bool { return stack.Region != regions[0] })
	for _, stack := range stacks {
		if stack.ReadOnly {
			c.log.Linef("Warning: the state of %s has version %d, which this stackrun may show only in part, and does not write.", stack.Stack, stack.Version)
		}
	}
	return stacks, nil
}

func (c *cli) stateResourcesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resources <stack>", Short: "List a stack's resources and their physical ids", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	var region string
	addStackRegion(cmd.Flags(), &region)
	cmd.RunE = c.connected(withAccount(cmd.Flags(), func(ctx context.Context, s session, args []string) error {
		stacks, err := c.stackTree(ctx, s, args[0], region)
		if err != nil {
			return err
		}
		resources, rows := stacks[0].Resources, [][]string{{"RESOURCE", "TYPE", "ROUTE", "ID", "PATH"}}
		for i, r := range resources {
			resources[i].Properties = nil
			rows = append(rows, []string{r.LogicalID + aside(r.Condition), r.ResourceType, string(r.Route), r.PhysicalID, r.ConstructPath})
		}
		if *asJSON {
			return c.out.JSON(resources)
		}
		c.out.Table(rows)
		return nil
	}))
	return cmd
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func (c *cli) stateShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show <stack>", Short: "Show a stack's outputs, and each resource's properties and attributes", Args: cobra.ExactArgs(1)}
	nested := cmd.Flags().Bool("show-nested", false, "also show its nested stacks")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	var region string
	addStackRegion(cmd.Flags(), &region)
	cmd.RunE = c.connected(withAccount(cmd.Flags(), func(ctx context.Context, s session, args []string) error {
		stacks, err := c.stackTree(ctx, s, args[0], region)
		if err != nil {
			return err
		} else if !*nested {
			stacks = stacks[:1]
		}
		if *asJSON {
			return c.out.JSON(struct {
				engine.StackState
				Nested  []engine.StackState `json:"nested,omitempty"`
				Account string              `json:"account,omitempty"`
			}{stacks[0], stacks[1:], s.named.ID})
		}
		for i, stack := range stacks {
			if i > 0 {
				c.out.Linef("")
			}
			c.showStack(s, stack)
		}
		return nil
	}))
	return cmd
}

func (c *cli) showStack(s session, stack engine.StackState) {
	values := func(heading string, all map[string]json.RawMessage) {
		if len(all) > 0 {
			c.out.Linef("  %s", heading)
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			c.out.Linef("    %s: %s", name, plain(all[name]))
		}
	}
	c.out.Linef("Stack %s (%s)%s, last changed %s", stack.Stack, stack.Region, s.inNamed(), stamp(stack.LastModified))
	if stack.Unfinished != "" {
		c.out.Linef("  Run %s did not finish: deploy again, or use `stackrun rollback%s`.", stack.Unfinished, s.accountArgument())
	}
	values("Outputs", stack.Outputs)
	for _, r := range stack.Resources {
		c.out.Linef("")
		c.out.Linef("%s (%s)%s", r.LogicalID, r.ResourceType, aside(r.Condition))
		c.out.Linef("  Id: %s", r.PhysicalID)
		if r.ConstructPath != "" {
			c.out.Linef("  Path: %s", r.ConstructPath)
		}
		if r.Route != "" {
			c.out.Linef("  Route: %s", r.Route)
		}
		if len(r.Dependencies) > 0 {
			c.out.Linef("  Depends on: %s", strings.Join(r.Dependencies, ", "))
		}
		values("Properties", r.Properties)
		values("Attributes", r.Attributes)
	}
}

func (c *cli) stateInfoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "info", Short: "Show which state bucket is in use", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = c.connected(withAccount(cmd.Flags(), func(ctx context.Context, s session, _ []string) error {
		stacks, err := s.States(ctx, "", "")
		at := s.Location()
		if *asJSON {
			return errors.Join(err, c.out.JSON(struct {
				engine.Location
				Stacks int `json:"stackCount"`
			}{at, len(stacks)}))
		}
		c.out.Table([][]string{
			{"Account", at.Account + aside(s.named.Alias)}, {"Region", at.Region}, {"State bucket", at.StateBucket + aside(at.BucketRegion)},
			{"State prefix", at.StatePrefix}, {"Lock table", at.LockTable}, {"Stacks", strconv.Itoa(len(stacks))},
		})
		return err
	}))
	return cmd
}
