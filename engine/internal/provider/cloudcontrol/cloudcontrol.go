// Package cloudcontrol provisions any resource type through the Cloud Control API.
// Each operation is started with a client token and then polled by its request token.
package cloudcontrol

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cc "github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// New is the provider of every type. schema gives a type's facts; nil means the bundle's.
func New(schema func(ctx context.Context, s *cloud.Session, typeName string) *catalog.Type) resource.Replayer {
	if schema == nil {
		schema = func(_ context.Context, _ *cloud.Session, name string) *catalog.Type { return catalog.Lookup(name) }
	}
	return provider{schema}
}

type provider struct {
	schema func(context.Context, *cloud.Session, string) *catalog.Type
}

// call is one request, with its type's facts.
type call struct {
	resource.Request
	facts  *catalog.Type
	client *cc.Client
}

func (p provider) call(ctx context.Context, r resource.Request) call {
	return call{r, p.schema(ctx, r.Cloud, r.Type), cloud.Client(r.Cloud, cc.NewFromConfig)}
}

func (p provider) Create(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.call(ctx, r).create(ctx)
}

func (p provider) Update(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.call(ctx, r).update(ctx)
}

func (p provider) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.call(ctx, r).delete(ctx)
}

func (p provider) Read(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.call(ctx, r).read(ctx)
}

func (p provider) Probe(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.call(ctx, r).probe(ctx)
}

func (p provider) Find(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.Replay(ctx, r)
}

func (p provider) Replay(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.call(ctx, r).replay(ctx)
}

// Traits is zero: one request to a handler of AWS's does all of an operation.
func (provider) Traits() resource.Traits { return resource.Traits{} }

// Gaps is empty: Cloud Control receives every property.
func (provider) Gaps(value.Object) []string { return nil }

// clientToken differs by operation, since one step may create, finish and delete, and by
// attempt, since Cloud Control answers a repeated token with the first outcome.
func (c call) clientToken(operation string) *string {
	return new(fmt.Sprintf("%s-%s-%d", c.Token, operation, c.Attempt))
}

func (c call) identifier() (string, error) {
	in := catalog.Instance{ID: c.ID, Properties: c.Properties, Attributes: c.Attributes}
	return c.facts.CloudControlID(in, c.Cloud.Account, c.Cloud.Region)
}

// poll asks how a request stands. A poll that merely failed to get through reports the
// request as under way: an error would have the operation started a second time.
func (c call) poll(ctx context.Context, requestToken string) (*types.ProgressEvent, error) {
	out, err := c.client.GetResourceRequestStatus(ctx, &cc.GetResourceRequestStatusInput{RequestToken: &requestToken})
	switch {
	case err == nil && out.ProgressEvent != nil:
		out.ProgressEvent.RequestToken = &requestToken
		return out.ProgressEvent, nil
	case err == nil || passing(err):
		return &types.ProgressEvent{RequestToken: &requestToken, OperationStatus: types.OperationStatusInProgress}, nil
	case cloud.Code(err) == "RequestTokenNotFoundException":
		return nil, errExpired
	}
	// Not wrapped: its class would be taken for the operation's own.
	return nil, fmt.Errorf("%w: polling request %s: %s", resource.ErrUnobserved, requestToken, err.Error())
}

func running(event *types.ProgressEvent) bool {
	switch event.OperationStatus {
	case types.OperationStatusSuccess, types.OperationStatusFailed, types.OperationStatusCancelComplete:
		return false
	default:
		return true
	}
}

// maxRetryAfter bounds the wait that a handler asks for, and so what a wrong clock costs.
const maxRetryAfter = 30 * time.Second

// wait carries no ID: a create names its identifier before it knows that the name is free.
func (c call) wait(event *types.ProgressEvent, handlePrefix string) resource.Result {
	result := resource.Result{Handle: handlePrefix + aws.ToString(event.RequestToken)}
	if event.RetryAfter != nil {
		result.RetryAfter = min(max(event.RetryAfter.Sub(c.Now), 0), maxRetryAfter)
	}
	return result
}
