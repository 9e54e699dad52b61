package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func (c *cli) localCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Run a sandbox with a pipeline in it",
		Long: `Run a stand-in AWS until you interrupt it, with the pipeline "` + local.Name + `" installed.
It prints the variables that point stackrun, or a current AWS SDK, at it. An older aws command
ignores AWS_ENDPOINT_URL and calls AWS itself, so give that --endpoint-url. An upload to
s3://` + local.Inbox + `/<app>/<anything>.zip starts a run. Nothing is kept afterwards.

It runs no function's code, so an app with custom resources needs --simulate.

It keeps accounts apart. The pipeline is in ` + sandbox.Account + `. To work in another, set
AWS_ACCESS_KEY_ID to its id, which is any 12 digits.`,
		Example: `  stackrun local
  # and in another terminal, after exporting what that printed:
  stackrun deploy --pipeline ` + local.Name + `
  # let the pipeline deploy to another account:
  AWS_ACCESS_KEY_ID=111111111111 stackrun bootstrap --trust ` + sandbox.Account + ` \
    --deploy-policy arn:aws:iam::aws:policy/AdministratorAccess
  # start the nightly scrub, and have it look for drift too:
  aws stepfunctions start-execution --input '{"mode":"audit","drift":"report"}' \
    --state-machine-arn arn:aws:states:us-east-1:` + sandbox.Account + `:stateMachine:` + local.Name + `-scrub`,
		Args: cobra.NoArgs,
	}
	var options local.Options
	f := cmd.Flags()
	f.StringVar(&options.Sandbox.Listen, "listen", "127.0.0.1:4599", "the `address` to listen on")
	f.StringVar(&options.Sandbox.Backend, "backend", "", "`URL` of moto or another emulator to use instead of the built-in one")
	f.StringVar((*string)(&options.Engine.Approval), "approval", string(engine.ApproveDestructive), "`policy` for which uploads wait for approval: always, never, destructive or file")
	f.BoolVar(&options.Sandbox.Simulate, "simulate", false, "stand in for custom resources, and for parameters, secrets and exports that are absent, and prepare unused accounts")
	realistic := f.Bool("realistic", false, "lag, throttle and refuse as AWS is reported to, in real time")
	seed := f.Uint64("seed", 1, "the `number` that picks the lags and provisioning times of --realistic")
	_ = cmd.RegisterFlagCompletionFunc("approval", cobra.FixedCompletions([]string{"always", "never", "destructive", "file"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *realistic {
			options.Sandbox.Realistic = &sandbox.Realism{Seed: *seed}
		} else if f.Changed("seed") {
			return usage(cmd, "--seed has no effect without --realistic")
		}
		options.Sandbox.RefuseCustomResources = !options.Sandbox.Simulate && options.Sandbox.Backend == ""
		news := make(chan string)
		options.Wrap = reporting(cmd.Context(), news)
		pipeline, err := local.Start(cmd.Context(), options)
		if err != nil {
			return err
		}
		c.showBanner(pipeline, options)
		for {
			select {
			case <-cmd.Context().Done():
				return pipeline.Close()
			case id := <-news:
				if run, err := pipeline.Engine.Run(cmd.Context(), id); err == nil {
					c.announce(run)
				}
			}
		}
	}
	return standalone(cmd)
}

func (c *cli) showBanner(pipeline *local.Pipeline, options local.Options) {
	c.log.Linef("The sandbox is at %s. To use it, paste this into another terminal:", pipeline.URL())
	c.log.Linef("")
	for _, variable := range pipeline.Env() {
		c.out.Linef("export %s", variable)
	}
	c.log.Linef("")
	c.log.Linef("Then run `stackrun deploy`, or `stackrun deploy --pipeline %s` (approval policy: %s).", local.Name, options.Engine.Approval)
	if options.Sandbox.RefuseCustomResources {
		c.log.Linef("It runs no function's code, so an app with custom resources needs `stackrun local --simulate`.")
	}
	if realism := options.Sandbox.Realistic; realism != nil {
		c.log.Linef("It lags and refuses as AWS is reported to, with seed %d.", realism.Seed)
	}
	c.log.Linef("Press Ctrl-C to stop.")
}

// reporting sends the id of each run that begins to wait for approval, or ends.
func reporting(ctx context.Context, news chan<- string) func(local.Invoke) local.Invoke {
	return func(invoke local.Invoke) local.Invoke {
		return func(call context.Context, handler string, payload []byte) ([]byte, error) {
			out, err := invoke(call, handler, payload)
			var in struct {
				Run     string
				Payload events.Payload
			}
			if err == nil && (handler == "promptwait" || handler == "finish") && json.Unmarshal(payload, &in) == nil {
				select {
				case news <- cmp.Or(in.Run, in.Payload.Run):
				case <-ctx.Done():
				}
			}
			return out, err
		}
	}
}

func (c *cli) announce(run *events.Run) {
	if run.Status == events.AwaitingApproval {
		c.log.Linef("")
		command := "stackrun approve " + run.ID
		if run.Wave > 0 { // typed late, it must not answer the next wave
			command += " --digest " + run.Digest
		}
		what := "A revert of " + run.App
		if run.Upload != nil {
			what = run.Upload.Key
		}
		c.log.Linef("%s waits for approval: %s", what, command)
	} else if run.Status.Ended() {
		c.log.Linef("")
		c.log.Summary(run)
	}
}
