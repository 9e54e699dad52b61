package fault

const runsArea = "Runs, state and Slack"

// The codes of this area. Each is defined with what it means, and what to do.
var (
	AlreadyDecided = define(runsArea, "ALREADY_DECIDED",
		"Someone has already approved or rejected the run.",
		"Nothing.")
	CancelFailed = define(runsArea, "CANCEL_FAILED",
		"The run could not be cancelled, and goes on.",
		"Have an approver run `stackrun cancel`.")
	ForeignJournal = define(runsArea, "FOREIGN_JOURNAL",
		"cdkd left a rollback journal, which is not replayed.",
		"Finish that with cdkd, or check with `stackrun drift`.")
	FreezeNotFound = define(runsArea, "FREEZE_NOT_FOUND",
		"No freeze has just the stacks and the app that `unfreeze` names.",
		"See `stackrun policy show`.")
	Frozen = define(runsArea, "FROZEN",
		"A freeze held the run for longer than it waits.",
		"Run again after `stackrun unfreeze`.")
	NotAnApprover = define(runsArea, "NOT_AN_APPROVER",
		"The policy names others to approve this plan.",
		"Ask one of them.")
	PolicyDenied = define(runsArea, "POLICY_DENIED",
		"A rule of the approval policy denies something that the plan would do.",
		"Change the app or the policy.")
	PolicyInvalid = define(runsArea, "POLICY_INVALID",
		"A policy file has a mistake.",
		"Correct the line that the message names.")
	PolicyUnreadable = define(runsArea, "POLICY_UNREADABLE",
		"The installed policy, or the list of freezes, is missing or damaged, so no run goes through.",
		"Install it again.")
	IndexStale = define(runsArea, "INDEX_STALE",
		"The exports index was not updated, so imports scan state.",
		"Nothing.")
	JournalAbandoned = define(runsArea, "JOURNAL_ABANDONED",
		"A run stopped before it wrote all its results to state.",
		"Deploy the stack again, which first brings state up to date.")
	JournalMissing = define(runsArea, "JOURNAL_MISSING",
		"A run's journal was deleted while it was still needed.",
		"Restore it, or [go on without it](../state.md#damaged-and-missing-files).")
	JournalsNotPurged = define(runsArea, "JOURNALS_NOT_PURGED",
		"`--purge-events` could not delete every journal.",
		"Delete the stack's journal folder in the state bucket.")
	StackUnclaimed = define(runsArea, "STACK_UNCLAIMED",
		"The stack belongs to no app yet, so an upload's plan may not hold its values.",
		"Use `stackrun diff`, or have a deploy by the app approved.")
	UseNotApproved = define(runsArea, "USE_NOT_APPROVED",
		"A value turned out to name a secret, role or handler that the plan did not list.",
		"Upload with `--no-rollback`, and then again.")
	AssetConflict = define(runsArea, "ASSET_CONFLICT",
		"An asset's key or an image's tag holds other content, which another app has published.",
		"Change the asset, or pass `--skip-assets`.")
	StacksDropped = define(runsArea, "STACKS_DROPPED",
		"A run was superseded by one of fewer stacks, so its other stacks are not deployed.",
		"Upload or deploy those again.")
	VersioningOff = define(runsArea, "VERSIONING_OFF",
		"The state bucket keeps no earlier versions of its files.",
		"Run `stackrun bootstrap`.")
	LockError = define(runsArea, "LOCK_ERROR",
		"The run lost its lock on a stack, or gave up waiting for one.",
		"Run again.")
	NotApproved = define(runsArea, "NOT_APPROVED",
		"The task token was answered with no approval on record, or with one whose name cannot be verified.",
		"Approve with `stackrun approve` or in Slack.")
	PipelineNotFound = define(runsArea, "PIPELINE_NOT_FOUND",
		"There is no such pipeline, or it cannot be read.",
		"Check `--pipeline` and the region.")
	PlanChanged = define(runsArea, "PLAN_CHANGED",
		"The plan has changed since the one that was answered.",
		"Review the new one.")
	PlanInvalid = define(runsArea, "PLAN_INVALID",
		"The stored plan is missing, altered, or from a newer release.",
		"Upload again, or upgrade.")
	RunEnded = define(runsArea, "RUN_ENDED",
		"The run has ended already.",
		"Nothing.")
	RunInterrupted = define(runsArea, "RUN_INTERRUPTED",
		"The run stopped before it could finish.",
		"Run again. The next run first finds out what this one did.")
	RunInvalid = define(runsArea, "RUN_INVALID",
		"One of the pipeline's functions got input that does not fit its run.",
		"Start a new run.")
	RunNotFound = define(runsArea, "RUN_NOT_FOUND",
		"There is no such run.",
		"See `stackrun runs list`.")
	RunNotStarted = define(runsArea, "RUN_NOT_STARTED",
		"An upload has started no run yet.",
		"See `stackrun runs list`, and the trigger function's log.")
	RunNotWaiting = define(runsArea, "RUN_NOT_WAITING",
		"The run is not waiting for approval.",
		"If its wait has expired, upload again.")
	RunRecordIncomplete = define(runsArea, "RUN_RECORD_INCOMPLETE",
		"The run's record was not stored in full.",
		"Check access to the state bucket.")
	SlackConfigInvalid = define(runsArea, "SLACK_CONFIG_INVALID",
		"The Slack secret is malformed.",
		"See [its keys](../slack.md).")
	SlackFailed = define(runsArea, "SLACK_FAILED",
		"A call to Slack failed.",
		"Follow the message; approve with the CLI meanwhile.")
	SlackNotAnApprover = define(runsArea, "SLACK_NOT_AN_APPROVER",
		"Someone who is no approver clicked a button.",
		"Ask an approver.")
	SlackRequestInvalid = define(runsArea, "SLACK_REQUEST_INVALID",
		"A request to the Slack URL is not a click on a button.",
		"Nothing.")
	SlackSignatureInvalid = define(runsArea, "SLACK_SIGNATURE_INVALID",
		"A request was not signed by the Slack app.",
		"If it came from Slack, check `signingSecret`.")
	StackOwnedByOtherApp = define(runsArea, "STACK_OWNED_BY_OTHER_APP",
		"Another app's uploads own the stack.",
		"Upload to that app's folder, or rename the stack.")
	StackOwnedByPipeline = define(runsArea, "STACK_OWNED_BY_PIPELINE",
		"A direct run changes a stack that belongs to a pipeline's app.",
		"Pass `--pipeline`, or make the same change in what the app uploads.")
	StateError = define(runsArea, "STATE_ERROR",
		"State, a journal or a vault is damaged, or of a newer version.",
		"Restore its earlier version in the bucket, or upgrade.")
	StateMoved = define(runsArea, "STATE_MOVED",
		"State has changed since the run that is to be rolled back.",
		"Deploy the version that you want.")
	StateTooNew = define(runsArea, "STATE_TOO_NEW",
		"A state file is of a newer version, and may be misread.",
		"Upgrade.")
	StateUnsettled = define(runsArea, "STATE_UNSETTLED",
		"Another run has locked the stack or was cut short, so a dry run may be out of date.",
		"Look again afterwards.")
	SupersedeFailed = define(runsArea, "SUPERSEDE_FAILED",
		"An older run still shows as waiting, though it cannot be deployed.",
		"Reject it.")
	TemplatesNotKept = define(runsArea, "TEMPLATES_NOT_KEPT",
		"The templates for the nightly scrub were not stored.",
		"Deploy again.")
	UploadGone = define(runsArea, "UPLOAD_GONE",
		"The uploaded object was deleted or overwritten.",
		"Upload again.")
	UploadInterrupted = define(runsArea, "UPLOAD_INTERRUPTED",
		"The upload was interrupted.",
		"See `stackrun runs list`: a run may have started.")
	UploadKeyInvalid = define(runsArea, "UPLOAD_KEY_INVALID",
		"The upload's key names no app.",
		"Upload to `<app>/<anything>.zip`.")
)
