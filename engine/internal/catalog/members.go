package catalog

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// memberNames has, for the lists whose members an SDK provider removes by name alone, the field with that name.
var memberNames = map[string]map[string]string{
	"AWS::DynamoDB::Table": {"GlobalSecondaryIndexes": "IndexName"},
}

// WithMembers adds to a property members that have only a name, so that an update from there to desired removes those
// that desired lacks. It reports false if the property's members cannot be told by their names.
func (t *Type) WithMembers(props, desired value.Object, property string, names []string) (value.Object, bool) {
	if property == t.facts.TagProperty {
		tags := map[string]string{}
		for _, name := range names {
			tags[name] = ""
		}
		return t.WithTags(props, tags), t.WithTags(nil, tags) != nil
	}
	field := memberNames[t.Name][property]
	if field == "" {
		return props, false
	}
	members, _ := props[property].([]any)
	wanted, _ := desired[property].([]any)
	for _, name := range names {
		hasName := func(member any) bool { return value.Equal(value.Get(member, field), name) }
		if !slices.ContainsFunc(members, hasName) && !slices.ContainsFunc(wanted, hasName) {
			members = append(slices.Clip(members), value.Object{field: name})
			props = value.With(props, members, property)
		}
	}
	return props, true
}

// TagProperty is the property that WithTags adds to, or is empty.
func (t *Type) TagProperty() string { return t.facts.TagProperty }
