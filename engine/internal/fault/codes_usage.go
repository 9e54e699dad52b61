package fault

const usageArea = "The command line and the account"

// The codes of this area. Each is defined with what it means, and what to do.
var (
	AppMissing = define(usageArea, "APP_MISSING",
		"There is no `cdk.json` with an `app` here, and no `--app`.",
		"Run in the app's folder, or pass `--app`.")
	AWSError = define(usageArea, "AWS_ERROR",
		"A call that stackrun makes for itself failed, or something failed that has no code of its own.",
		"Read the message, correct the cause and run again.")
	ConfirmationRequired = define(usageArea, "CONFIRMATION_REQUIRED",
		"The command needs a confirmation, and there is no terminal to ask at.",
		"Pass `--yes`.")
	CredentialsError = define(usageArea, "CREDENTIALS_ERROR",
		"AWS did not say who is calling.",
		"Check your credentials, `--profile` and `AWS_ENDPOINT_URL`.")
	DemoFailed = define(usageArea, "DEMO_FAILED",
		"A step of `stackrun demo` did not end as it should.",
		"Report it, with the output.")
	InvalidSettings = define(usageArea, "INVALID_SETTINGS",
		"A setting in `cdk.json` has the wrong type.",
		"Correct the file.")
	LockTableMissing = define(usageArea, "LOCK_TABLE_MISSING",
		"The state bucket has no lock table.",
		"Run `stackrun bootstrap`.")
	RegionMissing = define(usageArea, "REGION_MISSING",
		"No region is configured.",
		"Pass `--region`, or set `AWS_REGION`.")
	SandboxBackendInvalid = define(usageArea, "SANDBOX_BACKEND_INVALID",
		"`--backend` is not an HTTP URL.",
		"Give the emulator's URL.")
	SandboxListenFailed = define(usageArea, "SANDBOX_LISTEN_FAILED",
		"The sandbox cannot listen on its address.",
		"Choose another with `--listen`.")
	StateBucketElsewhere = define(usageArea, "STATE_BUCKET_ELSEWHERE",
		"The pipeline and its state bucket are in different regions.",
		"Install it in the bucket's region, or give it another bucket.")
	StateBucketMissing = define(usageArea, "STATE_BUCKET_MISSING",
		"The state bucket does not exist.",
		"Run `stackrun bootstrap`, or pass `--state-bucket`.")
	SynthFailed = define(usageArea, "SYNTH_FAILED",
		"The app, or its `build` command, failed.",
		"Read its output, which is above the error.")
	UnreadableFile = define(usageArea, "UNREADABLE_FILE",
		"A file cannot be read.",
		"Check its name and your access to it.")
	UnwritableFile = define(usageArea, "UNWRITABLE_FILE",
		"A file or folder cannot be written.",
		"Choose a place that you may write to.")
	UsageError = define(usageArea, "USAGE_ERROR",
		"An option is malformed, or excludes another.",
		"See `--help`.")
)
