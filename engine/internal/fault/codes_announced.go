package fault

// DeleteUnconfirmed is of a delete that a killed run had announced ahead of its turn.
var DeleteUnconfirmed = define(resourcesArea, "DELETE_UNCONFIRMED",
	"A killed destroy may have deleted the resource, and reading it failed. It stays in state.",
	"Destroy again. To keep the stack, deploy with `--revert-drift`.")
