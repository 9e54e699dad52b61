package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// naming describes the property that names a resource.
type naming struct {
	path   string // dotted
	limit  int    // of a generated name; 0 if none is generated
	style  style
	shared bool // names need not be unique
	ref    bool // Ref is the name, though the schema does not show it
}

// style is the alphabet of a generated name. Every style starts with a letter.
type style int

const (
	hyphens          style = iota // letters, digits and single hyphens
	lowerHyphens                  // the same in lower case
	underscores                   // letters, digits and underscores
	lowerUnderscores              // the same in lower case
	twoParts                      // letters and digits, with one hyphen before the suffix
)

var arnVariable = regexp.MustCompile(`\$\{(\w+)\}`)

// findNaming takes the table's word, else looks for a create-only property named after the
// type that its identifier or its ARN ends with.
func (t *Type) findNaming() naming {
	if n, ok := namings[t.key]; ok {
		return n
	}
	inARN := ""
	if variables := arnVariable.FindAllStringSubmatch(t.ARN, -1); variables != nil {
		inARN = variables[len(variables)-1][1]
	}
	for _, property := range t.Properties {
		stem, ok := strings.CutSuffix(property, "Name")
		if !ok {
			stem, ok = strings.CutSuffix(property, "Identifier")
		}
		if !ok || !strings.HasSuffix(t.kind(), stem) || !hasPath(t.CreateOnly, property) {
			continue
		}
		if slices.Contains(t.Identifier, property) && !slices.ContainsFunc(t.Identifier, func(f string) bool { return !t.writable(f) }) ||
			len(t.Identifier) == 1 && hasSuffix(t.Identifier[0], "Arn", "ARN") && inARN == t.kind()+"Name" {
			return naming{path: property}
		}
	}
	return naming{}
}

// NamePath is the property that holds the resource's name, or nil. It is set wherever
// GenerateName gives a name, so also for the few types whose names need not be unique.
func (t *Type) NamePath() []string {
	if t.naming.path == "" {
		return nil
	}
	return strings.Split(t.naming.path, ".")
}

// UniqueName reports whether only one resource in a scope can hold a name.
func (t *Type) UniqueName() bool { return t.naming.path != "" && !t.naming.shared }

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// GenerateName is "<stack>-<logicalID>-<suffix>", fitted to the type's alphabet and length
// with the suffix whole; a secret's leaves out the stack. It is "" if props has a name or the type gets none.
func (t *Type) GenerateName(stack, logicalID, suffix string, props value.Object) string {
	n := t.naming
	if n.limit == 0 || t.named(props) {
		return ""
	}
	separator := "-"
	switch n.style {
	case underscores, lowerUnderscores:
		separator = "_"
	case twoParts:
		return twoPartName(logicalID, suffix, n.limit)
	case hyphens, lowerHyphens:
	}
	clean := func(s string) string { return strings.Trim(notAlphanumeric.ReplaceAllString(s, separator), separator) }
	stack, logicalID = clean(stack), clean(logicalID)
	if t.startsBadly(stack) {
		stack = "x" + stack
	}
	tail := separator + suffix
	if value.Alike(value.Unhide(props["FifoQueue"]), true) || value.Alike(value.Unhide(props["FifoTopic"]), true) {
		tail += ".fifo"
	}

	// Both parts give way, the longer first, so that each stays recognizable.
	room := max(n.limit-len(tail)-len(separator), 1)
	stack = stack[:min(len(stack), max(room-len(logicalID), (room+1)/2))]
	logicalID = logicalID[:min(len(logicalID), room-len(stack))]
	name := strings.TrimRight(strings.TrimRight(stack, separator)+separator+logicalID, separator) + tail
	if n.style == lowerHyphens || n.style == lowerUnderscores {
		return strings.ToLower(name)
	}
	return name
}

// twoPartName is CloudFormation's name for a secret. The CDK's secretName relies on the shape:
// it takes the name out of the ARN as the first two parts between hyphens.
func twoPartName(logicalID, suffix string, limit int) string {
	stem := notAlphanumeric.ReplaceAllString(logicalID, "")
	if stem == "" || stem[0] <= '9' {
		stem = "x" + stem
	}
	return stem[:min(len(stem), limit-len(suffix)-1)] + "-" + suffix
}

// named reports whether props leaves no room for a generated name.
func (t *Type) named(props value.Object) bool {
	path := t.NamePath()
	if name := value.Get(props, path...); name != nil && name != "" {
		return true
	}
	if _, ok := props[path[0]].(value.Object); len(path) > 1 && !ok {
		return true // the block that would hold the name is absent or not known yet
	}
	return slices.ContainsFunc(otherNames[t.key], func(property string) bool { return props[property] != nil })
}

func (t *Type) startsBadly(stack string) bool {
	lower := strings.ToLower(stack)
	return lower == "" || lower[0] < 'a' || lower[0] > 'z' ||
		slices.ContainsFunc(reservedPrefixes[t.key], func(prefix string) bool { return strings.HasPrefix(lower+"-", prefix) })
}
