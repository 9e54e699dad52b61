package cloudcontrol

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	cc "github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"
	"github.com/wI2L/jsondiff"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func (c call) update(ctx context.Context) (resource.Result, error) {
	// The identifier's other parts may be only in the old properties, as a generated name is.
	id, err := c.identifier()
	if err != nil {
		id, err = c.facts.CloudControlID(catalog.Instance{ID: c.ID, Properties: c.Previous, Attributes: c.Attributes}, c.Cloud.Account, c.Cloud.Region)
	}
	if err != nil {
		return resource.Result{}, c.rejectedID(err)
	}
	event, err := c.updateEvent(ctx, id)
	switch {
	case err != nil:
		return resource.Result{}, c.updateError(err)
	case event == nil:
		return resource.Result{ID: id}, nil
	case running(event):
		return c.wait(event, ""), nil
	case failure(event) != nil:
		return resource.Result{}, c.updateError(failure(event))
	}
	return c.succeeded(ctx, event, cmp.Or(aws.ToString(event.Identifier), id))
}

// updateEvent polls the update, or sends it. There is no event if there is nothing to send.
func (c call) updateEvent(ctx context.Context, id string) (*types.ProgressEvent, error) {
	resend := c.Resend
	if c.Handle != "" {
		event, err := c.poll(ctx, c.Handle)
		if !errors.Is(err, errExpired) {
			return event, err
		}
		resend = true
	}
	d := newDiff(c.facts, c.Previous, c.Properties, resend)
	if len(d.keys) == 0 {
		return nil, nil
	}
	var err error
	if d.live, err = c.get(ctx, id); err != nil {
		return nil, err
	}
	patch, err := d.patch()
	if err != nil || len(patch) == 0 {
		return nil, err
	}
	return c.sendPatch(ctx, id, "update", patch)
}

func (c call) sendPatch(ctx context.Context, id, operation string, patch jsondiff.Patch) (*types.ProgressEvent, error) {
	in := &cc.UpdateResourceInput{
		TypeName: &c.Type, Identifier: &id, ClientToken: c.clientToken(operation), PatchDocument: new(value.JSON(patch)),
	}
	out, err := c.client.UpdateResource(ctx, in)
	if cloud.Code(err) == "ClientTokenConflictException" {
		// An earlier call sent another patch. Updates may be repeated, so any new token will do.
		in.ClientToken = nil
		out, err = c.client.UpdateResource(ctx, in)
	}
	if err != nil {
		return nil, err
	}
	if out.ProgressEvent == nil {
		return nil, errNoEvent
	}
	return out.ProgressEvent, nil
}

func (c call) updateError(err error) error {
	switch code := cloud.Code(err); {
	case code == "NotUpdatable" || code == "NotUpdatableException" || code == "UnsupportedActionException":
		return resource.NotUpdatable("Cloud Control cannot make this change to a %s in place: %v", c.Type, err)
	case badIdentifier(err):
		return c.rejectedID(err)
	case gone(err):
		return fmt.Errorf("%w (if %s exists and was made on the SDK route, deploy with --recreate-via-cc-api %s)", err, c.ID, c.LogicalID)
	}
	return c.explain(err)
}

func (c call) rejectedID(cause error) error {
	return fault.New(fault.IdentifierRejected, fmt.Sprintf("Deploy with --recreate-via-cc-api %s to delete the resource and create it through Cloud Control.", c.LogicalID),
		"Cloud Control does not accept the stored id %q: %s", c.ID, fault.List(cause, "")[0].Message)
}
