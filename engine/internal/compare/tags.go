package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// tagSet is tags by key, from either of their forms.
type tagSet map[string]tag

type tag struct {
	text   any
	fields value.Object // the whole item, if it came from a list
}

func tagsIn(v any) (tagSet, bool) {
	tags := tagSet{}
	switch v := v.(type) {
	case nil:
	case value.Object:
		for key, text := range v {
			if isList(text) || isObject(text) {
				return nil, false
			}
			tags[key] = tag{text: text}
		}
	case []any:
		for _, item := range v {
			keyField, valueField := catalog.TagFieldsOf(item)
			key, isText := value.Get(item, keyField).(string)
			if !isText || value.HasSecret(key) {
				return nil, false
			}
			tags[key] = tag{value.Get(item, valueField), item.(value.Object)}
		}
	default:
		return nil, false
	}
	return tags, true
}

// written is the tags as a list with these fields, or without any as a map.
func (tags tagSet) written(keyField, valueField string) any {
	if len(tags) == 0 {
		return nil
	}
	asMap, asList := value.Object{}, []any{}
	for _, key := range value.Keys(tags) {
		item := value.Object{}
		if tags[key].fields[keyField] != nil {
			maps.Copy(item, tags[key].fields)
		}
		item[keyField], item[valueField] = key, tags[key].value()
		asMap[key], asList = tags[key].value(), append(asList, item)
	}
	if keyField == "" {
		return asMap
	}
	return asList
}

func (t tag) value() any {
	if t.text == nil {
		return ""
	}
	return t.text
}

// withTagsInShape mends the tags of a record in which an older release's --accept left a list in the place of a map.
func withTagsInShape(t *catalog.Type, props value.Object) value.Object {
	key := t.TagProperty()
	tags, areTags := tagsIn(props[key])
	if wantsMap := isObject(t.WithTags(nil, map[string]string{"": ""})[key]); areTags && wantsMap && isList(props[key]) {
		return value.With(props, tags.written("", ""), key)
	}
	return props
}

func namesTags(key string) bool { return strings.HasSuffix(key, "Tags") }

// tagFieldsAt gives the names of the key and the value, if an object is an item of a list of tags.
func tagFieldsAt(at place, item value.Object) (key, text string) {
	if n := len(at.path); n < 2 || at.path[n-1] != "*" || !namesTags(at.path[n-2]) {
		return "", ""
	}
	return catalog.TagFieldsOf(item)
}

func (w *walker) holdsTags(at place, want, got any) bool {
	if !namesTags(at.path[len(at.path)-1]) && at.String() != w.Type.TagProperty() {
		return false
	}
	_, wantsTags := tagsIn(want)
	_, gotTags := tagsIn(got)
	return wantsTags && gotTags
}

func (w *walker) tags(at place, want, got any) any {
	wanted, _ := tagsIn(want)
	held, _ := tagsIn(got)
	out, start := maps.Clone(wanted), w.mark()
	at.plain = true
	for _, key := range value.Keys(wanted, held) {
		was, isWanted := wanted[key]
		now, isHeld := held[key]
		var text any
		switch {
		case strings.HasPrefix(key, "aws:"), !isWanted && catalog.IsAddedTag(key):
			continue
		case !isWanted:
			text = w.differ(at.at(key), nil, now.value())
			was.fields = now.fields
		case !isHeld:
			text = w.differ(at.at(key), was.value(), nil)
		case isSecret(was.text) || isUnreadable(now.text):
			text = w.secret(at.at(key), was.value(), now.value())
		case value.Alike(was.value(), now.value()):
			text, was.fields = was.value(), w.tagOptions(at.at(key), was.fields, now.fields)
		default:
			text = w.differ(at.at(key), was.value(), now.value())
		}
		if out[key] = (tag{text, was.fields}); text == nil {
			delete(out, key)
		}
	}
	if !w.differsSince(start) {
		return want
	}
	return out.written(w.tagForm(at, want, got))
}

// tagOptions compares what else a tag declares, as an Auto Scaling group's do.
func (w *walker) tagOptions(at place, want, got value.Object) value.Object {
	keyField, valueField := catalog.TagFieldsOf(want)
	for _, option := range value.Keys(value.Without(want, keyField, valueField)) {
		if got[option] != nil && !w.sameScalar(at.at(option), want[option], got[option]) {
			want = value.With(want, w.differ(at.at(option), want[option], got[option]), option)
		}
	}
	return want
}

// tagForm gives the fields in which a template would write these tags. Both are empty for a map.
func (w *walker) tagForm(at place, want, got any) (keyField, valueField string) {
	if isObject(want) {
		return "", ""
	}
	if list := items(want); len(list) > 0 {
		return catalog.TagFieldsOf(list[0])
	}
	keyField, valueField = w.Type.TagFields(at.path...)
	if i := slices.IndexFunc(items(got), isObject); isList(got) && i >= 0 && !w.Type.Declares(at.path...) {
		return catalog.TagFieldsOf(items(got)[i])
	}
	return keyField, valueField
}
