package catalog

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// overwriters holds the types whose create CloudFormation lets succeed on top of what is there. It refuses the others.
var overwriters = types(`SQS::QueuePolicy SNS::TopicPolicy IAM::UserToGroupAddition ApiGateway::Account AppSync::GraphQLSchema`)

// Overwrites reports whether CloudFormation lets a new resource of this type take the place of an existing thing.
func (t *Type) Overwrites() bool { return slices.Contains(overwriters, t.key) }

// NamedApartOnOthers reports whether a new resource needs a unique id on a parent that is not the
// app's own. Elsewhere it has its logical id, which another copy of the app would use too.
func (t *Type) NamedApartOnOthers() bool { return t.key == "Lambda::Permission" }

// Parent is something that a resource is attached to.
type Parent struct {
	Property string
	Name     any // an id or ARN, as the property has it
}

// Parents lists what a resource is attached to. It is empty for one that stands alone.
func (t *Type) Parents(props value.Object) []Parent {
	var all []Parent
	for _, property := range t.parentNamers() {
		names, isList := props[property].([]any)
		if !isList && props[property] != nil {
			names = []any{props[property]}
		}
		for _, name := range names {
			all = append(all, Parent{property, value.Unhide(name)})
		}
	}
	return all
}

// parentNamers lists the properties that name the type's parents.
func (t *Type) parentNamers() []string {
	if i, listed := oneWriterRow()[t.Name]; listed {
		return []string{oneWriter[i].property}
	}
	var properties []string
	for _, row := range attachmentsOf()[t.key] {
		switch {
		case row.form == Inline || len(row.key) == 0:
		case row.key[0] == ".":
			properties = append(properties, row.list)
		default:
			properties = append(properties, strings.Split(row.key[0], "|")...)
		}
	}
	return properties
}

// MayBe reports whether a resource of this type is the parent of a child that names it by its id. An id
// that a template chooses can be that of a resource of another type too, so that takes a known pair.
func (t *Type) MayBe(parent Parent, childType string) bool {
	isKnownPair := slices.ContainsFunc(t.Children, func(kind Child) bool {
		return kind.Type == childType && kind.Property == parent.Property
	})
	return isKnownPair || !t.UniqueName() && !t.Custom && t.parentNamers() == nil
}
