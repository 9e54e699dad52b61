package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

func (c *cli) deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy [stack...]",
		Short: "Create and update the resources of an app's stacks",
		Long: `Create, update and delete resources until the stacks match the app.

Name stacks by name, display path or wildcard, or pass --all. An app with one stack
needs neither. The stacks that they depend on are deployed too. A failed deploy is
rolled back, and one that was killed is finished by the next.

With --wave the stacks go in turns. Each wave is planned, and asks, once the one before
has succeeded. Every selected stack must be in exactly one.

At a terminal, a deploy asks before it loses data or broadens permissions, or as
requireApproval in cdk.json says. A script stops only if it passes --require-approval.

Each resource is deployed through its service's SDK, Cloud Control or CloudFormation. The
--recreate-via flags delete a resource and create it again through another of these. That costs
downtime, a new id where AWS assigns one, and whatever the resource held.`,
		Example: `  stackrun deploy --local
  stackrun deploy 'Prod/*' --parameters Prod-Api:Stage=live
  stackrun deploy --all --app cdk.out --pipeline stackrun
  stackrun deploy --wave 'Dev/*' --wave 'Prod/*' --bake 10m --alarm Prod-Errors`,
	}
	d := c.newDeploy(cmd)
	cmd.Flags().BoolVar(&d.watches, "watch", false, "deploy again whenever a file is saved, as \"stackrun watch\" does")
	return cmd
}

// deploy is what the flags of deploy, or of watch, add up to.
type deploy struct {
	*cli
	job     *job
	level   approvalLevel
	watches bool
	cdk     watchFlags
	// outputsFile is outputsFlag, or else what cdk.json says.
	outputsFlag, outputsFile string
}

