package wrapper

import (
	"context"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// stackPolicy keeps an update from replacing the resource. What a transform adds beside it may change freely.
const stackPolicy = `{"Statement":[{"Effect":"Allow","Principal":"*","Action":"Update:*","Resource":"*"},` +
	`{"Effect":"Deny","Principal":"*","Action":["Update:Replace","Update:Delete"],"Resource":"LogicalResourceId/` + catalog.WrappedID + `"}]}`

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// stackName is the same for all attempts of a create, so that a request which arrives late makes no second stack.
// It leaves room for the names that CloudFormation builds on it.
func (c call) stackName() string {
	short := func(s string, limit int) string {
		s = notInName.ReplaceAllString(s, "-")
		return s[:min(len(s), limit)]
	}
	return catalog.WrapperNamePrefix + short(c.Stack, 30) + "-" + short(c.LogicalID, 30) + "-" + short(c.Token, 12)
}

// Create makes a wrapper. If that fails, the id beside the error is the stack's, which is left to delete.
func (Provider) Create(ctx context.Context, r resource.Request) (resource.Result, error) {
	c := newCall(ctx, r)
	if r.Handle != "" {
		return c.awaitCreate(c.progress())
	}
	return c.create()
}

// Find looks for the wrapper by its name.
func (Provider) Find(ctx context.Context, r resource.Request) (resource.Result, error) {
	c := newCall(ctx, r)
	s, err := c.describe(c.stackName())
	if err != nil {
		return resource.Result{}, err
	}
	return progress{Stack: aws.ToString(s.StackId), Sent: c.Now}.wait()
}

// Replay does not trust a read that finds nothing. The name lets only one create through.
func (p Provider) Replay(ctx context.Context, r resource.Request) (resource.Result, error) {
	found, err := p.Find(ctx, r)
	if !cloud.Missing(err) || len(r.Masked) > 0 {
		return found, err
	}
	result, err := newCall(ctx, r).create()
	if firstWasRejectedToo := cloud.Code(err) == "ValidationError" || fault.Is(err, fault.InvalidProperty); firstWasRejectedToo {
		return resource.Result{}, resource.ErrNotFound
	}
	return result, err
}

func (c call) create() (resource.Result, error) {
	t, err := render(c.Request)
	if err != nil {
		return resource.Result{}, err
	}
	name := c.stackName()
	out, err := c.client.CreateStack(c.ctx, &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: &t.body, Parameters: t.parameters, Capabilities: capabilities, Tags: c.tags(),
		StackPolicyBody: aws.String(stackPolicy), ClientRequestToken: c.requestToken("create"),
	})
	switch {
	case cloud.Code(err) == "AlreadyExistsException" || repeated(err):
		return progress{Stack: name, Sent: c.Now}.wait()
	case err != nil:
		return resource.Result{}, err
	}
	return progress{Stack: aws.ToString(out.StackId), Sent: c.Now}.wait()
}

func (c call) awaitCreate(p progress) (resource.Result, error) {
	s, err := c.describe(p.Stack)
	switch {
	case cloud.Missing(err) && c.Now.Before(p.Sent.Add(lag)):
		return p.wait()
	case cloud.Missing(err):
		return resource.Result{}, fault.New(fault.ResourceFailed, "Deploy again.",
			"its CloudFormation stack %s was deleted while it was being created", c.stackName())
	case err != nil:
		return p.unobserved(err)
	case s.busy():
		p.Stack = aws.ToString(s.StackId)
		return p.wait()
	case s.StackStatus == types.StackStatusCreateComplete || s.StackStatus == types.StackStatusUpdateComplete:
		return c.result(s)
	}
	reason, err := c.reason(s, creating)
	if err != nil {
		return p.unobserved(err)
	}
	arn := aws.ToString(s.StackId)
	return resource.Result{ID: arn, Attributes: value.Object{catalog.WrapperKey: arn}}, retryable(failure(s, reason, ""), reason)
}
