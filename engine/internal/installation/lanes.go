package installation

import (
	"context"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

const (
	// DefaultLanes is how many lanes of a run may work at once.
	DefaultLanes = 20
	// LanesOfANewAccount is what lanesWithin leaves of the 10 functions at once that AWS grants a new account.
	LanesOfANewAccount = 4
)

// lanesWithin is how many lanes fit a Lambda concurrency limit. A lane takes one function, and may call a custom
// resource's handler that takes another. Two are left for the trigger, Slack and the account's own functions.
func lanesWithin(limit int) int { return min(max((limit-2)/2, 1), DefaultLanes) }

// LanesAtOnce is how many of a pipeline run's lanes may work at once.
func (i *Installation) LanesAtOnce(ctx context.Context, lanes int) int {
	if lanes <= LanesOfANewAccount {
		return DefaultLanes
	}
	once := func(o *lambda.Options) { o.RetryMaxAttempts = 1 } // the leases are held meanwhile
	out, err := cloud.Client(i.Own, lambda.NewFromConfig).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{}, once)
	if err != nil || out.AccountLimit == nil || out.AccountLimit.UnreservedConcurrentExecutions == nil {
		// The state machine retries a throttled lane, so too many lanes cost only time.
		slog.WarnContext(ctx, "the account's limit on concurrent functions is not known", "error", err)
		return DefaultLanes
	}
	return lanesWithin(int(*out.AccountLimit.UnreservedConcurrentExecutions))
}
