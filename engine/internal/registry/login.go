package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

// login is access to the account's registry for twelve hours. It is the transport of every request, and reaches no other host.
type login struct {
	endpoint   *url.URL
	token      string
	client     aws.HTTPClient
	repository name.Repository
}

func (r Repository) logIn(ctx context.Context) (*login, error) {
	out, err := r.api().GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return nil, err
	}
	if len(out.AuthorizationData) == 0 {
		return nil, errors.New("ECR gave no token")
	}
	granted, options := out.AuthorizationData[0], r.api().Options()
	l := &login{token: aws.ToString(granted.AuthorizationToken), client: options.HTTPClient}
	if l.endpoint, err = url.Parse(aws.ToString(granted.ProxyEndpoint)); err != nil {
		return nil, err
	}
	// An emulator without a registry names the host that AWS would have.
	if isEmulator := strings.HasPrefix(aws.ToString(options.BaseEndpoint), "http:"); isEmulator && l.endpoint.Scheme != "http" {
		return nil, fault.New(fault.AssetPublishFailed, "Put `stackrun local --backend` in front of it, or pass --skip-assets.",
			"the emulator at %s serves no container registry", *options.BaseEndpoint)
	}
	var plain []name.Option
	if l.endpoint.Scheme == "http" {
		plain = append(plain, name.Insecure)
	}
	host, err := name.NewRegistry(l.endpoint.Host, append(plain, name.StrictValidation)...)
	l.repository = host.Repo(r.Name)
	return l, err
}

// RoundTrip uses the session's HTTP client, and so its proxy, its certificates and its watch for stalls.
func (l *login) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := l.permit(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // nothing was sent
		}
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Basic "+l.token)
	response, err := l.client.Do(request)
	// ECR redirects a blob's read to a signed address, which no error may show.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err
	}
	if err == nil {
		response.Request = request
	}
	return response, err
}

func (l *login) permit(request *http.Request) error {
	if to := request.URL; to.Scheme != l.endpoint.Scheme || to.Host != l.endpoint.Host {
		return fmt.Errorf("%s://%s is not the account's registry", to.Scheme, to.Host)
	}
	if method := cmp.Or(request.Method, http.MethodGet); method == http.MethodGet || method == http.MethodHead {
		return nil
	}
	return cloud.Permitted(request.Context())
}

// options leave retries to the caller, which has the run's clock and can log in again.
func (l *login) options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithTransport(l), remote.WithUserAgent("stackrun"),
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}), remote.WithReferrersTagFallback(false),
	}
}
