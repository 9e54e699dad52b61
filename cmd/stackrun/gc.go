package main

import (
	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) gcCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Delete the files and images that nothing uses",
		Long: `Delete, after asking, the assets that no state, journal, rollback or pending plan refers to.
It works only in the buckets and repositories that stackrun made, and reads every state prefix.
If it cannot read one of those references, it deletes nothing.

An asset goes once the grace period has passed since a gc first saw it unused. So the first
gc only takes note, and a later one deletes. A dry run takes no note.`,
		Example:           "  stackrun gc --dry-run\n  stackrun gc --yes\n  stackrun gc --grace 7d --account 111122223333",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	j := c.newJob(cmd, events.GC)
	f, r := cmd.Flags(), &j.Request
	f.BoolVar(&r.DryRun, "dry-run", false, "print what would be deleted, and change nothing")
	f.StringVar(&r.Grace, "grace", "", "how long an asset must have been seen unused, as a `duration` such as 7d or 12h (default 30d)")
	f.BoolVar(&r.IncludeUnrecorded, "include-unrecorded", false,
		"also delete files from the first release, which kept no record of what orphaned and retained resources use")
	j.addRunFlags(cmd)
	return cmd
}
