package appcontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// object is a JSON object that keeps the order of its members and the spelling of their values.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// set replaces a member where it stands, or adds it at the end.
func (o *object) set(name string, v json.RawMessage) {
	if at := slices.IndexFunc(*o, func(m member) bool { return m.name == name }); at >= 0 {
		(*o)[at].value = v
		return
	}
	*o = append(*o, member{name, v})
}

func (o *object) setText(name, text string) {
	quoted, _ := encode(text) // a string always encodes
	o.set(name, quoted)
}

func (o *object) UnmarshalJSON(data []byte) error {
	d := json.NewDecoder(bytes.NewReader(data))
	if first, err := d.Token(); err != nil || first == nil {
		return err
	} else if first != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	for d.More() {
		name, err := d.Token()
		var v json.RawMessage
		if err = errors.Join(err, d.Decode(&v)); err != nil {
			return err
		}
		o.set(name.(string), v)
	}
	return nil
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		name, _ := encode(m.name) // a string always encodes
		members[i] = slices.Concat(name, []byte(":"), m.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// encode leaves <, > and & as they are, as JavaScript does.
func encode(v any) (json.RawMessage, error) {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	err := e.Encode(v)
	return bytes.TrimSpace(text.Bytes()), err
}
