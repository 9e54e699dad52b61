//go:build !windows

package main

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func (p *process) signal(s syscall.Signal) *process {
	must(0, p.cmd.Process.Signal(s))
	return p
}

func TestAKilledDeployIsFinishedByTheNextWithOneOfEachResource(t *testing.T) {
	// G1, T18. Nobody unlocks, so this waits for the lease to expire.
	u := newUser(t).withCloud()
	created, release := u.hold("CreateQueue")
	u.command("deploy", "-a", workload("serverless")).start().reaches(created).says("created").signal(syscall.SIGKILL).exits(-1)
	release()
	queues := u.queues()
	u.run(0, "deploy", "-a", workload("serverless"))
	u.holdsServerless(u.cloud.Config())
	equal(t, "the queue whose creation was never confirmed", u.queues(), queues)
	runs := printed[[]events.Run](u.run(0, "runs", "list", "--json"))
	equal(t, "statuses", []events.Status{runs[0].Status, runs[1].Status}, []events.Status{events.Succeeded, events.Failed})
}

func TestTheFirstSignalDrainsReleasesAndDoesNotRollBack(t *testing.T) {
	// D43
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t).withCloud().app("App", queueThenGreeting)
			created, release := u.hold("CreateQueue")
			p := u.command("deploy").start().reaches(created).signal(signal).says("Cancelling")
			release()
			p.exits(1).says("Deploy was cancelled")
			u.greets(absent)
			equal(t, "queues", len(u.queues()), 1)
			u.run(0, "deploy", "--lock-timeout", "0s").says("1 created, 1 unchanged")
			u.greets("hello")
		})
	}
}

func TestTheSecondSignalLeavesAtOnce(t *testing.T) {
	// D43, T18
	u := newUser(t).withCloud().app("App", queueThenGreeting)
	created, release := u.hold("CreateQueue")
	p := u.command("deploy").start().reaches(created)
	u.run(1, "deploy", "--lock-timeout", "1s").says("Waiting for run", "LOCK_ERROR")
	p.signal(syscall.SIGINT).says("Cancelling").signal(syscall.SIGINT).exits(130)
	release()
	u.run(0, "force-unlock", "App").says("Took App")
	u.run(0, "force-unlock", "App").says("No run holds")
	u.run(0, "deploy", "--lock-timeout", "0s")
	equal(t, "queues", len(u.queues()), 1)
}

func TestASignalCancelsTheRunThatTheCommandStartedButNotOneItOnlyFollows(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	started := u.command("deploy", "--pipeline", "stackrun").start().says("Waiting for approval")
	u.command("runs", "follow").start().says("Waiting for approval").signal(syscall.SIGINT).exits(130)
	u.command("runs", "follow").start().says("Waiting for approval").signal(syscall.SIGTERM).exits(130)
	u.waitingRun()
	started.signal(syscall.SIGINT).exits(1).says("was cancelled")
	u.greets(absent)
}

func TestAnInterruptedUploadSaysThatARunMayStillStart(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	uploading := make(chan struct{})
	u.intercept.Store(new(func(call sandbox.Call, next http.Handler) http.Handler {
		if !strings.HasPrefix(call.Path, "/stackrun-inbox/") {
			return next
		}
		return http.HandlerFunc(func(_ http.ResponseWriter, _ *http.Request) { close(uploading); <-t.Context().Done() })
	}))
	u.command("deploy", "--pipeline", "stackrun").start().reaches(uploading).signal(syscall.SIGINT).exits(130).says("stackrun runs list")
}

func TestASignalStopsSynthesis(t *testing.T) {
	u := newUser(t)
	u.command("deploy", "--local", "-a", "echo thinking; exec sleep 600").start().says("thinking\n").signal(syscall.SIGTERM).exits(130)
}

func TestADeployOutlivesTheReaderOfItsOutput(t *testing.T) {
	u := newUser(t).withCloud().app("App", queueThenGreeting)
	reader, writer, err := os.Pipe()
	must(0, err)
	must(0, reader.Close())
	defer writer.Close() //nolint:errcheck // the test is over
	p := u.command("deploy")
	p.cmd.Stdout, p.cmd.Stderr = writer, writer
	p.start().exits(0)
	u.greets("hello")
}
