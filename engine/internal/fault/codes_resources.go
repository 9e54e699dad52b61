package fault

const resourcesArea = "Applying and rolling back"

// The codes of this area. Each is defined with what it means, and what to do.
var (
	AssetPublishFailed = define(resourcesArea, "ASSET_PUBLISH_FAILED",
		"A file could not be put in its bucket, or an image in its repository.",
		"Check that the bucket or repository exists, and that the deploy role may write to it.")
	BucketNotEmpty = define(resourcesArea, "BUCKET_NOT_EMPTY",
		"A bucket that is to be deleted holds objects.",
		"Empty it, or deploy it with `autoDeleteObjects` first.")
	CustomResourceFailed = define(resourcesArea, "CUSTOM_RESOURCE_FAILED",
		"A custom resource's handler failed, does not exist, or gave a malformed answer.",
		"Read its log.")
	CustomResourceTimeout = define(resourcesArea, "CUSTOM_RESOURCE_TIMEOUT",
		"A custom resource's handler did not answer within its `ServiceTimeout`.",
		"Read its log, and check that it can reach S3.")
	DeleteSkipped = define(resourcesArea, "DELETE_SKIPPED",
		"A delete did not run, as a step before it did not finish.",
		"Run again.")
	FailedOperationKept = define(resourcesArea, "FAILED_OPERATION_KEPT",
		"A rollback left the failed operation's resource as it is.",
		"Roll back with `--revert-failed`.")
	FinalSnapshotFailed = define(resourcesArea, "FINAL_SNAPSHOT_FAILED",
		"The final snapshot was not taken, so nothing was deleted.",
		"Run again, or pass `--skip-final-snapshot`.")
	FunctionFailed = define(resourcesArea, "FUNCTION_FAILED",
		"Lambda could not start or update a function.",
		"Correct the cause that Lambda names.")
	IdentifierRejected = define(resourcesArea, "IDENTIFIER_REJECTED",
		"Cloud Control does not accept the stored id.",
		"Deploy with `--recreate-via-cc-api`. If it is on Cloud Control already, import it again with `--force`.")
	InvalidProperty = define(resourcesArea, "INVALID_PROPERTY",
		"A property has a value that AWS could not accept.",
		"Correct the template.")
	JournalExpired = define(resourcesArea, "JOURNAL_EXPIRED",
		"The journal that a rollback needs is gone.",
		"Deploy the version that you want.")
	LinksNotRestored = define(resourcesArea, "LINKS_NOT_RESTORED",
		"A resource was made again, and a link that was made outside its stack could not be put back.",
		"Correct the cause, and deploy without a recreate flag.")
	NamedReplacementIdempotentCreate = define(resourcesArea, "NAMED_REPLACEMENT_IDEMPOTENT_CREATE",
		"Creating a replacement only returned the old resource.",
		"Give it a new name, or pass `--replace`.")
	NothingToRollBack = define(resourcesArea, "NOTHING_TO_ROLL_BACK",
		"The stack's last run left nothing to undo.",
		"Nothing.")
	NotRestored = define(resourcesArea, "NOT_RESTORED",
		"A rollback could not put a resource back in full.",
		"Deploy the version that you want.")
	OrphanForgotten = define(resourcesArea, "ORPHAN_FORGOTTEN",
		"A destroy forgets a resource that a rollback retained.",
		"Delete it yourself if you do not need it.")
	PlanExceeded = define(resourcesArea, "PLAN_EXCEEDED",
		"Once its values were known, a change turned out to go beyond the approved plan.",
		"Run again, to plan with today's values.")
	ProviderWarning = define(resourcesArea, "PROVIDER_WARNING",
		"An operation succeeded with a caveat.",
		"Read the message.")
	RecreateKept = define(resourcesArea, "RECREATE_KEPT",
		"A rollback left a completed recreate on its new route.",
		"Nothing.")
	ReplicationFailed = define(resourcesArea, "REPLICATION_FAILED",
		"A secret cannot be replicated to a region.",
		"Check the region, the name there and the key.")
	ResourceFailed = define(resourcesArea, "RESOURCE_FAILED",
		"AWS refused an operation.",
		"Correct the cause that it names, and run again.")
	ResourceMissing = define(resourcesArea, "RESOURCE_MISSING",
		"A resource cannot be restored without its parent.",
		"Deploy again, which creates both.")
	ResourceNotFound = define(resourcesArea, "RESOURCE_NOT_FOUND",
		"`orphan` or `rollback --orphan` names a resource that no stack has.",
		"See `stackrun state resources`.")
	ResourceProtected = define(resourcesArea, "RESOURCE_PROTECTED",
		"A resource has termination protection.",
		"Turn it off, or pass `--remove-protection`.")
	ResourceRetained = define(resourcesArea, "RESOURCE_RETAINED",
		"A rollback kept a resource whose policy is `Retain`.",
		"Nothing: the next deploy takes it back.")
	ResourceSlow = define(resourcesArea, "RESOURCE_SLOW",
		"An operation takes longer than `--resource-warn-after`.",
		"Nothing.")
	ResourceTimeout = define(resourcesArea, "RESOURCE_TIMEOUT",
		"An operation passed its time limit, and may still be running.",
		"Run again to pick it up, or raise `--resource-timeout`.")
	ResourceUnaddressable = define(resourcesArea, "RESOURCE_UNADDRESSABLE",
		"A record does not say enough to find its resource.",
		"Correct it with `stackrun import --force --resource`.")
	ResourceUnconfirmed = define(resourcesArea, "RESOURCE_UNCONFIRMED",
		"AWS cannot say whether a create happened.",
		"Look for the resource, and delete or import it.")
	ResourceUpdateNotSupported = define(resourcesArea, "RESOURCE_UPDATE_NOT_SUPPORTED",
		"The change cannot be made in place.",
		"Deploy with `--replace`.")
	RestoredEmpty = define(resourcesArea, "RESTORED_EMPTY",
		"A rollback made a deleted resource again, without its data.",
		"Restore the data from a backup.")
	RollbackWithheld = define(resourcesArea, "ROLLBACK_WITHHELD",
		"AWS may still be at work on a resource, so its stack is not rolled back.",
		"Deploy again, or roll back with `--revert-failed`.")
	RouteMoveFailed = define(resourcesArea, "ROUTE_MOVE_FAILED",
		"Cloud Control does not know a resource that the SDK route made.",
		"Deploy with `--recreate-via-cc-api`.")
	ScratchLeft = define(resourcesArea, "SCRATCH_LEFT",
		"A custom resource's response could not be deleted from the state bucket.",
		"Nothing: it expires.")
	UnsupportedType = define(resourcesArea, "UNSUPPORTED_TYPE",
		"Cloud Control cannot manage the type in this region.",
		"Use another region, or CloudFormation for it.")
	VersionExists = define(resourcesArea, "VERSION_EXISTS",
		"A function has not changed since its last version.",
		"Change its code or configuration.")
)
