package catalog

import "strings"

// Every wrapper's name and description begin with these.
const (
	WrapperNamePrefix        = "wrapped-"
	WrapperDescriptionPrefix = "stackrun deploys "
)

// IsWrapper tells a wrapper from a CloudFormation stack of the user's.
func IsWrapper(name, description string) bool {
	return strings.HasPrefix(name, WrapperNamePrefix) && strings.HasPrefix(description, WrapperDescriptionPrefix)
}

// MayBeWrapperARN reports whether an id is the ARN of a CloudFormation stack that is named as wrappers are.
func MayBeWrapperARN(id string) bool {
	return strings.HasPrefix(id, "arn:") && strings.Contains(id, ":cloudformation:") && strings.Contains(id, ":stack/"+WrapperNamePrefix)
}
