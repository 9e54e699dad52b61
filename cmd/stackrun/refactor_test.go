package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/sandbox"
)

// queuesNamed is a template of queues that nothing tells apart.
func queuesNamed(ids ...string) string {
	for i, id := range ids {
		ids[i] = fmt.Sprintf(`%q: {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": 5}}`, id)
	}
	return `{"Resources": {` + strings.Join(ids, ",") + `}}`
}

func TestRefactorKeepsARenamedQueue(t *testing.T) {
	u := newUser(t).withCloud().app("App", queuesNamed("Jobs"))
	u.run(0, "deploy")
	before := u.queues()
	u.app("App", queuesNamed("Tasks"))
	u.run(1, "diff", "--refactor", "--fail").says("1 to move")
	u.run(0, "diff", "--refactor").says("Jobs", "Tasks", "move")
	u.run(0, "refactor", "--dry-run").says("Jobs", "Tasks", "dry run")
	u.run(1, "refactor").says("CONFIRMATION_REQUIRED")
	u.run(0, "refactor", "--yes").says("1 moved")
	u.run(0, "diff", "--fail").says("No changes")

	u.app("Work", queuesNamed("Tasks"))
	u.run(0, "deploy", "--refactor", "--additional-stack-name", "App").says("1 moved")
	u.run(1, "state", "show", "App").says("STACK_NOT_FOUND")
	u.run(0, "diff", "--fail").says("No changes")
	equal(t, "the queues", u.queues(), before)
}

func TestRefactorTakesMovesFromFlagsAndAFile(t *testing.T) {
	u := newUser(t).withCloud().app("App", queuesNamed("A", "B"))
	u.run(0, "deploy")
	before := u.queues()
	u.app("App", queuesNamed("C", "D"))
	u.run(1, "refactor", "--yes").says("App.A", "App.D", "--move")
	u.write("moves.json", `{"environments": [{"account": "`+sandbox.Account+`", "region": "us-east-1", "resources": {"App.A": "App.D"}}]}`)
	u.run(0, "refactor", "--yes", "--override-file", "moves.json", "--move", "App.B=App.C").says("2 moved")
	u.run(0, "diff", "--fail").says("No changes")
	equal(t, "the queues", slices.Sorted(slices.Values(u.queues())), slices.Sorted(slices.Values(before)))
}

func TestRefactorRefusesFlagsThatMakeNoSense(t *testing.T) {
	u := newUser(t).app("App", queuesNamed("Jobs"))
	u.write("list.json", "[]")
	for want, args := range map[string][]string{
		"From=To":         {"refactor", "--move", "App.A"},
		"both to":         {"refactor", "--move", "App.A=App.B", "--move", "App.A=App.C"},
		"absent.json":     {"refactor", "--override-file", "absent.json"},
		"environments":    {"refactor", "--override-file", "list.json"},
		"need --refactor": {"deploy", "--move", "App.A=App.B"},
	} {
		u.run(1, append(args, "--local")...).says(want)
	}
}

func TestARehearsalTakesRefactor(t *testing.T) {
	newUser(t).app("App", queuesNamed("Jobs")).run(0, "deploy", "--local", "--refactor").says("1 created")
}
