package trust

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Document is an IAM policy, as far as the two roles need its grammar.
type Document struct {
	Version   string
	Statement []Statement
}

// Statement is one rule of a Document.
type Statement struct {
	Effect    string
	Principal map[string]Values `json:",omitempty"`
	Action    Values            `json:",omitempty"`
	NotAction Values            `json:",omitempty"`
	Resource  Values            `json:",omitempty"`
	Condition Condition         `json:",omitempty"`
}

// Condition has the values of each key of each operator.
type Condition map[string]map[string]Values

// Values is a set of texts.
type Values []string

// UnmarshalJSON also takes a single text, which is how IAM may give back a list of one.
func (v *Values) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*v = Values{one}
		return nil
	}
	err := json.Unmarshal(data, (*[]string)(v))
	slices.Sort(*v)
	return err
}

func document(statements ...Statement) Document { return Document{"2012-10-17", statements} }

// JSON is the text that IAM takes.
func (d Document) JSON() string {
	data, _ := json.Marshal(d) // it holds only texts
	return string(data)
}

// Is reports whether a policy's text says the same as the document, and nothing more.
func (d Document) Is(text string) bool {
	own, _ := parse(d.JSON())
	other, err := parse(text)
	return err == nil && reflect.DeepEqual(own, other)
}

// parse refuses the parts of the grammar that Document lacks, since they would go unseen.
func parse(text string) (d Document, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&d)
	return d, err
}
