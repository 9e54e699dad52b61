package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

// approvalLevel is a value of --require-approval, or of requireApproval in cdk.json.
type approvalLevel string

const (
	never       approvalLevel = "never"
	anyChange   approvalLevel = "any-change"
	broadening  approvalLevel = "broadening"
	destructive approvalLevel = "destructive"
)

var approvalLevels = []string{string(never), string(anyChange), string(broadening), string(destructive)}

func (l approvalLevel) valid() bool { return slices.Contains(approvalLevels, string(l)) }

// askRule says which plans a direct deploy asks about. Its zero value asks about none.
type askRule struct {
	level    approvalLevel
	dataLoss bool
}

// reasons says why the rule asks about a plan that has steps. It is empty if it does not.
func (r askRule) reasons(plan *events.Plan) []string {
	var reasons []string
	if r.dataLoss && slices.ContainsFunc(plan.All(), losesData) {
		reasons = append(reasons, "loses data")
	}
	if (r.level == broadening || r.level == anyChange) && slices.ContainsFunc(plan.All(), broadensPermissions) {
		reasons = append(reasons, "broadens permissions")
	}
	if r.level == destructive && slices.ContainsFunc(plan.All(), destroysSomething) {
		reasons = append(reasons, "deletes or replaces a resource")
	}
	if len(reasons) == 0 && r.level == anyChange {
		reasons = append(reasons, "changes something")
	}
	return reasons
}

func broadensPermissions(s events.StackPlan) bool {
	return slices.ContainsFunc(s.Changes, func(c events.Change) bool { return len(c.Gained) > 0 })
}

// askRules gives the rule that applies, and the one in cdk.json if that does not apply for want of a person.
func askRules(flag, configured approvalLevel, attended bool) (applies, skipped askRule) {
	switch {
	case attended:
		level := cmp.Or(flag, configured, broadening)
		return askRule{level: level, dataLoss: level != never}, askRule{}
	case flag != "":
		return askRule{level: flag}, askRule{}
	}
	return askRule{}, askRule{level: configured}
}

// attended reports whether a person would both see a question and be able to answer it. Some CI services give a job a terminal.
func attended() bool {
	inCI := !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("CI")))
	return isTerminal(os.Stdin) && isTerminal(os.Stderr) && !inCI
}

// requireApproval has a deploy ask as its flag, cdk.json and the terminal say.
func (c *cli) requireApproval(cmd *cobra.Command, j *job, flag approvalLevel, settings settings) error {
	given := cmd.Flags().Changed("require-approval")
	switch {
	case given && !flag.valid():
		return unknownLevel(cmd, flag)
	case given && c.target.pipeline != "":
		return usage(cmd, "a pipeline's policy decides which runs wait: drop --require-approval")
	case c.target.pipeline != "" || c.target.local || c.yes || j.Request.DryRun:
		return nil
	}
	configured := approvalLevel(plain(settings.RequireApproval))
	if configured != "" && configured != "null" && !configured.valid() {
		c.log.Linef("Warning: requireApproval in cdk.json is ignored. It is destructive, never, any-change or broadening, not %q.", configured)
	}
	if !configured.valid() {
		configured = ""
	}
	j.askBy(askRules(flag, configured, attended()))
	return nil
}

// askWhileWatching has each deploy of a watch ask before it loses data, whatever the flag says: any save may be a
// half-written edit. As in the CDK CLI, requireApproval in cdk.json does not apply.
func (c *cli) askWhileWatching(cmd *cobra.Command, j *job, flag approvalLevel) error {
	if cmd.Flags().Changed("require-approval") && !flag.valid() {
		return unknownLevel(cmd, flag)
	}
	if !c.target.local && !c.yes {
		j.askBy(askRule{level: flag, dataLoss: true}, askRule{})
	}
	return nil
}

func unknownLevel(cmd *cobra.Command, flag approvalLevel) error {
	return usage(cmd, "--require-approval is destructive, never, any-change or broadening, not %q", flag)
}

// askBy has the job ask about the plans that one rule picks, and warn of those that only the other does.
func (j *job) askBy(applies, skipped askRule) {
	j.AlsoAsk = func(plan *events.Plan) bool {
		reasons, unheeded := applies.reasons(plan), skipped.reasons(plan)
		switch {
		case len(reasons) > 0:
			j.notice = "This deploy needs approval, as it " + strings.Join(reasons, " and ") + "."
		case len(unheeded) > 0:
			j.notice = "Warning: this deploy " + strings.Join(unheeded, " and ") + ", so at a terminal requireApproval in cdk.json would have asked." +
				" To stop here, pass --require-approval " + string(skipped.level) + "."
		default:
			j.notice = ""
		}
		return len(reasons) > 0
	}
}
