//go:build !windows

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

// watchable gives the user an app that copies src into its assembly, and fails while there is a src/broken.
func (u *user) watchable(settings string, templates ...string) *user {
	u.app(templates...)
	must(0, os.Rename(filepath.Join(u.folder, "cdk.out"), filepath.Join(u.folder, "src")))
	u.write("app.sh", `if [ -e src/broken ]; then echo "syntax error"; exit 3; fi; cp src/*.json "$CDK_OUTDIR"; printf %s "$CDK_CONTEXT_JSON" > .context`)
	u.write("cdk.json", `{`+settings+`"app": "sh app.sh"}`)
	return u
}

// save writes a file at one stroke, as many editors do.
func (u *user) save(file, text string) {
	u.write(".saving", text)
	must(0, os.Rename(filepath.Join(u.folder, ".saving"), filepath.Join(u.folder, file)))
}

func greetingOf(text string) string { return strings.Replace(greeting, "hello", text, 1) }

func (p *process) times(text string) int {
	return strings.Count(p.stdout.String()+p.stderr.String(), text)
}

// saysTimes waits until the process has printed a text so often.
func (p *process) saysTimes(n int, text string) *process {
	p.Helper()
	for p.times(text) < n {
		select {
		case <-p.ended:
			p.Fatalf("want %q %d times from %v", text, n, p)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return p
}

// rests waits for the end of a watch's nth round.
func (p *process) rests(n int) *process {
	p.Helper()
	return p.saysTimes(n, "Press Ctrl-C to stop")
}

func (p *process) stops() *process {
	p.Helper()
	return p.signal(syscall.SIGINT).exits(0)
}

func TestAWatchDeploysEachSaveAndOutlivesFailures(t *testing.T) {
	u := newUser(t).withCloud().watchable(`"watch": {"exclude": "notes"}, "outputsFile": "outputs.json", `, "App", greeting)
	p := u.command("watch", "--hotswap").start().rests(1).says("Synthesis took", "Watching 4 files")
	u.greets("hello")

	for _, ignored := range []string{"notes/todo.md", "node_modules/m/index.js", ".git/HEAD", "cdk.context.json"} {
		u.write(ignored, `{"looked-up": 1}`)
	}
	u.save("src/App.json", greetingOf("second"))
	p.rests(2).says("Changed: src/App.json\n")
	u.greets("second")
	if !strings.Contains(u.read("outputs.json"), "second") || !strings.Contains(u.read(".context"), "looked-up") {
		t.Errorf("the round wrote %s, and was given %s", u.read("outputs.json"), u.read(".context"))
	}

	u.save("src/broken", "")
	p.rests(3).says("syntax error", "SYNTH_FAILED")
	u.save("src/App.json", greetingOf("third"))
	p.rests(4)
	u.greets("second")

	u.deny("PutParameter")
	must(0, os.Remove(filepath.Join(u.folder, "src/broken")))
	p.rests(5).says("Deploy failed")
	u.intercept.Store(nil)
	u.save("src/App.json", greetingOf("third")) // unchanged, for another try
	p.rests(6).stops()
	u.greets("third")
	equal(t, "rounds", p.times("Synthesizing"), 6)
	equal(t, "notes on hotswap", p.times("leaves no drift"), 1)
	u.run(0, "drift", "App").says("No drift.")
}

func TestSavesDuringADeployLeadToOneMore(t *testing.T) {
	u := newUser(t).withCloud().watchable("", "App", greeting)
	reached, release := u.hold("PutParameter")
	p := u.command("deploy", "--watch").start().reaches(reached)
	for i := range 5 {
		u.save("src/App.json", greetingOf(fmt.Sprint("save ", i)))
	}
	release()
	p.rests(2)
	u.greets("save 4")
	u.save("src/last", "")
	p.says("Changed: src/last\n").rests(3).stops()
	equal(t, "rounds", p.times("Synthesizing"), 3)
}

func TestAWatchFollowsItsSettingsAsTheyChange(t *testing.T) {
	u := newUser(t).withCloud().watchable(`"watch": {"include": "cdk.json"}, `, "App", greeting)
	p := u.command("watch").start().rests(1).says("Watching 1 file.")
	for i, c := range []struct{ settings, want string }{
		{`"watch": {"include": 7}`, `"include" under "watch" must be a string or a list`},
		{`"watch": {"exclude": ["[a"]}`, `"[a" is no valid pattern`},
		{`"watch": []`, `"watch" must be an object`},
		{`"profile": "prod"`, "another profile"},
		{`"watch": {"include": ["cdk.json", "text"]}, "build": "sed -i.old s/hello/built/ src/App.json"`, "1 updated"},
	} {
		u.save("cdk.json", `{"app": "sh app.sh", `+c.settings+`}`)
		p.rests(i + 2).says(c.want)
	}
	u.greets("built")
	u.save("text", "")
	p.says("Changed: text\n").rests(7).stops()
}

func TestAWatchKeepsOneSandbox(t *testing.T) {
	u := newUser(t).watchable("", "App", greeting)
	p := u.command("watch", "--local").start().rests(1).says("1 created", "throwaway sandbox")
	u.save("src/App.json", greetingOf("second"))
	p.rests(2).says("1 updated", "App.Said = second").stops()
}

func TestASignalEndsAWatchAsItDoesADeploy(t *testing.T) {
	u := newUser(t).withCloud().watchable("", "App", queueThenGreeting)
	created, release := u.hold("CreateQueue")
	p := u.command("watch").start().reaches(created).signal(syscall.SIGINT).says("Cancelling")
	release()
	p.exits(1).says("Deploy was cancelled").neverSays("Watching")
	u.greets(absent)
	u.run(0, "deploy", "--lock-timeout", "0s", "--hotswap-fallback", "--no-logs").says("1 created, 1 unchanged", "leaves no drift")
	u.command("watch", "-a", "echo thinking; exec sleep 600").start().says("thinking\n").signal(syscall.SIGTERM).exits(130)
}

const greetingAndTable = `{"Resources": {
	"Greeting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/greeting", "Type": "String", "Value": "hello"}},
	"Orders": {"Type": "AWS::DynamoDB::Table", "Properties": {"TableName": "orders", "BillingMode": "PAY_PER_REQUEST",
		"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}]}}}}`

func (u *user) hasOrders() bool {
	_, err := dynamodb.NewFromConfig(u.cloud.Config()).DescribeTable(u.Context(), &dynamodb.DescribeTableInput{TableName: new("orders")})
	return err == nil
}

func TestAnUnattendedWatchLosesNoData(t *testing.T) {
	u := newUser(t).withCloud().watchable("", "App", greetingAndTable)
	p := u.command("watch", "--require-approval", "never").start().rests(1)
	u.save("src/App.json", greeting)
	p.rests(2).says("loses data", "CONFIRMATION_REQUIRED")
	u.save("src/App.json", greetingAndTable)
	p.rests(3).says("2 unchanged").stops()
	equal(t, "notices", p.times("needs approval"), 1)
	u.save("src/App.json", greeting)
	equal(t, "the table", u.hasOrders(), true)
	u.command("watch", "--yes").start().rests(1).stops()
	equal(t, "the table after --yes", u.hasOrders(), false)
}

func TestAWatchEndsAfterItsDeployIfNobodyReadsItsOutput(t *testing.T) {
	u := newUser(t).withCloud().watchable("", "App", greeting)
	reader, writer, err := os.Pipe()
	must(0, err)
	defer writer.Close() //nolint:errcheck // the test is over
	reached, release := u.hold("PutParameter")
	p := u.command("watch")
	p.cmd.Stdout, p.cmd.Stderr = writer, writer
	p.start().reaches(reached)
	must(0, reader.Close())
	release()
	<-p.ended
	equal(t, "how it ended", p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGPIPE)
	u.run(0, "deploy", "--lock-timeout", "0s").says("1 unchanged")
}
