package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// job is what the flags of a command that starts a run add up to.
type job struct {
	engine.Job
	app          *app // nil if the command works on state alone
	appName      string
	parameters   []string
	json         bool
	detach       bool
	buildsAtOnce int

	warned []events.Problem // already shown with the plan
	notice string           // says below the plan why it needs approval, or would have
	// outdated, once closed, withdraws a question about the plan. It is nil outside a watch.
	outdated <-chan struct{}
}

// newJob sets cmd up to run a command. cmd's RunE may be replaced.
func (c *cli) newJob(cmd *cobra.Command, command events.Command) *job {
	j := &job{Job: engine.Job{Request: events.Request{Command: command}}}
	addAccounts(cmd.Flags(), &j.Request.Account)
	cmd.RunE = func(cmd *cobra.Command, stacks []string) error {
		run, err := c.run(cmd, j, stacks)
		if err != nil {
			return err
		}
		return c.conclude(j, run)
	}
	return j
}

// withApp adds the flags that name a cloud assembly.
func (j *job) withApp(cmd *cobra.Command) *job {
	j.app = new(app)
	j.app.addFlags(cmd)
	cmd.ValidArgsFunction = j.completeStacks
	return j
}

// addRunFlags adds the flags that every run has.
func (j *job) addRunFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&j.Request.LockTimeout, "lock-timeout", "", "how long a direct run queues behind another, as a `duration` (default 10m)")
	f.StringVar(&j.appName, "app-name", "", "with --pipeline, the `name` of the app that owns the stacks (default this folder's name)")
	f.BoolVar(&j.detach, "detach", false, "with --pipeline, print the run's id once it has started, and leave")
	f.BoolVar(&j.json, "json", false, "print only the run's record, as JSON")
}

// complete adds the arguments to the job, and checks its options.
func (c *cli) complete(cmd *cobra.Command, j *job, stacks []string) (err error) {
	if j.Request.Parameters, err = events.ParsePairs(j.parameters); err != nil {
		return usage(cmd, "--parameters: %v", err)
	}
	// It would be quoted as an unknown stack, and may be a secret.
	if len(j.parameters) > 0 && slices.ContainsFunc(stacks, func(name string) bool { return strings.Contains(name, "=") }) {
		return usage(cmd, "--parameters takes one Key=Value; repeat the flag for several")
	}
	j.Request.Stacks, j.Request.Yes = stacks, c.yes || c.target.local
	if len(stacks) == 0 && namesStacks(j.Request.Waves) {
		j.Request.All = true
	}
	return j.Check()
}

// prepare completes the job, connects, and synthesizes the app.
func (c *cli) prepare(cmd *cobra.Command, j *job, stacks []string) (s session, err error) {
	if err := c.complete(cmd, j, stacks); err != nil {
		return s, err
	}
	if j.app != nil {
		if err := j.app.resolve(cmd); err != nil {
			return s, err
		}
	}
	if s, err = c.connect(cmd.Context()); err == nil && j.app != nil {
		j.App, err = c.assembly(cmd.Context(), j.app, s.Location().Account, s.Location().Region)
	}
	return s, err
}

// run carries a job out in whichever way the flags say, and shows its progress.
func (c *cli) run(cmd *cobra.Command, j *job, stacks []string) (*events.Run, error) {
	origin := j.findOrigin(cmd.Context())
	s, err := c.prepare(cmd, j, stacks)
	if err != nil {
		return nil, err
	}
	j.Request.Origin = origin()
	if s.pipeline != nil {
		return c.submit(cmd.Context(), s.pipeline, j)
	}
	return c.runHere(cmd.Context(), s, j)
}

// runHere carries a prepared job out in this process, and adds to the run what was only simulated.
func (c *cli) runHere(ctx context.Context, s session, j *job) (*events.Run, error) {
	run, err := c.direct(ctx, s.Engine, j)
	if err == nil && j.app != nil {
		for _, key := range j.app.standIns {
			run.Simulated = append(run.Simulated, "the lookup "+key+" got a stand-in")
		}
	}
	if err == nil && s.sandbox != nil {
		for _, name := range s.sandbox.Placeholders() {
			if !slices.ContainsFunc(run.Simulated, func(text string) bool { return strings.Contains(text, name) }) {
				run.Simulated = append(run.Simulated, name+" was a placeholder")
			}
		}
		if prepared := preparedBySandbox(run.Accounts); prepared != "" {
			run.Simulated = append(run.Simulated, prepared)
		}
		run.Simulated = append(run.Simulated, "AWS itself: this ran on a throwaway sandbox, and no account was changed")
	}
	return run, err
}

func (c *cli) direct(ctx context.Context, e *engine.Engine, j *job) (run *events.Run, err error) {
	p := c.startProgress()
	defer p.stop()
	if c.target.local {
		done := rehearsesBuilds(j)
		defer func() { done(run) }()
	} else {
		defer c.builds(j, p.say)()
	}
	p.waves = newWaveLog(j.Request.Waves)
	direct, planned := j.Job, j.Planned
	direct.Planned = func(plan *events.Plan) {
		if planned != nil {
			planned(plan)
		}
		p.say(func() {
			p.waves.planned(plan)
			p.accounts = p.waves.run.Accounts
			c.showWave(plan, p.waves.run.Waves)
			c.showPlan(j, plan)
			if j.notice != "" {
				c.log.Linef("%s", j.notice)
			}
		})
	}
	direct.Observe, direct.Delayed, direct.Waiting, direct.Cancel = p.observe, p.delayed, p.waiting, c.interrupted
	if isTerminal(os.Stdin) {
		direct.Confirm = func(*events.Plan) bool {
			p.say(func() { c.log.Question(&p.waves.run) })
			return p.ask(func() bool { return c.confirm(j.outdated) })
		}
	}
	if j.Request.Command == events.Scrub {
		direct.Confirm = c.purgeConfirmation(p)
	}
	defer c.drain()()
	return local.Run(ctx, e, direct)
}

