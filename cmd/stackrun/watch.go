package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/cmd/stackrun/internal/saves"
	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

func (c *cli) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [stack...]",
		Short: "Deploy whenever a file is saved, and stream the functions' logs",
		Long: `Synthesize and deploy the app now, and again whenever one of its files changes, until you
interrupt. In between, print what the stacks' Lambda functions log.

"include" and "exclude" under "watch" in cdk.json say which files count, as for the CDK CLI.
Each deploy is an ordinary one, so it leaves no drift. A failure is shown, and the watch goes on.

A deploy that would lose data asks first, and without a terminal is refused, unless you pass
--yes. Any other goes ahead, unless you pass --require-approval.`,
		Example: `  stackrun watch
  stackrun watch 'Dev/*' --no-logs
  stackrun watch --local`,
	}
	d := c.newDeploy(cmd)
	d.watches = true
	for _, name := range singleDeployFlags {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

// watch is the state of `stackrun watch`. A round is one synthesis and its deploy.
type watch struct {
	*deploy
	cmd *cobra.Command
	// session serves every round, so that later ones find its connections and caches warm.
	session session
	// given is the app as the flags name it, and first the settings that the session was made with.
	given app
	first settings

	files *saves.Watcher
	rules saves.Rules

	// screen keeps functions' logs out of a deploy's progress.
	screen sync.Mutex
	// deployed tells the stream of logs of each run. It is nil if there is no stream.
	deployed chan *events.Run
}

// save is the outcome of a wait for changes.
type save struct {
	happened chan struct{} // closed once the rest is set
	files    []string
	err      error
}

func (d *deploy) watch(cmd *cobra.Command, stacks []string) error {
	w := &watch{deploy: d, cmd: cmd, given: *d.job.app, files: saves.New(os.Stdout, os.Stderr)}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	if err := w.start(ctx, stacks); err != nil {
		return err
	}
	for {
		next, err := w.round(ctx)
		if err != nil {
			return err
		}
		select {
		case <-w.interrupted:
		case <-next.happened:
		}
		switch {
		case w.isInterrupted():
			return nil
		case next.err != nil:
			return unwatchable(next.err)
		}
		w.log.Linef("")
		w.log.Headingf("Changed: %s", someOf(next.files))
	}
}

// start refuses what no save could mend, and connects.
func (w *watch) start(ctx context.Context, stacks []string) (err error) {
	if err := w.checkWatchFlags(w.cmd); err != nil {
		return err
	}
	if err := w.askWhileWatching(w.cmd, w.job, w.level); err != nil {
		return err
	}
	if err := w.complete(w.cmd, w.job, stacks); err != nil {
		return err
	}
	if w.first, err = readSettings(); err != nil {
		return err
	}
	if err := w.reconfigure(); err != nil {
		return err
	}
	if w.session, err = w.connect(ctx); err != nil {
		return err
	}
	if w.cdk.logs && !w.cdk.noLogs && !w.target.local { // a sandbox runs no function
		w.deployed = make(chan *events.Run, 16)
		go w.session.StreamLogs(ctx, w.deployed, engine.LogReader{Show: w.showLogs, Say: w.sayBetweenDeploys})
	}
	return nil
}

// reconfigure reads cdk.json and the saved context again. If they are wrong, the same files stay watched.
func (w *watch) reconfigure() error {
	now, err := rereadSettings()
	if err != nil {
		return err
	}
	if now.Profile != w.first.Profile || now.stateBucket() != w.first.stateBucket() {
		return problem("INVALID_SETTINGS", "Start the watch again.", "cdk.json names another profile or state bucket than when the watch began")
	}
	a := w.job.app
	*a = w.given
	if err := a.resolve(w.cmd); err != nil {
		return err
	}
	if !a.command {
		return problem("USAGE_ERROR", "Give the command that synthesizes the app, in cdk.json or with --app.",
			"%s is already synthesized, so no save would change it", a.source)
	}
	if err := w.configure(w.cmd, now); err != nil {
		return err
	}
	include, exclude, err := now.watchPatterns()
	if err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return unwatchable(err)
	}
	rules, err := saves.NewRules(root, include, exclude, []string{cmp.Or(a.output, now.Output), "cdk.out", "cdk.context.json", w.outputsFile})
	if err != nil {
		return problem("INVALID_SETTINGS", "Correct the file.", `cdk.json: under "watch", %v`, err)
	}
	w.rules = rules
	return nil
}

