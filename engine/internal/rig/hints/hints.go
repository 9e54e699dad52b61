// Package hints checks that the advice which a command prints can be followed, and that tests follow all of it.
//
// A walk brings a hint about, does what it says, and sees that the trouble is over. The hints are read
// from the source, where they are the only texts that are written as sentences: a message begins in
// lower case and has no full stop.
package hints

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
)

// Written is a hint in the source, or a piece of one.
type Written struct {
	Text  string
	Place string
	// Code is the name of the error code that it is given with, if the two are in one call.
	Code string
}

var (
	sentence = regexp.MustCompile("^(?:[A-Z][a-z]*[ ,]|`\\w+ )(?:.*[ .:])?$| .*\\.$")
	verb     = regexp.MustCompile(`%[a-z]`)
)

func isSentence(text string) bool {
	return sentence.MatchString(text) && !strings.HasPrefix(text, "Cloud Control ")
}

// In reads the hints of the files that match some patterns, which start at engine/internal.
func In(t *testing.T, patterns ...string) []Written {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	var all []Written
	for _, pattern := range patterns {
		paths := rig.Must(filepath.Glob(filepath.Join(filepath.Dir(here), "..", "..", pattern)))
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				all = append(all, inFile(path)...)
			}
		}
	}
	return all
}

func inFile(path string) []Written {
	var all []Written
	positions := token.NewFileSet()
	ast.PreorderStack(rig.Must(parser.ParseFile(positions, path, nil, 0)), nil, func(n ast.Node, around []ast.Node) bool {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			if text := rig.Must(strconv.Unquote(literal.Value)); isSentence(text) {
				all = append(all, Written{Text: text, Place: positions.Position(n.Pos()).String(), Code: codeOf(around)})
			}
		}
		return true
	})
	return all
}

func codeOf(around []ast.Node) string {
	for _, n := range around {
		if call, ok := n.(*ast.CallExpr); ok && len(call.Args) > 0 {
			if code, ok := call.Args[0].(*ast.SelectorExpr); ok {
				return code.Sel.Name
			}
		}
	}
	return ""
}

// Meet expects a walk's hint in a run or a plan, and gives its whole text.
type Meet func(shown any) string

// Walks has each walk under words of its hint. A "#" and what follows tells two walks of one hint apart.
type Walks map[string]func(*testing.T, Meet)

// Follow runs the walks, and then fails for each hint that none of them has met.
func Follow(t *testing.T, written []Written, walks Walks) {
	var mu sync.Mutex
	var met []string
	started := 0
	for name, walk := range walks {
		t.Run(name, func(t *testing.T) {
			started++
			words, _, _ := strings.Cut(name, " #")
			walk(t, func(shown any) string {
				t.Helper()
				hint := find(t, shown, words)
				mu.Lock()
				defer mu.Unlock()
				met = append(met, hint)
				return hint
			})
		})
	}
	t.Cleanup(func() { // parallel walks have ended by then
		if started < len(walks) { // -run has picked some
			return
		}
		for _, w := range Unmet(written, met) {
			t.Errorf("%s: no walk follows the hint %q", w.Place, w.Text)
		}
	})
}

// Unmet gives the written hints that are part of none of the texts.
func Unmet(written []Written, met []string) []Written {
	return slices.DeleteFunc(slices.Clone(written), func(w Written) bool {
		pieces := verb.Split(w.Text, -1)
		return slices.ContainsFunc(met, func(hint string) bool {
			return !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(hint, piece) })
		})
	})
}

func find(t *testing.T, shown any, words string) string {
	t.Helper()
	var document any
	data := rig.Must(json.Marshal(shown))
	rig.Must(0, json.Unmarshal(data, &document))
	all := advice(document, false)
	i := slices.IndexFunc(all, func(hint string) bool { return strings.Contains(hint, words) })
	if i < 0 {
		t.Fatalf("no hint says %q in %s", words, data)
	}
	return all[i]
}

// advice lists the texts under "next" and "notes", at any depth.
func advice(v any, isAdvice bool) []string {
	var all []string
	switch v := v.(type) {
	case map[string]any:
		for key, member := range v {
			all = append(all, advice(member, key == "next" || key == "notes")...)
		}
	case []any:
		for _, item := range v {
			all = append(all, advice(item, isAdvice)...)
		}
	case string:
		if isAdvice {
			all = append(all, v)
		}
	}
	return all
}

// Argument is the word after a flag in a hint, as a shell would read it.
func Argument(hint, flag string) string {
	_, rest, _ := strings.Cut(hint, flag+" ")
	if quoted, ok := strings.CutPrefix(rest, "'"); ok {
		word, _, _ := strings.Cut(quoted, "'")
		return word
	}
	word, _, _ := strings.Cut(rest, " ")
	return strings.TrimRight(word, ".,`")
}
