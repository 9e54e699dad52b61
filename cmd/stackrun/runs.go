package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) runsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List, show and follow runs"}
	cmd.AddCommand(c.runsListCommand(), c.runsShowCommand(), c.runsFollowCommand())
	return cmd
}

func (c *cli) runsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List runs, newest first", Args: cobra.NoArgs}
	limit := cmd.Flags().Uint("limit", 50, "most runs to list; 0 lists all")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = c.connected(func(ctx context.Context, s session, _ []string) error {
		runs, err := s.Runs(ctx, int(*limit))
		if err != nil {
			return err
		}
		rows := [][]string{{"RUN", "APP", "COMMAND", "STATUS", "STARTED", "TOOK", "STACKS, OR WHAT IT WAITS FOR"}}
		for _, run := range runs {
			run.Operations = nil
			command, took := cmp.Or(string(run.Command), "-"), ""
			if run.DryRun {
				command += " (dry run)"
			}
			if run.Status.Ended() {
				took = run.Ended.Sub(run.Started).Round(100 * time.Millisecond).String()
			}
			rows = append(rows, []string{run.ID, cmp.Or(run.App, "-"), command, string(run.Status), stamp(run.Started), took, c.out.Subject(run)})
		}
		switch {
		case *asJSON:
			return c.out.JSON(append([]*events.Run{}, runs...))
		case len(runs) == 0:
			c.log.Linef("There are no runs yet.")
		default:
			c.out.Table(rows)
		}
		return nil
	})
	return cmd
}

func (c *cli) runsShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show [run]",
		Short:   "Show a run's audit trail, and the plan that waits for approval",
		Long:    "Show who started a run, who approved which plan, and each operation. The default is the newest run.",
		Example: "  stackrun runs show\n  stackrun runs show --html > report.html",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the run's record and its plan as JSON")
	asHTML := cmd.Flags().Bool("html", false, "print a self-contained page with the diff, graph and timeline")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *asJSON && *asHTML {
			return usage(cmd, "--json and --html exclude each other")
		}
		return nil
	}
	cmd.RunE = c.connected(func(ctx context.Context, s session, args []string) error {
		run, err := s.pick(ctx, args)
		if err != nil {
			return err
		}
		plan, err := s.Review(ctx, run)
		switch {
		case err != nil:
			return err
		case *asHTML:
			return s.Page(ctx, c.out.Out, run, plan)
		case *asJSON:
			return c.out.JSON(struct {
				*events.Run
				Plan *events.Plan `json:"plan,omitempty"`
			}{run, plan})
		}
		c.out.Audit(run, plan)
		if run.Status == events.AwaitingApproval && plan != nil {
			c.out.Linef("")
			c.out.Diff(plan)
			c.out.Linef("To approve this very plan: stackrun approve %s --digest %s%s", run.ID, run.Digest, c.target.repeated())
		}
		return nil
	})
	return cmd
}

func (c *cli) runsFollowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "follow [run]",
		Short: "Show a run's progress until it ends, and exit as it did",
		Long:  "Show a run's progress until it ends, and exit with its status. The default is the\nnewest run. Interrupting this leaves the run alone.",
		Args:  cobra.MaximumNArgs(1),
	}
	j := new(job)
	cmd.Flags().BoolVar(&j.json, "json", false, "print only the run's final record, as JSON")
	outputsFile := cmd.Flags().StringP("outputs-file", "O", "", "after a deploy, write the stacks' outputs to this JSON `file`")
	cmd.RunE = c.connected(func(ctx context.Context, s session, args []string) error {
		run, err := s.pick(ctx, args)
		if err == nil {
			run, err = c.follow(ctx, s.Engine, j, run.ID)
		}
		if err != nil {
			return err
		}
		if err := c.conclude(j, run); err != nil || run.DryRun || run.Command != events.Deploy {
			return err
		}
		return writeOutputs(*outputsFile, run)
	})
	return cmd
}

