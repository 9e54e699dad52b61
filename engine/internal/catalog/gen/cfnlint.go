package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const prefix = "/properties/"

// schema is the part of a resource schema that the bundle keeps.
type schema struct {
	TypeName          string             `json:"typeName"`
	Properties        map[string]*shape  `json:"properties"`
	Definitions       map[string]*shape  `json:"definitions,omitempty"`
	Required          []string           `json:"required,omitempty"`
	PrimaryIdentifier []string           `json:"primaryIdentifier,omitempty"`
	ReadOnly          []string           `json:"readOnlyProperties,omitempty"`
	CreateOnly        []string           `json:"createOnlyProperties,omitempty"`
	Conditional       []string           `json:"conditionalCreateOnlyProperties,omitempty"`
	WriteOnly         []string           `json:"writeOnlyProperties,omitempty"`
	Replacement       string             `json:"replacementStrategy,omitempty"`
	Transforms        map[string]string  `json:"propertyTransform,omitempty"`
	Tagging           *tagging           `json:"tagging,omitempty"`
	Handlers          map[string]handler `json:"handlers,omitempty"`
}

type tagging struct {
	Taggable    *bool  `json:"taggable,omitempty"`
	TagProperty string `json:"tagProperty,omitempty"`
}

type handler struct {
	Permissions []string `json:"permissions"`
}

// shape keeps a JSON Schema's structure and defaults, and drops its constraints.
type shape struct {
	Type           any               `json:"type,omitempty"`
	Ref            string            `json:"$ref,omitempty"`
	Properties     map[string]*shape `json:"properties,omitempty"`
	Patterns       map[string]*shape `json:"patternProperties,omitempty"`
	Items          *shape            `json:"items,omitempty"`
	InsertionOrder *bool             `json:"insertionOrder,omitempty"`
	Default        json.RawMessage   `json:"default,omitempty"`
	OneOf          []*shape          `json:"oneOf,omitempty"`
	AnyOf          []*shape          `json:"anyOf,omitempty"`
	AllOf          []*shape          `json:"allOf,omitempty"`
}

// UnmarshalJSON reads a boolean schema as one that says nothing.
func (s *shape) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	type plain shape
	return json.Unmarshal(data, (*plain)(s))
}

var providerLine = regexp.MustCompile(`"([^"]+::[^"]+)": "(\w+)"`)

// readSchemas takes each type from us-east-1, else from the first region that has it.
func readSchemas(installed string) (map[string]*schema, error) {
	found, err := filepath.Glob(filepath.Join(installed, "lib", "python*", "site-packages", "cfnlint", "data", "schemas"))
	if err != nil || len(found) == 0 {
		return nil, fmt.Errorf("cfn-lint is not installed in %s", installed)
	}
	dir := found[0]
	regions, err := filepath.Glob(filepath.Join(dir, "providers", "*.py"))
	if err != nil {
		return nil, err
	}
	schemas := map[string]*schema{}
	for _, region := range append([]string{filepath.Join(dir, "providers", "us_east_1.py")}, regions...) {
		index, err := os.ReadFile(region)
		if err != nil {
			return nil, err
		}
		for _, match := range providerLine.FindAllStringSubmatch(string(index), -1) {
			if schemas[match[1]] != nil {
				continue
			}
			data, err := os.ReadFile(filepath.Join(dir, "resources", match[2]+".json"))
			if err != nil {
				return nil, err
			}
			s := &schema{}
			if err := json.Unmarshal(data, s); err != nil {
				return nil, fmt.Errorf("%s: %w", match[1], err)
			}
			schemas[match[1]] = s
		}
	}
	return schemas, nil
}

// pointers turns dotted names into schema paths.
func pointers(names []string) []string {
	var out []string
	for _, name := range names {
		out = append(out, prefix+strings.ReplaceAll(name, ".", "/"))
	}
	return out
}
