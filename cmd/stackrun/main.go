// Command stackrun deploys AWS CDK apps without CloudFormation. It turns flags into a request,
// starts a run, and follows it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

// exitStatus ends a command that has already said why.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	exitFailed      exitStatus = 1
	exitPartial     exitStatus = 2
	exitInterrupted exitStatus = 130
)

// cli is one invocation.
type cli struct {
	// out is for results, and log for progress, questions and errors.
	out, log engine.Printer
	target   target
	yes      bool
	verbose  bool

	// interrupted is closed by the first signal. That also ends the command's context, unless
	// the command has set drains.
	interrupted chan struct{}
	drains      atomic.Bool
	// typed gets the line that the last question waited for. It is nil once that is taken.
	typed chan string
}

func main() {
	cobra.EnableCommandSorting = false
	c := &cli{out: printer(os.Stdout), log: printer(os.Stderr), interrupted: make(chan struct{})}
	ctx := c.watchSignals()
	err := c.root().ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil, errors.As(err, &status):
	case ctx.Err() != nil:
		status = exitInterrupted
	default:
		c.log.Error(err)
		status = exitFailed
	}
	os.Exit(int(status))
}

func (c *cli) watchSignals() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		close(c.interrupted)
		if !c.drains.Load() {
			cancel()
		}
		<-signals
		os.Exit(int(exitInterrupted))
	}()
	return ctx
}

// drain keeps the process alive for a run that is under way, until the result is called. The
// first signal then only closes interrupted, and a reader that goes away, as head does, is no
// reason to die.
func (c *cli) drain() (done func()) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c.drains.Store(true)
	return func() { c.drains.Store(false) }
}

func (c *cli) isInterrupted() bool {
	select {
	case <-c.interrupted:
		return true
	default:
		return false
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// redraws reports whether f obeys escape sequences.
func redraws(f *os.File) bool { return isTerminal(f) && os.Getenv("TERM") != "dumb" }

func printer(f *os.File) engine.Printer {
	return engine.Printer{Out: f, Colour: redraws(f) && os.Getenv("NO_COLOR") == ""}
}

func problem(code, next, format string, args ...any) error {
	return &events.Problem{Code: code, Message: fmt.Sprintf(format, args...), Next: next}
}

func usage(cmd *cobra.Command, format string, args ...any) error {
	return problem("USAGE_ERROR", "See `"+cmd.CommandPath()+" --help`.", format, args...)
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "stackrun",
		Short: "Deploy AWS CDK apps without CloudFormation",
		Long: `stackrun deploys AWS CDK apps by calling AWS directly, with no CloudFormation stack.

A command runs in one of three ways:
  directly          in this process, with your AWS credentials (the default)
  --pipeline NAME   in a pipeline in your account, which may ask for approval
  --local           on a throwaway sandbox, with no credentials or network`,
		Example: `  stackrun demo             see a whole tour on a sandbox
  stackrun deploy --local   rehearse the CDK app in this folder
  stackrun bootstrap        prepare your account, once per region
  stackrun deploy           deploy the app`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			c.out.Full, c.log.Full = c.verbose, c.verbose
			return c.checkTarget(cmd, args)
		},
	}
	c.target.addFlags(root.PersistentFlags())
	root.PersistentFlags().BoolVarP(&c.yes, "yes", "y", false, "answer yes instead of asking; a pipeline's approval is still needed")
	root.PersistentFlags().BoolVar(&c.verbose, "verbose", false, "also show all of a plan, when each operation begins, and which state is used")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usage(cmd, "%v", err) })
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Start:", c.demoCommand(), c.localCommand(), c.bootstrapCommand())
	group("Deploy:", c.listCommand(), c.synthCommand(), c.diffCommand(), c.deployCommand(), c.destroyCommand(), c.rollbackCommand(), c.packCommand())
	group("Develop:", c.watchCommand(), c.logsCommand())
	group("Runs:", c.runsCommand(), c.decideCommand(true), c.decideCommand(false), c.cancelCommand())
	group("Rules:", c.policyCommand(), c.freezeCommand(), c.unfreezeCommand())
	group("State:", c.stateCommand(), c.driftCommand(), c.scrubCommand(), c.gcCommand(), c.forceUnlockCommand())
	group("Move:", c.refactorCommand(), c.importCommand(), c.orphanCommand(), c.exportCommand())
	acceptCdkdFlags(root)
	root.AddCommand(c.versionCommand())
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Run, help.RunE = nil, func(_ *cobra.Command, args []string) error {
			topic, rest, _ := root.Find(args) // no command here checks its arguments that early
			topic.InitDefaultHelpFlag()
			return pickCommand(topic, rest)
		}
	}
	polish(root)
	return root
}

// polish gives every command the same manners: flags in the order written, and mistakes in
// the arguments as usage errors.
func polish(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	if cmd.HasSubCommands() {
		cmd.Args, cmd.SuggestionsMinimumDistance, cmd.RunE = cobra.ArbitraryArgs, 2, pickCommand
		cmd.DisableFlagsInUseLine = true
	} else if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) != nil {
				return usage(cmd, "wrong number of arguments; the form is: %s", cmd.UseLine())
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		polish(child)
	}
}

func pickCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usage(cmd, "there is no command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usage(cmd, "there is no command %q", args[0])
}
