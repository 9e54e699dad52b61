package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) destroyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy [stack...]",
		Short: "Delete the resources of an app's stacks",
		Long: `Delete the stacks' resources and their state, after asking. A resource with a Retain
policy stays in AWS. If you no longer have the app, use "stackrun state destroy".`,
		Example: "  stackrun destroy Orders\n  stackrun destroy --all --yes",
	}
	j := c.newJob(cmd, events.Destroy).withApp(cmd)
	j.app.skipBundling = true
	cmd.Flags().BoolVar(&j.Request.All, "all", false, "select every stack of the app")
	j.addDestroyFlags(cmd.Flags())
	j.addRunFlags(cmd)
	return cmd
}

func (j *job) addDestroyFlags(f *pflag.FlagSet) {
	r := &j.Request
	f.BoolVarP(&r.Force, "force", "f", false, "do not ask; the same as --yes")
	f.BoolVar(&r.DryRun, "dry-run", false, "print what would be deleted, and change nothing")
	f.BoolVar(&r.RemoveProtection, "remove-protection", false, "lift the termination and deletion protection of stacks and resources")
	f.BoolVar(&r.IgnoreProtectedDependents, "ignore-protected-dependents", false, "also delete stacks that a protected stack depends on")
	f.BoolVar(&r.PurgeEvents, "purge-events", false, "also delete the stacks' journals")
	j.addChangeFlags(f)
}

func (c *cli) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [stack]",
		Short: "Undo a stack's last failed or cancelled deploy",
		Long: `Undo what a stack's last deploy did, if it was cancelled, or failed and was not rolled
back. This needs no app, asks first, and can be repeated.`,
		Example: "  stackrun rollback Orders",
		Args:    cobra.MaximumNArgs(1),
	}
	j := c.newJob(cmd, events.Rollback)
	f, r := cmd.Flags(), &j.Request
	f.BoolVarP(&r.Force, "force", "f", false, "do not ask; the same as --yes")
	f.BoolVar(&r.DryRun, "dry-run", false, "print what would be undone, and change nothing")
	f.StringArrayVar((*[]string)(&r.Orphan), "orphan", nil, "leave this construct path or logical `id` as it is; repeatable")
	f.BoolVar(&r.RevertFailed, "revert-failed", false, "also undo the operation that failed")
	f.BoolVar(&r.SkipFinalSnapshot, "skip-final-snapshot", false, "delete without the snapshot that a Snapshot policy asks for")
	addStackRegion(f, &r.StackRegion)
	j.addRunFlags(cmd)
	return cmd
}

func addStackRegion(f *pflag.FlagSet, region *string) {
	f.StringVar(region, "stack-region", "", "the stack's `region`, if its name has state in several")
}
