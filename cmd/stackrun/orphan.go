package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) orphanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orphan <resource>...",
		Short: "Forget resources, and keep them in AWS",
		Long: `Take resources out of state, after asking. Nothing in AWS changes. A resource is written
Stack/LogicalId, or as a construct path, which takes all of that construct's resources.
It refuses while something that stays refers to one of them.

Take them out of the app too, or its next deploy creates them again. The app is read only
if you pass --app, for paths that state lacks. For a whole stack, use "stackrun state orphan".`,
		Example: "  stackrun orphan Data/Orders --dry-run\n  stackrun orphan Data/OrdersA9B65338 Data/Uploads",
	}
	j := c.newJob(cmd, events.Orphan).withApp(cmd)
	j.app.skipBundling, cmd.ValidArgsFunction = true, cobra.NoFileCompletions
	f := cmd.Flags()
	f.Lookup("app").Usage = "an `app` to look construct paths up in: a command, or an assembly's folder or zip"
	f.BoolVarP(&j.Request.Force, "force", "f", false, "do not ask; the same as --yes")
	f.BoolVar(&j.Request.DryRun, "dry-run", false, "print what would be forgotten, and change nothing")
	addStackRegion(f, &j.Request.StackRegion)
	j.addRunFlags(cmd)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, resources []string) error {
		// With an app, an upload has to carry all of it.
		j.Request.Forget, j.Request.All = resources, slices.ContainsFunc([]string{"app", "output", "context"}, f.Changed)
		if !j.Request.All {
			j.app = nil
		}
		return run(cmd, nil)
	}
	return cmd
}
