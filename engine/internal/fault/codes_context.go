package fault

// The codes of context lookups.
var (
	ContextMissing = define(assemblyArea, "CONTEXT_MISSING",
		"A stack was synthesized with dummy values, since a context lookup failed or was not made.",
		"Run `stackrun synth` with credentials for the stack's account, and commit `cdk.context.json`.")
	ContextStandIns = define(assemblyArea, "CONTEXT_STAND_INS",
		"The assembly was synthesized under `--local`, where context lookups get made-up answers.",
		"Run `stackrun synth` without `--local`.")
)
