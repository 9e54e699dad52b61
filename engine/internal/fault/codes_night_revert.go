package fault

// The codes of the button in a night's message.
var (
	RevertNotOffered = define(runsArea, "REVERT_NOT_OFFERED",
		"The Slack button belongs to a nightly check that offers no revert, or whose files have expired.",
		"Run `stackrun drift --revert` on the stacks.")
	RevertStackSkipped = define(runsArea, "REVERT_STACK_SKIPPED",
		"A stack in which the nightly check found drift has since been destroyed, or has left its app.",
		"If it still exists, revert it in the name of its present app.")
)
