package fault

// The codes of finding out which resources were renamed.
var (
	AmbiguousMove = define(planningArea, "AMBIGUOUS_MOVE",
		"Several resources look alike, and nothing tells which became which. Nothing is moved.",
		"Say which with `--move From=To`. See [renaming and moving](../refactor.md).")
	InvalidMapping = define(planningArea, "INVALID_MAPPING",
		"A `--move`, or a mapping file, cannot be read or carried out.",
		"Correct it. See [renaming and moving](../refactor.md).")
	LooksRenamed = define(planningArea, "LOOKS_RENAMED",
		"A deploy would give up a resource that holds data, and create one just like it.",
		"If it was renamed or moved, deploy with `--refactor`.")
	MoveLosesData = define(planningArea, "MOVE_LOSES_DATA",
		"A resource is kept, but a custom resource that destroys its data would be deleted.",
		"Map the custom resource with `--move`, or forget it with `stackrun orphan`.")
	NotMoved = define(planningArea, "NOT_MOVED",
		"A resource or stack may have been renamed, and moves only if it is mapped.",
		"If it was, add the `--move` that the warning gives.")
)
