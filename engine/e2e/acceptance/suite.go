//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stackrun/stackrun/engine/internal/liveaccount"
)

const providersFolder = "./engine/internal/provider/"

// suitePackages lists the packages whose conformance cases are to run.
func (o options) suitePackages() ([]string, error) {
	files, err := filepath.Glob(filepath.Join(o.root, providersFolder, "*", "conformance_test.go"))
	if err != nil || len(files) == 0 {
		return nil, errors.New("there is no provider suite here; run `make acceptance` in the project's root")
	}
	known := map[string]bool{examplePart: true}
	var packages []string
	for _, file := range files {
		service := filepath.Base(filepath.Dir(file))
		known[service] = true
		if o.wants(service) {
			packages = append(packages, providersFolder+service)
		}
	}
	for _, part := range o.only {
		if !known[part] {
			return nil, fmt.Errorf("%q is neither %q nor a service in %s", part, examplePart, providersFolder)
		}
	}
	return packages, nil
}

// runSuite runs the cases with `go test`. An interrupt kills them, and leaves the rest to the ledger.
func (r *run) runSuite(ctx context.Context, packages []string) {
	if len(packages) == 0 || ctx.Err() != nil {
		return
	}
	r.report.say("Building the provider suite.")
	args := []string{"test", "-tags", "lambda.norpc,grpcnotrace", "-vet=off", "-json", "-count=1", "-timeout=0", "-p=4", "-run=^TestConformance$"}
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("GO"), "go"), append(args, packages...)...)
	cmd.Dir, cmd.SysProcAttr = r.root, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Env = append(os.Environ(), "STACKRUN_MOTO=", "STACKRUN_CONFORMANCE_DIR=", liveaccount.AccountVariable+"="+r.account,
		liveaccount.LedgerVariable+"="+string(r.resources), liveaccount.CostlyVariable+"="+strconv.FormatBool(r.costly))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		unexplained := r.followSuite(stdout)
		err = cmd.Wait()
		if ctx.Err() != nil || unexplained == "" && r.report.count(suiteSection, failed) > 0 {
			return
		}
		stderr.WriteString(unexplained)
	}
	if err != nil {
		r.report.add(result{section: suiteSection, name: "go test", outcome: failed, detail: err.Error() + "\n" + stderr.String()})
	}
}

// testEvent is a line of `go test -json`.
type testEvent struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

var (
	outcomes = map[string]outcome{"pass": passed, "fail": failed, "skip": skipped}
	// framing is what the testing package writes around a test's own lines.
	framing = regexp.MustCompile(`(?m)^\s*(=== |--- ).*\n|^\s*\w+\.go:\d+: `)
)

// followSuite reports each case as it ends. It gives the output of the packages that failed outside any case.
func (r *run) followSuite(stream io.Reader) (unexplained string) {
	output, failedCases := map[string]string{}, map[string]int{} // by package and case; by package
	for events := json.NewDecoder(stream); ; {
		var e testEvent
		if err := events.Decode(&e); err != nil {
			_, _ = io.Copy(io.Discard, stream) // the exit status tells what went wrong
			return unexplained
		}
		name := caseName(e.Test)
		output[e.Package+name] += e.Output
		switch ended, ok := outcomes[e.Action]; {
		case e.Action == "build-output":
			unexplained += e.Output
		case ok && name != "":
			detail := strings.TrimSpace(framing.ReplaceAllString(output[e.Package+name], ""))
			r.report.add(result{suiteSection, name, ended, time.Duration(e.Elapsed * float64(time.Second)), detail})
			if ended == failed {
				failedCases[e.Package]++
			}
		case ended == failed && e.Test == "" && failedCases[e.Package] == 0:
			unexplained += output[e.Package]
		}
	}
}

// caseName turns TestConformance/<type>/<variant> into a name for the report. It is empty for any other test.
func caseName(test string) string {
	parts := strings.Split(test, "/")
	switch {
	case len(parts) != 3 || parts[2] == "schema":
		return ""
	case parts[2] == "moto": // the suite's name for a type's first case
		return parts[1]
	}
	return parts[1] + ", " + strings.ReplaceAll(parts[2], "_", " ")
}
