package fault

// The codes about what cdkd left.
var (
	CdkdUnfinished = define(runsArea, "CDKD_UNFINISHED",
		"cdkd left the stack in the middle of something that only it can finish.",
		"Run the cdkd command that the message names.")
	ValueAssumed = define(planningArea, "VALUE_ASSUMED",
		"cdkd stored a value only as a mask, and the template's is taken to be the one that it sent.",
		"If it has changed, pass `--parameters` to the first deploy.")
)
