package refactor

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// evidence is a reason to take a target for a record. A greater one is weaker.
type evidence int

const (
	byNothing evidence = iota
	byName             // AWS allows only one resource with the name, or in the place
	byProperties
	byAllButPath // the properties differ only in the Name tag, which the CDK makes of the construct's path
)

// likeness is equal for resources that are the same on some evidence. It is a hash, so it shows no secret.
type likeness struct {
	evidence    evidence
	region, typ string
	sum         [sha256.Size]byte
}

// likenesses lists those of a resource, strongest first.
func likenesses(region string, r *state.Record) []likeness {
	if r.Facts().Nested {
		return nil // a row goes where its stack does
	}
	var all []likeness
	add := func(e evidence, v any) { all = append(all, likeness{e, region, r.Type, digest(v, nil)}) }
	if things := r.Things(region); len(things) > 0 && things[0].Form == catalog.Whole && things[0].Sharing != catalog.Anywhere {
		add(byName, things[0].Key)
	}
	if props := catalog.Unwrapped(r.Properties); value.Known(props) {
		add(byProperties, props)
		if rest, hadTag := withoutPathTag(r); hadTag {
			add(byAllButPath, rest)
		}
	}
	return all
}

func withoutPathTag(r *state.Record) (props value.Object, hadTag bool) {
	tags, _ := r.Properties["Tags"].([]any)
	i := slices.IndexFunc(tags, func(tag any) bool {
		text, _ := value.Get(tag, "Value").(string)
		return value.Get(tag, "Key") == "Name" && strings.Contains(text, "/") && strings.HasPrefix(r.WholePath()+"/", text+"/")
	})
	if i < 0 {
		return r.Properties, false
	}
	return value.With(catalog.Unwrapped(r.Properties), slices.Delete(slices.Clone(tags), i, i+1), "Tags"), true
}

// digest is equal for values that are value.Alike. It passes over each part that is unknown in the stencil.
func digest(v, stencil any) [sha256.Size]byte { return sha256.Sum256(appendValue(nil, v, stencil)) }

func appendValue(b []byte, v, stencil any) []byte {
	if _, isGap := stencil.(value.Unknown); isGap {
		return append(b, '?')
	}
	switch v := v.(type) {
	case value.Hidden:
		return appendValue(b, value.Unhide(v), stencil)
	case value.Object:
		b = append(b, '{')
		for _, key := range value.Keys(v) {
			b = appendValue(appendText(b, key), v[key], value.Get(stencil, key))
		}
		return append(b, '}')
	case []any:
		b = append(b, '[')
		stencils, _ := stencil.([]any)
		for i, item := range v {
			var itsStencil any
			if i < len(stencils) {
				itsStencil = stencils[i]
			}
			b = appendValue(b, item, itsStencil)
		}
		return append(b, ']')
	}
	text, _ := value.Text(v)
	return appendText(b, text)
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(append(b, '"'), uint64(len(text))), text...)
}
