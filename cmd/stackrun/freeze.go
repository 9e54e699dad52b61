package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) freezeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "freeze [stack pattern...]",
		Short: "Hold the runs that would change some stacks",
		Long: `Hold each run that would change a matching stack, or with no pattern any stack, until
"stackrun unfreeze". A run that has begun its changes goes on.`,
		Example:     `  stackrun freeze 'Prod-*' --reason "incident 412" --pipeline stackrun`,
		Annotations: map[string]string{namesAnApp: "yes"},
	}
	var freeze events.Freeze
	cmd.Flags().StringVar(&freeze.Reason, "reason", "", "`text` that the held runs show; required")
	cmd.Flags().StringVar(&freeze.App, "app-name", "", "hold only the uploads of the app with this `name` or pattern")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if strings.TrimSpace(freeze.Reason) == "" {
			return usage(cmd, "a freeze needs a --reason, which the runs that it holds show")
		}
		return nil
	}
	cmd.RunE = c.connected(func(ctx context.Context, s session, stacks []string) error {
		freeze.Stacks = stacks
		if err := s.Freeze(ctx, freeze); err != nil {
			return err
		}
		c.out.Linef("Froze %s.", scopeOf(freeze))
		return nil
	})
	return cmd
}

func (c *cli) unfreezeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "unfreeze [stack pattern...]",
		Short:       "Lift a freeze",
		Long:        "Lift the freeze that was made with the same patterns and app. The runs that it held plan again.",
		Annotations: map[string]string{namesAnApp: "yes"},
	}
	scope := new(events.Freeze)
	all := cmd.Flags().Bool("all", false, "lift every freeze")
	cmd.Flags().StringVar(&scope.App, "app-name", "", "the `name` or pattern that the freeze was given")
	cmd.PreRunE = func(_ *cobra.Command, stacks []string) error {
		if *all && (len(stacks) > 0 || scope.App != "") {
			return usage(cmd, "--all takes no patterns and no app")
		}
		return nil
	}
	cmd.RunE = c.connected(func(ctx context.Context, s session, stacks []string) error {
		scope.Stacks = stacks
		lifted := scopeOf(*scope)
		if *all {
			scope = nil
		}
		left, err := s.Unfreeze(ctx, scope)
		if err != nil {
			return err
		}
		c.out.Linef("Unfroze %s.", lifted)
		c.showFreezes(left)
		return nil
	})
	return cmd
}

func scopeOf(freeze events.Freeze) string {
	scope := cmp.Or(strings.Join(freeze.Stacks, ", "), "every stack")
	if freeze.App != "" {
		scope += " of the app " + freeze.App
	}
	return scope
}

func (c *cli) showFreezes(freezes []events.Freeze) {
	for _, freeze := range freezes {
		c.log.Linef("Frozen: %s, by %s since %s: %s", scopeOf(freeze), cmp.Or(freeze.By, "someone"), stamp(freeze.At), freeze.Reason)
	}
}
