package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) scrubCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scrub [stack...]",
		Short: "Replace secrets in state with their references",
		Long: `Finds the plaintext of the app's secrets in its state files and in the exports index, and
puts each {{resolve:...}} reference back. It changes no resource. Scrub first, then rotate.

Exit status: 1 with --fail if plaintext remains, 2 if a stack was not examined or on any
error, and otherwise 0.`,
		Example: `  stackrun scrub --all --dry-run --fail
  stackrun scrub --all --purge-history`,
	}
	j := c.newJob(cmd, events.Scrub).withApp(cmd)
	j.app.skipBundling = true
	f, r := cmd.Flags(), &j.Request
	f.BoolVar(&r.All, "all", false, "select every stack of the app")
	f.BoolVar(&r.DryRun, "dry-run", false, "report what is found, and change nothing")
	f.BoolVar(&r.Fail, "fail", false, "exit 1 if plaintext remains")
	f.BoolVar(&r.PurgeHistory, "purge-history", false,
		"also delete the earlier versions of state files that hold a secret; asks at a terminal")
	f.StringArrayVar(&j.parameters, "parameters", nil, "a parameter's deployed value, as `[Stack:]Key=Value`; repeatable")
	j.addRunFlags(cmd)

	// A gate must be able to tell "plaintext was found" from "nothing was looked at".
	failed := func(err error) error {
		if status := exitStatus(0); err == nil || errors.As(err, &status) || cmd.Context().Err() != nil {
			return err
		}
		c.log.Error(err)
		return exitPartial
	}
	run, flagError := cmd.RunE, func(cmd *cobra.Command, err error) error { return failed(cmd.Parent().FlagErrorFunc()(cmd, err)) }
	cmd.RunE = func(cmd *cobra.Command, stacks []string) error { return failed(run(cmd, stacks)) }
	cmd.SetFlagErrorFunc(flagError)
	return cmd
}

// purgeConfirmation asks before earlier versions are deleted. It is nil unless a person would both
// see the question and be able to answer it, so that a script goes ahead.
func (c *cli) purgeConfirmation(p *progress) func(*events.Plan) bool {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return nil
	}
	return func(plan *events.Plan) bool {
		return p.ask(func() bool {
			c.log.Review(plan)
			c.log.Linef("")
			c.log.Linef("--purge-history deletes for good each earlier version that holds a secret, also those that this scrub replaces.")
			return c.confirm(nil)
		})
	}
}
