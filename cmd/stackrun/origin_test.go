package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/events"
)

func (u *user) git(args ...string) string {
	if _, err := exec.LookPath("git"); err != nil {
		u.Skip("git is not installed")
	}
	cmd := exec.CommandContext(u.Context(), "git", append([]string{"-c", "user.name=<b>Author</b>", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Dir, cmd.Env = u.folder, u.env
	return strings.TrimSpace(string(must(cmd.Output())))
}

func TestARunRecordsWhereItsAppCameFrom(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	equal(t, "outside a repository", printed[events.Run](u.run(0, "deploy", "--dry-run", "--json")).Origin, events.Origin{})
	u.git("init", "--initial-branch", "fix/a,b")
	u.git("commit", "--allow-empty", "--message", "Begin")
	u.git("remote", "add", "origin", "https://me:DUMMY-TOKEN@git.example.com/shop.git")
	want := events.Origin{Commit: u.git("rev-parse", "HEAD"), Branch: "fix/a,b", Author: "bAuthor/b"} // git drops angle brackets
	equal(t, "a direct run's", printed[events.Run](u.run(0, "deploy", "--dry-run", "--json")).Origin, want)

	u.git("checkout", "--detach")
	u.env = append(u.env, "JENKINS_URL=set", "BRANCH_NAME=<i>main", "BUILD_URL=https://me:DUMMY-TOKEN@ci.example.com/job/7")
	want.Branch, want.CILink = "<i>main", "https://ci.example.com/job/7"
	u.run(0, "deploy", "--pipeline", "stackrun", "--detach")
	upload := u.waitingRun()
	equal(t, "an upload's", upload.Origin, want)
	u.run(0, "runs", "show", upload.ID).says("Uploader's claim", want.Commit, want.CILink).neverSays("DUMMY-TOKEN")
	u.run(0, "runs", "show", upload.ID, "--html").says("&lt;i&gt;main").neverSays("<i>main", "DUMMY-TOKEN", `href="https://ci.`)

	refused := printed[events.Run](u.run(1, "deploy", "--pipeline", "stackrun", "--parameters", "Typo=1", "--json"))
	equal(t, "that of an upload without a plan", refused.Origin, want)
}

func TestAPullRequestOnGitHubIsKnownByItsOwnBranch(t *testing.T) {
	variables := map[string]string{
		"GITHUB_RUN_ID": "7", "GITHUB_SHA": "abc", "GITHUB_HEAD_REF": "fix", "GITHUB_REF_NAME": "3/merge", "GITHUB_ACTOR": "someone",
		"GITHUB_SERVER_URL": "https://github.example.com", "GITHUB_REPOSITORY": "team/shop",
	}
	equal(t, "the origin", originInCI(func(name string) string { return variables[name] }),
		events.Origin{Commit: "abc", Branch: "fix", Author: "someone", CILink: "https://github.example.com/team/shop/actions/runs/7"})
}

func TestADetachedUploadGoesOnAndADirectChangeOfItsStackIsWarnedOf(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	u.write("cdk.json", `{"app": "cdk.out", "outputsFile": "kept.json"}`)
	u.write("kept.json", "earlier")
	started := u.run(0, "deploy", "--pipeline", "stackrun", "--app-name", "shop", "--detach").says("stackrun runs follow")
	id := u.waitingRun().ID
	equal(t, "standard output", started.stdout.String(), fmt.Sprintln(id))
	equal(t, "the project's outputs", u.read("kept.json"), "earlier")
	u.run(0, "approve", id, "--pipeline", "stackrun")
	u.run(0, "runs", "follow", id, "--pipeline", "stackrun", "--outputs-file", "outputs.json").neverSays("STACK_OWNED_BY_PIPELINE")
	equal(t, "outputs", strings.Contains(u.read("outputs.json"), `"Said": "hello"`), true)

	u.run(0, "deploy").neverSays("STACK_OWNED_BY_PIPELINE")
	t.Log(u.run(0, "deploy", "--parameters", "Text=hi").says("STACK_OWNED_BY_PIPELINE", `"shop"`))
	u.greets("hi")
	u.run(1, "destroy").says("STACK_OWNED_BY_PIPELINE", "CONFIRMATION_REQUIRED")
}
