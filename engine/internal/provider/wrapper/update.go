package wrapper

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Update gives the wrapper a new template, once whatever it is busy with has ended.
func (Provider) Update(ctx context.Context, r resource.Request) (resource.Result, error) {
	c := newCall(ctx, r)
	p := c.progress()
	s, err := c.recorded()
	switch {
	case err != nil && (r.Handle == "" || cloud.Missing(err)):
		return resource.Result{}, err
	case err != nil:
		return p.unobserved(err)
	case s.busy():
		return p.waitAtWork()
	case c.hasLanded(s):
		return c.updated(s)
	case !p.Sent.IsZero():
		return c.updateFailed(s, p)
	case s.StackStatus == types.StackStatusUpdateRollbackFailed:
		return c.continueRollback(s, p)
	}
	return c.update(s)
}

// hasLanded reports whether the stack has this very operation's template.
func (c call) hasLanded(s stack) bool {
	operation, _ := s.output(operationOutput)
	return s.StackStatus == types.StackStatusUpdateComplete && operation == c.Token
}

func (c call) updated(s stack) (resource.Result, error) {
	result, err := c.result(s)
	if err == nil && result.ID != c.ID {
		result.Warnings = []string{"its id has changed from " + c.ID + " to " + result.ID + ", so deploy again for all that reads it to follow"}
	}
	return result, err
}

func (c call) update(s stack) (resource.Result, error) {
	t, err := render(c.Request)
	if err != nil {
		return resource.Result{}, err
	}
	_, err = c.client.UpdateStack(c.ctx, &cloudformation.UpdateStackInput{
		StackName: s.StackId, TemplateBody: &t.body, Parameters: t.parameters, Capabilities: capabilities, Tags: c.tags(),
		ClientRequestToken: c.requestToken("update"),
	})
	switch {
	case rejectedWith(err, "No updates are to be performed"):
		return c.updated(s)
	case rejectedWith(err, "_IN_PROGRESS"): // the read was stale
		return progress{}.wait()
	case err != nil && !repeated(err):
		return resource.Result{}, err
	}
	return progress{Sent: c.Now, Before: s.condition()}.wait()
}

// updateFailed is for a stack that is at rest, and has not the template that it was sent.
func (c call) updateFailed(s stack, p progress) (resource.Result, error) {
	rolledBack := strings.Contains(string(s.StackStatus), "ROLLBACK") || strings.HasSuffix(string(s.StackStatus), "_FAILED")
	switch {
	case c.mayBeStale(s, p, p.Sent):
		return p.wait()
	case !rolledBack:
		return resource.Result{}, fmt.Errorf("%w: the stack %s does not show this update", resource.ErrUnobserved, s.name())
	}
	reason, err := c.reason(s, updating)
	switch {
	case err != nil:
		return p.unobserved(err)
	case strings.Contains(reason, "denied by stack policy") && s.StackStatus == types.StackStatusUpdateRollbackComplete:
		return resource.Result{}, resource.NotUpdatable("CloudFormation would have to replace it, which the plan does not show")
	case c.Properties[catalog.UpdatePolicyKey] != nil: // a canary that has failed must not get traffic again
		return resource.Result{}, failure(s, reason, "")
	}
	return resource.Result{}, retryable(failure(s, reason, ""), reason)
}

// continueRollback tries once to bring a stack back to where it can be updated.
func (c call) continueRollback(s stack, p progress) (resource.Result, error) {
	if p.Continued.IsZero() {
		_, err := c.client.ContinueUpdateRollback(c.ctx, &cloudformation.ContinueUpdateRollbackInput{
			StackName: s.StackId, ClientRequestToken: c.requestToken("continue"),
		})
		if err != nil && !repeated(err) {
			return resource.Result{}, err
		}
		return progress{Continued: c.Now, Before: s.condition()}.wait()
	}
	if c.mayBeStale(s, p, p.Continued) {
		return p.wait()
	}
	reason, err := c.reason(s, updating)
	if err != nil {
		return p.unobserved(err)
	}
	return resource.Result{}, failure(s, reason, "Remove the cause, or run `aws cloudformation continue-update-rollback --stack-name "+
		s.name()+" --resources-to-skip "+catalog.WrappedID+"`. Then deploy again.")
}
