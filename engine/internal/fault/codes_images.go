package fault

// The codes of pushing images.
var (
	ImageInvalid = define(resourcesArea, "IMAGE_INVALID",
		"A built image is incomplete, differs from its digests or has a foreign layer, or ECR would not take its name.",
		"Build it again, on a base image that holds all its layers.")
)
