package fault

const planningArea = "Planning"

// The codes of this area. Each is defined with what it means, and what to do.
var (
	AlreadyAttached = define(planningArea, "ALREADY_ATTACHED",
		"A parent already has the policy, subscription or link that a resource is to create.",
		"Remove it, adopt it with `stackrun import`, or pass `--take-over`.")
	AttributeUnavailable = define(planningArea, "ATTRIBUTE_UNAVAILABLE",
		"State lacks an attribute, and reading the resource did not give it.",
		"Check the resource with `stackrun drift`.")
	CloudFormationUnchecked = define(planningArea, "CLOUDFORMATION_UNCHECKED",
		"CloudFormation did not say whether it runs a stack with the name of a new one.",
		"Allow `cloudformation:DescribeStacks`, or pass `--ignore-cloudformation-stack`.")
	CreateOnlyDropNeedsReplacement = define(planningArea, "CREATE_ONLY_DROP_NEEDS_REPLACEMENT",
		"`--prefer-sdk-route` left out a create-only property, and only a new resource can receive it.",
		"Keep that flag, or pass `--replace`.")
	CrossAccountSecret = define(planningArea, "CROSS_ACCOUNT_SECRET",
		"An output of another account is secret.",
		"Share the secret itself, and refer to it by its ARN.")
	ExportChanges = define(planningArea, "EXPORT_CHANGES",
		"An export may change, and its importers keep the old value.",
		"Deploy them afterwards.")
	ExportInUse = define(planningArea, "EXPORT_IN_USE",
		"A dropped export is still imported.",
		"Remove the import, and deploy that stack first or in the same run.")
	ClaimedTwice = define(planningArea, "CLAIMED_TWICE",
		"Two resources would manage the same resource or attachment in AWS.",
		"Merge them, or pass `--allow-shared-resources`. See [ownership](../ownership.md).")
	ExportNameTaken = define(planningArea, "EXPORT_NAME_TAKEN",
		"Another stack exports that name.",
		"Choose another `Export.Name`.")
	ExportNotFound = define(planningArea, "EXPORT_NOT_FOUND",
		"No stack exports that name.",
		"Deploy its producer first, or select both.")
	ExportSkipped = define(planningArea, "EXPORT_SKIPPED",
		"An export's name holds a secret, so it is not exported.",
		"Choose another `Export.Name`.")
	FinalSnapshotUnsupported = define(planningArea, "FINAL_SNAPSHOT_UNSUPPORTED",
		"The policy is `Snapshot`, and the resource cannot have one.",
		"Change the policy, or pass `--skip-final-snapshot`.")
	ImageNotPublished = define(planningArea, "IMAGE_NOT_PUBLISHED",
		"A container image is neither in ECR nor in the archive, and this run builds nothing.",
		"Deploy with the CLI, or make the archive with `stackrun pack`.")
	MaskedValue = define(planningArea, "MASKED_VALUE",
		"A value is masked in state, and the vault lacks it.",
		"Update or recreate the resource that gives it.")
	NamedReplacementCollision = define(planningArea, "NAMED_REPLACEMENT_COLLISION",
		"A replacement needs the name that the old resource holds.",
		"Give it a new name, or pass `--replace`.")
	NameTaken = define(planningArea, "NAME_TAKEN",
		"Someone else's resource has the name.",
		"Choose another, or adopt it with `stackrun import`.")
	OccupantUnread = define(planningArea, "OCCUPANT_UNREAD",
		"A resource would overwrite something, such as a policy, that cannot be read.",
		"Allow that read, or pass `--take-over`.")
	Overwrites = define(planningArea, "OVERWRITES",
		"A resource takes over something that is not the stack's. A rollback puts that back.",
		"Check that the template has all that others need of it.")
	OwnedElsewhere = define(planningArea, "OWNED_ELSEWHERE",
		"Another stack already manages the resource or attachment, or is creating it.",
		"Choose another name or parent, or move it by deploying both stacks together.")
	OutputNotFound = define(planningArea, "OUTPUT_NOT_FOUND",
		"Another stack's output cannot be read.",
		"Deploy that stack first, and check access to its state.")
	PinIgnored = define(planningArea, "PIN_IGNORED",
		"`--pin-cc-api` names no resource on Cloud Control.",
		"Check the logical id.")
	PlanFailed = define(planningArea, "PLAN_FAILED",
		"A call that planning needs failed.",
		"Read the message, and check the deploy role's access.")
	PolicyIgnored = define(planningArea, "POLICY_IGNORED",
		"A resource has an attribute, such as `UpdatePolicy`, that has no effect on its route.",
		"See [the CloudFormation route](../cloudformation-route.md).")
	PropertyNotReset = define(planningArea, "PROPERTY_NOT_RESET",
		"A property was removed, and AWS may keep its old value.",
		"Reset it yourself, or recreate the resource.")
	OutputStillRead = define(planningArea, "OUTPUT_STILL_READ",
		"The deploy removes an output that other stacks read with `Fn::GetStackOutput`.",
		"Change or destroy them first.")
	OutputsOutdated = define(planningArea, "OUTPUTS_OUTDATED",
		"A stack that is read has an unfinished deploy, which replaced or removed a resource.",
		"Deploy it or roll it back first, or pass `--allow-outdated-outputs`.")
	ProtectionLifted = define(planningArea, "PROTECTION_LIFTED",
		"The deploy switches a stack's termination protection off.",
		"Nothing.")
	PropertyWithheld = define(planningArea, "PROPERTY_WITHHELD",
		"A property that `--prefer-sdk-route` names is not sent.",
		"Deploy without `--prefer-sdk-route` to send it.")
	RecreateCaution = define(planningArea, "RECREATE_CAUTION",
		"Recreating this type breaks something that names it.",
		"Follow the message.")
	RecreateHasConsumers = define(planningArea, "RECREATE_HAS_CONSUMERS",
		"Other stacks read outputs that a recreate may change.",
		"Deploy them afterwards.")
	RecreateLoses = define(planningArea, "RECREATE_LOSES",
		"A recreate may make AWS delete a child resource that is not created again.",
		"Follow the message.")
	RecreateRelinks = define(planningArea, "RECREATE_RELINKS",
		"Links that were made outside the stack are removed with a resource, and made again after it.",
		"Nothing.")
	RecreateRetains = define(planningArea, "RECREATE_RETAINS",
		"A recreate retains the old resource.",
		"Delete it yourself when you no longer need it.")
	RecreateTargetsInvalid = define(planningArea, "RECREATE_TARGETS_INVALID",
		"A resource that was named cannot be recreated.",
		"See [recreates](../recreate.md).")
	RecreateTargetDeleted = define(planningArea, "RECREATE_TARGET_DELETED",
		"A resource that was to be recreated is no longer in the template, so it is only deleted.",
		"Nothing.")
	ReplaceAllowed = define(planningArea, "REPLACE_ALLOWED",
		"With `--replace`, an update that AWS rejects becomes a replacement.",
		"Nothing.")
	SchemaBundled = define(planningArea, "SCHEMA_BUNDLED",
		"The registry did not describe a type, so the bundled schema is used.",
		"Allow `cloudformation:DescribeType`.")
	SecretUnresolved = define(planningArea, "SECRET_UNRESOLVED",
		"A dynamic reference cannot be fetched.",
		"Check that it exists, and that the deploy role may read it.")
	SSMParameterUnresolved = define(planningArea, "SSM_PARAMETER_UNRESOLVED",
		"An SSM parameter cannot be read.",
		"Check that it exists, and that the deploy role may read it.")
	StackHasActiveImports = define(planningArea, "STACK_HAS_ACTIVE_IMPORTS",
		"Other stacks import the exports of a stack that is to be destroyed.",
		"Destroy them first, or remove their imports.")
	StackInCloudFormation = define(planningArea, "STACK_IN_CLOUDFORMATION",
		"CloudFormation runs a stack with the name of a new one.",
		"Run `stackrun import --migrate-from-cloudformation`, or pass `--ignore-cloudformation-stack` for a second copy.")
	StackHasProtectedDependents = define(planningArea, "STACK_HAS_PROTECTED_DEPENDENTS",
		"A stack with termination protection depends on a stack that is to be destroyed.",
		"Destroy both with `--remove-protection`, or pass `--ignore-protected-dependents`.")
	StateSkipped = define(planningArea, "STATE_SKIPPED",
		"Another stack's state file is damaged, and the plan was made without it.",
		"Restore an earlier version of the file.")
	StackTerminationProtection = define(planningArea, "STACK_TERMINATION_PROTECTION",
		"The stack has termination protection.",
		"Pass `--remove-protection`.")
	StatefulReplaceBlocked = define(planningArea, "STATEFUL_REPLACE_BLOCKED",
		"A replacement would delete data.",
		"Set `UpdateReplacePolicy: Retain`, or pass `--force-stateful-recreation`.")
	TypeChangeUnsupported = define(planningArea, "TYPE_CHANGE_UNSUPPORTED",
		"A resource cannot become a nested stack, or the reverse.",
		"Give the new one another logical id.")
	UnknownResourceType = define(planningArea, "UNKNOWN_RESOURCE_TYPE",
		"AWS has no such type.",
		"Check its spelling.")
	UnsupportedProperty = define(planningArea, "UNSUPPORTED_PROPERTY",
		"The type's SDK provider cannot send a property, and Cloud Control cannot manage the type.",
		"Remove the property, leave it out with `--prefer-sdk-route`, or see [the CloudFormation route](../cloudformation-route.md).")
	UnsupportedResourceType = define(planningArea, "UNSUPPORTED_RESOURCE_TYPE",
		"No route that the run may use supports the type.",
		"See [the CloudFormation route](../cloudformation-route.md), or try `--allow-unsupported-types`.")
	ValueUnconfirmed = define(planningArea, "VALUE_UNCONFIRMED",
		"A create-only value is masked in state, so it cannot be compared.",
		"Recreate the resource to send it.")
	WaiverIgnored = define(planningArea, "WAIVER_IGNORED",
		"`--prefer-sdk-route` has no effect on a resource that is on Cloud Control.",
		"Drop the flag.")
	ZonesUnavailable = define(planningArea, "ZONES_UNAVAILABLE",
		"The region's availability zones cannot be listed.",
		"Allow `ec2:DescribeAvailabilityZones`.")
)
