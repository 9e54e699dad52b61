package cloudcontrol

import (
	"cmp"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

var (
	errExpired = errors.New("the request is older than Cloud Control remembers")
	errNoEvent = errors.New("no progress event came back from Cloud Control")
)

// failure is the error in an event that ended, or nil for success. Handler error codes are
// spelled as cloud.Classify expects them.
func failure(event *types.ProgressEvent) error {
	switch event.OperationStatus {
	case types.OperationStatusSuccess:
		return nil
	case types.OperationStatusCancelComplete:
		return &smithy.GenericAPIError{Code: "Cancelled", Message: "the request was cancelled in Cloud Control"}
	default:
		code, message := cmp.Or(event.ErrorCode, types.HandlerErrorCodeInternalFailure), aws.ToString(event.StatusMessage)
		return &smithy.GenericAPIError{Code: causeCode(event.Operation, code, message), Message: message}
	}
}

// passing reports whether asking the same thing again may well work.
func passing(err error) bool {
	class := cloud.Classify(err)
	return class == cloud.Transient || class == cloud.Ambiguous
}

// gone goes by the code alone: a handler's message may read like another kind of error.
func gone(err error) bool {
	code := cloud.Code(err)
	return code == "ResourceNotFoundException" || code == string(types.HandlerErrorCodeNotFound)
}

// taken reports whether a create failed on a resource that was there before it.
func taken(err error) bool {
	return cloud.Classify(err) == cloud.Exists || strings.HasPrefix(cloud.Code(err), "AlreadyExists")
}

func badIdentifier(err error) bool {
	var api smithy.APIError
	return errors.As(err, &api) && api.ErrorCode() == "ValidationException" && identifierMessage(api.ErrorMessage())
}

func identifierMessage(message string) bool {
	return strings.Contains(message, "not valid for identifier") || strings.Contains(message, "at 'identifier'")
}

// explain turns the refusal of a whole type into a coded error. Left as it is, "type not
// found" would pass for a resource that is gone.
func (c call) explain(err error) error {
	switch cloud.Code(err) {
	case "TypeNotFoundException", "UnsupportedActionException", "PrivateTypeException":
		return fault.New(fault.UnsupportedType, "Check that the type is available in this region, or deploy the resource with CloudFormation.",
			"Cloud Control cannot manage %s in %s: %v", c.Type, c.Cloud.Region, err)
	}
	return err
}
