package fault

const assemblyArea = "The assembly and its templates"

// The codes of this area. Each is defined with what it means, and what to do.
var (
	AccountMismatch = define(assemblyArea, "ACCOUNT_MISMATCH",
		"A stack is for an account that is not prepared, does not trust the caller's, or is not one that its app may deploy to.",
		"Run `stackrun bootstrap --trust` in that account, list it under `apps` in the pipeline's policy, or select other stacks.")
	WavesInvalid = define(assemblyArea, "WAVES_INVALID",
		"A wave matches no stack, a stack is in no wave or in two, or it depends on a stack of a later wave.",
		"Correct the waves, or the selection of stacks.")
	WavesRequired = define(assemblyArea, "WAVES_REQUIRED",
		"The pipeline's policy sets the app's waves, and the upload names others.",
		"Leave the waves out of the upload.")
	ProducerFailed = define(assemblyArea, "STACK_NOT_BEGUN",
		"A stack was left as it is, because one in another account that comes before it did not succeed.",
		"Fix that stack, and run again.")
	AssemblyInvalid = define(assemblyArea, "ASSEMBLY_INVALID",
		"A stack of the assembly cannot be loaded.",
		"Synthesize again.")
	DependencyError = define(assemblyArea, "DEPENDENCY_ERROR",
		"Stacks or resources form a cycle.",
		"Remove one of the dependencies that it lists.")
	DuplicateStack = define(assemblyArea, "DUPLICATE_STACK",
		"Two selected stacks have the same name and region.",
		"Select one of them.")
	InvalidArchive = define(assemblyArea, "INVALID_ARCHIVE",
		"The upload is not a zip archive that can be read.",
		"Zip `cdk.out` again, with Deflate and no password.")
	InvalidAssembly = define(assemblyArea, "INVALID_ASSEMBLY",
		"A manifest is malformed.",
		"Synthesize again.")
	InvalidDynamicReference = define(assemblyArea, "INVALID_DYNAMIC_REFERENCE",
		"A `{{resolve:...}}` expression is malformed.",
		"Correct the template.")
	InvalidJSON = define(assemblyArea, "INVALID_JSON",
		"A file is not JSON. It may be YAML, or in an unknown encoding.",
		"Use the JSON that `cdk synth` writes.")
	InvalidParameter = define(assemblyArea, "INVALID_PARAMETER",
		"A parameter's value breaks its type or constraints.",
		"Pass another value.")
	InvalidRequest = define(assemblyArea, "INVALID_REQUEST",
		"`stackrun.json` is malformed or misplaced.",
		"Correct it, and put it beside `manifest.json`.")
	InvalidTemplate = define(assemblyArea, "INVALID_TEMPLATE",
		"A template breaks CloudFormation's grammar.",
		"Correct it at the place that the message names.")
	LimitExceeded = define(assemblyArea, "LIMIT_EXCEEDED",
		"The input is past a stated limit.",
		"Split the stack or the app.")
	LookupFailed = define(assemblyArea, "LOOKUP_FAILED",
		"A value that the template reads from outside the stack could not be fetched.",
		"Read the message, and check the deploy role's access.")
	MissingFile = define(assemblyArea, "MISSING_FILE",
		"The assembly lacks a file that its manifest names.",
		"Synthesize again, and pack all of `cdk.out`.")
	MissingParameter = define(assemblyArea, "MISSING_PARAMETER",
		"A parameter has no value.",
		"Pass it with `--parameters`.")
	NestedStackChildDirectDestroy = define(assemblyArea, "NESTED_STACK_CHILD_DIRECT_DESTROY",
		"A nested stack was named for a destroy.",
		"Name its top-level stack.")
	NestedStackSelected = define(assemblyArea, "NESTED_STACK_SELECTED",
		"A nested stack was named, and it changes only with its parent.",
		"Name its top-level stack.")
	NestedTemplateMissing = define(assemblyArea, "NESTED_TEMPLATE_MISSING",
		"The assembly names no file for a nested stack's template.",
		"Synthesize with asset metadata on.")
	ParameterUnknown = define(assemblyArea, "PARAMETER_UNKNOWN",
		"No selected stack has a parameter that was passed.",
		"Check its spelling.")
	PathOutsideAssembly = define(assemblyArea, "PATH_OUTSIDE_ASSEMBLY",
		"A path or link leads out of the assembly.",
		"Synthesize with asset staging on.")
	RuleFailed = define(assemblyArea, "RULE_FAILED",
		"An assertion in the template's `Rules` does not hold.",
		"Pass other parameters.")
	RuleUnchecked = define(assemblyArea, "RULE_UNCHECKED",
		"A rule needs values that could not be listed.",
		"Allow EC2's `Describe` calls.")
	StackAmbiguous = define(assemblyArea, "STACK_AMBIGUOUS",
		"A stack of that name has state in several regions.",
		"Pick one with `--stack-region`.")
	StackEmpty = define(assemblyArea, "STACK_EMPTY",
		"A stack has no resources and no state, and is skipped.",
		"Nothing.")
	StackNotFound = define(assemblyArea, "STACK_NOT_FOUND",
		"No stack has that name.",
		"See `stackrun list` or `stackrun state list`.")
	StackNotSelected = define(assemblyArea, "STACK_NOT_SELECTED",
		"There are several stacks, and none was named.",
		"Name one, or pass `--all`.")
	SynthError = define(assemblyArea, "SYNTH_ERROR",
		"The app marked a construct with an error.",
		"Correct the app, or pass `--ignore-errors`.")
	SynthWarning = define(assemblyArea, "SYNTH_WARNING",
		"The app marked a construct with a warning.",
		"Read it.")
	UnknownAttribute = define(assemblyArea, "UNKNOWN_ATTRIBUTE",
		"`Fn::GetAtt` names an attribute or output that does not exist.",
		"Correct the template.")
	UnresolvedReference = define(assemblyArea, "UNRESOLVED_REFERENCE",
		"A reference names something that the stack does not have.",
		"Correct the template.")
	UnsupportedAsset = define(assemblyArea, "UNSUPPORTED_ASSET",
		"An asset is made by a command, and the archive does not carry the result; or an image is for several platforms.",
		"Deploy with the CLI, or make the archive with `stackrun pack`. Give an image one platform.")
	UnsupportedTemplate = define(assemblyArea, "UNSUPPORTED_TEMPLATE",
		"The template uses a macro or function that stackrun lacks.",
		"See [the differences](../cloudformation.md).")
	ValidationFailed = define(assemblyArea, "VALIDATION_FAILED",
		"The CDK's validation report, from cdk-nag or another plugin, has a failure.",
		"Correct the app, or acknowledge the rule in it. A direct run also takes `--ignore-errors`.")
	ValueNotKnown = define(assemblyArea, "VALUE_NOT_KNOWN",
		"A value that decides the plan is not known until the deploy.",
		"Pass a known value, or deploy its source first.")
)
