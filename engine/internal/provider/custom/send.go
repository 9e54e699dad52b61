package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

const (
	// listenFor is how long a function is listened to. An asynchronous invocation would hide
	// a crash until the ServiceTimeout, so the call is synchronous, and is hung up on after
	// this time. The function runs on, and its answer is polled for.
	listenFor = 20 * time.Second
	// urlLife is CloudFormation's: it outlasts the longest ServiceTimeout.
	urlLife = 2 * time.Hour
)

var errHungUp = errors.New("stopped listening to the function")

func (c *call) send(ctx context.Context) (resource.Result, error) {
	if ready, err := c.ready(ctx); err != nil {
		return c.undelivered(err)
	} else if !ready {
		return resource.Result{Handle: unsent}, nil
	}
	url, err := c.scratch.PresignPut(ctx, answerName(c.Token, c.Attempt), urlLife)
	if passing(err) {
		return resource.Result{Handle: unsent}, nil
	} else if err != nil {
		return resource.Result{}, fault.New(fault.CustomResourceFailed, "Check access to the state bucket.", "the handler's ResponseURL cannot be signed: %v", err)
	}

	crash, written, err := c.deliver(ctx, c.payload(url))
	switch {
	case errors.Is(err, errHungUp):
		return resource.Result{Handle: sent}, nil
	case err != nil && written && cloud.Classify(err) == cloud.Ambiguous && !neverStarted(err):
		return c.maybeSent(min(c.timeout, c.elapsed()+c.longestRun(ctx)+slack)), nil
	case err != nil:
		return c.undelivered(err)
	}
	c.Handle = sent
	switch a, err := c.answer(ctx); {
	case err != nil:
		return c.unread(err)
	case a != nil: // it stands even if the function crashed after giving it
		return c.outcome(a)
	case crash != "":
		return c.failed("", "the function failed without answering: "+crash)
	}
	return resource.Result{Handle: sent}, nil
}

// restart has Lambda start new containers for the stale functions, as a warm one keeps the
// session with which it was denied. An update that changes nothing does that. If it fails,
// the request is sent all the same.
func (c *call) restart(ctx context.Context) resource.Result {
	api := cloud.Client(c.Cloud, lambda.NewFromConfig)
	for _, name := range c.StaleFunctions {
		if f, err := api.GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &name}); err == nil {
			_, _ = api.UpdateFunctionConfiguration(ctx, &lambda.UpdateFunctionConfigurationInput{
				FunctionName: &name, Description: new(aws.ToString(f.Description)), RevisionId: f.RevisionId,
			})
		}
	}
	return resource.Result{Handle: unsent, RetryAfter: 2 * time.Second}
}

func (c *call) lambda() *lambda.Client {
	return cloud.Client(c.Cloud.In(c.target.Region), lambda.NewFromConfig)
}

// configuration is nil for a topic.
func (c *call) configuration(ctx context.Context) (*lambda.GetFunctionConfigurationOutput, error) {
	if c.target.Service != "lambda" {
		return nil, nil
	}
	return c.lambda().GetFunctionConfiguration(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: new(c.target.String())})
}

// ready keeps a request from the old code of a function that is being updated. A function
// of another account may allow nothing but invoking, so a refused look is no obstacle.
func (c *call) ready(ctx context.Context) (bool, error) {
	f, err := c.configuration(ctx)
	if cloud.Missing(err) || passing(err) {
		return false, err
	}
	return f == nil || f.State != types.StatePending && f.LastUpdateStatus != types.LastUpdateStatusInProgress, nil
}

// longestRun is how long the handler can run. Behind a topic, that is not known.
func (c *call) longestRun(ctx context.Context) time.Duration {
	if f, _ := c.configuration(ctx); f != nil && f.Timeout != nil {
		return time.Duration(*f.Timeout) * time.Second
	}
	return c.timeout
}

// deliver sends the request once: a retry by the SDK could run the handler twice. It gives
// the function's error, if it ended in one, and whether the request left.
func (c *call) deliver(ctx context.Context, payload string) (crash string, written bool, err error) {
	listen := c.listen
	if deadline, ok := ctx.Deadline(); ok {
		listen = min(listen, time.Until(deadline)/2)
	}
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	var left atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) {
		if info.Err == nil && !left.Swap(true) && c.target.Service == "lambda" {
			time.AfterFunc(listen, func() { hangUp(errHungUp) })
		}
	}})

	if c.target.Service == "sns" {
		_, err = cloud.Client(c.Cloud.In(c.target.Region), sns.NewFromConfig).Publish(traced,
			&sns.PublishInput{TopicArn: new(c.target.String()), Message: &payload, Subject: new("AWS CloudFormation custom resource request")},
			func(o *sns.Options) { o.Retryer = aws.NopRetryer{} })
		return "", left.Load(), err
	}
	out, err := c.lambda().Invoke(traced, &lambda.InvokeInput{FunctionName: new(c.target.String()), Payload: []byte(payload)},
		func(o *lambda.Options) { o.Retryer = aws.NopRetryer{} })
	switch {
	case errors.Is(context.Cause(ctx), errHungUp) && err != nil:
		return "", true, errHungUp
	case err != nil || out.FunctionError == nil:
		return "", left.Load(), err
	}
	var report struct{ ErrorType, ErrorMessage string }
	_ = json.Unmarshal(out.Payload, &report) // any JSON, or none, may come back
	return cmp.Or(report.ErrorType, *out.FunctionError) + ": " + report.ErrorMessage, true, nil
}

// neverStarted recognizes Lambda's errors for a function that it could not start, such as
// KMSAccessDeniedException: they come with status 502.
func neverStarted(err error) bool {
	return cloud.Status(err) == http.StatusBadGateway && cloud.Code(err) != "" && cloud.Code(err) != "UnknownError"
}

// undelivered handles a request that no handler has seen.
func (c *call) undelivered(err error) (resource.Result, error) {
	switch code := cloud.Code(err); {
	case cloud.Missing(err) && c.kind == remove:
		return resource.Result{Warnings: []string{c.target.String() + " is gone, so it could not be asked to delete " + c.ID}}, nil
	case cloud.Missing(err):
		return resource.Result{}, &resource.Reported{
			Problem: fault.New(fault.CustomResourceFailed, "Correct the ServiceToken.", "%s does not exist", c.target), Class: cloud.NotFound,
		}
	case neverStarted(err) && code != "ResourceNotReadyException" && !cloud.Throttled(err):
		return c.failed("", "the function could not start: "+err.Error())
	case passing(err):
		return resource.Result{Handle: unsent}, nil
	}
	return resource.Result{}, err
}
