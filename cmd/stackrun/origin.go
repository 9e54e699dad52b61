package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackrun/stackrun/events"
)

// ciServices says how each service's variables spell an origin. The first whose marker is set counts.
var ciServices = []struct {
	marker, commit string
	branches       []string // the first that is set
	author, link   string
}{
	{"GITHUB_RUN_ID", "GITHUB_SHA", []string{"GITHUB_HEAD_REF", "GITHUB_REF_NAME"}, "GITHUB_ACTOR",
		"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"},
	{"GITLAB_CI", "CI_COMMIT_SHA", []string{"CI_COMMIT_REF_NAME"}, "GITLAB_USER_LOGIN", "$CI_JOB_URL"},
	{"CIRCLECI", "CIRCLE_SHA1", []string{"CIRCLE_BRANCH"}, "CIRCLE_USERNAME", "$CIRCLE_BUILD_URL"},
	{"BUILDKITE", "BUILDKITE_COMMIT", []string{"BUILDKITE_BRANCH"}, "BUILDKITE_BUILD_AUTHOR", "$BUILDKITE_BUILD_URL"},
	{"JENKINS_URL", "GIT_COMMIT", []string{"CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"}, "CHANGE_AUTHOR", "$BUILD_URL"},
	{"CODEBUILD_BUILD_ID", "CODEBUILD_RESOLVED_SOURCE_VERSION", []string{"CODEBUILD_WEBHOOK_HEAD_REF"}, "CODEBUILD_INITIATOR",
		"$CODEBUILD_BUILD_URL"},
	{"BITBUCKET_BUILD_NUMBER", "BITBUCKET_COMMIT", []string{"BITBUCKET_BRANCH"}, "",
		"https://bitbucket.org/$BITBUCKET_REPO_FULL_NAME/pipelines/results/$BITBUCKET_BUILD_NUMBER"},
	{"TF_BUILD", "BUILD_SOURCEVERSION", []string{"SYSTEM_PULLREQUEST_SOURCEBRANCH", "BUILD_SOURCEBRANCH"}, "BUILD_REQUESTEDFOR",
		"$SYSTEM_COLLECTIONURI$SYSTEM_TEAMPROJECTID/_build/results?buildId=$BUILD_BUILDID"},
}

// findOrigin looks for a job's origin in the background. The result waits for it.
func (j *job) findOrigin(ctx context.Context) func() events.Origin {
	ci := originInCI(os.Getenv)
	if j.app == nil { // this folder's commit says nothing of a command that works on state
		return func() events.Origin { return ci }
	}
	found := make(chan events.Origin, 1)
	go func(folder string) { found <- originInGit(ctx, folder) }(folderOf(j.app.source))
	return func() events.Origin {
		git := <-found // it comes first, as a job may check out another commit than the one that started it
		return events.Origin{
			Commit: cmp.Or(git.Commit, ci.Commit), Branch: cmp.Or(git.Branch, ci.Branch), Author: cmp.Or(git.Author, ci.Author), CILink: ci.CILink,
		}
	}
}

// folderOf is where an app lies. It is empty for a command, which runs in this folder.
func folderOf(source string) string {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		return source
	}
	return filepath.Dir(source)
}

func originInCI(variable func(string) string) events.Origin {
	for _, service := range ciServices {
		if variable(service.marker) == "" {
			continue
		}
		var branch string
		for _, name := range service.branches {
			branch = cmp.Or(branch, variable(name))
		}
		return events.Origin{
			Commit: variable(service.commit), Branch: strings.TrimPrefix(branch, "refs/heads/"),
			Author: variable(service.author), CILink: os.Expand(service.link, variable),
		}
	}
	return events.Origin{}
}

// originInGit is empty without git or a repository. It reads no remote, whose address may hold a token.
func originInGit(ctx context.Context, folder string) events.Origin {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	git := exec.CommandContext(ctx, "git", "log", "-1", "--no-show-signature", "--decorate=short", "--format=%H%n%an%n%D")
	git.Dir = folder
	out, err := git.Output()
	lines := strings.Split(string(out), "\n")
	if err != nil || len(lines) < 3 {
		return events.Origin{}
	}
	origin := events.Origin{Commit: lines[0], Author: lines[1]}
	for name := range strings.SplitSeq(lines[2], ", ") {
		if branch, checkedOut := strings.CutPrefix(name, "HEAD -> "); checkedOut {
			origin.Branch = branch
		}
	}
	return origin
}
