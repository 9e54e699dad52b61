package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Search is how an import finds a resource for which it has no id.
type Search int

// The searches.
const (
	NoSearch  Search = iota
	ByName           // the name in the template is an id
	ByProbe          // the provider says who holds the name
	ByRead           // the provider reads it from its properties, without an id
	ByListing        // it is among a listing, which may have namesakes
	ByNameTag        // the same, by its Name tag
	Singular         // there is nothing to choose from
)

// ImportForm says which ids import a type, and what becomes of them.
type ImportForm struct {
	// Form is the id to pass, Also what else is accepted, and Stored what state holds if not Form.
	Form, Also, Stored string
	// Listed says that the type has a row here, and is recorded on the SDK route.
	Listed bool

	Search Search
	// Names are the properties that may hold the name, dotted.
	Names []string
	// Scope are the properties within which a name is looked for. With ScopedID, an id is too.
	Scope    []string
	ScopedID bool

	// Parts are the properties that a compound id is made of, where only a listing tells Cloud
	// Control's identifier. The list handler requires all but the last.
	Parts []string

	// Unverified says that an id is recorded even if AWS cannot be asked about it.
	Unverified bool
	// Whole says that an id finds the resource without its properties, so that "not found" is always believed.
	Whole bool
	// ListingVerifies says what Unverified does of an id that a search gave.
	ListingVerifies bool
	// Shared says that several records may have one id.
	Shared bool
	// Secret says that an id as it is given is a credential.
	Secret bool
	// Unreadable are attributes that only a create gives.
	Unreadable []string
	// Mismatch is the reason to decline a well-formed id that the provider refuses.
	Mismatch string

	// pattern is what an id must match once convert has seen it. convert gives "" to refuse it.
	pattern string
	matcher *regexp.Regexp
	convert func(in Instance, arn arnOf) string
	// derived is the id as the template spells it out: see Derive. It stands in for an id of
	// another shape from CloudFormation, and with opaque for any.
	derived string
	opaque  bool
	// declines gives a reason to leave a resource alone, before or after it is read.
	declines func(Instance) string
	// suggests gives the id that was probably meant by a refused one.
	suggests func(Instance) string
	// stored gives the stored id from what Cloud Control answered.
	stored func(Instance) string
	// again is the attribute that imports it again, where the stored id does not.
	again string
}

// arnOf names a resource of the stack's account and region.
type arnOf = func(service, resource string) string

type importRow struct {
	types string
	ImportForm
}

var importForms = sync.OnceValue(func() map[string]ImportForm {
	forms := map[string]ImportForm{}
	for _, row := range slices.Concat(namedImports, unnamedImports, partImports) {
		row.Listed, row.matcher = true, regexp.MustCompile("^(?:"+cmp.Or(row.pattern, ".+")+")$")
		for _, key := range types(row.types) {
			forms[key] = row.ImportForm
		}
	}
	return forms
})

// ListedImports names the types that have an ImportForm of their own, sorted.
func ListedImports() []string {
	names := value.Keys(importForms())
	for i, key := range names {
		names[i] = "AWS::" + key
	}
	return names
}

// Import is the type's form. One without a row takes Cloud Control's identifier.
func (t *Type) Import() ImportForm {
	key := t.key
	if t.Custom {
		key = "CloudFormation::CustomResource"
	}
	f, listed := importForms()[key]
	switch {
	case !listed && len(t.Identifier) == 0:
		f.Form = "<identifier>"
	case !listed:
		f.Form = "<" + strings.Join(t.Identifier, ">|<") + ">"
	case f.Names == nil && f.Search != NoSearch && f.Search < ByNameTag:
		f.Names = append([]string{t.naming.path}, otherNames[t.key]...)
	}
	return f
}

// Name is the name that the properties give a resource, or "".
func (f ImportForm) Name(props value.Object) string {
	if f.Search == ByNameTag {
		tags, _ := props["Tags"].([]any)
		for _, tag := range tags {
			if value.Get(tag, "Key") == "Name" {
				return addressable(value.Get(tag, "Value"))
			}
		}
	}
	for _, property := range f.Names {
		if name := addressable(dotted(props, property)); name != "" {
			return name
		}
	}
	return ""
}

// NameProperties are the top-level properties that Name looks at.
func (f ImportForm) NameProperties() []string {
	if f.Search == ByNameTag {
		return []string{"Tags"}
	}
	tops := make([]string, len(f.Names))
	for i, property := range f.Names {
		tops[i], _, _ = strings.Cut(property, ".")
	}
	return tops
}

// Accept converts an id to the form that a provider reads, or gives "" if it is of none.
func (f ImportForm) Accept(in Instance, arn arnOf) string {
	id := in.ID
	if f.convert != nil {
		id = f.convert(in, arn)
	}
	if !f.matcher.MatchString(id) {
		return ""
	}
	return id
}

// Derives reports whether the template stands in for an id that is not accepted.
func (f ImportForm) Derives(fromCloudFormation bool) bool {
	return f.derived != "" && (f.opaque || fromCloudFormation)
}

var placeholder = regexp.MustCompile(`\{[^}]+\}`)

// Derive spells out an id from the template, or gives "" if a part is not known. In the form
// it follows, {A/B=x} is property A, else B, else x. Of a list it is the first item, and {A,} all.
func (f ImportForm) Derive(props value.Object) string {
	whole := true
	id := placeholder.ReplaceAllStringFunc(f.derived, func(part string) string {
		names, text, _ := strings.Cut(strings.Trim(part, "{}"), "=")
		names, all := strings.CutSuffix(names, ",")
		for name := range strings.SplitSeq(names, "/") {
			items, isList := props[name].([]any)
			switch {
			case props[name] == nil:
				continue
			case !isList:
				items = []any{props[name]}
			case !all:
				items = items[:min(len(items), 1)]
			}
			texts := make([]string, len(items))
			for i, item := range items {
				texts[i] = addressable(item)
			}
			text, whole = strings.Join(texts, ","), whole && !slices.Contains(texts, "")
			break
		}
		whole = whole && text != ""
		return text
	})
	if !whole {
		return ""
	}
	return id
}

// Declines gives the reason to leave a resource alone, or "".
func (f ImportForm) Declines(in Instance) string { return optional(f.declines, in) }

// Suggests gives the id to pass in the place of one that is not accepted, or else Form.
func (f ImportForm) Suggests(in Instance) string { return cmp.Or(optional(f.suggests, in), f.Form) }

// StoredID is the id to record for a resource that Cloud Control has read.
func (f ImportForm) StoredID(in Instance) string { return cmp.Or(optional(f.stored, in), in.ID) }

// Again is the id that imports a recorded resource again.
func (f ImportForm) Again(in Instance) string { return cmp.Or(text(in.Attributes, f.again), in.ID) }

func optional(f func(Instance) string, in Instance) string {
	if f == nil {
		return ""
	}
	return f(in)
}

// global holds the services and types whose names are not a region's own.
var global = types(`IAM Route53 CloudFront Budgets Organizations GlobalAccelerator S3::{Bucket,BucketPolicy} DynamoDB::GlobalTable`)

// Global reports whether one id means one resource in every region.
func (t *Type) Global() bool {
	service, _, _ := strings.Cut(t.key, "::")
	return slices.Contains(global, service) || slices.Contains(global, t.key)
}
