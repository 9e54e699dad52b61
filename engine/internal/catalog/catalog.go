// Package catalog holds what stackrun knows about each resource type, as data: a bundle
// generated from AWS's schemas, and small hand-kept tables, one file per concern.
// The tables leave out the "AWS::" of a type's name.
package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Type is the facts about one resource type. Callers must not change it.
type Type struct {
	Name         string
	Known        bool // in the bundle or the registry, or custom
	Custom       bool // Custom::* or AWS::CloudFormation::CustomResource
	Nested       bool // AWS::CloudFormation::Stack
	CloudControl bool // AWS can provision it through Cloud Control
	SDKOnly      bool // Cloud Control's handler is unusable, whatever a record says
	OptsOut      bool // a gap in its SDK provider does not send it to Cloud Control
	Returns      bool // it goes back to its SDK provider once it has no gap
	Security     bool // any change alters who may do what
	Stateful     Statefulness
	Snapshot     SnapshotKind
	// DeleteThenCreate says that a replacement cannot exist beside the resource that it replaces.
	DeleteThenCreate bool

	Properties []string // top-level and writable, sorted
	Required   []string
	Identifier []string // the parts of Cloud Control's identifier, in order

	ReadOnly, CreateOnly, WriteOnly [][]string // paths; "*" stands for each item of a list

	Children []Child
	ARN      string // a template with ${Partition}, ${Region}, ${Account} and the type's own variables

	key         string // in the hand-kept tables
	facts       facts
	document    []byte
	shapes      func() *shapes
	conditional [][]string // create-only under conditions that the schema does not state
	immutable   bool       // the registry has no update handler for it
	tagsFixed   bool
	naming      naming
	transforms  map[string]*transform // by path, joined with "/"
}

// Instance is a recorded resource.
type Instance struct {
	ID                     string
	Properties, Attributes value.Object
}

var cache sync.Map

// Lookup gives the facts about a type. One that the bundle lacks is not Known.
func Lookup(name string) *Type {
	if t, ok := cache.Load(name); ok {
		return t.(*Type)
	}
	t, _ := cache.LoadOrStore(name, build(name))
	return t.(*Type)
}

func build(name string) *Type {
	key := ""
	if rest, ok := strings.CutPrefix(name, "AWS::"); ok {
		key = rest
	}
	t := &Type{
		Name:     name,
		Custom:   strings.HasPrefix(name, "Custom::") || key == "CloudFormation::CustomResource",
		Nested:   key == nestedKey,
		SDKOnly:  slices.Contains(sdkOnly, key),
		OptsOut:  slices.Contains(optsOut, key),
		Returns:  slices.Contains(returns, key),
		Stateful: statefulness(key),
		Snapshot: snapshots[key],
		Children: children[key],
		key:      key,
		shapes:   func() *shapes { return &shapes{} },
	}
	if t.Custom {
		t.Known, t.Required = true, []string{"ServiceToken"}
		t.Properties = []string{"ServiceTimeout", "ServiceToken"}
		return t
	}
	t.loadBundled()
	t.Security = t.guardsAccess()
	return t
}

// writable reports whether a template may set a top-level property.
func (t *Type) writable(property string) bool {
	_, found := slices.BinarySearch(t.Properties, property)
	return found
}

// kind is the last part of the type's name.
func (t *Type) kind() string { return t.Name[strings.LastIndex(t.Name, ":")+1:] }

// types expands "Service::{A,B}" groups, separated by white space.
func types(list string) []string {
	var all []string
	for group := range strings.FieldsSeq(list) {
		stem, members, _ := strings.Cut(strings.TrimSuffix(group, "}"), "{")
		for member := range strings.SplitSeq(members, ",") {
			all = append(all, stem+member)
		}
	}
	return all
}

// text is the scalar at a path, or "" if it is absent, unknown or hidden.
func text(o value.Object, path ...string) string {
	s, _ := value.Text(value.Get(o, path...))
	return s
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

// afterLast is what follows the last separator, or all of s.
func afterLast(s, separator string) string {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[i+len(separator):]
	}
	return s
}
