package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Thing is one thing in AWS that a record stands for: the resource itself, or something that
// it attaches to a parent. Records of different types can stand for one thing.
type Thing struct {
	// Key is equal for things that AWS takes to be one. It may hold a secret, so it is never shown or stored.
	Key string
	// Kind is for people: "bucket policy", or the name of a type.
	Kind string
	Form Form
	// Content is what the record sets on the thing, beyond what identifies it. It is nil if the record can set nothing.
	Content value.Object
	Traits

	key  []string // where its key came from, if it is attached
	list string   // the property that lists it, unless it is Whole
	item any      // its entry in that list
}

// Form is how a record stands for a thing.
type Form int

// The forms.
const (
	Whole  Form = iota // the record is the thing
	Listed             // the record is only a list of such things, as a policy on several queues
	Inline             // the thing is written inside a resource that would exist without it
)

// Traits is how AWS treats a kind of thing.
type Traits struct {
	// Overwritten says that a create on top of an existing one succeeds, and replaces its content.
	Overwritten bool
	// OwnID says that each has an id by which it is deleted, so that only records with one id share it.
	OwnID   bool
	Sharing Sharing
}

// Sharing says which records may rightly stand for one thing.
type Sharing int

// The kinds of Sharing.
const (
	Exclusive   Sharing = iota
	WithinStack         // a bare link, which a template may state from both of its ends
	Anywhere            // a setting of the account, or a resource that is known only by its id
)

// Things answers which things in AWS a record of this type stands for, in a fixed order. One that
// depends on an unknown or masked value is left out, and so is a new resource that has no name yet.
// A custom resource stands for nothing that is known: its handler must hear of every delete.
func (t *Type) Things(region string, in Instance) []Thing {
	if t.Custom || t.Nested {
		return nil
	}
	var all []Thing
	needsItsOwn := true
	for _, row := range attachmentsOf()[t.key] {
		things := t.attached(row, region, in)
		all = append(all, things...)
		if row.form == Listed || row.form == Whole && len(things) > 0 {
			needsItsOwn = false
		}
	}
	if needsItsOwn {
		return append(t.itself(region, in), all...)
	}
	return all
}

// itself is the resource by its place if it has one to itself, or else by its id.
func (t *Type) itself(region string, in Instance) []Thing {
	thing := Thing{Kind: t.Name, Content: t.changeable(in.Properties), Traits: Traits{OwnID: true}}
	namespace, spell := cmp.Or(sharedNames[t.key], t.Name), asIs
	if slices.Contains(caselessNames, t.key) {
		spell = strings.ToLower
	}
	var parts []any
	switch place := t.place(value.Unhide(in.Properties).(value.Object)); {
	case place.exclusive:
		parts = place.key
	case in.ID != "":
		parts, namespace, spell, thing.Sharing = []any{t.address(in).id}, "id of "+t.Name, asIs, Anywhere
	default:
		return nil
	}
	if service, _, _ := strings.Cut(t.key, "::"); slices.Contains(globalServices, service) || t.key == "S3::Bucket" {
		region = ""
	}
	texts, known := spelled(parts, func(int) spelling { return spell })
	if !known {
		return nil
	}
	thing.Key = joinKey(namespace, region, texts)
	return []Thing{thing}
}

func (t *Type) attached(row attachment, region string, in Instance) []Thing {
	if row.kind.global {
		region = ""
	}
	items := []any{nil}
	if row.list != "" {
		items, _ = in.Properties[row.list].([]any)
	}
	var all []Thing
	for _, item := range items {
		parts := make([]any, len(row.key))
		for i, source := range row.key {
			parts[i] = t.keyPart(source, in, value.Unhide(item))
		}
		if row.kind.tidy != nil {
			row.kind.tidy(parts)
		}
		texts, known := spelled(parts, row.kind.spelling)
		doesNotApply := len(texts) > 0 && texts[0] == ""
		if known && !doesNotApply {
			all = append(all, Thing{
				Key: joinKey(row.kind.name, region, texts), Kind: row.kind.name, Form: row.form, Traits: row.kind.Traits,
				Content: t.content(row, in.Properties, item), key: row.key, list: row.list, item: item,
			})
		}
	}
	return all
}

