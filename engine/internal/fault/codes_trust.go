package fault

// The codes of preparing a target account.
var (
	TrustRoleTaken = define(usageArea, "TRUST_ROLE_TAKEN",
		"A role has the name that `stackrun bootstrap --trust` uses, but that command did not make it.",
		"If CloudFormation made it, update or delete its stack. Otherwise delete the role.")
)
