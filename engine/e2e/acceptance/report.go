//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

type outcome string

const (
	passed  outcome = "passed"
	failed  outcome = "FAILED"
	skipped outcome = "skipped"
)

const (
	exampleSection = "The example's life"
	suiteSection   = "The provider suite"
	cleanupSection = "Cleanup"
)

type result struct {
	section, name string
	outcome       outcome
	took          time.Duration
	detail        string // the error, or the reason for a skip
}

// report collects results, and shows each as it comes. All its text passes through mask.
type report struct {
	progress    io.Writer
	facts       []string
	secrets     *strings.Replacer
	results     []result
	interrupted bool
}

func newReport(ctx context.Context, session *cloud.Session, o options) (*report, error) {
	credentials, err := session.Config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	masks := []string{session.Account, "<account>"}
	for _, secret := range []string{credentials.SessionToken, credentials.SecretAccessKey, credentials.AccessKeyID} {
		const shortestReal = 16 // an emulator's "test" would garble the text
		if len(secret) >= shortestReal {
			masks = append(masks, secret, "***")
		}
	}
	target := "AWS"
	if session.Config.BaseEndpoint != nil {
		target = "a custom endpoint, and so perhaps not AWS"
	}
	return &report{progress: o.progress, secrets: strings.NewReplacer(masks...), facts: []string{
		"Started: " + time.Now().UTC().Format(time.RFC3339),
		"Target: " + target + ", in " + session.Region,
		fmt.Sprintf("Build: %s, %s, %s/%s", revision(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		fmt.Sprintf("Options: costly %t, only %q", o.costly, o.only),
	}}, nil
}

func revision() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}

// identifying matches what AWS's errors can quote: any access key, a signed URL's secrets, and the name of a caller.
var identifying = regexp.MustCompile(`\bA[KS]IA[A-Z0-9]{16}\b|(X-Amz-(?:Signature|Security-Token|Credential)=|:assumed-role/|User: arn:\S+?:user/)[^\s&"]+`)

func (r *report) mask(text string) string {
	return identifying.ReplaceAllString(r.secrets.Replace(text), "$1***")
}

func (r *report) say(line string) { _, _ = fmt.Fprintln(r.progress, line) }

func (r *report) add(done result) {
	done.detail = r.mask(done.detail)
	r.results = append(r.results, done)
	r.say(fmt.Sprintf("%-7s  %s: %s", done.outcome, done.section, done.name))
}

// check runs one step, and reports whether it passed.
func (r *report) check(section, name string, step func() error) bool {
	start := time.Now()
	err := step()
	done := result{section: section, name: name, outcome: passed, took: time.Since(start)}
	if err != nil {
		done.outcome, done.detail = failed, err.Error()
	}
	r.add(done)
	return err == nil
}

// count counts the results of a section, or with no section of all.
func (r *report) count(section string, o outcome) (n int) {
	for _, done := range r.results {
		if done.outcome == o && (section == "" || done.section == section) {
			n++
		}
	}
	return n
}

func (r *report) passed() bool { return !r.interrupted && r.count("", failed) == 0 }

func (r *report) summary() string {
	text := fmt.Sprintf("%d passed, %d failed, %d skipped.", r.count("", passed), r.count("", failed), r.count("", skipped))
	if r.interrupted {
		text = "Interrupted after " + text
	}
	if r.count(cleanupSection, failed) > 0 {
		text += " SOME RESOURCES REMAIN; the next run tries to delete them first."
	}
	return text
}

func (r *report) markdown() string {
	page := []string{"# stackrun acceptance report", "", r.summary(), ""}
	for _, fact := range r.facts {
		page = append(page, "- "+fact)
	}
	for _, done := range r.results {
		if done.outcome == failed {
			page = append(page, "", "## Failed: "+done.name, "", "    "+strings.ReplaceAll(strings.TrimSpace(done.detail), "\n", "\n    "))
		}
	}
	cell := strings.NewReplacer("\n", " ", "|", `\|`, "<", "&lt;")
	for _, section := range []string{exampleSection, suiteSection, cleanupSection} {
		rows := slices.DeleteFunc(slices.Clone(r.results), func(done result) bool { return done.section != section })
		if len(rows) == 0 {
			continue
		}
		if section == suiteSection {
			slices.SortFunc(rows, func(a, b result) int { return strings.Compare(a.name, b.name) })
		}
		page = append(page, "", "## "+section, "", "| Check | Outcome | Time | Note |", "| --- | --- | --- | --- |")
		for _, done := range rows {
			note := cell.Replace(done.detail)
			if done.outcome == failed {
				note = "See above."
			}
			page = append(page, fmt.Sprintf("| %s | %s | %s | %s |", done.name, done.outcome, done.took.Round(time.Second), note))
		}
	}
	return strings.Join(page, "\n") + "\n"
}
