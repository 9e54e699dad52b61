package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// extra holds the fields of an object that this version does not know, so that a rewrite keeps them.
type extra map[string]json.RawMessage

func decode[T any](data []byte, known *T, rest *extra) error {
	// Nearly every object has no unknown field, and then one pass is enough.
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.UseNumber()
	strict.DisallowUnknownFields()
	if strict.Decode(known) == nil && len(bytes.TrimSpace(data[strict.InputOffset():])) == 0 {
		return nil
	}
	if err := value.Decode(data, known); err != nil {
		return err
	}
	if err := json.Unmarshal(data, rest); err != nil {
		return err
	}
	for field := range reflect.TypeFor[T]().Fields() {
		// Decoding ignores case. A key that it took must not also be kept, or it would undo later edits.
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			maps.DeleteFunc(*rest, func(key string, _ json.RawMessage) bool { return strings.EqualFold(key, name) })
		}
	}
	if len(*rest) == 0 {
		*rest = nil
	}
	return nil
}

func encode[T any](known T, rest extra) ([]byte, error) {
	data, err := json.Marshal(known)
	if err != nil || len(rest) == 0 {
		return data, err
	}
	more, err := json.Marshal(rest)
	if err != nil || len(data) == len("{}") {
		return more, err
	}
	return append(append(data[:len(data)-1], ','), more[1:]...), nil
}

// These have the fields of their namesakes, without the methods below.
type (
	plainStack     Stack
	plainStackOwn  StackOwn
	plainRecord    Record
	plainRecordOwn RecordOwn
	plainRead      Read
	plainOrphan    Orphan
)

// UnmarshalJSON keeps unknown fields.
func (s *Stack) UnmarshalJSON(data []byte) error { return decode(data, (*plainStack)(s), &s.extra) }

// MarshalJSON writes them back.
func (s Stack) MarshalJSON() ([]byte, error) {
	stored := s.withSuperseded()
	return encode(plainStack(stored), stored.extra)
}

// UnmarshalJSON keeps unknown fields.
func (o *StackOwn) UnmarshalJSON(data []byte) error {
	return decode(data, (*plainStackOwn)(o), &o.extra)
}

// MarshalJSON writes them back.
func (o StackOwn) MarshalJSON() ([]byte, error) { return encode(plainStackOwn(o), o.extra) }

// UnmarshalJSON keeps unknown fields, and fills in what older versions leave out.
func (r *Record) UnmarshalJSON(data []byte) error {
	err := decode(data, (*plainRecord)(r), &r.extra)
	r.ProvisionedBy = cmp.Or(r.ProvisionedBy, events.SDK)
	return err
}

// MarshalJSON writes them back.
func (r Record) MarshalJSON() ([]byte, error) {
	if r.Properties == nil {
		r.Properties = value.Object{}
	}
	return encode(plainRecord(r), r.extra)
}

// UnmarshalJSON keeps unknown fields.
func (o *RecordOwn) UnmarshalJSON(data []byte) error {
	return decode(data, (*plainRecordOwn)(o), &o.extra)
}

// MarshalJSON writes them back.
func (o RecordOwn) MarshalJSON() ([]byte, error) { return encode(plainRecordOwn(o), o.extra) }

// UnmarshalJSON keeps unknown fields.
func (r *Read) UnmarshalJSON(data []byte) error { return decode(data, (*plainRead)(r), &r.extra) }

// MarshalJSON writes them back.
func (r Read) MarshalJSON() ([]byte, error) { return encode(plainRead(r), r.extra) }

// UnmarshalJSON keeps unknown fields.
func (o *Orphan) UnmarshalJSON(data []byte) error { return decode(data, (*plainOrphan)(o), &o.extra) }

// MarshalJSON writes them back.
func (o Orphan) MarshalJSON() ([]byte, error) { return encode(plainOrphan(o), o.extra) }
