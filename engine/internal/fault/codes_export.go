package fault

// The codes of an export.
var (
	ExportBlocked = define(adoptionArea, "EXPORT_BLOCKED",
		"CloudFormation cannot take a resource over, or would replace it. Nothing is exported.",
		"Change or remove the resource. To keep it in AWS, take it out of the stack with `stackrun orphan`.")
	ExportNotDeployed = define(adoptionArea, "EXPORT_NOT_DEPLOYED",
		"The stack's state differs from the app, or its last run is unfinished.",
		"Deploy it, or export from the commit, parameters and asset flags that it was deployed with.")
	ExportOutOfOrder = define(adoptionArea, "EXPORT_OUT_OF_ORDER",
		"The stack reads a value from one that stays in stackrun, where CloudFormation cannot find it.",
		"Export that stack first, or select both.")
	ExportStackTaken = define(adoptionArea, "EXPORT_STACK_TAKEN",
		"CloudFormation has a stack of that name which this export did not make. It is left alone.",
		"Delete that stack if it is not needed. If it has these resources already, use `stackrun state orphan`.")
	ExportFailed = define(adoptionArea, "EXPORT_FAILED",
		"CloudFormation refused or rolled back a step of an export. State is kept.",
		"Fix the cause and export again. The export continues where it stopped.")
	ExportNote = define(adoptionArea, "EXPORT_NOTE",
		"A warning: what an export changes besides the resources in its plan, and what the next `cdk diff` will show.",
		"Read it before you agree.")
	StackBeingExported = define(adoptionArea, "STACK_BEING_EXPORTED",
		"An export of the stack has begun and not ended, so CloudFormation may own some of its resources.",
		"Finish it with `stackrun export`. While CloudFormation holds nothing, `stackrun export --abandon` calls it off.")
)
