package cloudcontrol

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// generalCodes are those under which handlers pass on whatever the service refused them.
var generalCodes = []types.HandlerErrorCode{
	types.HandlerErrorCodeGeneralServiceException, types.HandlerErrorCodeInvalidRequest,
	types.HandlerErrorCodeInternalFailure, types.HandlerErrorCodeServiceLimitExceeded, "Unknown",
}

// missingReference is the code for something that the resource refers to, not the resource itself.
const missingReference = "ReferenceNotFound"

// serviceCode finds the service's code as AWS's SDKs for Java (version 1), Python and Go print it.
var serviceCode = regexp.MustCompile(`(?:Error Code: |An error occurred \(|api error )([A-Za-z][\w.]*)`)

// byWording is for the SDK for Java, version 2, which most handlers use and which prints no code.
var byWording = []struct {
	code    string
	phrases []string
}{
	{"Throttling", []string{"rate exceeded", "request limit exceeded", "too many requests", "throttled", "throttlingexception", "status code: 429"}},
	{"DependencyViolation", []string{"has dependencies", "has a dependent object", "has some mapped public address"}},
	{"ResourceInUse", []string{"is in use", "currently in use", "still in use", "being used by"}},
	{"ResourceConflict", []string{
		"concurrent modification", "concurrent update", "concurrently modified", "conflicting conditional operation",
		"update is in progress", "operation is in progress", "operation in progress", "is currently being altered",
		"there is an operation running",
	}},
	{"AccessDenied", []string{"access denied", "is not authorized", "status code: 403"}},
	{missingReference, []string{"does not exist", "not found", "could not be found", "status code: 404"}},
}

// causeCode is the code that says why a handler failed: its own, or where that is a general
// one, that of the service's error in its message.
func causeCode(operation types.Operation, handlerCode types.HandlerErrorCode, message string) string {
	code := ""
	if slices.Contains(generalCodes, handlerCode) {
		code = codeWithin(message)
	}
	switch {
	case code == "":
		return string(handlerCode)
	case !cloud.Missing(&smithy.GenericAPIError{Code: code}):
		return code
	case operation == types.OperationCreate || operation == types.OperationUpdate:
		return missingReference
	}
	return string(handlerCode) // a delete would pass for done, though the resource may be there
}

func codeWithin(message string) string {
	if match := serviceCode.FindStringSubmatch(message); match != nil {
		if cloud.Classify(&smithy.GenericAPIError{Code: match[1]}) != cloud.Terminal {
			return match[1]
		}
	}
	lower := strings.ToLower(message)
	if strings.Contains(lower, "model validation failed") { // it says "required key [X] not found"
		return ""
	}
	for _, rule := range byWording {
		if slices.ContainsFunc(rule.phrases, func(phrase string) bool { return strings.Contains(lower, phrase) }) {
			return rule.code
		}
	}
	return ""
}