// pick gives the run that the arguments name, or else the newest.
func (s session) pick(ctx context.Context, args []string) (*events.Run, error) {
	if len(args) > 0 {
		return s.Run(ctx, args[0])
	}
	runs, err := s.Runs(ctx, 1)
	if err != nil {
		return nil, err
	} else if len(runs) == 0 {
		return nil, problem("RUN_NOT_FOUND", "Start one with `stackrun deploy`.", "there are no runs yet")
	}
	return s.Run(ctx, runs[0].ID)
}

func (c *cli) decideCommand(approve bool) *cobra.Command {
	cmd := &cobra.Command{Use: "reject <run>", Short: "Reject a run that waits for approval", Args: cobra.ExactArgs(1)}
	if approve {
		cmd.Use, cmd.Short = "approve <run>", "Approve a run that waits for approval"
	}
	cmd.Long = cmd.Short + `. "stackrun runs show" prints its plan. Only the first answer counts.`
	decision := events.Decision{Approved: approve}
	cmd.Flags().StringVar(&decision.Digest, "digest", "", "answer only if the plan still has this `digest`")
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "`text` for the audit trail")
	cmd.RunE = c.connected(func(ctx context.Context, s session, args []string) error {
		run, err := s.Run(ctx, args[0])
		if err != nil {
			return err
		}
		subject := "run " + run.ID
		if len(run.Waves) > 1 { // the answer must be for the wave that is named
			subject = fmt.Sprintf("wave %d of %d (%s) of %s", run.Wave, len(run.Waves), run.Waves[max(run.Wave, 1)-1].Wave, subject)
			decision.Digest = cmp.Or(decision.Digest, run.Digest)
		}
		if err := s.Decide(ctx, args[0], decision); err != nil {
			return err
		}
		switch {
		case approve:
			c.out.Linef("Approved %s. To watch it: stackrun runs follow %s%s", subject, run.ID, c.target.repeated())
		case run.Wave > 1:
			c.out.Linef("Rejected %s. It will change nothing more, and what the earlier waves deployed stays.", subject)
		default:
			c.out.Linef("Rejected %s. It will change nothing.", subject)
		}
		return nil
	})
	return cmd
}

func (c *cli) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel <run>",
		Short: "Stop a run once what it has begun is finished",
		Long:  "Ask a run to start nothing more. It finishes the operations that it has begun and undoes\nnothing: deploy again to go on, or use \"stackrun rollback\".",
		Args:  cobra.ExactArgs(1),
		RunE: c.connected(func(ctx context.Context, s session, args []string) error {
			if err := s.Cancel(ctx, args[0]); err != nil {
				return err
			}
			c.out.Linef("Asked run %[1]s to stop. To watch it: stackrun runs follow %[1]s%[2]s", args[0], c.target.repeated())
			return nil
		}),
	}
}

func (c *cli) forceUnlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "force-unlock <stack>",
		Short: "Take a stack's lock from the run that holds it",
		Long: `Take a stack's lock from its holder, which can then write nothing more. You never have to:
the lock of a run that died expires within two minutes. The next run settles what the
holder had begun. If no run holds the stack and its open journal has been deleted,
this gives that journal up.`,
		Args: cobra.ExactArgs(1),
	}
	var region string
	addStackRegion(cmd.Flags(), &region)
	cmd.RunE = c.connected(withAccount(cmd.Flags(), func(ctx context.Context, s session, args []string) error {
		region = cmp.Or(region, s.Location().Region)
		holder, err := s.ForceUnlock(ctx, args[0], region)
		if err == nil && holder == "" {
			c.out.Linef("No run holds %s in %s%s.", args[0], region, s.inNamed())
		} else if err == nil {
			c.out.Linef("Took %s in %s%s from run %s.", args[0], region, s.inNamed(), holder)
		}
		return err
	}))
	return cmd
}
