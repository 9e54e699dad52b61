package rig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// NewAccount gives a random account id. Tests on moto need their own, as they share one server.
func NewAccount() string { return fmt.Sprint(2e11 + rand.Int64N(8e11)) }

// Config is for SDK clients of an administrator in the rig's account. Their calls count as stackrun's.
func (r *Rig) Config() aws.Config { return r.ConfigIn(r.Account) }

// In gives the rig as an administrator of an account sees it. It changes nothing there.
// The clock, Calls, Intercept and the inbox are the same for all accounts.
func (r *Rig) In(account string) *Rig {
	r.T.Helper()
	if account == sandbox.Account {
		return r.home
	}
	in := &Rig{Pipeline: r.Pipeline, T: r.T, Clock: r.Clock, Account: account, shared: r.shared}
	in.Cloud = cloud.NewSession(withKey(in.Config(), sandbox.KeyIn(account, testKey)), account)
	in.Store = &store.Store{Cloud: in.Cloud, Bucket: r.stateBucket(account), Prefix: r.Store.Prefix}
	var err error
	if in.Engine, err = in.openEngine(); err != nil && !fault.Is(err, fault.StateBucketMissing) {
		r.T.Fatal(err)
	}
	return in
}

// Trust prepares an account to trust the pipeline's with everything, and gives In(account).
func (r *Rig) Trust(account string) *Rig {
	r.T.Helper()
	config := installation.Config{AWS: r.In(account).Cloud.Config, StatePrefix: r.settings.StatePrefix, Clock: r.Clock}
	trusting := installation.Trusting{Account: sandbox.Account, DeployPolicies: []string{"arn:aws:iam::aws:policy/AdministratorAccess"}}
	if _, err := installation.Trust(r.T.Context(), config, trusting); err != nil {
		r.T.Fatal(err)
	}
	return r.In(account)
}

func (r *Rig) stateBucket(account string) string {
	if account == sandbox.Account || account == "" {
		return r.home.Store.Bucket
	}
	return "stackrun-state-" + account
}

// openEngine opens an engine for direct runs. The calls that open it are the test's own, and all later ones stackrun's.
func (r *Rig) openEngine() (*engine.Engine, error) {
	var open atomic.Bool
	defer open.Store(true)
	sdk := r.Config()
	stackruns := sdk.Credentials
	sdk.APIOptions = r.settings.AWS.APIOptions
	sdk.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		if open.Load() {
			return stackruns.Retrieve(ctx)
		}
		return r.Cloud.Config.Credentials.Retrieve(ctx)
	})
	return engine.New(r.T.Context(), engine.Config{
		AWS: sdk, StatePrefix: r.settings.StatePrefix, Approval: r.settings.Approval, Clock: r.settings.Clock, Slice: r.settings.Slice,
	})
}

// Reader gives the rig of an account that has a state bucket and a role, which the pipeline's account may assume.
func (r *Rig) Reader(account, role string) *Rig {
	there := r.In(account)
	Must(0, store.CreateBucket(r.T.Context(), there.Cloud, there.Store.Bucket))
	trusts := `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "` + sandbox.Account + `"}}]}`
	Must(cloud.Client(there.Cloud, iam.NewFromConfig).CreateRole(r.T.Context(), &iam.CreateRoleInput{RoleName: &role, AssumeRolePolicyDocument: &trusts}))
	return there
}
