package fault

// The codes of watch, logs and the lasting sandbox.
var (
	WatchFailed = define(usageArea, "WATCH_FAILED",
		"The system refuses to report changes of the project's files, usually because there are too many.",
		"Exclude large folders under `watch` in `cdk.json`, or raise the system's limit.")
	FunctionNotFound = define(usageArea, "FUNCTION_NOT_FOUND",
		"`logs` finds no Lambda function of that path, logical id or name in state.",
		"Give one of the paths that the message lists, or deploy the function first.")
	FunctionAmbiguous = define(usageArea, "FUNCTION_AMBIGUOUS",
		"The name given to `logs` stands for several functions.",
		"Give one of the paths that the message lists, or add `--stack-region`.")
	LogsUnreadable = define(usageArea, "LOGS_UNREADABLE",
		"CloudWatch Logs does not give out a function's log.",
		"Check that your credentials are valid, and allow `logs:FilterLogEvents`.")
	SandboxRunsNoCode = define(usageArea, "SANDBOX_RUNS_NO_CODE",
		"The app has a custom resource, and `stackrun local` cannot run its handler. Nothing was changed.",
		"Start the sandbox as `stackrun local --simulate`.")
)
