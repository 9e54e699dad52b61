package fault

// The codes of mending drift.
var (
	DriftLeft = define(adoptionArea, "DRIFT_LEFT",
		"A run that reverted or accepted drift read again at its end, and a resource still differs.",
		"See `stackrun drift`. If something keeps changing it, ignore that property.")
	DriftMoved = define(adoptionArea, "DRIFT_MOVED",
		"A resource changed again after the plan was made, so it was left as it is.",
		"Run again, to plan with what AWS holds now.")
	DriftRemade = define(adoptionArea, "DRIFT_REMADE",
		"A resource that was deleted outside stackrun is made again, and something does not come back with it.",
		"Restore its data, or deploy what reads it, as the message says.")
)
