package fault

// The codes of a wave's bake.
var (
	AlarmFired = define(runsArea, "ALARM_FIRED",
		"One of a wave's alarms went to ALARM during its deploy or its bake. The wave is rolled back, and no later one begins.",
		"Fix the cause, and deploy again.")
	AlarmFiring = define(runsArea, "ALARM_FIRING",
		"One of a wave's alarms has been in ALARM since before its deploy. Nothing is rolled back, and no later wave begins while that lasts.",
		"Deploy again once it has cleared, or use `stackrun rollback`.")
	AlarmMissing = define(runsArea, "ALARM_MISSING",
		"One of a wave's alarms does not exist.",
		"Check its spelling, or give its ARN if it is in another account or region than the wave's stacks.")
	AlarmUnreadable = define(runsArea, "ALARM_UNREADABLE",
		"A wave's alarms could not be read, so they do not count as quiet.",
		"Allow the deploy role `cloudwatch:DescribeAlarms` and `cloudwatch:DescribeAlarmHistory` on `*`.")
)
