package fault

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/generated/errors.md instead of comparing it")

const (
	root     = "../../.."
	pagePath = root + "/docs/generated/errors.md"
	pageHead = `# Errors and warnings

<!-- Generated from engine/internal/fault. Do not edit: run its tests with -update. -->

This page lists the code of every error and warning. Search it for the code that stackrun printed in brackets, as in
~Error [NAME_TAKEN]~, or gave as ~code~ in JSON. Codes are stable, and messages are not. The message names the stack and the
resource, and often gives more exact advice than this page.

| Term | Meaning |
| --- | --- |
| Assembly | The folder that the CDK synthesizes, usually ~cdk.out~ |
| Run | One execution of a command, in the CLI or in a pipeline |
| State, record | What stackrun [stores](../state.md) about a stack, and about one of its resources |
| Journal | The [log](../state.md#layout) of a run's changes, which is used for recovery and rollback |
| Vault, masked | A secret value is masked as ~***~ in state, and kept in the stack's encrypted [vault](../state.md#secrets) |
| Route | [The API](../recreate.md#routes) that deploys a resource: the SDK, Cloud Control or CloudFormation |
| Wave, bake | A group of stacks that [deploy together](../waves.md), and the time for which their alarms are then watched |
`
)

func page() string {
	text := strings.ReplaceAll(pageHead, "~", "`")
	entries := slices.SortedFunc(slices.Values(registry), func(a, b entry) int { return cmp.Compare(a.code, b.code) })
	for _, area := range []string{usageArea, assemblyArea, planningArea, resourcesArea, runsArea, adoptionArea} {
		text += "\n## " + area + "\n\n| Code | It means | What to do |\n| --- | --- | --- |\n"
		for _, e := range entries {
			if e.area == area {
				text += fmt.Sprintf("| `%s` | %s | %s |\n", e.code, e.meaning, e.advice)
			}
		}
	}
	return text
}

func TestTheReferencePageIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(pagePath, []byte(page()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(pagePath); string(stored) != page() {
		t.Errorf("docs/generated/errors.md is out of date (%v); run this package's tests with -update", err)
	}
}

// A string constant converts to a Code unasked, and the CLI cannot import this package, so
// the compiler alone does not keep the registry whole.
func TestEveryCodeIsRegisteredOnceAndUsed(t *testing.T) {
	literal := regexp.MustCompile(`(?:fault\.New\(|fault\.(?:Is|List|At)\([^"\n]*|\bproblem\(|Problem\{\s*Code: )"([A-Z]+(?:_[A-Z]+)+)"`)
	var product, definitions strings.Builder
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && path != root && (strings.HasPrefix(d.Name(), ".") || d.Name() == "reporttest"):
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := os.ReadFile(path)
		if strings.HasPrefix(d.Name(), "codes_") {
			definitions.Write(source)
		} else {
			product.Write(source)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	registered, source := map[Code]bool{}, product.String()
	for _, match := range regexp.MustCompile(`(\w+) += define\(\w+, "(\w+)"`).FindAllStringSubmatch(definitions.String(), -1) {
		name, code := match[1], match[2]
		if registered[Code(code)] {
			t.Errorf("%s is defined twice", code)
		}
		registered[Code(code)] = true
		if !strings.Contains(source, "fault."+name) && !strings.Contains(source, `"`+code+`"`) {
			t.Errorf("nothing gives %s", code)
		}
	}
	if len(registered) != len(registry) {
		t.Errorf("found %d of the %d definitions", len(registered), len(registry))
	}
	for _, match := range literal.FindAllStringSubmatch(source, -1) {
		if !registered[Code(match[1])] {
			t.Errorf("%s is not in the registry", match[1])
		}
	}
}
