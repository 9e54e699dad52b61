package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/sandbox"
)

const region = "us-east-1"

// account is the benchmark's own way into an account, which no proxy or model slows.
type account struct {
	id  string
	aws aws.Config
}

func openAccount(endpoint, id, key string) *account {
	return &account{id, aws.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider(sandbox.KeyIn(id, key), "test", "")}}
}

func (a *account) s3() *s3.Client {
	return s3.NewFromConfig(a.aws, func(o *s3.Options) { o.UsePathStyle = true })
}

// prepare bootstraps the account for a tool, and counts what it then holds.
func (a *account) prepare(ctx context.Context, t tool) (census, error) {
	for _, bucket := range t.buckets(a.id) {
		if _, err := a.s3().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}); err != nil {
			return nil, err
		}
	}
	if _, _, err := t.run(ctx, "bootstrap"); err != nil {
		return nil, err
	}
	return a.census(ctx)
}

// check fails unless the account holds just this.
func (a *account) check(ctx context.Context, want census) error {
	has, err := a.census(ctx)
	if err != nil {
		return err
	}
	return has.check(want)
}

// moto is the emulator, reached without the proxy.
type moto struct {
	url      *url.URL
	*account // the one that moto gives a caller who names none
}

func newMoto(address string) (*moto, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil, errors.New("STACKRUN_MOTO must be the URL of a moto server that may be emptied; `make bench` starts one")
	}
	return &moto{u, openAccount(address, sandbox.Account, "test")}, nil
}

// reset empties every account.
func (m *moto) reset(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url.JoinPath("moto-api", "reset").String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("emptying moto: %s", response.Status)
	}
	return nil
}
