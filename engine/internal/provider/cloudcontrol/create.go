package cloudcontrol

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cc "github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// replayWindow is a client token's life of 36 hours, less a margin for clocks.
const replayWindow = 35*time.Hour + 30*time.Minute

func (c call) create(ctx context.Context) (resource.Result, error) {
	event, err := c.createEvent(ctx, c.Resumed)
	if errors.Is(err, errExpired) {
		found, lookupErr := c.findByName(ctx)
		if !errors.Is(lookupErr, resource.ErrNotFound) {
			return found, lookupErr
		}
		event, err = c.startCreate(ctx)
	}
	if err != nil {
		return resource.Result{}, c.explain(err)
	}
	return c.created(ctx, event)
}

// createEvent polls the create, or sends it. It gives errExpired if an earlier one may have
// been sent and Cloud Control can no longer answer for it.
func (c call) createEvent(ctx context.Context, maybeSent bool) (*types.ProgressEvent, error) {
	if c.Handle != "" {
		return c.poll(ctx, c.Handle)
	}
	if maybeSent && c.Now.Sub(c.Started) >= replayWindow {
		return nil, errExpired
	}
	event, err := c.startCreate(ctx)
	if cloud.Code(err) == "ClientTokenConflictException" {
		// The create was sent with other values, as when a secret has rotated since.
		return c.conflictingCreate(ctx)
	}
	return event, err
}

func (c call) startCreate(ctx context.Context) (*types.ProgressEvent, error) {
	out, err := c.client.CreateResource(ctx, &cc.CreateResourceInput{
		TypeName: &c.Type, ClientToken: c.clientToken("create"), DesiredState: new(value.JSON(c.facts.Coerce(c.Properties))),
	})
	if err != nil {
		return nil, err
	}
	if out.ProgressEvent == nil {
		return nil, errNoEvent
	}
	return out.ProgressEvent, nil
}

// conflictingCreate can only succeed: a resource that is absent may still be on its way.
func (c call) conflictingCreate(ctx context.Context) (*types.ProgressEvent, error) {
	found, err := c.findByName(ctx)
	if errors.Is(err, resource.ErrNotFound) {
		err = resource.ErrUnconfirmed
	}
	return &types.ProgressEvent{OperationStatus: types.OperationStatusSuccess, Identifier: &found.ID}, err
}

func (c call) created(ctx context.Context, event *types.ProgressEvent) (resource.Result, error) {
	if running(event) {
		return c.wait(event, ""), nil
	}
	err := failure(event)
	if err == nil {
		return c.succeeded(ctx, event, aws.ToString(event.Identifier))
	}
	id, lookupErr := c.leftBehind(ctx, event, err)
	if lookupErr != nil {
		return c.wait(event, ""), nil //nolint:nilerr // the next poll asks again
	}
	return resource.Result{ID: id}, err
}

// leftBehind is the identifier of what a failed create made, or "". The caller deletes it,
// and handlers report an identifier also for what they never made, or found already there.
func (c call) leftBehind(ctx context.Context, event *types.ProgressEvent, cause error) (string, error) {
	id := aws.ToString(event.Identifier)
	if id == "" || taken(cause) || event.ErrorCode == types.HandlerErrorCodeResourceConflict {
		return "", nil
	}
	// With an identifier that the template chose, the resource may be someone else's, unless
	// the handler got as far as waiting for it.
	ours := c.Generated || c.facts.IdentifierFrom(c.Properties) == "" || event.ErrorCode == types.HandlerErrorCodeNotStabilized
	_, err := c.get(ctx, id)
	switch {
	case passing(err):
		return "", err
	case gone(err):
		return "", nil
	case ours || err == nil && c.facts.UniqueName(): // a unique name was probed, and was free
		return id, nil
	}
	return "", nil
}

// replay sends the create again, which Cloud Control answers with the first request's outcome.
// Once the token has expired, only the name can tell.
func (c call) replay(ctx context.Context) (resource.Result, error) {
	event, err := c.createEvent(ctx, true)
	switch code := cloud.Code(err); {
	case errors.Is(err, errExpired):
		return c.findByName(ctx)
	case code == "AlreadyExistsException":
		return refusedName(err)
	case code == "ValidationException" || code == "InvalidRequestException" || code == "TypeNotFoundException" || code == "UnsupportedActionException":
		return resource.Result{}, resource.ErrNotFound // the first request was refused as well
	case err != nil:
		return resource.Result{}, err
	}
	result, err := c.created(ctx, event)
	switch {
	case err == nil || event.OperationStatus == types.OperationStatusSuccess:
		return result, err
	case result.ID != "":
		result.Warnings = []string{fmt.Sprintf("its creation failed part of the way: %v", err)}
		return result, nil
	case taken(err):
		return refusedName(err)
	}
	return resource.Result{}, resource.ErrNotFound
}

// refusedName is the outcome of a create that did not get its name. A name that a deleted
// resource still held is nobody's, and another attempt may get it.
func refusedName(refusal error) (resource.Result, error) {
	if cloud.NameHeld(refusal) {
		return resource.Result{}, resource.ErrNotFound
	}
	return resource.Result{Foreign: true}, nil
}

// probe can tell only where the name is the identifier. Elsewhere, and where the read is
// refused, the handler turns a taken name down itself.
func (c call) probe(ctx context.Context) (resource.Result, error) {
	if id := c.facts.IdentifierFrom(c.Properties); id != "" {
		switch _, err := c.get(ctx, id); {
		case err == nil:
			return resource.Result{ID: id, Foreign: !c.Generated}, nil
		case passing(err):
			return resource.Result{}, err
		}
	}
	return resource.Result{}, resource.ErrNotFound
}

// findByName answers without the request. Only a generated name proves a resource ours.
func (c call) findByName(ctx context.Context) (resource.Result, error) {
	id := c.facts.IdentifierFrom(c.Properties)
	if id == "" {
		return resource.Result{}, resource.ErrUnconfirmed
	}
	model, err := c.get(ctx, id)
	switch {
	case gone(err):
		return resource.Result{}, resource.ErrNotFound
	case err != nil:
		return resource.Result{}, c.explain(err)
	case !c.Generated:
		return resource.Result{}, resource.ErrUnconfirmed
	}
	return resource.Result{ID: id, Attributes: c.attributes(id, model)}, nil
}
