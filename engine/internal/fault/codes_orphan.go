package fault

// The codes of forgetting a resource.
var (
	DeployUnfinished = define(adoptionArea, "DEPLOY_UNFINISHED",
		"`orphan` names a resource of a stack whose last deploy did not finish.",
		"Deploy again, or roll back.")
	ResourceReferenced = define(adoptionArea, "RESOURCE_REFERENCED",
		"`orphan` names a resource that another resource, an output or another stack refers to.",
		"Name those resources too, or deploy without the references first.")
	StillDeclared = define(adoptionArea, "FORGOTTEN_MAY_RETURN",
		"A deploy creates a forgotten resource again if the app still has it.",
		"Take it out of the app, or import it.")
	StillHeld = define(adoptionArea, "FORGOTTEN_STILL_HELD",
		"A remaining resource manages the same resource or attachment in AWS as a forgotten one.",
		"Forget that one too.")
)
