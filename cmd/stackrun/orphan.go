package main

import (
	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) orphanCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "orphan", Short: "Forget a resource, and keep it in AWS"}
	c.newJob(cmd, events.Orphan).withApp(cmd).addRunFlags(cmd)
	return cmd
}
