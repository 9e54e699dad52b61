package main

import (
	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export", Short: "Hand a stack to CloudFormation"}
	c.newJob(cmd, events.Export).withApp(cmd).addRunFlags(cmd)
	return cmd
}
