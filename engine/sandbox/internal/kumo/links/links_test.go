// Package links_test checks the symbols that package kumo links to against the emulator's source.
// It does not import that package, so it still runs when a link no longer builds. It also catches
// what the linker accepts: a variable that is gone, a new signature, or another init in first place.
package links_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var linkname = regexp.MustCompile(`(?m)^//go:linkname \w+ (\S+)$`)

// expected is what instance.go assumes of each name: text that its one declaration must contain.
var expected = map[string]string{
	"globalRegistry": "globalRegistry = NewRegistry()",
	"NewRegistry":    "func NewRegistry() *Registry {",
	"handler":        "func handler() http.Handler {",
	"init":           "service.Register(",
}

func TestEachLinkedSymbolIsWhatTheSandboxAssumes(t *testing.T) {
	source, err := os.ReadFile("../instance.go")
	if err != nil {
		t.Fatal(err)
	}
	links := linkname.FindAllStringSubmatch(string(source), -1)
	if len(links) == 0 {
		t.Fatal("instance.go links to nothing")
	}
	for _, link := range links {
		folder, symbol := path.Split(link[1])
		pkg, name, _ := strings.Cut(strings.TrimSuffix(symbol, ".0"), ".")
		found, err := declarations(t, folder+pkg, name)
		switch want := expected[name]; {
		case err != nil:
			t.Errorf("%s: its package cannot be read: %v", link[1], err)
		case want == "":
			t.Errorf("%s: this test does not say what instance.go assumes of it", link[1])
		case len(found) != 1:
			t.Errorf("%s: kumo declares it %d times; adapt instance.go to this version", link[1], len(found))
		case !strings.Contains(found[0], want):
			t.Errorf("%s: it lacks %q; adapt instance.go to this version:\n%s", link[1], want, found[0])
		}
	}
}

// declarations gives the source of each function and variable of a package that has the name.
func declarations(t *testing.T, importPath, name string) ([]string, error) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-find", "-json=Dir,GoFiles", importPath).Output()
	if err != nil {
		return nil, err
	}
	var pkg struct {
		Dir     string
		GoFiles []string
	}
	if err := json.Unmarshal(listing, &pkg); err != nil {
		return nil, err
	}
	var found []string
	files := token.NewFileSet()
	for _, file := range pkg.GoFiles {
		parsed, parseErr := parser.ParseFile(files, filepath.Join(pkg.Dir, file), nil, parser.SkipObjectResolution)
		if parseErr != nil {
			return nil, parseErr
		}
		for _, declaration := range parsed.Decls {
			if declares(declaration, name) {
				var text bytes.Buffer
				err = errors.Join(err, format.Node(&text, files, declaration))
				found = append(found, text.String())
			}
		}
	}
	return found, err
}

func declares(declaration ast.Decl, name string) bool {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		return d.Recv == nil && d.Name.Name == name
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			if variable, ok := spec.(*ast.ValueSpec); ok && variable.Names[0].Name == name {
				return true
			}
		}
	}
	return false
}
