package state

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	noEchoField      = "noEchoLeaves"
	provenanceField  = "referenceProvenance"
	unsettledField   = "unsettledProperties"
	itemsField       = "unsettledItems"
	withheldField    = "acceptedCreateOnlyDrops"
	pathField        = "constructPath"
	fingerprintField = "maskedPropertyFingerprints"
)

// fingerprintFields say, for each masked property, what cdkd made its value from.
var fingerprintFields = []string{fingerprintField, "maskedPropertyInputFingerprints", "maskedPropertyReferenceFingerprints"}

func (r *Record) readCdkd() {
	if names, _ := r.Unsettled(); len(names) > 0 && !r.Own.Incomplete {
		r.Own.Incomplete, r.Own.Attempted = true, r.Properties
	}
	for _, key := range field[[]string](r.extra, withheldField) {
		if r.Properties[key] != nil && !slices.Contains(r.Own.Withheld, key) {
			r.Own.Withheld = append(r.Own.Withheld, key)
		}
	}
}

// Unsettled gives the properties that a failed update of cdkd's may have changed, and by their path the names of
// the members that it added, such as tags or indexes.
func (r *Record) Unsettled() (properties []string, added map[string][]string) {
	return field[[]string](r.extra, unsettledField), field[map[string][]string](r.extra, itemsField)
}

// AsAttempted is an unsettled record as stackrun would have left it, had its own update to these properties failed.
func (r *Record) AsAttempted(props value.Object) *Record {
	out := r.AsIncomplete()
	out.Own.Attempted, out.extra = props, r.extra.without(unsettledField, itemsField)
	return out
}

// MaskedByCdkd reports whether a property has a mask for a value that cdkd sent, and that no vault ever had.
func (r *Record) MaskedByCdkd(key string) bool {
	if len(r.extra) == 0 || !r.hasBareMask(key) {
		return false
	}
	isInside := func(leaf []any) bool { return len(leaf) > 0 && leaf[0] == key }
	return slices.ContainsFunc(field[[][]any](r.extra, noEchoField), isInside) || field[extra](r.extra, fingerprintField)[key] != nil
}

// MaskedKeys lists the properties that are MaskedByCdkd.
func (r *Record) MaskedKeys() []string {
	if len(r.extra) == 0 {
		return nil
	}
	return slices.DeleteFunc(value.Keys(r.Properties), func(key string) bool { return !r.MaskedByCdkd(key) })
}

// hasBareMask reports whether a property has a mask that points to no entry of the vault.
func (r *Record) hasBareMask(key string) (found bool) {
	value.MapAt(value.Object{key: r.Properties[key]}, "/properties", func(pointer string, leaf any) any {
		found = found || leaf == value.Mask && r.Own.Vault[pointer] == ""
		return nil
	})
	return found
}

// withTrueNotes is the record without those of cdkd's notes that no longer hold once it takes the place of another.
// To cdkd, an absent note means "not known".
func (r *Record) withTrueNotes(was *Record) *Record {
	if len(r.extra) == 0 {
		return r
	}
	rest := r.extra
	if !r.sentNothingSince(was) {
		rest = rest.without(provenanceField)
	}
	for _, name := range fingerprintFields {
		byKey := field[extra](rest, name)
		before := len(byKey)
		maps.DeleteFunc(byKey, func(key string, _ json.RawMessage) bool { return !r.hasBareMask(key) })
		rest = rest.narrowed(name, byKey, before, len(byKey))
	}
	leaves := field[[][]any](rest, noEchoField)
	before := len(leaves)
	leaves = slices.DeleteFunc(leaves, func(leaf []any) bool { return !r.isMaskedAt(leaf) })
	rest = rest.narrowed(noEchoField, leaves, before, len(leaves))

	if maps.EqualFunc(rest, r.extra, slices.Equal[json.RawMessage]) {
		return r
	}
	out := r.Copy()
	out.extra = rest
	return out
}

// narrowed stores a collection if it has lost members, and drops it if it has lost all.
func (e extra) narrowed(name string, collection any, had, has int) extra {
	switch has {
	case had:
		return e
	case 0:
		return e.without(name)
	}
	return e.with(name, collection)
}

// sentNothingSince reports whether AWS still has the secrets' versions that an earlier record notes.
func (r *Record) sentNothingSince(was *Record) bool {
	if was == nil || was.extra[provenanceField] == nil || was.Own.Incomplete || r.Own.Incomplete {
		return false
	}
	return was.PhysicalID == r.PhysicalID && value.Equal(was.Properties, r.Properties)
}

// isMaskedAt reports whether the file has a mask at, above or below some keys and indexes of the properties.
func (r *Record) isMaskedAt(steps []any) (masked bool) {
	var place strings.Builder
	for _, step := range steps {
		place.WriteString("/" + value.PointerStep(fmt.Sprint(step)))
	}
	at := place.String() + "/"
	value.MapAt(r.Properties, "", func(pointer string, leaf any) any {
		overlaps := strings.HasPrefix(at, pointer+"/") || strings.HasPrefix(pointer+"/", at)
		masked = masked || overlaps && (leaf == value.Mask || value.HasHidden(leaf))
		return nil
	})
	return masked
}
