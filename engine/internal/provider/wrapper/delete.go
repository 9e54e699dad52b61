package wrapper

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Delete deletes the wrapper, and with it the resource.
func (Provider) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	c := newCall(ctx, r)
	p := c.progress()
	s, err := c.recorded()
	switch {
	case err != nil && r.Handle == "":
		return resource.Result{}, err
	case cloud.Missing(err):
		return resource.Result{}, nil
	case err != nil:
		return p.unobserved(err)
	case s.busy():
		return p.waitAtWork()
	case p.Sent.IsZero():
		return c.delete(s)
	case c.mayBeStale(s, p, p.Sent):
		return p.wait()
	case s.StackStatus != types.StackStatusDeleteFailed:
		return resource.Result{}, fmt.Errorf("%w: the stack %s does not show its delete", resource.ErrUnobserved, s.name())
	}
	reason, err := c.reason(s, deleting)
	if err != nil {
		return p.unobserved(err)
	}
	return resource.Result{}, failure(s, reason, "Remove the cause, and run again.")
}

func (c call) delete(s stack) (resource.Result, error) {
	_, err := c.client.DeleteStack(c.ctx, &cloudformation.DeleteStackInput{StackName: s.StackId, ClientRequestToken: c.requestToken("delete")})
	switch {
	case rejectedWith(err, "_IN_PROGRESS"): // the read was stale
		return progress{}.wait()
	case err != nil && !repeated(err):
		return resource.Result{}, err
	}
	return progress{Sent: c.Now, Before: s.condition()}.wait()
}
