package local

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/functions"
	"github.com/stackrun/stackrun/statemachine"
)

// Inbox is the inbox bucket of a local pipeline.
const Inbox = "stackrun-inbox"

// installerKey signs the calls that install the pipeline. On AWS, those were made long before a run.
const installerKey = "sandbox-installer"

// handlerTimeout is that of the longest-running function on AWS.
const handlerTimeout = 15 * time.Minute

// Options configure a Pipeline.
type Options struct {
	// Sandbox and Engine are passed on, with what wires them together filled in.
	Sandbox sandbox.Options
	Engine  engine.Config
	// Wrap, if set, comes between the state machine and the handlers.
	Wrap func(Invoke) Invoke
}

// Pipeline is a sandbox with stackrun installed in it. An upload to Inbox starts a run.
type Pipeline struct {
	*sandbox.Sandbox
	Engine *engine.Engine
	// States stands in for Step Functions.
	States *statemachine.Service
	// NightARN is the nightly scrub's state machine.
	NightARN string

	invoke atomic.Pointer[Invoke]
}

// Start starts the sandbox and installs the pipeline.
func Start(ctx context.Context, options Options) (*Pipeline, error) {
	const region = "us-east-1"
	p := new(Pipeline)
	p.States = statemachine.NewService(sandbox.Account, region, options.Engine.Clock, p.Invoke)
	trigger := func(event []byte) {
		if _, err := p.Invoke(context.WithoutCancel(ctx), "trigger", event); err != nil {
			slog.Error("an event was not handled", "error", err)
		}
	}
	p.States.OnEnd(trigger)
	options.Sandbox.Watch, options.Sandbox.OnObject = []string{Inbox}, func(_ string, event []byte) { trigger(event) }
	options.Sandbox.Intercept = withRevertRule(options.Sandbox.Intercept, trigger)
	options.Sandbox.StepFunctions = func(next http.Handler) http.Handler { return p.States.Handler(next) }
	if options.Sandbox.Now == nil && options.Engine.Clock != nil {
		options.Sandbox.Now = options.Engine.Clock.Now
	}
	if options.Sandbox.Realistic != nil {
		options.Sandbox.Realistic = wired(*options.Sandbox.Realistic, options.Engine.Clock)
	}
	var err error
	if p.Sandbox, err = sandbox.Start(options.Sandbox); err != nil {
		return nil, err
	}
	if err := p.install(ctx, options); err != nil {
		_ = p.Close() // the first error is the one to report
		return nil, err
	}
	return p, nil
}

// wired puts the model on the engine's clock, and lets the installation pass it.
func wired(realism sandbox.Realism, clock engine.Clock) *sandbox.Realism {
	if realism.Now == nil && clock != nil {
		realism.Now = clock.Now
	}
	realism.Trusted = append(slices.Clone(realism.Trusted), installerKey)
	return &realism
}

func (p *Pipeline) install(ctx context.Context, options Options) error {
	config := options.Engine
	config.AWS = p.Config()
	config.AWS.Credentials = credentials.NewStaticCredentialsProvider(installerKey, installerKey, "")
	made, err := engine.Bootstrap(ctx, config)
	if err != nil {
		return err
	}
	buckets := s3.NewFromConfig(config.AWS, func(o *s3.Options) { o.UsePathStyle = true })
	if _, err := buckets.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: new(Inbox)}); err != nil {
		if _, err := buckets.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Inbox)}); err != nil {
			return err
		}
	}
	if _, err := buckets.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: new(Inbox), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	}); err != nil {
		return err
	}
	machine, err := load(statemachine.Run)
	if err != nil {
		return err
	}
	config.StateMachine = p.States.Register(Name, machine, map[string]string{
		"stackrun:inbox": Inbox, "stackrun:state-bucket": made.StateBucket, "stackrun:state-prefix": cmp.Or(config.StatePrefix, "cdkd"),
		"stackrun:approval": string(cmp.Or(config.Approval, engine.ApproveDestructive)),
	})
	if err := p.installNight(); err != nil {
		return err
	}
	config.AWS = p.Config()
	config.AWS.APIOptions = options.Engine.AWS.APIOptions
	if p.Engine, err = engine.New(ctx, config); err != nil {
		return err
	}
	invoke := invoker(functions.Handlers(p.Engine), handlerTimeout)
	if options.Wrap != nil {
		invoke = options.Wrap(invoke)
	}
	p.invoke.Store(&invoke)
	return nil
}

// Invoke calls a handler, as Lambda would.
func (p *Pipeline) Invoke(ctx context.Context, handler string, payload []byte) ([]byte, error) {
	invoke := p.invoke.Load()
	if invoke == nil {
		return nil, &statemachine.Error{Name: "Lambda.ResourceNotReadyException", Cause: "the pipeline is still being installed"}
	}
	return (*invoke)(ctx, handler, payload)
}

// Close ends every run where it stands, and stops the sandbox.
func (p *Pipeline) Close() error {
	p.States.Close()
	return p.Sandbox.Close()
}