// round shows what goes wrong with the app or its deploy. It returns only an error that ends the watch.
func (w *watch) round(ctx context.Context) (*save, error) {
	// The files are noted before any is read, so that no save falls between the two.
	before := w.rules
	watched, err := w.files.Begin(ctx, before)
	failure := w.reconfigure()
	if err == nil && !w.rules.Equal(before) {
		watched, err = w.files.Begin(ctx, w.rules)
	}
	if err != nil {
		return nil, unwatchable(err)
	}
	began, origin := time.Now(), w.job.findOrigin(ctx)
	if failure == nil {
		at := w.session.Location()
		w.job.App, failure = w.assembly(ctx, w.job.app, at.Account, at.Region)
	}
	if w.isInterrupted() {
		return nil, exitInterrupted
	}
	synthesized := time.Now()
	next := &save{happened: make(chan struct{})}
	go func() {
		defer close(next.happened)
		next.files, next.err = w.files.Changed(ctx, synthesized)
	}()

	w.screen.Lock()
	defer w.screen.Unlock()
	if failure == nil {
		w.job.Request.Origin, w.job.outdated = origin(), next.happened
		w.job.warned, w.job.notice = nil, "" // they were of the last plan
		failure = w.deployOnce(ctx)
		w.log.Linef("Synthesis took %.1fs, and the deploy %.2fs.", synthesized.Sub(began).Seconds(), time.Since(synthesized).Seconds())
	}
	if w.isInterrupted() {
		return next, failure
	}
	if _, isShown := errors.AsType[exitStatus](failure); failure != nil && !isShown {
		w.log.Error(failure)
	}
	signal.Reset(syscall.SIGPIPE) // a deploy outlives the reader of its output, but a watch must not go on unseen
	w.sayWatching(watched)
	return next, nil
}

func (w *watch) deployOnce(ctx context.Context) error {
	run, err := w.runHere(ctx, w.session, w.job)
	if err != nil {
		return err
	}
	select {
	case w.deployed <- run:
	default: // there is no stream, or it is stuck and a deploy must not wait for it
	}
	return w.finish(run)
}

func (w *watch) sayWatching(files int) {
	switch files {
	case 0:
		w.log.Linef(`Warning: no file matches "watch" in cdk.json so far. Press Ctrl-C to stop.`)
	case 1:
		w.log.Linef("Watching 1 file. Press Ctrl-C to stop.")
	default:
		w.log.Linef("Watching %d files. Press Ctrl-C to stop.", files)
	}
}

func (w *watch) showLogs(entries []engine.LogEvent) {
	w.screen.Lock()
	defer w.screen.Unlock()
	home := w.session.Location()
	for _, e := range entries {
		source := e.Function
		if e.Region != home.Region {
			source += " " + e.Region
		}
		if e.Account != home.Account {
			source += " " + e.Account
		}
		w.showLogLines(e.Time.Local().Format(time.TimeOnly)+" ["+source+"]", e.Message)
	}
}

func (w *watch) sayBetweenDeploys(format string, args ...any) {
	w.screen.Lock()
	defer w.screen.Unlock()
	w.log.Linef(format, args...)
}

func unwatchable(err error) error {
	return problem("WATCH_FAILED", `Exclude large folders under "watch" in cdk.json, or raise the system's limit: `+
		"fs.inotify.max_user_watches and max_user_instances on Linux, ulimit -n on macOS.", "%v", err)
}

func someOf(files []string) string {
	const most = 3
	if len(files) <= most {
		return strings.Join(files, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(files[:most], ", "), len(files)-most)
}
