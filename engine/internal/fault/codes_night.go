package fault

// The codes of the night's search for drift.
var (
	DriftStackBusy = define(adoptionArea, "DRIFT_STACK_BUSY",
		"A stack was being deployed each time that the nightly check tried it, so it was not checked for drift.",
		"Nothing: the next night tries again.")
	DriftMemoryLost = define(adoptionArea, "DRIFT_MEMORY_LOST",
		"The file with the findings of earlier nightly checks is damaged, or of a later version. All drift counts as new, once.",
		"Nothing: the nightly check writes a new file.")
)
