package fault

// The codes of gc.
var (
	GCUnsure = define(adoptionArea, "GC_UNSURE",
		"`gc` cannot read something that may refer to an asset, or cannot list the assets. It deletes nothing.",
		"Restore the file, grant the access, or upgrade stackrun.")
	GCShared = define(adoptionArea, "GC_SHARED",
		"The account has another state bucket, whose stacks use the same asset buckets. `gc` deletes nothing.",
		"Keep one state bucket in the account, with a state prefix for each use.")
	GCBusy = define(adoptionArea, "GC_BUSY",
		"Another run has locked a stack, and may be about to use any asset. `gc` deletes nothing more.",
		"Run again when it has ended.")
	GCIncomplete = define(adoptionArea, "GC_INCOMPLETE",
		"AWS refused to delete some assets. The others are gone.",
		"Correct the cause, and run again.")
)
