package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

func TestTheTranscriptsOfTheManualAreTrue(t *testing.T) {
	t.Parallel()
	for page, atLeast := range map[string]int{"README.md": 2, "docs/getting-started.md": 20} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			r := newReader(t)
			steps := transcriptOf(string(must(os.ReadFile(filepath.Join(repository, page)))))
			if len(steps) < atLeast {
				t.Fatalf("found only %d commands", len(steps))
			}
			for _, step := range steps {
				r.follow(step)
			}
		})
	}
}

func TestGettingStartedSaysWhichCommandsAreUntested(t *testing.T) {
	page := string(must(os.ReadFile(repository + "/docs/getting-started.md")))
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if language, text := block[1], block[2]; language != "console" && !strings.HasPrefix(text, "# Untested") {
			t.Errorf("this block is not run, and does not say so:\n%s", text)
		}
	}
}

func TestATranscriptMatchesOnlyWhatWasPrinted(t *testing.T) {
	const printed = "Plan: 2\n\n  created    A (T) 3ms\n  created    B (T) 1.5s\nDone in 2s. (run 20270101-000000-abcdefghij)\n"
	for shown, want := range map[string]bool{
		"Plan: 2\n  created    B (T) 9ms\n  created    A (T) 9ms\nDone in 1m2s. (run 20261231-095133-uxnimspcp4)": true,

		"Plan: 2\n...":                     true,
		"...\n  created    B (T) 9ms\n...": true,
		"...\n  created    C (T) 9ms\n...": false,
		"Plan: 3\n...":                     false,
		"Plan\n...":                        false,
		"Plan: 2":                          false,
		"...\nPlan: 2":                     false,
		"":                                 false,
	} {
		equal(t, shown, shows(shown, printed), want)
	}
}

// transcriptStep is a command in a page's console block, and the output that the page shows for it.
type transcriptStep struct{ command, shown string }

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func transcriptOf(page string) (steps []transcriptStep) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if block[1] != "console" {
			continue
		}
		for line := range strings.Lines(block[2]) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				steps = append(steps, transcriptStep{command: strings.TrimSpace(command)})
			} else {
				steps[len(steps)-1].shown += line
			}
		}
	}
	return steps
}

var (
	shownRunID   = regexp.MustCompile(`\d{8}-\d{6}-[a-z0-9]{10}`)
	shownAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	// varying is what differs between two runs: ids, addresses, digests, generated names, dates and durations.
	varying = regexp.MustCompile(shownRunID.String() + "|" + shownAddress.String() +
		`|\b[0-9a-f]{64}\b|-[0-9a-f]{10}\b|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\b(\d+m)?[\d.]+m?s\b`)
	// operationLine is the progress of one resource. Those come in any order.
	operationLine = regexp.MustCompile(`^  (created|updated|deleted|published) `)
	// waitingLine appears only if something is slow.
	waitingLine = regexp.MustCompile(`^  (creating|updating|deleting|publishing|\d+ ended,) `)
	shellWord   = regexp.MustCompile(`"[^"]*"|\S+`)
)

// steadyLines gives the lines of an output without what varies, and apart from them its operations.
func steadyLines(text string) (lines, operations []string) {
	for line := range strings.SplitSeq(varying.ReplaceAllString(text, "<varies>"), "\n") {
		switch {
		case operationLine.MatchString(line):
			lines, operations = append(lines, "<operation>"), append(operations, line)
		case line != "" && !waitingLine.MatchString(line):
			lines = append(lines, line)
		}
	}
	return lines, operations
}

// shows reports whether a page's excerpt, in which "..." stands for any lines, is true of what was printed.
func shows(shown, printed string) bool {
	shownLines, shownOperations := steadyLines(shown)
	printedLines, printedOperations := steadyLines(printed)
	var pattern strings.Builder
	for _, line := range shownLines {
		if line == "..." {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line) + `\n`)
		}
	}
	isMissing := func(operation string) bool { return !slices.Contains(printedOperations, operation) }
	return regexp.MustCompile("^"+pattern.String()+"$").MatchString(strings.Join(printedLines, "\n")+"\n") &&
		!slices.ContainsFunc(shownOperations, isMissing)
}

// reader types a page's commands, in a folder that has the repository's example.
type reader struct {
	*user
	own map[string]string // this reader's run ids and addresses, by those on the page
}

func newReader(t *testing.T) *reader {
	r := &reader{user: newUser(t), own: map[string]string{}}
	const example = "examples/orders/cdk.out"
	must(0, os.CopyFS(filepath.Join(r.folder, example), os.DirFS(filepath.Join(repository, example))))
	return r
}

func (r *reader) follow(step transcriptStep) {
	command := step.command
	for shown, own := range r.own {
		command = strings.ReplaceAll(command, shown, own)
	}
	words := shellWord.FindAllString(command, -1)
	for i, word := range words {
		words[i] = strings.Trim(word, `"`)
	}
	switch words[0] {
	case "cd":
		r.folder = filepath.Join(r.folder, words[1])
	case "export":
		r.env = append(r.env, words[1])
		if endpoint, isEndpoint := strings.CutPrefix(words[1], "AWS_ENDPOINT_URL="); isEndpoint {
			r.env = append(r.env, "AWS_ENDPOINT_URL_STS="+endpoint)
		}
	case "stackrun":
		printed := r.stackrun(words[1:])
		if !shows(step.shown, printed) {
			r.Fatalf("$ %s\n--- the page shows\n%s--- but it printed\n%s", step.command, step.shown, printed)
		}
		for _, kind := range []*regexp.Regexp{shownRunID, shownAddress} {
			if shown := kind.FindString(step.shown); shown != "" {
				r.own[shown] = kind.FindString(printed)
			}
		}
	default:
		r.Fatalf("this test cannot run %q", step.command)
	}
}

// stackrun gives what a command prints on both streams, in order, by the time that a reader would go on.
func (r *reader) stackrun(args []string) string {
	serves := args[0] == "local"
	if serves {
		args = append(args, "--listen", "127.0.0.1:0") // the default port may be taken
	}
	p := r.command(args...)
	p.cmd.Stderr = p.cmd.Stdout
	if p.start(); serves {
		return p.says("Press Ctrl-C to stop.").stdout.String()
	}
	if p.exits(0); slices.Contains(args, "--detach") {
		r.waitingRun()
	}
	return p.stdout.String()
}
