package build

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

const (
	// keptOutput is how many bytes of a program's last output are read.
	keptOutput = 32 << 10
	// grace is how long a cancelled program has to clean up before it is killed.
	grace = 5 * time.Second
)

// task is the building of one asset.
type task struct {
	*assembly.Recipe
	options Options
	name    string // as people are told
	scratch string // a folder of its own
}

// invocation is one run of a program.
type invocation struct {
	words []string
	dir   string // empty is this process's
	// stdout is the file for what it prints. If empty, that is only shown after a failure.
	stdout string
}

// run gives the program files and not pipes, so that no memory grows with its output and no child that it leaves is waited for.
func (t *task) run(ctx context.Context, in invocation) error {
	program, err := locate(in.words[0], in.dir)
	if err != nil {
		return fault.New(fault.BuildFailed, "Install it, or correct the asset's executable.", "the %s cannot be built: %v", t.name, err)
	}
	log, err := os.Create(filepath.Join(t.scratch, "log"))
	if err != nil {
		return unwritable(err)
	}
	defer log.Close() //nolint:errcheck // only the program writes to it
	stdout := log
	if in.stdout != "" {
		if stdout, err = os.Create(in.stdout); err != nil {
			return unwritable(err)
		}
		defer stdout.Close() //nolint:errcheck // only the program writes to it
	}

	cmd := exec.CommandContext(ctx, program, in.words[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = in.dir, stdout, log, grace
	// Attestations turn an image into an index, which Lambda refuses.
	cmd.Env = append(cmd.Environ(), "BUILDX_NO_DEFAULT_ATTESTATIONS=1")
	cmd.Cancel = func() error { return terminate(cmd.Process) }
	if err = cmd.Run(); err != nil {
		awaitCancellation(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if t.options.Failed != nil {
		t.options.Failed(t.name, t.lastWords(log.Name()))
	}
	return fault.New(fault.BuildFailed, "Its output was shown where it ran, and is not stored.",
		"the %s could not be built: %s: %v", t.name, filepath.Base(program), err)
}

// awaitCancellation waits a moment. Ctrl-C reaches the program too, which may die of it before the run has heard.
func awaitCancellation(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(300 * time.Millisecond):
	}
}

// locate gives a program's absolute path. A name with a folder in it starts at dir.
func locate(program, dir string) (string, error) {
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		var err error
		if program, err = filepath.Abs(filepath.Join(dir, program)); err != nil {
			return "", err
		}
	}
	return exec.LookPath(program)
}

func terminate(p *os.Process) error {
	err := p.Signal(syscall.SIGTERM)
	if err != nil && !errors.Is(err, os.ErrProcessDone) { // Windows has no such signal
		return p.Kill()
	}
	return err
}

func (t *task) answerFile() string { return filepath.Join(t.scratch, "answer") }

// lastWords is the end of a failed program's log, after what it has printed in place of an answer.
func (t *task) lastWords(log string) string {
	return strings.TrimSpace(tail(t.answerFile()) + "\n" + tail(log))
}

// ask runs a program, and gives the last line that it prints.
func (t *task) ask(ctx context.Context, words []string, dir string) (string, error) {
	defer os.Remove(t.answerFile()) //nolint:errcheck // it is in the temporary folder
	if err := t.run(ctx, invocation{words: words, dir: dir, stdout: t.answerFile()}); err != nil {
		return "", err
	}
	printed := tail(t.answerFile())
	return strings.TrimSpace(printed[strings.LastIndexByte(printed, '\n')+1:]), nil
}

// tail gives the last whole lines of a file, or nothing if it cannot be read.
func tail(name string) string {
	f, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer f.Close() //nolint:errcheck // it is only read
	_, err = f.Seek(-keptOutput, io.SeekEnd)
	isCut := err == nil
	data, _ := io.ReadAll(io.LimitReader(f, keptOutput))
	text := strings.TrimSpace(string(data))
	if _, whole, found := strings.Cut(text, "\n"); isCut && found {
		return "…\n" + whole
	}
	return text
}

// file runs a command asset's command in this process's folder, as the CDK CLI does.
func (t *task) file(ctx context.Context) (string, error) {
	name, err := t.ask(ctx, t.Executable, "")
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "", t.wrongAnswer(name, "the path of a file")
	}
	return filepath.Abs(name)
}

func (t *task) wrongAnswer(answer, wanted string) error {
	if t.options.Failed != nil {
		t.options.Failed(t.name, answer)
	}
	return fault.New(fault.BuildFailed, "Have it print that last, on its standard output.",
		"the command of the %s did not print %s", t.name, wanted)
}
