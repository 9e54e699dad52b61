package fault

const adoptionArea = "Import, export, orphan, drift, scrub and gc"

// The codes of this area. Each is defined with what it means, and what to do.
var (
	AlreadyMigrated = define(adoptionArea, "ALREADY_MIGRATED",
		"The stack has state, and CloudFormation no longer has it.",
		"Nothing.")
	BaselineRefused = define(adoptionArea, "BASELINE_REFUSED",
		"stackrun cannot tell where a resource's secrets are, so it stores no drift baseline for it.",
		"Deploy it first.")
	DriftFound = define(adoptionArea, "DRIFT_FOUND",
		"A resource differs from its record.",
		"Run `stackrun drift` with `--accept` or `--revert`.")
	DriftNotReverted = define(adoptionArea, "DRIFT_NOT_REVERTED",
		"A drifted resource cannot be put back in place.",
		"Accept the drift, then deploy.")
	DriftUnknown = define(adoptionArea, "DRIFT_UNKNOWN",
		"A resource could not be read.",
		"Check the deploy role's access.")
	ImportDataPending = define(adoptionArea, "IMPORT_DATA_PENDING",
		"A custom resource's attributes are not known yet.",
		"Nothing: the next deploy sends it an `Update`.")
	ImportDiffers = define(adoptionArea, "IMPORT_DIFFERS",
		"AWS holds other values than the template.",
		"See `stackrun diff`. What no update can change, write in the template and import again.")
	ImportMasked = define(adoptionArea, "IMPORT_MASKED",
		"A type's schema could not be read, so its attributes are masked.",
		"Allow `cloudformation:DescribeType`, and import with `--force`.")
	ImportUnknownResource = define(adoptionArea, "IMPORT_UNKNOWN_RESOURCE",
		"An id is given for a resource that the template lacks.",
		"Use the logical ids that a dry run lists.")
	ImportUnmanagedType = define(adoptionArea, "IMPORT_UNMANAGED_TYPE",
		"The resource can be referred to, but not updated or deleted.",
		"Give it a `Retain` policy.")
	ImportUnresolved = define(adoptionArea, "IMPORT_UNRESOLVED",
		"Some of a resource's properties could not be evaluated.",
		"Read the next deploy's plan with care.")
	ImportUnverified = define(adoptionArea, "IMPORT_UNVERIFIED",
		"A resource is recorded without having been read.",
		"Check its id.")
	MappingNotSaved = define(adoptionArea, "MAPPING_NOT_SAVED",
		"The mapping file could not be written.",
		"Name another file.")
	MigrationFailed = define(adoptionArea, "MIGRATION_FAILED",
		"The CloudFormation stack could not be read or retired.",
		"Follow the message, and migrate again.")
	NestedStateRemains = define(adoptionArea, "NESTED_STATE_REMAINS",
		"`state orphan` leaves the state of the stack's nested stacks.",
		"Name them too.")
	NothingImported = define(adoptionArea, "NOTHING_IMPORTED",
		"No resource was found to import.",
		"Give ids with `--resource`.")
	NotImported = define(adoptionArea, "NOT_IMPORTED",
		"A resource could not be imported.",
		"Follow the message.")
	RecordReplaced = define(adoptionArea, "RECORD_REPLACED",
		"An import replaces a record, and leaves its old resource unmanaged.",
		"Delete that yourself if you do not need it.")
	ResourcesUnmanaged = define(adoptionArea, "RESOURCES_UNMANAGED",
		"A migration leaves some resources with nothing to manage them.",
		"Import them later, or delete them.")
	ScrubCrossRegionSecretUnresolved = define(adoptionArea, "SCRUB_CROSS_REGION_SECRET_UNRESOLVED",
		"A secret in another region cannot be read.",
		"Check that it exists, and that the deploy role may read it there.")
	ScrubCrossStackProducerPlaintext = define(adoptionArea, "SCRUB_CROSS_STACK_PRODUCER_PLAINTEXT",
		"A stack that this one reads still holds the secret in the clear.",
		"Scrub that stack first.")
	ScrubCrossStackReadUnresolved = define(adoptionArea, "SCRUB_CROSS_STACK_READ_UNRESOLVED",
		"A value from another stack cannot be read.",
		"Deploy the producer, or correct the reference.")
	ScrubExportIndexIncomplete = define(adoptionArea, "SCRUB_EXPORT_INDEX_INCOMPLETE",
		"The exports index could not be scrubbed.",
		"Allow reading and writing it, and scrub again.")
	ScrubHistoryIncomplete = define(adoptionArea, "SCRUB_HISTORY_INCOMPLETE",
		"Earlier versions of a file may still hold a secret.",
		"Allow listing, reading and deleting versions in the state bucket.")
	ScrubNeeded = define(adoptionArea, "SCRUB_NEEDED",
		"Plaintext may remain in state.",
		"Run `stackrun scrub`.")
	ScrubNestedChildUnresolvable = define(adoptionArea, "SCRUB_NESTED_CHILD_UNRESOLVABLE",
		"What a nested stack was deployed with cannot be determined.",
		"Follow the message.")
	ScrubNestedTemplateTreeMalformed = define(adoptionArea, "SCRUB_NESTED_TEMPLATE_TREE_MALFORMED",
		"The nested templates cannot be loaded as a tree.",
		"Synthesize again.")
	ScrubNoTemplates = define(adoptionArea, "SCRUB_NO_TEMPLATES",
		"No templates are kept for the stack.",
		"Deploy it, or scrub it with its assembly.")
	ScrubSecretRegionAmbiguous = define(adoptionArea, "SCRUB_SECRET_REGION_AMBIGUOUS",
		"A reference came through a stack of another app, and could mean a secret in either of two regions.",
		"Refer to it by its full ARN.")
	ScrubSecretResolutionReintroducedToken = define(adoptionArea, "SCRUB_SECRET_RESOLUTION_REINTRODUCED_TOKEN",
		"A secret's value is itself a reference.",
		"Refer to the inner secret directly.")
	ScrubSecretTokenScanMismatch = define(adoptionArea, "SCRUB_SECRET_TOKEN_SCAN_MISMATCH",
		"A reference cannot be told from the text around it.",
		"Check the `{{resolve:...}}` expressions there.")
	ScrubStacksFailed = define(adoptionArea, "SCRUB_STACKS_FAILED",
		"Some stacks were not examined.",
		"See each stack's error.")
	ScrubStackBusy = define(adoptionArea, "SCRUB_STACK_BUSY",
		"A stack was locked each time that the nightly scrub tried it.",
		"Nothing: the next night tries again.")
	SecretExposed = define(adoptionArea, "SECRET_EXPOSED",
		"A secret was in the clear in the state bucket until now.",
		"Rotate it.")
	SourceNotRetirable = define(adoptionArea, "SOURCE_NOT_RETIRABLE",
		"The migration will stop after the import.",
		"Follow the message.")
	SourceRemains = define(adoptionArea, "SOURCE_REMAINS",
		"The CloudFormation stack stays, and can still change the resources.",
		"Use `--migrate-from-cloudformation`.")
	SourceRetired = define(adoptionArea, "SOURCE_RETIRED",
		"The CloudFormation stack will be set to retain everything, and deleted.",
		"Nothing.")
	SourceUnreadable = define(adoptionArea, "SOURCE_UNREADABLE",
		"CloudFormation could not be asked, so only the template's names are used.",
		"Allow reading its stacks.")
	StateExists = define(adoptionArea, "STATE_EXISTS",
		"The stack has state already.",
		"Pass `--force` to import over it.")
)
