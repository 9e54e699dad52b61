package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"
)

type guardKey struct{}

// WithGuard has each attempt at a call that may change something first ask the guard, which may
// refuse it. A nil guard lifts an earlier one.
func WithGuard(ctx context.Context, guard func() error) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// Permitted asks the context's guard, for a change that does not go through the SDK.
func Permitted(ctx context.Context) error {
	if guard, _ := ctx.Value(guardKey{}).(func() error); guard != nil {
		return guard()
	}
	return nil
}

var readingVerbs = []string{"Get", "Head", "List", "Describe", "AssumeRole"}

var askGuard = middleware.FinalizeMiddlewareFunc("Guard", func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	operation := middleware.GetOperationName(ctx)
	if !slices.ContainsFunc(readingVerbs, func(verb string) bool { return strings.HasPrefix(operation, verb) }) {
		if err := Permitted(ctx); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}
	}
	return next.HandleFinalize(ctx, in)
})

const (
	maxAttempts = 9
	maxBackoff  = 8 * time.Second
)

// Patient is cfg for calls that are safe to repeat. Without the SDK's retry quota, a burst
// of throttling slows a run down and does not fail it.
func Patient(cfg aws.Config) aws.Config {
	cfg = retrying(cfg, retry.DefaultRetryables)
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), func(stack *middleware.Stack) error { return stack.Finalize.Add(askGuard, middleware.After) })
	return cfg
}

// Mutating is a Patient cfg for calls that change resources. The SDK repeats only a throttled
// one: any other may have taken effect, and the executor must know.
func Mutating(cfg aws.Config) aws.Config {
	return retrying(cfg, []retry.IsErrorRetryable{retry.IsErrorRetryableFunc(func(err error) aws.Ternary { return aws.BoolTernary(Throttled(err)) })})
}

func retrying(cfg aws.Config, retryables []retry.IsErrorRetryable) aws.Config {
	cfg = cfg.Copy()
	cfg.RetryMaxAttempts = 0
	cfg.Retryer = func() aws.Retryer {
		return pace(retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff, o.RateLimiter, o.Retryables = maxAttempts, maxBackoff, ratelimit.None, retryables
		}))
	}
	return cfg
}
