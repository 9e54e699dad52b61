package wrapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Each operation begins with an event of the stack's that has one of these statuses.
const (
	creating = types.ResourceStatusCreateInProgress
	updating = types.ResourceStatusUpdateInProgress
	deleting = types.ResourceStatusDeleteInProgress
)

const mostEventPages, deepestNesting = 5, 3

// reason says why a stack's last operation failed. Its only error is a throttle: without events, the status must do.
func (c call) reason(s stack, began types.ResourceStatus) (string, error) {
	reason, err := c.firstFailure(aws.ToString(s.StackId), began, deepestNesting)
	if cloud.Throttled(err) {
		return "", err
	}
	return cmp.Or(reason, aws.ToString(s.StackStatusReason), "it gives no reason"), nil
}

// firstFailure finds the failure from which the others followed, also inside a nested stack.
func (c call) firstFailure(arn string, began types.ResourceStatus, depth int) (string, error) {
	events, err := c.eventsSince(arn, began)
	ofStack := ""
	for _, e := range slices.Backward(events) {
		reason, status, id := aws.ToString(e.ResourceStatusReason), string(e.ResourceStatus), aws.ToString(e.PhysicalResourceId)
		failed := strings.HasSuffix(status, "_FAILED")
		switch {
		case id == arn: // a transform's failure is told only here
			if failed || strings.HasSuffix(status, "ROLLBACK_IN_PROGRESS") {
				ofStack = cmp.Or(ofStack, reason)
			}
		case !failed || reason == "" || strings.HasSuffix(reason, "cancelled"):
		case aws.ToString(e.ResourceType) == "AWS::CloudFormation::Stack" && id != "" && depth > 0:
			inner, err := c.firstFailure(id, began, depth-1)
			return cmp.Or(inner, reason), err
		case depth < deepestNesting:
			return aws.ToString(e.LogicalResourceId) + " (" + aws.ToString(e.ResourceType) + "): " + reason, nil
		default:
			return reason, nil
		}
	}
	return ofStack, err
}

// eventsSince lists the events of a stack's last operation of a kind, newest first.
func (c call) eventsSince(arn string, began types.ResourceStatus) ([]types.StackEvent, error) {
	var all []types.StackEvent
	pages := cloudformation.NewDescribeStackEventsPaginator(c.client, &cloudformation.DescribeStackEventsInput{StackName: &arn})
	for n := 0; n < mostEventPages && pages.HasMorePages(); n++ {
		page, err := pages.NextPage(c.ctx)
		if err != nil {
			return all, err
		}
		for _, e := range page.StackEvents {
			if e.ResourceStatus == began && aws.ToString(e.PhysicalResourceId) == arn {
				return all, nil
			}
			all = append(all, e)
		}
	}
	return all, nil
}

func failure(s stack, reason, next string) error {
	return fault.New(fault.ResourceFailed, next, "its CloudFormation stack %s ended in %s: %s", s.name(), s.StackStatus, reason)
}

// retryable lets the executor try again if it sees a cause, such as a role that is too new.
func retryable(problem error, reason string) error {
	return &resource.Reported{Problem: problem, Class: cloud.Classify(&smithy.GenericAPIError{Message: reason})}
}