// keyPart reads one part of a key. See attachment.key.
func (t *Type) keyPart(source string, in Instance, item any) any {
	for choice := range strings.SplitSeq(source, "|") {
		var v any
		switch {
		case choice == "@":
			v = in.ID
		case choice == ".":
			v = item
		case choice[0] == '.':
			v = value.Get(item, choice[1:])
		case choice[0] == '=':
			v = choice[1:]
		default:
			v = value.Unhide(in.Properties[choice])
		}
		if v != nil && v != "" {
			return v
		}
	}
	return nil
}

func (t *Type) content(row attachment, props value.Object, item any) value.Object {
	if row.bare {
		return nil
	}
	var identifying []string
	for _, other := range attachmentsOf()[t.key] {
		identifying = append(identifying, other.list)
	}
	for _, source := range row.key {
		for choice := range strings.SplitSeq(source, "|") {
			identifying = append(identifying, strings.TrimPrefix(choice, "."))
		}
	}
	if fields, ok := item.(value.Object); ok {
		return value.Without(fields, identifying...)
	}
	return value.Without(t.changeable(props), identifying...)
}

// changeable is props without those that only a create can set.
func (t *Type) changeable(props value.Object) value.Object {
	out := make(value.Object, len(props))
	for property, v := range props {
		if !hasPath(t.CreateOnly, property) {
			out[property] = v
		}
	}
	return out
}

// spelled gives the parts of a key as text, each in its one spelling.
func spelled(parts []any, spellingOf func(int) spelling) (texts []string, known bool) {
	for i, part := range parts {
		if value.Any(part, func(leaf any) bool { return !value.Known(leaf) || leaf == value.Mask }) {
			return nil, false
		}
		text, isScalar := value.Text(part)
		if !isScalar && part != nil {
			text = value.JSON(part)
		}
		texts = append(texts, spellingOf(i)(text))
	}
	return texts, true
}

func joinKey(kind, region string, parts []string) string {
	return kind + "\x00" + region + "\x00" + strings.Join(parts, "\x00")
}

// IsIdentifiedBy reports whether a property is part of an attached thing's key, so that two
// records of the thing can differ in it only by their spelling.
func (th Thing) IsIdentifiedBy(property string) bool {
	return slices.ContainsFunc(th.key, func(source string) bool { return slices.Contains(strings.Split(source, "|"), property) })
}

// RemovedFrom is a record's properties without a Listed or Inline thing.
func (th Thing) RemovedFrom(props value.Object) value.Object {
	items, _ := props[th.list].([]any)
	rest := slices.DeleteFunc(slices.Clone(items), th.isItem)
	switch len(rest) {
	case len(items):
		return props
	case 0:
		return value.Without(props, th.list)
	}
	return value.With(props, rest, th.list)
}

// AddedTo is a record's properties with a Listed or Inline thing that a record of its type had.
func (th Thing) AddedTo(props value.Object) value.Object {
	items, _ := props[th.list].([]any)
	if th.Form == Whole || slices.ContainsFunc(items, th.isItem) {
		return props
	}
	return value.With(props, append(slices.Clone(items), th.item), th.list)
}

// SetIn is the properties of the thing's record with another content for it. Things that are Listed together have one content.
func (th Thing) SetIn(props, content value.Object) value.Object {
	refill := func(o value.Object) value.Object {
		out := value.Object{}
		maps.Copy(out, value.Without(o, value.Keys(th.Content)...))
		maps.Copy(out, content)
		return out
	}
	fields, hasFields := th.item.(value.Object)
	if !hasFields {
		return refill(props)
	}
	items, _ := props[th.list].([]any)
	items = slices.Clone(items)
	if i := slices.IndexFunc(items, th.isItem); i >= 0 {
		items[i] = refill(fields)
	}
	return value.With(props, items, th.list)
}

// Differs reports whether writing the thing as another record has it would change it.
func (th Thing) Differs(other Thing) bool {
	return th.Content != nil && len(th.Content)+len(other.Content) > 0 && !value.Equal(th.Content, other.Content)
}

func (th Thing) isItem(item any) bool { return value.Equal(item, th.item) }
