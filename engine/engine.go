// Package engine is the facade that the handlers and the CLI call. It holds no logic: each method forwards to
// one package under internal. A Go program that deploys should start with package client.
package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/approval"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/night"
	"github.com/stackrun/stackrun/engine/internal/notify"
	"github.com/stackrun/stackrun/engine/internal/run"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// Approval says which uploads wait for a person.
type Approval string

// The policies.
const (
	ApproveAlways      Approval = "always"
	ApproveNever       Approval = "never"
	ApproveDestructive Approval = "destructive"
	// ApproveByFile refuses every upload unless a policy file is installed. Such a file outranks the others too.
	ApproveByFile Approval = "file"
)

// Clock is a source of time.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

// Config describes an installation. Only AWS is needed for direct runs.
type Config struct {
	AWS         aws.Config
	Account     string // default the caller's
	StateBucket string // default stackrun-state-<account>
	StatePrefix string // default cdkd

	StateMachine    string // the pipeline's ARN
	DeployRole      string // assumed for every call to a resource's service
	VaultKey        string // default the account's key for S3
	SlackSecret     string // the Secrets Manager secret with Slack's settings
	Approval        Approval
	ApprovalTimeout time.Duration // default 24 hours

	// Metrics gets a line in CloudWatch's embedded metric format for each outcome of a pipeline. It may be nil.
	Metrics *slog.Logger

	Clock Clock // default the real one
	// Slice is the longest that a handler starts new work for. By default its deadline decides.
	Slice time.Duration
}

func (c Config) settings() installation.Config {
	return installation.Config{
		AWS: c.AWS, Account: c.Account, StateBucket: c.StateBucket, StatePrefix: c.StatePrefix,
		StateMachine: c.StateMachine, DeployRole: c.DeployRole, VaultKey: c.VaultKey, SlackSecret: c.SlackSecret,
		Approval: string(c.Approval), ApprovalTimeout: c.ApprovalTimeout, Clock: c.Clock, Slice: c.Slice, Metrics: c.Metrics,
	}
}

// Engine is one installation. It is safe for concurrent use.
type Engine struct {
	inst     *installation.Installation
	runs     *run.Service
	nights   *night.Sweeper
	gate     *approval.Gate
	notifier *notify.Notifier
}

// New finds the account and the state bucket.
func New(ctx context.Context, config Config) (*Engine, error) {
	inst, err := installation.Open(ctx, config.settings())
	if err != nil {
		return nil, err
	}
	return newEngine(inst), nil
}

func newEngine(inst *installation.Installation) *Engine {
	notifier := notify.New(inst)
	return &Engine{inst, run.NewService(inst, commands, notifier), night.NewSweeper(inst, notifier), approval.NewGate(inst), notifier}
}

// Bootstrapped names what direct runs in one region work with.
type Bootstrapped struct {
	StateBucket string
	LockTable   string
	AssetBucket string
	CdkdBucket  string // cdkd's state bucket, if the account has one and it is not StateBucket
	// ImageRepository is empty if the caller has no right to ECR.
	ImageRepository string
}

// Bootstrap creates the state bucket, the lock table, and the region's asset bucket and
// image repository, where they are missing. It can be repeated.
func Bootstrap(ctx context.Context, config Config) (Bootstrapped, error) {
	made, err := installation.Bootstrap(ctx, config.settings())
	return Bootstrapped(made), err
}

// Location says where an engine works and keeps its state.
type Location struct {
	Account      string `json:"account"`
	Region       string `json:"region"`
	StateBucket  string `json:"stateBucket"`
	BucketRegion string `json:"bucketRegion"`
	StatePrefix  string `json:"statePrefix"`
	LockTable    string `json:"lockTable"`
}

// Location makes no call.
func (e *Engine) Location() Location {
	files := e.inst.Store
	return Location{e.inst.Account, e.inst.Own.Region, files.Bucket, files.Cloud.Region, files.Prefix, store.Table(files.Bucket)}
}

// In gives the engine of another account, which must trust this one's. It is for States, Unsettled, ForceUnlock and
// Location: a run finds its accounts by itself.
func (e *Engine) In(ctx context.Context, account string) (*Engine, error) {
	target, err := e.inst.Reach(ctx, account)
	if err != nil {
		return nil, err
	}
	return newEngine(target), nil
}
