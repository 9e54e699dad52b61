package realism

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/wI2L/jsondiff"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// readBack is a property that a type's read handler adds and its update handler refuses.
// Cloud Control patches what was read, so an update fails unless its patch takes the property out.
type readBack struct {
	typ  string
	when phrase // in the resource's properties
	// in is the key of the objects that get the property, at any depth. Empty is the resource itself.
	in  string
	key string
	// The property has a fixed value, as JSON, or is a second form of its twin: a path in the same object.
	value, twin string
	base64      bool
	with        failure
	from        string
}

func (b readBack) source() string { return b.from }

// holders gives the objects that get the property.
func (b readBack) holders(v any, key string) (found []document) {
	switch v := v.(type) {
	case document:
		if key == b.in {
			found = append(found, v)
		}
		for name, inner := range v {
			found = append(found, b.holders(inner, name)...)
		}
	case []any:
		for _, item := range v {
			found = append(found, b.holders(item, key)...)
		}
	}
	return found
}

// valueIn is what the read handler gives the property in this object, or nil.
func (b readBack) valueIn(holder document) (v any) {
	if b.twin == "" {
		_ = json.Unmarshal([]byte(b.value), &v) // a test parses the table
		return v
	}
	v = holder
	for key := range strings.SplitSeq(b.twin, ".") {
		object, _ := v.(document)
		v = object[key]
	}
	if text, ok := v.(string); ok && b.base64 {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return v
}

// add reports whether it added the property anywhere.
func (b readBack) add(properties document) (added bool) {
	if !b.when.in(string(wire.Marshal(properties))) {
		return false
	}
	if b.twin == "" && b.in != "" && properties[b.in] == nil {
		properties[b.in] = document{}
	}
	for _, holder := range b.holders(properties, "") {
		if v := b.valueIn(holder); v != nil && holder[b.key] == nil {
			holder[b.key], added = v, true
		}
	}
	return added
}

func (b readBack) remainsIn(properties document) bool {
	for _, holder := range b.holders(properties, "") {
		read, got := b.valueIn(holder), holder[b.key]
		if bothForms := b.twin != "" && read != nil; got != nil && (bothForms || reflect.DeepEqual(got, read)) {
			return true
		}
	}
	return false
}

func addReadBacks(typ string, properties document) (added []readBack) {
	for b := range all[readBack]() {
		if b.typ == typ && b.add(properties) {
			added = append(added, b)
		}
	}
	return added
}

// propertiesIn gives those of an answer to GetResource, or nil.
func propertiesIn(answer *wire.Response) (properties document) {
	description, _ := answer.Fields()["ResourceDescription"].(document)
	text, _ := description["Properties"].(string)
	_ = json.Unmarshal([]byte(text), &properties) // an error has none
	return properties
}

func withReadBacks(r *wire.Request, answer *wire.Response) *wire.Response {
	properties := propertiesIn(answer)
	if properties == nil || len(addReadBacks(typeOf(r), properties)) == 0 {
		return answer
	}
	fields := answer.Fields()
	fields["ResourceDescription"].(document)["Properties"] = string(wire.Marshal(properties))
	return wire.Reply(fields)
}

// patch applies an update's patch to the resource as AWS reads it, and makes the result the
// call's fields. It gives the request for the backend, which knows of no read-backs.
func (m *Model) patch(c *call) (*wire.Request, *refusal) {
	stored := m.backend(c.As("GetResource", document{"TypeName": c.Field("TypeName"), "Identifier": c.Field("Identifier")}))
	read := propertiesIn(stored)
	patch, err := jsonpatch.DecodePatch([]byte(c.Field("PatchDocument")))
	if read == nil || err != nil {
		return c.Request, nil // the backend says what is wrong
	}
	var added []readBack
	if !c.trusted {
		added = addReadBacks(typeOf(c.Request), read)
	}
	var after document
	if patched, err := patch.Apply(wire.Marshal(read)); err != nil || json.Unmarshal(patched, &after) != nil {
		return c.Request, nil
	}
	c.fields, c.text = after, string(wire.Marshal(after))
	for _, b := range added {
		if b.remainsIn(after) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.refusals[ReadModel]++
			return nil, b.with.because(ReadModel, "")
		}
	}
	difference, err := jsondiff.Compare(propertiesIn(stored), after)
	if err != nil || len(added) == 0 {
		return c.Request, nil
	}
	fields := c.Fields()
	fields["PatchDocument"] = string(wire.Marshal(append(jsondiff.Patch{}, difference...)))
	return c.As(c.Operation, fields), nil
}
