package kit

import "strings"

// BareLogGroup is a log group's ARN without the ":*" that ends its Arn attribute. Templates
// pass the attribute on as it is, and CloudFormation trims it for the services that refuse it.
func BareLogGroup(arn *string) *string {
	if arn == nil {
		return nil
	}
	return new(strings.TrimSuffix(*arn, ":*"))
}

// SpelledLogGroup is a live log group's ARN, as the template writes it if it means the same.
func SpelledLogGroup(live, declared *string) *string {
	if live != nil && declared != nil && *BareLogGroup(live) == *BareLogGroup(declared) {
		return declared
	}
	return live
}
