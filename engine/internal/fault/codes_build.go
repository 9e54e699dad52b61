package fault

// The codes of building assets.
var (
	BuildFailed = define(assemblyArea, "BUILD_FAILED",
		"An image or a command asset could not be built. The CLI shows the build's output, and nothing stores it.",
		"Fix what the output reports, and deploy again.")
	BuilderMissing = define(assemblyArea, "BUILDER_MISSING",
		"An image must be built, and the program for that is not installed.",
		"Install Docker, or set `CDK_DOCKER` to podman, finch or buildah.")
)
