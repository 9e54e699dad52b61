package main

import (
	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [stack...]",
		Short: "Hand stacks to CloudFormation, with no resource replaced",
		Long: `Hand stacks to CloudFormation by import change sets, after asking, so that cdk deploy carries on.
The plan sorts each resource into imported, made again by CloudFormation, or blocking.
State is removed last. If the export stops midway, run it again.

--dry-run also works for a stack that stackrun has never deployed.

Exit status: 2 if something blocks the export, 1 on any other failure, and otherwise 0.`,
		Example: `  stackrun export --all --dry-run --local
  stackrun export Network Orders`,
	}
	j := c.newJob(cmd, events.Export).withApp(cmd)
	f, r := cmd.Flags(), &j.Request
	f.BoolVar(&r.All, "all", false, "select every stack of the app")
	f.BoolVar(&r.DryRun, "dry-run", false, "print what would become of each resource, and change nothing")
	f.BoolVar(&r.Abandon, "abandon", false, "call off an export that has begun, if CloudFormation holds nothing yet")
	f.StringArrayVar(&j.parameters, "parameters", nil, "a parameter's deployed value, as `[Stack:]Key=Value`; repeatable")
	j.addPreviousParametersFlag(f)
	f.BoolVar(&r.UseCdkBootstrapAssets, "use-cdk-bootstrap-assets", false, "the stacks were deployed with this flag")
	f.BoolVar(&r.SkipAssets, "skip-assets", false, "publish nothing to the CDK's asset bucket, which must have the files already")
	j.addRunFlags(cmd)
	return cmd
}
