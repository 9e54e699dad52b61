package registry

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	"github.com/cenkalti/backoff/v5"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

// Client moves images to and from one repository. It is for one goroutine.
type Client struct {
	Repository
	// After is the clock by which it waits between tries.
	After func(time.Duration) <-chan time.Time

	login  *login
	pusher *remote.Pusher
}

// The waits add up to about a minute, which outlasts a burst of throttling: ECR takes ten manifests a second.
const (
	tries       = 10
	longestWait = 15 * time.Second
)

// persist repeats a request that is safe to repeat, for as long as its errors may pass.
func (c *Client) persist(ctx context.Context, request func() error) error {
	waits := backoff.NewExponentialBackOff()
	waits.Multiplier, waits.MaxInterval = 2, longestWait
	for try := 1; ; try++ {
		err := request()
		if err == nil || try == tries || !mayPass(err) {
			return err
		}
		if refusal := cloud.Permitted(ctx); refusal != nil {
			return refusal
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.After(waits.NextBackOff()):
		}
	}
}

// loggedIn is persist for a request to the registry. After an error it logs in again, as the token may have expired.
func (c *Client) loggedIn(ctx context.Context, request func() error) error {
	return c.persist(ctx, func() error {
		if c.login == nil {
			fresh, err := c.logIn(ctx)
			if err != nil {
				return err
			}
			if c.pusher, err = remote.NewPusher(fresh.options(ctx)...); err != nil {
				return err
			}
			c.login = fresh
		}
		err := request()
		if err != nil {
			c.login = nil
		}
		return err
	})
}

// lagging are the answers of a registry that does not yet show a new repository, blob or tag.
var lagging = []transport.ErrorCode{
	transport.NameUnknownErrorCode, transport.BlobUploadUnknownErrorCode, transport.ManifestBlobUnknownErrorCode, transport.TagInvalidErrorCode,
}

func mayPass(err error) bool {
	answer, answered := errors.AsType[*transport.Error](err)
	_, unanswered := errors.AsType[*url.Error](err)
	_, fromSDK := errors.AsType[*smithy.OperationError](err)
	switch {
	case fault.Coded(err), errors.Is(err, ErrTagTaken):
		return false
	case fromSDK: // it has had its own retries
		return cloud.Code(err) == "RepositoryNotFoundException"
	case !answered:
		return unanswered
	}
	isBusy := answer.StatusCode == http.StatusTooManyRequests || answer.StatusCode >= http.StatusInternalServerError
	// A HEAD's answer has no body to tell an expired token from a missing permission.
	mayHaveExpired := answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden && len(answer.Errors) == 0
	return isBusy || mayHaveExpired || answer.Temporary() || slices.ContainsFunc(answer.Errors, func(d transport.Diagnostic) bool {
		return slices.Contains(lagging, d.Code) || strings.Contains(d.Message, "token has expired")
	})
}

// Create is Ensure, and waits until ECR shows a new repository.
func (c *Client) Create(ctx context.Context) error {
	return c.persist(ctx, func() error { return c.Ensure(ctx) })
}
