package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
)

const ours, theirs = "stackrun", "cdkd"

// patience outlasts the longest that the model holds a network interface.
const patience = 30 * time.Minute

// tool is a deployer. Both take the same commands and flags.
type tool struct {
	name, version string
	path, folder  string
	env           []string
}

// buckets must exist before its bootstrap, which moto would otherwise fail.
func (t tool) buckets(accountID string) []string {
	if t.name != theirs {
		return nil
	}
	return []string{t.stateBucket(accountID), "cdkd-assets-" + accountID + "-" + region}
}

func (t tool) stateBucket(accountID string) string { return t.name + "-state-" + accountID }

// at gives the tool with its calls sent to an endpoint. An account's id serves as its access key.
func (t tool) at(endpoint, accessKey string) tool {
	// Nothing of the caller's is passed on that could lead to a real account.
	t.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.folder, "AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_STS=" + endpoint, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true", "NODE_NO_WARNINGS=1",
	}
	return t
}

func findTools(ctx context.Context, o options, endpoint, folder string) ([]tool, error) {
	tools := []tool{{name: ours, path: o.stackrun}}
	if o.peer != "" {
		tools = append(tools, tool{name: theirs, path: o.peer})
	}
	for i := range tools {
		t := &tools[i]
		t.folder = folder
		path, err := exec.LookPath(t.path)
		if err == nil {
			t.path, err = filepath.Abs(path)
		}
		if err != nil {
			return nil, fmt.Errorf("finding %s: %w", t.name, err)
		}
		_, version, err := t.at(endpoint, sandbox.Account).run(ctx, "--version")
		if err != nil {
			return nil, err
		}
		t.version = strings.TrimSpace(version)
	}
	return tools, nil
}

// run gives what the tool wrote to its standard output.
func (t tool) run(ctx context.Context, args ...string) (cost sample, output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.path, args...)
	cmd.Dir, cmd.Env = t.folder, t.env
	var out, progress bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &progress
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return cost, "", fmt.Errorf("starting %s: %w", t.name, err)
	}
	peak := watchMemory(cmd.Process.Pid)
	err = cmd.Wait()
	cost.wall, cost.peak = time.Since(started), peak(cmd.ProcessState)
	if err != nil {
		return cost, "", fmt.Errorf("%s %s: %w\n%s", t.name, args[0], err, lastLines(cmp.Or(progress.String(), out.String())))
	}
	cost.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return cost, out.String(), nil
}

// lastLines is where a tool says why it failed.
func lastLines(output string) string {
	lines := strings.SplitAfter(output, "\n")
	return strings.Join(lines[max(0, len(lines)-25):], "")
}
