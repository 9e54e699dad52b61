package catalog

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// tagFields are the spellings of a tag's key and value in a list.
var tagFields = [][2]string{{"Key", "Value"}, {"TagKey", "TagValue"}, {"key", "value"}}

// WithTags adds the stack's tags to the type's tag property, after the resource's own,
// which win. It leaves alone a type whose tags are create-only, since a changed stack tag
// must never replace a resource.
func (t *Type) WithTags(props value.Object, tags map[string]string) value.Object {
	if len(tags) == 0 || t.facts.TagProperty == "" || t.Nested {
		return props
	}
	path := strings.Split(t.facts.TagProperty, "/")
	fixed := slices.ContainsFunc(t.CreateOnly, func(p []string) bool { return p[0] == path[0] })
	if len(path) > 1 || fixed || !t.writable(path[0]) {
		return props
	}
	s := t.shape().at(path)
	var merged any
	switch own := props[path[0]].(type) {
	case []any:
		merged = tagList(own, tags, s.item())
	case value.Object:
		merged = tagMap(own, tags, s)
	case nil:
		if s.allows("array") {
			merged = tagList(nil, tags, s.item())
		} else {
			merged = tagMap(nil, tags, s)
		}
	}
	if merged == nil {
		return props
	}
	return value.With(props, merged, path...)
}

// tagList gives nil if the list's shape, or one of its keys, is not known.
func tagList(own []any, tags map[string]string, item shape) any {
	i := slices.IndexFunc(tagFields, func(f [2]string) bool { return item.declared(f[0]).alternatives != nil })
	if i < 0 {
		return nil
	}
	keyField, valueField := tagFields[i][0], tagFields[i][1]
	taken := map[string]bool{}
	for _, tag := range own {
		key, ok := value.Text(value.Unhide(value.Get(tag, keyField)))
		if !ok {
			return nil
		}
		taken[key] = true
	}
	out := slices.Clone(own)
	for _, key := range value.Keys(tags) {
		if taken[key] {
			continue
		}
		tag := value.Object{keyField: key, valueField: tags[key]}
		if item.declared("PropagateAtLaunch").alternatives != nil {
			tag["PropagateAtLaunch"] = true
		}
		out = append(out, tag)
	}
	return out
}

// tagMap gives nil if the property is not a plain map.
func tagMap(own value.Object, tags map[string]string, s shape) any {
	if !s.allows("object") || s.declaresProperties() {
		return nil
	}
	out := make(value.Object, len(own)+len(tags))
	for key, v := range tags {
		out[key] = v
	}
	for key, v := range own {
		out[key] = v
	}
	return out
}

// tagOf reads one item of a list of tags. A value that is secret or absent reads as empty.
func tagOf(item any) (key, text string, ok bool) {
	for _, fields := range tagFields {
		if key, ok = value.Text(value.Unhide(value.Get(item, fields[0]))); ok {
			text, _ = value.Text(value.Get(item, fields[1]))
			return key, text, true
		}
	}
	return "", "", false
}

// TagsIn reads a tag property in either of its forms.
func TagsIn(property any) map[string]string {
	tags := map[string]string{}
	switch property := property.(type) {
	case value.Object:
		for key, v := range property {
			tags[key], _ = value.Text(v)
		}
	case []any:
		for _, item := range property {
			if key, text, ok := tagOf(item); ok {
				tags[key] = text
			}
		}
	}
	return tags
}

// OnlyTags is a tag property with just the tags whose keys are among the wanted, in the form that it has.
func OnlyTags(property any, wanted map[string]string) any {
	isOther := func(key string) bool { _, ok := wanted[key]; return !ok }
	switch property := property.(type) {
	case value.Object:
		return value.Without(property, slices.DeleteFunc(value.Keys(property), func(key string) bool { return !isOther(key) })...)
	case []any:
		return slices.DeleteFunc(slices.Clone(property), func(item any) bool {
			key, _, ok := tagOf(item)
			return ok && isOther(key)
		})
	}
	return property
}

// TagsFixed reports whether the registry says that the type's tags cannot be updated. The bundle does not know.
func (t *Type) TagsFixed() bool { return t.tagsFixed }

// TagFields gives the names of the key and the value in the list of tags at a path. Both are empty if the schema has no such list there.
func (t *Type) TagFields(path ...string) (key, text string) {
	item := t.shape().at(path).item()
	for _, fields := range tagFields {
		if item.declared(fields[0]).alternatives != nil {
			return fields[0], fields[1]
		}
	}
	return "", ""
}

// TagFieldsOf gives the names of the key and the value in one item of a list of tags. Both are empty if it is no tag.
func TagFieldsOf(item any) (key, text string) {
	for _, fields := range tagFields {
		if value.Get(item, fields[0]) != nil {
			return fields[0], fields[1]
		}
	}
	return "", ""
}

// addedTags start the keys of the tags that AWS, stackrun and the CDK's custom resources put on a resource by themselves.
var addedTags = []string{"aws:", "stackrun:", "aws-cdk:", "AmazonECSManaged", "AWSServiceAccount", "LogDeliveryEnabled"}

// IsAddedTag reports whether a tag that no template declares is to be expected.
func IsAddedTag(key string) bool {
	return slices.ContainsFunc(addedTags, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
