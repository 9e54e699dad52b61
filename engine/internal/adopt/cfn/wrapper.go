package cfn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// WrapperOf gives the ARN of the wrapper that holds a resource, or "" if it is in none.
func WrapperOf(ctx context.Context, s *cloud.Session, physicalID string) (string, error) {
	out, err := client(s).DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &physicalID})
	switch {
	case says(err, "does not exist"):
		return "", nil
	case err != nil:
		return "", err
	}
	for _, r := range out.StackResources {
		if arn := aws.ToString(r.StackId); catalog.MayBeWrapperARN(arn) && aws.ToString(r.LogicalResourceId) == catalog.WrappedID {
			return arn, nil
		}
	}
	return "", nil
}

// ErrHolding says that deleting a wrapper would delete its resource.
var ErrHolding = errors.New("the update that retains the resource did not take effect")

// Loosen has a wrapper retain its resource. It needs no Sum, and is done if the wrapper is gone.
func (r Retirement) Loosen(ctx context.Context) (time.Duration, error) {
	s, pause, err := r.whenIdle(ctx)
	if s == nil || err != nil {
		return pause, err
	}
	r.Sum, r.Leaving = s.Sum(), true
	return r.retain(ctx)
}

// Dissolve deletes a wrapper that retains its resource, and asks for pauses until it is gone.
func (r Retirement) Dissolve(ctx context.Context) (time.Duration, error) {
	s, err := Read(ctx, r.World.Cloud.In(r.Region), r.ID, false)
	switch {
	case errors.Is(err, ErrAbsent):
		return 0, nil
	case err != nil:
		return 0, err
	case s.busy():
		return poll, nil
	}
	if body, err := r.rewrite(ctx).retaining(s); err != nil {
		return 0, err
	} else if body != nil {
		return 0, ErrHolding
	}
	if s.Status == types.StackStatusDeleteFailed {
		return 0, fmt.Errorf("the stack is %s", s.statusText())
	}
	_, err = client(r.Changing.In(r.Region)).DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &s.ID})
	return time.Second, err
}
