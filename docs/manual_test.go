// Package docs_test keeps the manual's links, index and vocabulary in order.
package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const index = "docs/README.md"

var (
	repository = os.DirFS("..")

	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
	privateTerm = regexp.MustCompile(`(?i)\b(lanes?|slic(e[sd]?|ing)|fenc(e[sd]?|ing)|fold(s|ed|ing)?)\b`)
)

// manual gives each page's text without its code blocks, by its path in the repository.
func manual(t *testing.T) map[string]string {
	t.Helper()
	names := []string{"README.md", "CONTRIBUTING.md"}
	err := fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{}
	for _, name := range names {
		text, err := fs.ReadFile(repository, name)
		if err != nil {
			t.Fatal(err)
		}
		pages[name] = codeBlock.ReplaceAllString(string(text), "")
	}
	return pages
}

// target is where a link leads: a path in the repository, and perhaps a heading.
type target struct{ file, anchor string }

func targetsOf(page, text string) (targets []target) {
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		switch file, anchor, _ := strings.Cut(match[1], "#"); {
		case file == "":
			targets = append(targets, target{page, anchor})
		case !strings.Contains(file, "://"):
			targets = append(targets, target{path.Join(path.Dir(page), file), anchor})
		}
	}
	return targets
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	earlier := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if repeats := earlier[name]; repeats == 0 {
			anchors = append(anchors, name)
		} else {
			anchors = append(anchors, fmt.Sprintf("%s-%d", name, repeats))
		}
		earlier[name]++
	}
	return anchors
}

func TestNoLinkIsBroken(t *testing.T) {
	pages := manual(t)
	for page, text := range pages {
		for _, to := range targetsOf(page, text) {
			if _, err := fs.Stat(repository, to.file); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, to.file)
			} else if linked, isPage := pages[to.file]; isPage && to.anchor != "" && !slices.Contains(anchorsOf(linked), to.anchor) {
				t.Errorf("%s links to %s#%s, and no heading has that name", page, to.file, to.anchor)
			}
		}
	}
}

func TestEveryPageIsInTheIndex(t *testing.T) {
	pages := manual(t)
	listed := targetsOf(index, pages[index])
	for page := range pages {
		if path.Base(page) != "README.md" && !slices.Contains(listed, target{file: page}) {
			t.Errorf("%s does not list %s", index, page)
		}
	}
}

func TestPagesForUsersAvoidTheEnginesOwnTerms(t *testing.T) {
	forContributors := []string{"CONTRIBUTING.md", "docs/architecture.md"}
	for page, text := range manual(t) {
		if slices.Contains(forContributors, page) {
			continue
		}
		for line := range strings.Lines(text) {
			// What stands in backticks is a name that the product has.
			if term := privateTerm.FindString(codeSpan.ReplaceAllString(line, "")); term != "" {
				t.Errorf("%s says %q, which only docs/architecture.md explains:\n%s", page, term, line)
			}
		}
	}
}
