package saves

import (
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// Rules say which files are watched. Their paths are absolute.
type Rules struct {
	root             string
	include, exclude []pattern
	// spared are the exclude patterns that begin with "!". They outrank the others.
	spared []pattern
	// generated are the files and folders that a deploy writes itself.
	generated []string
}

// pattern is a glob below a folder whose name is literal. Without a glob, base is the file or folder itself.
type pattern struct{ base, glob string }

// NewRules reads the patterns of cdk.json as the CDK CLI does. They and the generated paths are relative to root.
func NewRules(root string, include, exclude, generated []string) (Rules, error) {
	r := Rules{root: root}
	for _, list := range []struct {
		texts          []string
		plain, negated *[]pattern
	}{{include, &r.include, &r.exclude}, {exclude, &r.exclude, &r.spared}} {
		for _, text := range list.texts {
			if strings.TrimSpace(text) == "" {
				continue
			}
			p, negated, err := r.parse(text)
			if err != nil {
				return r, err
			}
			into := list.plain
			if negated {
				into = list.negated
			}
			*into = append(*into, p)
		}
	}
	if len(r.include) == 0 {
		r.include = []pattern{{base: root}}
	}
	for _, name := range generated {
		if name != "" {
			r.generated = append(r.generated, r.absolute(name))
		}
	}
	return r, nil
}

// Equal reports whether two Rules were made of the same.
func (r Rules) Equal(other Rules) bool { return reflect.DeepEqual(r, other) }

var extendedGlob = regexp.MustCompile(`[?*+@!]\(`)

func (r Rules) parse(text string) (p pattern, negated bool, err error) {
	if extendedGlob.MatchString(text) {
		return p, false, fmt.Errorf("%q has a group in parentheses, which is not supported; write alternatives as {a,b}", text)
	}
	glob, negated := strings.CutPrefix(strings.TrimSpace(text), "!")
	glob = path.Clean(strings.ReplaceAll(glob, `\`, "/")) // as written on Windows
	switch {
	case !doublestar.ValidatePattern(glob):
		return p, false, fmt.Errorf("%q is no valid pattern: a bracket or a brace lacks its partner", text)
	case !strings.ContainsAny(glob, "*?[{"):
		return pattern{base: r.absolute(glob)}, negated, nil
	}
	base, glob := doublestar.SplitPattern(glob)
	return pattern{r.absolute(base), glob}, negated, nil
}

func (r Rules) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(r.root, name)
}

// below gives a path relative to a folder, with slashes, if it is or lies in that folder.
func below(folder, name string) (relative string, inside bool) {
	relative, err := filepath.Rel(folder, name)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// matches takes an accented letter in either of its encodings, as macOS may store another than an editor writes.
func (p pattern) matches(name string) bool {
	relative, inside := below(norm.NFC.String(p.base), norm.NFC.String(name))
	if p.glob == "" || !inside {
		return inside
	}
	return relative != "." && doublestar.MatchUnvalidated(norm.NFC.String(p.glob), relative)
}

// mayMatchIn reports whether a folder is worth reading for the pattern.
func (p pattern) mayMatchIn(folder string) bool {
	relative, inside := below(p.base, folder)
	if !inside || p.glob == "" || relative == "." || strings.Contains(p.glob, "**") {
		return inside
	}
	return strings.Count(relative, "/") < strings.Count(p.glob, "/")
}

func anyMatches(patterns []pattern, name string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(name) })
}

// watches reports whether a change of a file counts.
func (r Rules) watches(file string) bool { return anyMatches(r.include, file) && !r.excludes(file) }

func (r Rules) enters(folder string) bool {
	return slices.ContainsFunc(r.include, func(p pattern) bool { return p.mayMatchIn(folder) }) && !r.excludes(folder)
}

// excludes reports whether a path, or a folder that it lies in, is left out.
func (r Rules) excludes(name string) bool {
	for ; !r.holdsRoot(name) && name != filepath.Dir(name); name = filepath.Dir(name) {
		byPattern := anyMatches(r.exclude, name) && !anyMatches(r.spared, name)
		if byPattern || isNeverWatched(filepath.Base(name)) || slices.Contains(r.generated, name) {
			return true
		}
	}
	return false
}

// holdsRoot is true of the project's folder and those above it, whose names are not the project's concern.
func (r Rules) holdsRoot(folder string) bool {
	_, inside := below(folder, r.root)
	return inside
}

// isNeverWatched is true of hidden files, installed packages and editors' backups.
func isNeverWatched(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || strings.HasSuffix(name, "~")
}
