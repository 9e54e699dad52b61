package fault

// The codes of the night's search for drift.
var (
	DriftStackBusy = define(adoptionArea, "DRIFT_STACK_BUSY",
		"A stack was being deployed at each of the night's tries, so it was not checked for drift.",
		"Nothing: the next night tries again.")
	DriftMemoryLost = define(adoptionArea, "DRIFT_MEMORY_LOST",
		"The file with what earlier nights found is damaged, or of a later version. All drift counts as new, once.",
		"Nothing: the night writes it anew.")
)
