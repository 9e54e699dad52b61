package fault

// The codes about what a stack was given besides its template: tags, parameters and secrets.
var (
	ParameterFallsBack = define(planningArea, "PARAMETER_FALLS_BACK",
		"The last deploy was given a parameter that now takes its default.",
		"Pass it again, or pass `--previous-parameters`.")
	ParametersUnrecorded = define(planningArea, "PARAMETERS_UNRECORDED",
		"`--previous-parameters` has nothing to keep, as an earlier release or another tool deployed the stack.",
		"Pass the values once with `--parameters`.")
	SecretNotRefreshed = define(planningArea, "SECRET_NOT_REFRESHED",
		"`--refresh-secrets` leaves out a property that cannot safely be sent again.",
		"The message says why.")
	SecretRotated = define(planningArea, "SECRET_ROTATED",
		"A secret has a newer version than the one that a resource was sent.",
		"Deploy with `--refresh-secrets`.")
	SecretUnchecked = define(planningArea, "SECRET_UNCHECKED",
		"AWS did not say which version of a secret is current.",
		"Allow `secretsmanager:DescribeSecret` or `ssm:GetParameter`.")
	TagsStale = define(planningArea, "TAGS_STALE",
		"Resources that an earlier release or another tool deployed do not have the stack's tags.",
		"Deploy with `--refresh-tags`.")
)