// uploadName is the app that the job is uploaded as.
func (j *job) uploadName() string {
	folder, _ := os.Getwd() // without one, the pipeline asks for a name
	return cmp.Or(j.appName, filepath.Base(folder))
}

func (c *cli) submit(ctx context.Context, pipeline *engine.Pipeline, j *job) (*events.Run, error) {
	name := j.uploadName()
	c.log.Linef("Uploading as the app %s", name)
	// From here a run may start, so a signal must not leave it running unseen.
	defer c.drain()()
	j.Cancel = c.interrupted
	done := c.builds(j, inTurn())
	id, err := pipeline.Submit(ctx, name, j.Job)
	done()
	if p, ok := errors.AsType[*events.Problem](err); ok && p.Code == "UPLOAD_INTERRUPTED" {
		c.log.Error(err)
		return nil, exitInterrupted
	} else if err != nil {
		return nil, err
	}
	if j.detach {
		c.log.Linef("Run %[1]s has started. To watch it: stackrun runs follow %[1]s%[2]s", id, c.target.repeated())
		return pipeline.Run(ctx, id)
	}
	c.log.Linef("Run %s has started", id)
	return c.follow(ctx, pipeline.Engine, j, id)
}

// showPlan shows a dry run's plan in full, and otherwise what a person should know of it.
func (c *cli) showPlan(j *job, plan *events.Plan) {
	recreates := slices.ContainsFunc(plan.All(), func(s events.StackPlan) bool {
		return slices.ContainsFunc(s.Changes, func(c events.Change) bool { return c.Replacement == events.Recreated })
	})
	changes := len(plan.Imports) > 0 || slices.ContainsFunc(plan.All(), func(s events.StackPlan) bool { return len(s.Changes) > 0 })
	switch {
	case plan.Command == events.Scrub && (j.Request.DryRun || c.target.pipeline == ""):
		return // its summary lists the findings
	case j.Request.DryRun && j.json:
		c.log.Diff(plan)
	case j.Request.DryRun:
		c.out.Diff(plan)
	case changes || plan.Command == events.GC:
		if recreates && j.Request.Yes && c.target.pipeline == "" {
			c.log.Linef("Warning: --yes agrees to delete resources and create them again.")
		}
		c.log.Review(plan)
	default:
		return
	}
	c.log.Linef("")
	j.warned = append(j.warned, plan.Warnings...)
}

// confirm asks until a line is typed, a signal arrives or a saved file withdraws the question. outdated is nil outside a watch.
func (c *cli) confirm(outdated <-chan struct{}) bool {
	typed := c.nextLine()
	_, _ = fmt.Fprint(c.log.Out, "Continue? (y/N): ")
	select {
	case answer := <-typed:
		c.typed = nil
		c.log.Linef("")
		return answer == "y" || answer == "yes"
	case <-outdated:
		c.log.Linef("no, as a file has changed since this plan was made")
		return false
	case <-c.interrupted:
		c.log.Linef("")
		return false
	}
}

// nextLine gives the next line that is typed. A withdrawn question's read cannot be stopped, so it serves the next
// question, unless it has ended: a late answer to one plan is no answer to another.
func (c *cli) nextLine() <-chan string {
	if stillReading := c.typed != nil && len(c.typed) == 0; stillReading {
		return c.typed
	}
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of input is a no
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	c.typed = typed
	return typed
}

// conclude prints how a run ended, and gives its exit status.
func (c *cli) conclude(j *job, run *events.Run) error {
	if j.detach {
		return c.showStarted(j, run)
	}
	summary := *run
	summary.Warnings = slices.DeleteFunc(slices.Clone(run.Warnings), func(p events.Problem) bool { return slices.Contains(j.warned, p) })
	out := c.out
	if j.json {
		if err := c.out.JSON(run); err != nil {
			return err
		}
		out = c.log
	}
	if run.DryRun {
		summary.Stacks = nil // the plan has said what would happen to them
	}
	out.Summary(&summary)
	if run.ExitCode != 0 {
		return exitStatus(run.ExitCode)
	}
	return nil
}

// showStarted prints what a script needs in order to come back to a run.
func (c *cli) showStarted(j *job, run *events.Run) error {
	if j.json {
		return c.out.JSON(run)
	}
	c.out.Linef("%s", run.ID)
	return nil
}

// completeStacks offers the stacks of the last synthesis, since running the app would be slow.
func (j *job) completeStacks(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	settings, _ := readSettings()
	var names []string
	for _, source := range []string{cmp.Or(j.app.source, settings.App), cmp.Or(j.app.output, settings.Output)} {
		stacks, _ := engine.Job{App: source, Request: events.Request{All: true}}.Stacks()
		for _, s := range stacks {
			names = append(names, s.Name)
		}
		if len(names) > 0 {
			break
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
