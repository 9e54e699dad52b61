package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// roleSession is the longest that every role allows.
const roleSession = time.Hour

// target is the flags that say where a command runs.
type target struct {
	pipeline                 string
	local                    bool
	profile, region, role    string
	stateBucket, statePrefix string
}

func (t *target) addFlags(f *pflag.FlagSet) {
	f.StringVar(&t.pipeline, "pipeline", "", "use the installed pipeline with this `name` or ARN")
	f.BoolVar(&t.local, "local", false, "rehearse on a throwaway sandbox; needs no credentials or network")
	f.StringVar(&t.profile, "profile", "", "`name` of the AWS profile")
	f.StringVar(&t.region, "region", "", "`region` of stacks that name none (default from the AWS configuration)")
	f.StringVar(&t.role, "role-arn", "", "`ARN` of a role to assume for every call")
	f.StringVar(&t.stateBucket, "state-bucket", "", "`name` of the state bucket (default $STACKRUN_STATE_BUCKET, else stackrun-state-<account>)")
	f.StringVar(&t.statePrefix, "state-prefix", "", "`prefix` of the state files in that bucket (default cdkd)")
}

// namesAnApp annotates a command whose --app-name means something without --pipeline.
const namesAnApp = "names-an-app"

// checkTarget refuses flags that would otherwise be ignored.
func (c *cli) checkTarget(cmd *cobra.Command, _ []string) error {
	flags := cmd.Flags()
	// A script's unset variable must not send a deploy to the default account.
	for _, name := range []string{"pipeline", "profile", "region", "role-arn", "state-bucket", "state-prefix", "app", "app-name", "stack-region", "outputs-file", "digest"} {
		if f := flags.Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return usage(cmd, "--%s is empty", name)
		}
	}
	switch t := c.target; {
	case t.local && t.pipeline != "":
		return usage(cmd, "--local and --pipeline exclude each other")
	case t.local && flags.Lookup("app") == nil:
		return problem("USAGE_ERROR", "For a sandbox that lasts, start `stackrun local` and export the variables that it prints.",
			"--local starts an empty sandbox, in which `%s` has nothing to do", cmd.CommandPath())
	case t.pipeline != "" && t.stateBucket+t.statePrefix != "":
		return usage(cmd, "a pipeline has its own state: drop --state-bucket and --state-prefix")
	case t.pipeline == "" && flags.Changed("app-name") && cmd.Annotations[namesAnApp] == "":
		return usage(cmd, "--app-name needs --pipeline")
	}
	return c.checkDetach(cmd)
}

func (c *cli) checkDetach(cmd *cobra.Command) error {
	if detach, _ := cmd.Flags().GetBool("detach"); !detach { // false also for a command without the flag
		return nil
	}
	if c.target.pipeline == "" {
		return usage(cmd, "--detach needs --pipeline")
	}
	for _, name := range []string{"outputs-file", "record-resource-mapping"} {
		if cmd.Flags().Changed(name) {
			return usage(cmd, "--detach leaves before there is anything for --%s", name)
		}
	}
	return nil
}

// aws loads the SDK's configuration. No call is made yet.
func (t target) aws(ctx context.Context) (aws.Config, error) {
	settings, err := readSettings()
	if err != nil {
		return aws.Config{}, err
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(t.region), config.WithSharedConfigProfile(cmp.Or(t.profile, settings.Profile)),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			if isTerminal(os.Stdin) {
				o.TokenProvider, o.Duration = askForMFACode, cmp.Or(o.Duration, roleSession)
			}
		}))
	if err != nil {
		return cfg, problem("CREDENTIALS_ERROR", "Check --profile and your AWS configuration, or rehearse with --local.", "%v", err)
	}
	if t.role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), t.role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = "stackrun", roleSession
		}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = roleSession / 12 })
	}
	return cfg, nil
}

// askForMFACode stands in for the SDK's prompt, which would write among our results.
func askForMFACode() (code string, err error) {
	_, _ = fmt.Fprint(os.Stderr, "MFA code: ")
	_, err = fmt.Scanln(&code)
	return code, err
}

func (t target) config(ctx context.Context) (engine.Config, error) {
	cfg, err := t.aws(ctx)
	if err != nil {
		return engine.Config{}, err
	}
	settings, err := readSettings()
	return engine.Config{
		AWS: cfg, StatePrefix: t.statePrefix,
		StateBucket: cmp.Or(t.stateBucket, os.Getenv("STACKRUN_STATE_BUCKET"), os.Getenv("CDKD_STATE_BUCKET"), settings.stateBucket()),
	}, err
}

// session is a connection to the target.
type session struct {
	*engine.Engine
	pipeline *engine.Pipeline // set with --pipeline
	sandbox  *sandbox.Sandbox // set with --local; it ends with the process
	named    events.Account   // set if --account has chosen the Engine's account
}

func (c *cli) connect(ctx context.Context) (s session, err error) {
	var config engine.Config
	if c.target.local {
		s.sandbox, config, err = throwaway(ctx, c.target.region)
	} else {
		config, err = c.target.config(ctx)
	}
	if err != nil {
		return s, err
	}
	if c.target.pipeline == "" {
		s.Engine, err = engine.New(ctx, config)
	} else if s.pipeline, err = engine.FindPipeline(ctx, config, c.target.pipeline); err == nil {
		s.Engine = s.pipeline.Engine
	}
	if err == nil && c.verbose {
		at := s.Location()
		c.log.Linef("Account %s, region %s, state in s3://%s/%s/", at.Account, at.Region, at.StateBucket, at.StatePrefix)
	}
	return s, err
}

// throwaway starts a sandbox that simulates whatever lies outside an assembly.
func throwaway(ctx context.Context, region string) (*sandbox.Sandbox, engine.Config, error) {
	box, err := sandbox.Start(sandbox.Options{Simulate: true})
	if err != nil {
		return nil, engine.Config{}, err
	}
	config := engine.Config{AWS: box.Config()}
	config.AWS.Region = cmp.Or(region, os.Getenv("AWS_REGION"), config.AWS.Region)
	_, err = engine.Bootstrap(ctx, config)
	return box, config, err
}

// connected is the RunE of a command that works on the target.
func (c *cli) connected(do func(ctx context.Context, s session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := c.connect(cmd.Context())
		if err != nil {
			return err
		}
		return do(cmd.Context(), s, args)
	}
}

// standalone hides and refuses the flags that choose an account, for a command that uses none.
func standalone(cmd *cobra.Command) *cobra.Command {
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.InheritedFlags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
		cmd.Root().HelpFunc()(cmd, args)
	})
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		cmd.InheritedFlags().VisitAll(func(f *pflag.Flag) {
			if f.Changed && f.Name != "yes" && f.Name != "verbose" {
				err = usage(cmd, "`%s` uses no AWS account, and takes no --%s", cmd.CommandPath(), f.Name)
			}
		})
		return err
	}
	return cmd
}
