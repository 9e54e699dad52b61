//go:build unix

// Acceptance runs the provider suite and the example's whole life on the account that the credentials
// name, removes what they made, and writes a report. `make acceptance` runs it from the project's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/liveaccount"
	"github.com/stackrun/stackrun/engine/internal/provider"
)

type options struct {
	account string
	costly  bool
	// only names the parts to run: "example", or a folder of engine/internal/provider. Empty means all.
	only []string
	// root is the project's folder, and folder is where the ledgers and the report go.
	root, folder string
	progress     io.Writer
}

const examplePart = "example"

func (o options) wants(part string) bool { return len(o.only) == 0 || slices.Contains(o.only, part) }

func main() {
	o := options{root: ".", folder: ".acceptance", progress: os.Stdout}
	flag.StringVar(&o.account, "account", "", "the id of the account, which the credentials must belong to")
	flag.BoolVar(&o.costly, "costly", false, "also run what costs more than cents")
	only := flag.String("only", "", `the parts to run, such as "example sqs iam" (default all)`)
	flag.Parse()
	o.only = strings.Fields(*only)

	// A closed terminal or pipe must not cut the cleanup short.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process, and the next run cleans up
	if err := accept(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, "acceptance:", err)
		os.Exit(1)
	}
}

// run is one use of an account.
type run struct {
	options
	session *cloud.Session
	report  *report
	// The ledgers outlast a killed run. That of the storage is swept last, as the example's destroy needs it.
	resources, storage liveaccount.Ledger
	// stackFile names the example's stack for as long as that may exist.
	stackFile string
}

// accept makes no call but one to STS until it knows that the account is the right one.
func accept(ctx context.Context, o options) error {
	if o.account == "" {
		return errors.New("name the account that this may create and delete resources in: make acceptance ACCOUNT=<id>")
	}
	packages, err := o.suitePackages()
	if err != nil {
		return err
	}
	session, err := liveaccount.Connect(ctx, o.account)
	if err != nil {
		return err
	}
	r := &run{options: o, session: session}
	if r.report, err = newReport(ctx, session, o); err != nil {
		return err
	}
	unlock, err := r.openLedgers()
	if err != nil {
		return err
	}
	defer unlock()

	uninterrupted := context.WithoutCancel(ctx)
	if r.report.check(cleanupSection, "what an earlier run left", func() error { return r.cleanUp(uninterrupted) }) {
		r.liveExample(ctx)
		r.runSuite(ctx, packages)
		r.report.say("Cleaning up. If this is interrupted, the next run finishes it.")
		r.report.check(cleanupSection, "what this run left", func() error { return r.cleanUp(uninterrupted) })
	}
	r.report.interrupted = ctx.Err() != nil

	file := filepath.Join(o.folder, "report.md")
	if err := os.WriteFile(file, []byte(r.report.markdown()), 0o600); err != nil {
		return err
	}
	if !r.report.passed() {
		return fmt.Errorf("%s The report is %s", r.report.summary(), file)
	}
	r.report.say(r.report.summary() + " The report is " + file)
	return nil
}

// openLedgers takes the folder of this account and region. Two runs in it would sweep each other's resources.
func (r *run) openLedgers() (unlock func(), err error) {
	folder, err := filepath.Abs(filepath.Join(r.folder, r.session.Account+"-"+r.session.Region))
	if err != nil {
		return nil, err
	}
	r.resources, r.storage = liveaccount.Ledger(filepath.Join(folder, "resources")), liveaccount.Ledger(filepath.Join(folder, "storage"))
	r.stackFile = filepath.Join(folder, "stack")
	if err := errors.Join(os.MkdirAll(string(r.resources), 0o700), os.MkdirAll(string(r.storage), 0o700)); err != nil {
		return nil, err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = lock.Close() } // it is only read
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		unlock()
		return nil, fmt.Errorf("another run is using %s: %w", folder, err)
	}
	return unlock, nil
}

// cleanUp removes all that the ledgers list. If the example's stack stays, so does its state.
func (r *run) cleanUp(ctx context.Context) error {
	stackErr := r.destroyLeftStack(ctx)
	resourcesErr := r.resources.Sweep(ctx, r.session, provider.SDK())
	if stackErr != nil {
		return errors.Join(stackErr, resourcesErr)
	}
	return errors.Join(resourcesErr, r.storage.Sweep(ctx, r.session, provider.SDK()))
}
