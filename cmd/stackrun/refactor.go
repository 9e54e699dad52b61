package main

import (
	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) refactorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "refactor", Short: "Move the records of renamed and moved resources"}
	c.newJob(cmd, events.Refactor).withApp(cmd).addRunFlags(cmd)
	return cmd
}
