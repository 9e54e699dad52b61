package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
)

// Ignore is a rule by which some differences are no drift. It applies to a resource that matches one entry of each
// of Accounts, Stacks, Paths and Types that it has. All its lists hold patterns.
type Ignore struct {
	Accounts []string `json:"accounts,omitempty"`
	Stacks   []string `json:"stacks,omitempty"` // top-level
	Paths    []string `json:"paths,omitempty"`  // of constructs, each beginning with a stack's name
	Types    []string `json:"types,omitempty"`
	// Properties are dotted paths, and Members the types of what may hang on the resource undeclared.
	Properties []string `json:"properties,omitempty"`
	Members    []string `json:"members,omitempty"`
}

// Drifting is a resource that differs.
type Drifting struct{ Account, Stack, LogicalID, ConstructPath, Type string }

// Covers reports whether the rule ignores a place in a resource: a property's path, or only the type of a member.
func (i Ignore) Covers(r Drifting, place []string) bool {
	patterns, text := i.Properties, strings.Join(place, ".")
	if isMember := len(place) == 1 && strings.Contains(text, "::"); isMember {
		patterns = i.Members
	}
	named := slices.ContainsFunc(patterns, func(pattern string) bool { return fitsAnyText(pattern, text) })
	return named && Matches(i.Accounts, r.Account) && Matches(i.Stacks, rootOf(r.Stack)) && Matches(i.Types, r.Type) && i.hasConstruct(r)
}

// hasConstruct goes by the stack's real name, since a template can say anything in the first part of a path.
func (i Ignore) hasConstruct(r Drifting) bool {
	names := []string{construct.Qualified(r.Stack, r.LogicalID, r.ConstructPath), construct.Qualified(r.Stack, r.LogicalID, "")}
	return len(i.Paths) == 0 || slices.ContainsFunc(i.Paths, func(pattern string) bool {
		isWithin := func(name string) bool { return fitsAnyText(pattern, name) || fitsAnyText(pattern+"/*", name) }
		return slices.ContainsFunc(names, isWithin)
	})
}

// path.Match gives a meaning to these, but a tag's key or a construct's id may hold them.
var (
	literally    = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`, "/", "\x00")
	withoutSlash = strings.NewReplacer("/", "\x00")
)

// fitsAnyText is fits for a pattern that may hold any character.
func fitsAnyText(pattern, text string) bool {
	matched, _ := path.Match(literally.Replace(pattern), withoutSlash.Replace(text)) // only * is left special
	return matched
}
