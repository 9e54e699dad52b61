package cloudcontrol

import (
	"context"
	"errors"
	"strings"

	cc "github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// A delete's Handle is one of these for the steps before it, else the request token.
const (
	unprotecting = "unprotect:" // followed by the request token
	emptying     = "empty:"
)

func (c call) delete(ctx context.Context) (resource.Result, error) {
	if c.FinalSnapshot != "" {
		return resource.Result{}, fault.New(fault.FinalSnapshotUnsupported, "Take a snapshot yourself, then pass --skip-final-snapshot.",
			"Cloud Control cannot take a final snapshot of a %s", c.Type)
	}
	id, err := c.identifier()
	if err != nil {
		return resource.Result{}, err
	}
	result, err := c.deleteStep(ctx, id)
	if errors.Is(err, errExpired) {
		c.Handle = ""
		result, err = c.deleteStep(ctx, id)
	}
	switch {
	case gone(err):
		return resource.Result{}, resource.ErrNotFound
	case badIdentifier(err):
		return resource.Result{}, resource.Unaddressable("Cloud Control does not accept the stored id %q: %v", c.ID, err)
	}
	return result, c.explain(err)
}

// deleteStep lifts the protection, empties and deletes, going on from the Handle.
func (c call) deleteStep(ctx context.Context, id string) (resource.Result, error) {
	if c.Handle != "" && c.Handle != emptying && !strings.HasPrefix(c.Handle, unprotecting) {
		event, err := c.poll(ctx, c.Handle)
		return c.progress(event, "", err)
	}
	if c.Handle != emptying {
		event, err := c.unprotect(ctx, id)
		if result, err := c.progress(event, unprotecting, err); err != nil || result.Handle != "" {
			return result, err
		}
	}
	if more, err := c.empty(ctx, id); err != nil {
		return resource.Result{}, err
	} else if more {
		return resource.Result{Handle: emptying}, nil
	}
	out, err := c.client.DeleteResource(ctx, &cc.DeleteResourceInput{TypeName: &c.Type, Identifier: &id, ClientToken: c.clientToken("delete")})
	if err != nil {
		return resource.Result{}, err
	}
	if out.ProgressEvent == nil {
		return resource.Result{}, errNoEvent
	}
	return c.progress(out.ProgressEvent, "", nil)
}

func (c call) progress(event *types.ProgressEvent, handlePrefix string, err error) (resource.Result, error) {
	switch {
	case err != nil || event == nil:
		return resource.Result{}, err
	case running(event):
		return c.wait(event, handlePrefix), nil
	}
	return resource.Result{}, failure(event)
}

// unprotect goes by the live model, since protection is often switched on by hand. There is
// no event if there is nothing to lift.
func (c call) unprotect(ctx context.Context, id string) (*types.ProgressEvent, error) {
	if token, ok := strings.CutPrefix(c.Handle, unprotecting); ok {
		return c.poll(ctx, token)
	}
	if !c.RemoveProtection || !c.facts.Protectable() {
		return nil, nil
	}
	live, err := c.get(ctx, id)
	if err != nil {
		return nil, err
	}
	lifted, protected := c.facts.Unprotected(live)
	if !protected {
		return nil, nil
	}
	d := &diff{facts: c.facts, after: c.facts.Coerce(c.Properties), live: live, keys: value.ChangedKeys(live, lifted)}
	d.after[d.keys[0]] = lifted[d.keys[0]]
	patch, err := d.patch()
	if err != nil {
		return nil, err
	}
	return c.sendPatch(ctx, id, "unprotect", patch)
}
