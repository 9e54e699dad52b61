//go:build !windows

package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// atTerminal starts a command on a terminal, and gives its keyboard.
func (u *user) atTerminal(args ...string) (*process, *os.File) {
	p := u.command(args...)
	p.cmd.Stdout, p.cmd.Stderr = nil, nil
	terminal := must(pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 24, Cols: 80}))
	go func() {
		_, _ = io.Copy(&p.stdout, terminal) // it ends with an error once the process has gone
		_, _ = p.cmd.Wait(), terminal.Close()
		close(p.ended)
	}()
	u.Cleanup(func() { <-p.ended })
	return p, terminal
}

func TestOnlyYesAtThePromptRecreates(t *testing.T) {
	// R58, R61, R62, R63
	u := newUser(t).withCloud().app("App", `{"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}}`)
	u.run(0, "deploy")
	recreate := []string{"deploy", "--recreate-via-cc-api", "Topic"}
	u.run(1, recreate...).says("CONFIRMATION_REQUIRED")
	for _, typed := range []string{"\n", "n\n", "yep\n", "\x04", "\x03"} {
		p, keyboard := u.atTerminal(recreate...)
		p.says("Topic", "[SDK → CC]", "Continue? (y/N): ")
		must(keyboard.WriteString(typed))
		p.exits(1).neverSays("deleted ", "Cancelling")
	}
	u.run(0, "state", "resources", "App").says(" sdk ")
	p, keyboard := u.atTerminal(recreate...)
	p.says("Continue? (y/N): ")
	must(keyboard.WriteString(" Yes \n"))
	p.exits(0)
	u.run(0, "state", "resources", "App").says(" cc-api ")

	agreed := u.run(0, "deploy", "--recreate-via-sdk-provider", "Topic", "--yes").says("Warning")
	equal(t, "times that the plan is shown", strings.Count(agreed.stderr.String(), "[CC → SDK]"), 1)
	u.run(0, "state", "resources", "App").says(" sdk ")
}

func TestATerminalShowsWhatIsRunning(t *testing.T) {
	const green, erase = "\x1b[32m", "\x1b[2K"
	for variable, c := range map[string]struct{ want, never []string }{
		"TERM=xterm": {[]string{"1 running", green, erase}, nil},
		"NO_COLOR=1": {[]string{"1 running", erase}, []string{green, "\x1b[0m"}},
		"TERM=dumb":  {nil, []string{"\x1b"}},
	} {
		t.Run(variable, func(t *testing.T) {
			u := newUser(t).withCloud().app("App", queueThenGreeting)
			u.env = append(u.env, variable)
			reached, release := u.hold("PutParameter")
			p, _ := u.atTerminal("deploy")
			p.reaches(reached).says("App/Queue").says(c.want...)
			release()
			p.exits(0).says("Deploy succeeded").neverSays(c.never...)
		})
	}
}

func TestAProfileThatNeedsMFAAsksForTheCode(t *testing.T) {
	u := newUser(t).withCloud()
	u.write("config", `[profile admin]
role_arn = arn:aws:iam::123456789012:role/admin
mfa_serial = arn:aws:iam::123456789012:mfa/me
source_profile = admin
aws_access_key_id = mine
aws_secret_access_key = mine
`)
	// The SDK assumes a profile's role before it reads AWS_ENDPOINT_URL.
	u.env = append(u.env, "AWS_CONFIG_FILE=config", "AWS_ENDPOINT_URL_STS="+u.cloud.URL())
	assumed := u.watch("AssumeRole")
	u.run(1, "state", "info", "--profile", "admin").says("CREDENTIALS_ERROR")
	u.run(1, "state", "info", "--profile", "nonesuch").says("CREDENTIALS_ERROR", "nonesuch")
	p, keyboard := u.atTerminal("state", "info", "--profile", "admin")
	p.says("MFA code: ")
	must(keyboard.WriteString("246810\n"))
	p.exits(0)
	equal(t, "the code was sent", strings.Contains(assumed.String(), "TokenCode=246810"), true)

	u.run(0, "state", "info", "--role-arn", "arn:aws:iam::123456789012:role/deployer")
	equal(t, "--role-arn was assumed", strings.Contains(assumed.String(), "role%2Fdeployer"), true)
}

func TestAPurgeAsksOnlyAtATerminal(t *testing.T) {
	// S14
	u := exposedUser(t)
	for _, typed := range []string{"\n", "n\n"} {
		p, keyboard := u.atTerminal("scrub", "--purge-history")
		p.says("deletes for good", "Continue? (y/N): ")
		must(keyboard.WriteString(typed))
		p.exits(2).neverSays(password)
	}
	p, _ := u.atTerminal("scrub")
	p.exits(0).says("2 values scrubbed").neverSays("Continue?")
	p, keyboard := u.atTerminal("scrub", "--purge-history")
	p.says("Continue? (y/N): ")
	must(keyboard.WriteString("y\n"))
	p.exits(0).says("1 earlier version deleted")
}

func TestAPurgeGoesAheadWithoutATerminal(t *testing.T) {
	exposedUser(t).run(0, "scrub", "--purge-history").says("2 values scrubbed, 1 earlier version deleted")
}

func TestATerminalAsksForEachWaveAndSaysWhatTheEarlierOnesDid(t *testing.T) {
	u := newUser(t).withCloud().stages().trust()
	u.env = append(u.env, "TERM=dumb")
	p, keyboard := u.atTerminal("deploy", "--wave", "Dev/*", "--wave", "Prod/*", "--require-approval", "any-change")
	p.says("Wave 2 (Prod/*) has not begun\r\nContinue?")
	must(keyboard.WriteString("y\n"))
	p.says("Plan for wave 2 of 2", "Wave 1 (Dev/*) succeeded: 1 created in ", "Wave 2 (Prod/*) needs approval\r\nContinue?")
	must(keyboard.WriteString("n\n"))
	p.exits(1).says("which stopped the run")
	u.run(0, "state", "resources", "App")
	u.run(1, "state", "resources", "App", "--account", prodAccount)
}

func TestASaveWithdrawsAWatchsQuestion(t *testing.T) {
	// G2
	u := newUser(t).withCloud().watchable("", "App", greetingAndTable)
	p, keyboard := u.atTerminal("watch")
	p.rests(1)
	u.save("src/App.json", greeting)
	p.says("loses data", "Continue? (y/N): ")
	u.save("src/App.json", greetingOf("second"))
	p.says("a file has changed since this plan").saysTimes(2, "Continue? (y/N): ")
	equal(t, "the table", u.hasOrders(), true)
	u.greets("hello")
	must(keyboard.WriteString("y\n"))
	p.rests(3).stops()
	equal(t, "the table after a yes", u.hasOrders(), false)
	u.greets("second")
}
