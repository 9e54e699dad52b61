// Package installation holds what every part of the engine works with: the settings, the store, and the AWS sessions.
//
// An installation is one state bucket with its lock table, and the pipeline that writes to them, if there is one.
// It acts under two identities. Its own is the handler's or the caller's, and reaches the store, the inbox and
// Step Functions. The deploy role, where one is set, makes every call to a resource's service.
package installation

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// The approval policies, which say which uploads wait for a person.
const (
	ApproveAlways      = "always"
	ApproveNever       = "never"
	ApproveDestructive = "destructive"
	// ApproveByFile refuses every run unless a policy file is installed. Such a file outranks the others too.
	ApproveByFile = "file"
)

// DefaultStatePrefix is the folder of the state files, unless another is set.
const DefaultStatePrefix = "cdkd"

// Clock is a source of time.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

type realClock struct{}

func (realClock) Now() time.Time                         { return time.Now() }
func (realClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Config holds the settings. engine.Config describes each.
type Config struct {
	AWS         aws.Config
	Account     string
	StateBucket string
	StatePrefix string

	StateMachine    string
	DeployRole      string
	VaultKey        string
	SlackSecret     string
	Approval        string
	ApprovalTimeout time.Duration

	Metrics *slog.Logger

	Clock Clock
	Slice time.Duration
}

// Installation is a Config with its defaults filled in, and connected. It is safe for concurrent use.
type Installation struct {
	Config
	// Caller is the ARN of the own identity. It is empty if the Config named the account.
	Caller string
	Store  *store.Store
	// Site has only the account's id, unless the installation is a target's.
	Site plan.Site

	// Own is the session of the own identity.
	Own *cloud.Session
	// The deploy role's sessions. Planning is read-only, looking repeats failed calls, and Changing leaves that to the executor.
	planning, looking, Changing *cloud.Session

	sandbox provider.Sandbox
	schemas *lookup.Schemas

	home    *Installation // nil unless this one is a target's
	targets sync.Map      // plan.Site -> *Installation
}

// Open finds the account and the state bucket.
func Open(ctx context.Context, config Config) (*Installation, error) {
	inst, err := Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := inst.OpenStore(ctx); err != nil {
		return nil, err
	}
	// S3 takes only a key of the bucket's own region.
	if key, err := arn.Parse(config.VaultKey); err == nil && key.Region != inst.Store.Cloud.Region {
		return nil, fault.New(fault.StateBucketElsewhere, "Install the pipeline in that region, or give it another StateBucketName.",
			"the pipeline is in %s, but its state bucket %s is in %s", key.Region, inst.Store.Bucket, inst.Store.Cloud.Region)
	}
	inst.Store.VaultKey = config.VaultKey
	return inst, nil
}

// Connect is Open without the store, which may not exist yet, or not be known.
func Connect(ctx context.Context, config Config) (*Installation, error) {
	config.Approval = cmp.Or(config.Approval, ApproveDestructive)
	if !slices.Contains([]string{ApproveAlways, ApproveNever, ApproveDestructive, ApproveByFile}, config.Approval) {
		return nil, fault.New(fault.UsageError, "", "the approval policy is always, never, destructive or file, not %q", config.Approval)
	}
	if config.AWS.Region == "" {
		return nil, fault.New(fault.RegionMissing, "Pass --region, or set AWS_REGION.", "no AWS region is configured")
	}
	if config.Clock == nil {
		config.Clock = realClock{}
	}

	inst := &Installation{Config: config, schemas: &lookup.Schemas{Now: config.Clock.Now}}
	sdk := pooled(config.AWS)
	if inst.Account == "" {
		if err := inst.identify(ctx, sdk); err != nil {
			return nil, err
		}
	}
	inst.StateBucket = cmp.Or(inst.StateBucket, "stackrun-state-"+inst.Account)
	inst.StatePrefix = cmp.Or(inst.StatePrefix, DefaultStatePrefix)
	inst.ApprovalTimeout = cmp.Or(inst.ApprovalTimeout, 24*time.Hour)
	inst.Site.ID, inst.Own = inst.Account, cloud.NewSession(sdk, inst.Account)
	inst.startDeploySessions()
	return inst, nil
}

// OpenStore opens the state bucket that the settings name.
func (i *Installation) OpenStore(ctx context.Context) (err error) {
	i.Store, err = store.Open(ctx, i.Own, i.StateBucket, i.StatePrefix)
	return err
}

// PipelineName is the name of the state machine, or empty.
func (i *Installation) PipelineName() string {
	return i.StateMachine[strings.LastIndex(i.StateMachine, ":")+1:]
}

// Executions is the ARN of each of the state machine's executions, up to the colon before its name.
func (i *Installation) Executions() string {
	return strings.Replace(i.StateMachine, ":stateMachine:", ":execution:", 1)
}

// Now is the clock's time in UTC.
func (i *Installation) Now() time.Time { return i.Clock.Now().UTC() }

// SliceTimer starts a slice's time. Its result reports whether the handler should start nothing more.
// It goes by real time, as a handler's deadline does.
func (i *Installation) SliceTimer(ctx context.Context) (timeIsUp func() bool) {
	started, budget := time.Now(), i.Slice
	if deadline, ok := ctx.Deadline(); ok {
		if half := time.Until(deadline) / 2; budget == 0 || budget > half {
			budget = half
		}
	}
	return func() bool { return budget != 0 && time.Since(started) > budget }
}
