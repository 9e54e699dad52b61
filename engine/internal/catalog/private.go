package catalog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// privateName matches the names of the places that hold credentials, or free text in which people put them.
	privateName = regexp.MustCompile(`(?i)(password|passphrase|secret|secretstring|token|credentials?|(api|private|access|secret|shared)key|` +
		`values?|userdata|input|template|command|args|entrypoint|zipfile|buildspec|definition|definitionstring|body|code|content|` +
		`resourcerecords|externalid|referer|useragent)$`)
	// privateURL matches an address that has room for a credential: a user, a path or a query.
	privateURL = regexp.MustCompile(`\w://[^/\s]*@|https?://[^/\s]+[/?]\S`)
	plainARN   = regexp.MustCompile(`^arn:aws[\w-]*:\S*$`)
)

// MayBeSecret reports whether a text that someone put at a path by hand must not be shown. It errs on the side of hiding.
// isPlain says that the path is in a policy or a tag, whose entries are no secrets unless they are named like one.
func (t *Type) MayBeSecret(path []string, text string, isPlain bool) bool {
	for depth := range path {
		if t.Setting(path[:depth+1]...).Private {
			return true
		}
	}
	if plainARN.MatchString(text) {
		return false
	}
	named := path
	for len(named) > 1 && named[len(named)-1] == "*" {
		named = named[:len(named)-1]
	}
	return privateName.MatchString(named[len(named)-1]) || privateURL.MatchString(text) || !isPlain && !t.Declares(named...)
}

// Declares reports whether the schema names a place. If not, it is an entry of a map or a part of a free document.
func (t *Type) Declares(path ...string) bool {
	last := len(path) - 1
	if path[last] == "*" {
		return last > 0 && t.Declares(path[:last]...)
	}
	return len(t.shape().at(path[:last]).declared(path[last]).alternatives) > 0
}

// IsWriteOnly reports whether a path is one that AWS never gives back, or lies in one.
func (t *Type) IsWriteOnly(path ...string) bool {
	// Schemas differ in whether they write the "*".
	names := func(path []string) string { return strings.ReplaceAll(strings.Join(path, "/")+"/", "/*/", "/") }
	at := names(path)
	return slices.ContainsFunc(t.WriteOnly, func(p []string) bool { return strings.HasPrefix(at, names(p)) })
}
