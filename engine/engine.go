// Package engine is the facade that every handler, and the CLI, calls. Each state of the
// state machine has a method here; the work is done in the packages under internal.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Approval says which uploads wait for a person.
type Approval string

// The policies.
const (
	ApproveAlways      Approval = "always"
	ApproveNever       Approval = "never"
	ApproveDestructive Approval = "destructive"
)

// Clock is a source of time.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

type realClock struct{}

func (realClock) Now() time.Time                         { return time.Now() }
func (realClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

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

	Clock Clock // default the real one
	// Slice is the longest that a handler starts new work for. By default its deadline decides.
	Slice time.Duration
}

// Engine is one installation. It is safe for concurrent use.
type Engine struct {
	config  Config
	caller  string
	sandbox provider.Sandbox
	store   *store.Store
	// own is the handler's or the caller's identity. The others are the deploy role: planning
	// is read-only, looking repeats failed calls, and changing leaves that to the executor.
	own, planning, looking, changing *cloud.Session

	directs sync.Map // run id -> *Direct
	slack   slackClient
}

// New finds the account and the state bucket.
func New(ctx context.Context, config Config) (*Engine, error) {
	e, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if e.store, err = store.Open(ctx, e.own, e.config.StateBucket, e.config.StatePrefix); err != nil {
		return nil, err
	}
	// S3 takes only a key of the bucket's own region.
	if key, err := arn.Parse(config.VaultKey); err == nil && key.Region != e.store.Cloud.Region {
		return nil, fault.New("STATE_BUCKET_ELSEWHERE", "Install the pipeline in that region, or give it another StateBucketName.",
			"the pipeline is in %s, but its state bucket %s is in %s", key.Region, e.store.Bucket, e.store.Cloud.Region)
	}
	e.store.VaultKey = config.VaultKey
	return e, nil
}

// pool bounds the connections, since Lambda allows a process 1,024 open files.
func pool(t *http.Transport) {
	const perHost = 256 // enough for every step of a lane to keep its own
	t.MaxConnsPerHost, t.MaxIdleConnsPerHost, t.MaxIdleConns = perHost, perHost, perHost+perHost/2
}

// connect is New without the store, which may not exist yet.
func connect(ctx context.Context, config Config) (*Engine, error) {
	switch config.Approval = cmp.Or(config.Approval, ApproveDestructive); {
	case config.Approval != ApproveAlways && config.Approval != ApproveNever && config.Approval != ApproveDestructive:
		return nil, fault.New("USAGE_ERROR", "", "the approval policy is always, never or destructive, not %q", config.Approval)
	case config.AWS.Region == "":
		return nil, fault.New("REGION_MISSING", "Pass --region, or set AWS_REGION.", "no AWS region is configured")
	case config.Clock == nil:
		config.Clock = realClock{}
	}
	cfg := cloud.Patient(config.AWS)
	if client, ok := cmp.Or[aws.HTTPClient](cfg.HTTPClient, awshttp.NewBuildableClient()).(*awshttp.BuildableClient); ok {
		// Frozen, all clients share one pool. Otherwise each service's client copies it.
		cfg.HTTPClient = client.WithTransportOptions(pool).Freeze()
	}
	cfg.HTTPClient = cloud.Watched(cfg.HTTPClient)
	e := &Engine{}
	if config.Account == "" {
		const attempts = 3 // a wrong endpoint should not take a minute to notice
		out, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, func(o *sts.Options) { o.RetryMaxAttempts = attempts })
		if err != nil {
			return nil, fault.New("CREDENTIALS_ERROR", "Check your credentials, --profile and AWS_ENDPOINT_URL, or rehearse with --local.", "AWS does not say who is calling: %v", err)
		}
		config.Account, e.caller = aws.ToString(out.Account), aws.ToString(out.Arn)
		if response, ok := awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response); ok {
			_ = json.Unmarshal([]byte(response.Header.Get("X-Stackrun-Sandbox")), &e.sandbox) // AWS sends none
		}
	}
	config.StateBucket, config.StatePrefix = cmp.Or(config.StateBucket, "stackrun-state-"+config.Account), cmp.Or(config.StatePrefix, "cdkd")
	config.ApprovalTimeout = cmp.Or(config.ApprovalTimeout, 24*time.Hour)
	e.config, e.own = config, cloud.NewSession(cfg, config.Account)
	e.planning, e.looking = e.own, e.own
	if config.DeployRole != "" {
		e.planning, e.looking = e.assume(true), e.assume(false)
	}
	e.changing = cloud.NewSession(cloud.Mutating(e.looking.Config), config.Account)
	return e, nil
}

// moreReads adds what ReadOnlyAccess lacks: secrets, another account's outputs, and three reads of providers.
const moreReads = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Resource":"*","Action":[` +
	`"secretsmanager:GetSecretValue","kms:Decrypt","sts:AssumeRole",` +
	`"glue:GetConnection","elasticmapreduce:GetAutoTerminationPolicy","elasticmapreduce:GetManagedScalingPolicy"]}]}`

func (e *Engine) assume(readOnly bool) *cloud.Session {
	cfg := e.own.Config.Copy()
	cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(cloud.Client(e.own, sts.NewFromConfig), e.config.DeployRole, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = "stackrun", time.Hour
		if readOnly {
			o.RoleSessionName, o.Policy = "stackrun-read-only", new(moreReads) // the SAM template requires this name
			o.PolicyARNs = []ststypes.PolicyDescriptorType{{Arn: new(fmt.Sprintf("arn:%s:iam::aws:policy/ReadOnlyAccess", e.own.Partition))}}
		}
	}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
	return cloud.NewSession(cfg, e.config.Account)
}

func (e *Engine) now() time.Time { return e.config.Clock.Now().UTC() }

func (e *Engine) world(ctx context.Context, session *cloud.Session, request events.Request) *lookup.World {
	w := lookup.New(ctx, e.store, session, e.sandbox)
	w.NoCloudFormation = request.NoCfnFallback
	return w
}

// passing reports whether a handler that met an error should be tried again.
func passing(err error) bool {
	class := cloud.Classify(err)
	return !fault.Coded(err) && (class == cloud.Ambiguous || class == cloud.Transient || errors.Is(err, store.ErrFenced) ||
		errors.Is(err, store.ErrConflict) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded))
}

// ending turns an error that a retry cannot cure into the end of the run.
func (e *Engine) ending(ctx context.Context, in, out events.Payload, err error) (events.Payload, error) {
	if err == nil || passing(err) {
		return out, err
	}
	in.Next, in.Outcome = events.NextFinish, events.Failed
	_, err = e.record(ctx, in.Run, func(run *events.Run) { run.Errors = fault.List(err, "AWS_ERROR") })
	return in, err
}

// Clock is the engine's source of time, for whatever must keep pace with it.
func (e *Engine) Clock() Clock { return e.config.Clock }
