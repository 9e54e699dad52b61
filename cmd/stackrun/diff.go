package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [stack...]",
		Short: "Show what a deploy would change",
		Long: `Compare an app with the state of its stacks. Nothing is changed or locked, and what a
deploy would refuse is shown as a warning. With --drift it reads AWS too, nested stacks included.`,
		Example: "  stackrun diff\n  stackrun diff --drift\n  stackrun diff --all --format markdown > comment.md",
	}
	j := c.newJob(cmd, events.Deploy).withApp(cmd)
	f := cmd.Flags()
	j.addPlanFlags(f)
	j.addWaveFlags(f)
	j.addRefactorFlags(cmd)
	recursive := f.Bool("recursive", false, "also show the resources of nested stacks")
	f.BoolVar(&j.Request.RevertDrift, "drift", false, "also read AWS: show template, state and AWS side by side, and what deploy --revert-drift would do")
	addIgnoreDrift(f, &j.Request)
	fail := f.Bool("fail", false, "exit 1 if anything would change")
	format := f.String("format", "text", "the `format`: text, markdown or json")
	f.BoolVar(&j.json, "json", false, "the same as --format json")
	formats := []string{"text", "markdown", "json"}
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.RunE = func(cmd *cobra.Command, stacks []string) error {
		if !slices.Contains(formats, *format) {
			return usage(cmd, "--format is text, markdown or json, not %q", *format)
		} else if j.json && f.Changed("format") && *format != "json" {
			return usage(cmd, "--json and --format %s exclude each other", *format)
		}
		s, err := c.prepare(cmd, j, stacks)
		if err != nil {
			return err
		}
		plan, err := s.Preview(cmd.Context(), j.Job)
		if err != nil {
			return err
		}
		failsOnLoss := approvalLevel(f.Lookup("fail-on").Value.String()) == destructive
		mayDiffer := differs(plan.All()) || slices.ContainsFunc(plan.Warnings, hidesDifference)
		fails := *fail && mayDiffer || failsOnLoss && slices.ContainsFunc(plan.All(), destroysSomething)
		if !*recursive && !j.Request.RevertDrift {
			foldNested(plan)
		}
		switch {
		case j.json || *format == "json":
			err = c.out.JSON(plan)
			for _, warning := range plan.Warnings {
				c.log.Linef("Warning: %v", &warning)
			}
		case *format == "markdown":
			c.out.Markdown(plan)
		default:
			c.out.Diff(plan)
		}
		if prepared := preparedBySandbox(plan.Accounts); s.sandbox != nil && prepared != "" {
			c.log.Linef("Only simulated: %s.", prepared)
		}
		if err == nil && fails {
			return exitFailed
		}
		return err
	}
	return cmd
}

// hidesDifference reports whether a warning says that the diff is one of dummy values, or that it has no row for some drift.
func hidesDifference(p events.Problem) bool {
	return slices.Contains([]string{"CONTEXT_MISSING", "DRIFT_UNKNOWN", "DRIFT_NOT_REVERTED", "DRIFT_LEFT"}, p.Code)
}

func differs(stacks []events.StackPlan) bool {
	return slices.ContainsFunc(stacks, func(s events.StackPlan) bool { return len(s.Changes)+len(s.OutputChanges) > 0 })
}

// foldNested takes the nested stacks out of a plan. One that changes is left as a row of its
// parent, with any loss of data, so that the diff stays true.
func foldNested(plan *events.Plan) {
	for i := range plan.Stacks {
		parent := &plan.Stacks[i]
		for _, child := range parent.Children {
			inside := (&events.Plan{Stacks: []events.StackPlan{child}}).All()
			if !differs(inside) {
				continue
			}
			id := strings.TrimPrefix(child.Stack, parent.Stack+"~")
			at := slices.IndexFunc(parent.Changes, func(c events.Change) bool { return c.LogicalID == id })
			if at < 0 {
				at = len(parent.Changes)
				parent.Changes = append(parent.Changes, events.Change{LogicalID: id, ResourceType: "AWS::CloudFormation::Stack", ChangeType: events.Update})
			}
			row := &parent.Changes[at]
			row.Note, row.Conditional = cmp.Or(row.Note, "pass --recursive to see what changes inside"), false
			if slices.ContainsFunc(inside, losesData) {
				row.DataLoss = cmp.Or(row.DataLoss, "a resource inside it would lose data")
			}
		}
		parent.Children = nil
	}
}

func losesData(s events.StackPlan) bool {
	return slices.ContainsFunc(s.Changes, func(c events.Change) bool { return c.DataLoss != "" })
}
