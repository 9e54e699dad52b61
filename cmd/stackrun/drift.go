package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift [stack...]",
		Short: "Compare state with what AWS holds, and bring the two together",
		Long: `Read each resource from AWS and compare it with state. This needs no app. It exits 1 if
something has drifted, and 2 if a read failed. A type that cannot be read is listed as
unknown. With --accept or --revert it is a run, which locks the stacks and asks first.
It reads again at its end, and exits 2 if something still differs.`,
		Example: "  stackrun drift --all\n  stackrun drift Orders --revert",
	}
	j := c.newJob(cmd, events.Drift)
	f, r, mend := cmd.Flags(), &j.Request, cmd.RunE
	f.BoolVar(&r.All, "all", false, "select every stack that has state")
	f.BoolVar(&r.Accept, "accept", false, "change state to match AWS")
	f.BoolVar(&r.Revert, "revert", false, "change AWS to match state: set back, remove what nobody declared, and make again what is gone")
	f.BoolVar(&r.DryRun, "dry-run", false, "print what --accept or --revert would do, and change nothing")
	addIgnoreDrift(f, r)
	addStackRegion(f, &r.StackRegion)
	j.addRunFlags(cmd)
	f.Lookup("json").Usage = "print the findings as JSON; with --accept or --revert, the run's record"
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if r.Accept || r.Revert {
			return mend(cmd, names)
		}
		if j.detach {
			return usage(cmd, "--detach needs --accept or --revert, as drift starts no run without them")
		}
		s, err := c.prepare(cmd, j, names)
		if err != nil {
			return err
		}
		stacks, err := s.Drift(cmd.Context(), *r)
		if err != nil {
			return err
		}
		if !j.json {
			c.out.DriftAmong(stacks, aliasesOf(cmd.Context(), s.Engine, stacks))
		} else if err := c.out.JSON(stacks); err != nil {
			return err
		}
		return driftStatus(stacks)
	}
	return cmd
}

func driftStatus(stacks []events.StackDrift) (status error) {
	for _, s := range stacks {
		if len(s.Drifted) > 0 {
			return exitFailed
		} else if slices.ContainsFunc(s.Unknown, func(r events.ResourceDrift) bool { return !r.Unsupported }) {
			status = exitPartial
		}
	}
	return status
}
