package wrapper

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	// lag is how long a read may show a stack as it was before a call that CloudFormation has accepted.
	lag = time.Minute
	// CloudFormation allows an account few reads a second.
	pollPause, throttledPause = time.Second, 10 * time.Second
)

// capabilities lets a wrapper hold roles and use a transform. The plan's findings stand in for this consent.
var capabilities = []types.Capability{
	types.CapabilityCapabilityIam, types.CapabilityCapabilityNamedIam, types.CapabilityCapabilityAutoExpand,
}

// call is one request to the provider.
type call struct {
	resource.Request
	ctx    context.Context
	client *cloudformation.Client
}

func newCall(ctx context.Context, r resource.Request) call {
	return call{r, ctx, cloud.Client(r.Cloud, cloudformation.NewFromConfig)}
}

// requestToken is the same for calls that repeat each other, and new after a definite failure.
func (c call) requestToken(action string) *string {
	return aws.String(fmt.Sprintf("stackrun-%s-%s-%d", action, c.Token, c.Attempt))
}

// tags is never nil, which would leave a stack's tags as they are.
func (c call) tags() []types.Tag {
	tags := []types.Tag{}
	for _, key := range value.Keys(c.StackTags) {
		tags = append(tags, types.Tag{Key: aws.String(key), Value: aws.String(c.StackTags[key])})
	}
	return tags
}

// stack is a wrapper as it was read.
type stack struct{ types.Stack }

func (s stack) name() string { return aws.ToString(s.StackName) }

func (s stack) busy() bool { return strings.HasSuffix(string(s.StackStatus), "_IN_PROGRESS") }

// condition differs once anything has happened to the stack.
func (s stack) condition() string {
	return fmt.Sprint(s.StackStatus, " ", aws.ToTime(s.LastUpdatedTime).UnixMilli(), " ", aws.ToTime(s.DeletionTime).UnixMilli())
}

func (s stack) output(key string) (string, bool) {
	for _, o := range s.Outputs {
		if aws.ToString(o.OutputKey) == key {
			return aws.ToString(o.OutputValue), true
		}
	}
	return "", false
}

// describe reads a stack by its name or ARN. One that was deleted is not found.
func (c call) describe(id string) (stack, error) {
	out, err := c.client.DescribeStacks(c.ctx, &cloudformation.DescribeStacksInput{StackName: &id})
	switch {
	case rejectedWith(err, "does not exist"):
		return stack{}, resource.ErrNotFound
	case err != nil:
		return stack{}, err
	case len(out.Stacks) == 0 || out.Stacks[0].StackStatus == types.StackStatusDeleteComplete:
		return stack{}, resource.ErrNotFound
	}
	return stack{out.Stacks[0]}, nil
}

// recorded reads the wrapper that the record names.
func (c call) recorded() (stack, error) {
	arn, _ := c.Attributes[catalog.WrapperKey].(string)
	if arn == "" {
		return stack{}, resource.Unaddressable("its record does not name its CloudFormation stack")
	}
	return c.describe(arn)
}

// rejectedWith tells CloudFormation's refusals apart. They share one code.
func rejectedWith(err error, phrase string) bool {
	return cloud.Code(err) == "ValidationError" && strings.Contains(err.Error(), phrase)
}

// repeated reports whether an earlier call with the same token was accepted.
func repeated(err error) bool { return cloud.Code(err) == "TokenAlreadyExistsException" }

// progress is a handle. The zero one waits for an operation that is not ours.
type progress struct {
	// Stack is a new wrapper's ARN, or its name until that is known.
	Stack string `json:"stack,omitempty"`
	// Sent is when CloudFormation accepted the operation, and Continued when it took up a failed rollback again.
	Sent      time.Time `json:"sent,omitzero"`
	Continued time.Time `json:"continued,omitzero"`
	// Before is the stack's condition ahead of that call, until a read shows it at work.
	Before string `json:"before,omitempty"`
}

func (c call) progress() progress {
	var p progress
	_ = json.Unmarshal([]byte(c.Handle), &p) // without a handle, nothing has been sent
	return p
}

func (p progress) wait() (resource.Result, error) {
	return resource.Result{Handle: value.JSON(p), RetryAfter: pollPause}, nil
}

// waitAtWork is wait for a stack that is seen to be busy, so that no later read is from before the call.
func (p progress) waitAtWork() (resource.Result, error) {
	p.Before = ""
	return p.wait()
}

// mayBeStale reports whether a read can be from before the call that was accepted at a time.
func (c call) mayBeStale(s stack, p progress, accepted time.Time) bool {
	return s.condition() == p.Before && c.Now.Before(accepted.Add(lag))
}

// unobserved follows a poll that failed. The operation goes on regardless.
func (p progress) unobserved(err error) (resource.Result, error) {
	switch {
	case cloud.Throttled(err):
		return resource.Result{Handle: value.JSON(p), RetryAfter: throttledPause}, nil
	case cloud.Classify(err) == cloud.Ambiguous:
		return resource.Result{}, err
	}
	return resource.Result{}, fmt.Errorf("%w: %s", resource.ErrUnobserved, err.Error())
}

// result is what a finished wrapper's outputs say.
func (c call) result(s stack) (resource.Result, error) {
	ref, _ := s.output(refOutput)
	if ref == "" {
		return resource.Result{}, fmt.Errorf("%w: the stack %s shows no output %s", resource.ErrUnobserved, s.name(), refOutput)
	}
	attributes := value.Object{catalog.WrapperKey: aws.ToString(s.StackId)}
	isList := catalog.Lookup(c.Type).Attributes()
	for _, name := range catalog.OutputAttributes(c.Properties) {
		switch text, given := s.output(outputKey(name)); {
		case given && isList[name]:
			attributes[name] = splitList(text)
		case given:
			attributes[name] = text
		}
	}
	return resource.Result{ID: ref, Attributes: attributes}, nil
}

func splitList(text string) []any {
	items := []any{}
	if text == "" {
		return items
	}
	for item := range strings.SplitSeq(text, listSeparator) {
		items = append(items, item)
	}
	return items
}
