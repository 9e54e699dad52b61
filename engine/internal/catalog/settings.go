package catalog

import (
	"regexp"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Setting is what a comparison with AWS must know about one place in a type's properties.
type Setting struct {
	// Default is the JSON of what AWS holds there unless told otherwise, and Or that of a second such value.
	// An object's default is also that of each of its members. Without a default, only an empty value is one:
	// "", false, 0, or a list or an object of those. A read that gives nothing there is taken to mean the default.
	Default, Or string
	// Chosen says that AWS picks the value, so that any is fine unless the template has one. In a list with a Key, AWS also adds
	// items beside the template's.
	Chosen bool
	// Moves says that the value is meant to change, so it is never compared.
	Moves bool
	// Caseless says that AWS ignores the case of the text, or of each text in the list.
	Caseless bool
	// Spelling gives one text for all that mean the same there, as for a name and its ARN.
	Spelling func(string) string
	// Unordered says that the list is a set. The schema may say so too.
	Unordered bool
	// Key names the field, or the fields with spaces between, that tell the list's items apart. It makes the list a set.
	Key string
	// Private says that someone may put a secret there, so what AWS holds there is never shown.
	Private bool
}

// settings has each type's Settings by dotted path. "*" stands for each item of a list, and each entry of a map.
type settings map[string]map[string]Setting

var allSettings = sync.OnceValue(func() settings {
	all := settings{}
	for _, group := range []settings{coreSettings, networkSettings, cloudControlSettings} {
		for key, byPath := range group {
			all[key] = byPath
		}
	}
	return all
})

// Setting gives what is known of a path. "*" in the path stands for a list's items.
func (t *Type) Setting(path ...string) Setting {
	byPath := allSettings()[t.key]
	if s, ok := byPath[strings.Join(path, ".")]; ok || len(path) < 2 {
		return s
	}
	return byPath[strings.Join(path[:len(path)-1], ".")+".*"]
}

// Defaults lists the values that AWS may hold at a path that a template leaves out.
func (t *Type) Defaults(path ...string) []any {
	var all []any
	for depth := len(path); depth > 0 && all == nil; depth-- {
		s := t.Setting(path[:depth]...)
		for _, document := range []string{s.Default, s.Or} {
			var whole any
			if document != "" {
				mustBeIntact(value.Decode([]byte(document), &whole))
			}
			if v := value.Get(whole, path[depth:]...); v != nil {
				all = append(all, v)
			}
		}
	}
	return all
}

// SchemaDefault is the default that the type's schema states for a path, or nil.
func (t *Type) SchemaDefault(path ...string) any {
	for _, o := range t.shape().at(path).alternatives {
		if o["default"] != nil {
			var v any
			mustBeIntact(value.Decode([]byte(value.JSON(o["default"])), &v)) // for its numbers
			return v
		}
	}
	return nil
}

// setName matches the names of the lists whose order means nothing in any type, whatever a schema says.
var setName = regexp.MustCompile(`(Ids|IDs|Arns|ARNs|Groups|Subnets|Zones|Methods|Origins|Headers|Aliases|Scopes|URLs|Flows|Exports)$`)

// IsSet reports whether the order of the list at a path means nothing.
func (t *Type) IsSet(path ...string) bool {
	s := t.Setting(path...)
	isShared := len(path) == 1 && t.SharesList(path[0])
	return s.Unordered || s.Key != "" || isShared || setName.MatchString(path[len(path)-1]) || t.Unordered(path...)
}