// newDeploy sets cmd up to deploy.
func (c *cli) newDeploy(cmd *cobra.Command) *deploy {
	j := c.newJob(cmd, events.Deploy).withApp(cmd)
	d := &deploy{cli: c, job: j}
	f, r := cmd.Flags(), &j.Request
	j.addPlanFlags(f)
	j.addWaveFlags(f)
	j.addRefactorFlags(cmd)
	f.StringVar((*string)(&d.level), "require-approval", "", "which plans a direct run asks about, a `level`: never, any-change, broadening or destructive")
	levels := cobra.FixedCompletions(approvalLevels, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("require-approval", levels) // the flag exists
	f.BoolVar(&r.DryRun, "dry-run", false, "print the plan, refuse what a deploy would refuse, and change nothing")
	f.StringVarP(&d.outputsFlag, "outputs-file", "O", "", "write the stacks' outputs to this JSON `file`")
	f.BoolVar(&r.RevertDrift, "revert-drift", false, "also undo what was changed outside stackrun, and make again what was deleted")
	addIgnoreDrift(f, r)
	f.BoolVar(&r.NoRollback, "no-rollback", false, "after a failure, keep what was done")
	f.StringArrayVar((*[]string)(&r.RollbackTriggerAlarmArns), "rollback-trigger-alarm-arns", nil,
		"as in the CDK CLI: an --alarm for every wave, by its `ARN`; repeatable")
	f.IntVar(&r.MonitoringTimeMinutes, "monitoring-time-minutes", 0, "as in the CDK CLI: bake every wave for at least so many `minutes`")
	f.BoolVar(&r.SkipAssets, "skip-assets", false, "neither publish nor check assets")
	f.BoolVar(&r.Strict, "strict", false, "refuse a stack with warning annotations too")
	f.BoolVar(&r.IgnoreErrors, "ignore-errors", false, "deploy a stack despite its error annotations and, in a direct run, a failed validation")
	f.BoolVar(&r.StrictGetatt, "strict-getatt", false, "fail on an Fn::GetAtt that cannot be resolved exactly")
	f.BoolVar(&r.AllowOutdatedOutputs, "allow-outdated-outputs", false, "read a stack whose unfinished deploy has replaced a resource")
	f.BoolVar(&r.AllowUnaddressed, "allow-unaddressed", false, "exit 0 even if a resource is left for the next deploy")
	f.BoolVar(&r.Replace, "replace", false, "replace a resource that cannot be updated in place")
	f.StringArrayVar((*[]string)(&r.RecreateViaCcAPI), "recreate-via-cc-api", nil, "delete this construct path or logical `id`, then create it through Cloud Control; repeatable")
	f.StringArrayVar((*[]string)(&r.RecreateViaSdkProvider), "recreate-via-sdk-provider", nil, "delete this construct path or logical `id`, then create it through the SDK; repeatable")
	f.StringArrayVar((*[]string)(&r.RecreateViaCloudFormation), "recreate-via-cloudformation", nil,
		"delete this construct path or logical `id`, then create it in a CloudFormation stack of its own; repeatable")
	f.BoolVar(&r.ForceStatefulRecreation, "force-stateful-recreation", false, "allow replacing or recreating a resource that holds data, which is lost")
	f.BoolVar(&r.NoWait, "no-wait", false, "do not wait for slow resources to become ready")
	f.BoolVar(&r.FullWait, "full-wait", false, "wait wherever CloudFormation would")
	f.BoolVar(&r.NoAggressiveVpcParallel, "no-aggressive-vpc-parallel", false, "keep the CDK's waits for a VPC's routes")
	f.IntVar(&r.AssetPublishConcurrency, "asset-publish-concurrency", 0, "most assets to publish at once (default automatic)")
	j.addBuildFlags(f)
	j.addChangeFlags(f)
	j.addRunFlags(cmd)
	d.cdk.add(f)
	cmd.RunE = func(cmd *cobra.Command, stacks []string) error {
		if d.cdk.hotswap || d.cdk.hotswapFallback {
			c.log.Linef("stackrun needs no hotswap: it makes an ordinary deploy, which leaves no drift.")
		}
		if d.watches {
			return d.watch(cmd, stacks)
		}
		return d.once(cmd, stacks)
	}
	return d
}

func (d *deploy) once(cmd *cobra.Command, stacks []string) error {
	settings, err := readSettings()
	if err != nil {
		return err
	}
	if err := d.requireApproval(cmd, d.job, d.level, settings); err != nil {
		return err
	}
	if err := d.configure(cmd, settings); err != nil {
		return err
	}
	run, err := d.run(cmd, d.job, stacks)
	if err != nil {
		return err
	}
	return d.finish(run)
}

// configure takes from cdk.json what the flags leave open.
func (d *deploy) configure(cmd *cobra.Command, settings settings) error {
	r := &d.job.Request
	d.job.app.ignoreValidation = r.IgnoreErrors && d.target.pipeline == ""
	if !cmd.Flags().Changed("no-rollback") {
		r.NoRollback = !settings.Rollback
	}
	d.outputsFile = d.outputsFlag
	// A sandbox's outputs must not replace those that the project keeps of its real stacks.
	if !d.target.local {
		d.outputsFile = cmp.Or(d.outputsFlag, settings.OutputsFile)
	}
	if info, err := os.Stat(d.outputsFile); err == nil && info.IsDir() {
		return usage(cmd, "--outputs-file names the folder %s, and not a file", d.outputsFile)
	}
	return nil
}

// finish prints how a deploy ended, and saves its outputs.
func (d *deploy) finish(run *events.Run) error {
	if err := d.conclude(d.job, run); err != nil || d.job.Request.DryRun || d.job.detach {
		return err
	}
	return writeOutputs(d.outputsFile, run)
}

// addPlanFlags adds the flags that deploy and diff share.
func (j *job) addPlanFlags(f *pflag.FlagSet) {
	r := &j.Request
	f.BoolVar(&r.All, "all", false, "select every stack of the app")
	f.BoolVarP(&r.Exclusively, "exclusively", "e", false, "leave out the stacks that the selected ones depend on")
	f.StringArrayVar(&j.parameters, "parameters", nil, "a template parameter, as `[Stack:]Key=Value`; repeatable")
	j.addPreviousParametersFlag(f)
	j.addTagFlag(f)
	f.BoolVar(&r.RefreshTags, "refresh-tags", false, "send the stack's tags to resources that an earlier release left without them")
	f.BoolVar(&r.RefreshSecrets, "refresh-secrets", false, "send the secrets again that have rotated since they were sent")
	f.StringArrayVar((*[]string)(&r.PreferSdkRoute), "prefer-sdk-route", nil, "stay on the SDK and leave out this `Type:Property`; repeatable")
	f.Var(f.Lookup("prefer-sdk-route").Value, "allow-unsupported-properties", "")
	f.Lookup("allow-unsupported-properties").Hidden = true
	f.BoolVar(&r.NoCloudFormationRoute, "no-cloudformation-route", false, "give no new resource a CloudFormation stack of its own")
	f.StringArrayVar((*[]string)(&r.PinCcAPI), "pin-cc-api", nil, "keep this construct path or logical `id` on Cloud Control; repeatable")
	f.BoolVar(&r.AllowSharedResources, "allow-shared-resources", false, "let two resources manage the same object in AWS, such as one queue's policy")
	f.BoolVar(&r.NoCfnFallback, "no-cfn-fallback", false, "do not look in CloudFormation for exports and outputs")
	f.BoolVar(&r.TakeOver, "take-over", false, "overwrite policies, and adopt subscriptions and memberships, that someone else made")
	f.BoolVar(&r.IgnoreCloudformationStack, "ignore-cloudformation-stack", false,
		"deploy a new stack although CloudFormation runs one of the same name")
	f.BoolVar(&r.UseCdkBootstrapAssets, "use-cdk-bootstrap-assets", false, "keep assets in the CDK's own bootstrap bucket")
}

// addChangeFlags adds the flags of the commands that change or delete resources.
func (j *job) addChangeFlags(f *pflag.FlagSet) {
	r := &j.Request
	f.BoolVar(&r.SkipFinalSnapshot, "skip-final-snapshot", false, "delete without the snapshot that a Snapshot policy asks for")
	f.StringSliceVar((*[]string)(&r.AllowUnsupportedTypes), "allow-unsupported-types", nil, "try Cloud Control for these `types`, though it is not known to serve them")
	f.IntVar(&r.Concurrency, "concurrency", 0, "most resources to work on at once (default automatic)")
	f.IntVar(&r.StackConcurrency, "stack-concurrency", 0, "most unrelated stacks to work on at once (default automatic)")
	f.StringArrayVar((*[]string)(&r.ResourceWarnAfter), "resource-warn-after", nil, "warn about a resource that takes over `[Type=]duration`; repeatable")
	f.StringArrayVar((*[]string)(&r.ResourceTimeout), "resource-timeout", nil, "fail a resource that takes over `[Type=]duration`; repeatable")
}

// writeOutputs writes the file as the CDK CLI does: by stack and output name, with every value
// a string, and without the stacks that have none.
func writeOutputs(file string, run *events.Run) error {
	if file == "" {
		return nil
	}
	outputs := map[string]map[string]string{}
	for _, s := range run.Stacks {
		if len(s.Outputs) == 0 || strings.Contains(s.Stack, "~") {
			continue
		}
		key := outputsKey(s, run.Stacks)
		outputs[key] = map[string]string{}
		for name, raw := range s.Outputs {
			outputs[key][name] = plain(raw)
		}
	}
	return writeJSON(file, outputs)
}

// outputsKey is a stack's name, or <account>/<region>/<name> if a run that names accounts has that name more than once.
func outputsKey(s events.StackResult, all []events.StackResult) string {
	isNamesake := func(other events.StackResult) bool {
		return other.Stack == s.Stack && (other.Account != s.Account || other.Region != s.Region)
	}
	if s.Account != "" && slices.ContainsFunc(all, isNamesake) {
		return s.Account + "/" + s.Region + "/" + s.Stack
	}
	return s.Stack
}

// plain is a JSON string's content, or any other value's JSON.
func plain(raw json.RawMessage) string {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // text stays as it is unless raw is a string
	return text
}

// writeJSON writes a file, and the folders that it lies in.
func writeJSON(file string, v any) error {
	err := os.MkdirAll(filepath.Dir(file), 0o777)
	var f *os.File
	if err == nil {
		f, err = os.Create(file)
	}
	if err == nil {
		err = errors.Join(engine.Printer{Out: f}.JSON(v), f.Close())
	}
	if err != nil {
		return problem("UNWRITABLE_FILE", "Name a file that you may write to.", "%v", err)
	}
	return nil
}
