package cloudcontrol

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

func TestTheServicesErrorIsFoundInAHandlersMessage(t *testing.T) {
	const (
		create, update, remove = types.OperationCreate, types.OperationUpdate, types.OperationDelete
		general, invalid       = types.HandlerErrorCodeGeneralServiceException, types.HandlerErrorCodeInvalidRequest
	)
	for _, c := range []struct {
		operation     types.Operation
		code          types.HandlerErrorCode
		message, want string
	}{
		{create, general, "Rate exceeded (Service: Ecs, Status Code: 400, Request ID: 1)", "Throttling"},
		{create, general, "Slow (Service: AppSync, Status Code: 429, Request ID: 1)", "Throttling"},
		{update, general, "An error occurred (ThrottlingException) when calling the Put operation", "ThrottlingException"},
		{create, general, "Schema is currently being altered, please wait until that is complete.", "ResourceConflict"},
		{remove, invalid, "no (Service: AmazonEC2; Status Code: 400; Error Code: DependencyViolation; Request ID: 1)", "DependencyViolation"},
		{remove, invalid, "The subnet 's' has dependencies and cannot be deleted. (Service: Ec2, Status Code: 400)", "DependencyViolation"},
		{remove, general, "Target group 't' is currently in use by a listener or a rule", "ResourceInUse"},
		{create, general, "no (Service: Iot, Status Code: 403, Request ID: 1)", "AccessDenied"},
		{create, invalid, "The security group 'sg-1' does not exist (Service: Ec2, Status Code: 400)", missingReference},
		{update, general, "no (Service: AmazonEC2; Status Code: 400; Error Code: InvalidSubnetID.NotFound)", missingReference},
		// Neither may pass for a resource that is gone.
		{remove, general, "no (Service: AmazonEC2; Status Code: 400; Error Code: InvalidSubnetID.NotFound)", string(general)},
		{remove, invalid, "The role 'r' does not exist", string(invalid)},
		// Mistakes, and handlers that know their cause.
		{create, invalid, "Model validation failed (#: required key [Code] not found)", string(invalid)},
		{create, invalid, "ThrottlingBurstLimit must be positive (Service: X; Error Code: BadRequestException)", string(invalid)},
		{create, types.HandlerErrorCodeNotStabilized, "Rate exceeded", "NotStabilized"},
		{create, types.HandlerErrorCodeAlreadyExists, "the name is in use", "AlreadyExists"},
	} {
		err := failure(&types.ProgressEvent{Operation: c.operation, OperationStatus: types.OperationStatusFailed, ErrorCode: c.code, StatusMessage: &c.message})
		if got := cloud.Code(err); got != c.want || gone(err) {
			t.Errorf("%s %q: got %s, want %s", c.operation, c.message, got, c.want)
		}
		if c.want != string(c.code) && cloud.Classify(err) == cloud.Terminal {
			t.Errorf("%s is a code that has no class", c.want)
		}
	}
}
