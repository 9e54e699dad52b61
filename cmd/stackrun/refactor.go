package main

import (
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

func (c *cli) refactorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refactor [stack...]",
		Short: "Move the records of renamed and moved resources",
		Long: `Find the resources whose logical id or stack has changed in the app, and move their records,
after asking. Nothing in AWS changes. Deploy afterwards, or do both with "deploy --refactor".

A resource is recognised by its type and properties, or by its fixed name. If that leaves a doubt,
the candidates are listed and nothing moves: settle it with --move or --override-file.
Name a stack that is no longer in the app with --additional-stack-name.`,
		Example: `  stackrun refactor --all --dry-run
  stackrun refactor --all --move Data.OldTable=Service.NewTable
  stackrun refactor Orders --additional-stack-name OldOrders`,
	}
	j := c.newJob(cmd, events.Refactor).withApp(cmd)
	f, r := cmd.Flags(), &j.Request
	f.BoolVar(&r.All, "all", false, "select every stack of the app")
	f.BoolVarP(&r.Exclusively, "exclusively", "e", false, "leave out the stacks that the selected ones depend on")
	f.StringArrayVar(&j.parameters, "parameters", nil, "a parameter's deployed value, as `[Stack:]Key=Value`; repeatable")
	j.addPreviousParametersFlag(f)
	f.BoolVar(&r.DryRun, "dry-run", false, "print what would move, and change nothing")
	f.BoolVar(&r.Force, "force", false, "do not ask, as with --yes")
	f.BoolVar(&r.NoCfnFallback, "no-cfn-fallback", false, "do not look in CloudFormation for exports and outputs")
	f.BoolVar(&r.IgnoreCloudformationStack, "ignore-cloudformation-stack", false,
		"move to a new stack although CloudFormation runs one of the same name")
	f.BoolVar(&r.UseCdkBootstrapAssets, "use-cdk-bootstrap-assets", false, "the stacks were deployed with this flag")
	j.addMoveFlags(cmd)
	j.addRunFlags(cmd)
	return cmd
}

// addRefactorFlags adds the flags with which deploy and diff move records first.
func (j *job) addRefactorFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&j.Request.Refactor, "refactor", false, "first move the records of renamed and moved resources")
	j.addMoveFlags(cmd)
}

// addMoveFlags adds the flags that say what moves where, and reads them before the command runs.
func (j *job) addMoveFlags(cmd *cobra.Command) {
	f, r := cmd.Flags(), &j.Request
	items := f.StringArray("move", nil, "where a resource (Stack.LogicalId) or a whole stack went, as `From=To`; repeatable")
	file := f.String("override-file", "", "read such moves from this JSON `file`, in the format of the CDK CLI")
	f.StringArrayVar((*[]string)(&r.AdditionalStackName), "additional-stack-name", nil,
		"also move from the stack of this `name`, which the app no longer has; repeatable")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if r.Move, err = parseMoves(cmd, *items); err != nil || !f.Changed("override-file") {
			return err
		}
		data, err := os.ReadFile(*file)
		if err != nil {
			return usage(cmd, "--override-file: %v", err)
		}
		mapped, err := engine.ParseMappingFile(*file, data)
		if len(mapped) > 0 {
			maps.Copy(mapped, r.Move)
			r.Move = mapped
		}
		return err
	}
}

func parseMoves(cmd *cobra.Command, items []string) (events.Pairs, error) {
	moves, err := events.ParsePairs(items)
	if err != nil {
		return nil, usage(cmd, "--move takes From=To: %v", err)
	}
	for _, item := range items {
		if from, to, _ := strings.Cut(item, "="); moves[from] != to {
			return nil, usage(cmd, "--move sends %q both to %q and to %q", from, to, moves[from])
		}
	}
	return moves, nil
}
