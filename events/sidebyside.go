package events

import "encoding/json"

// SideBySide is one resource as its template, its record and AWS have it, where those do not all agree.
type SideBySide struct {
	LogicalID     string     `json:"logicalId"`
	ResourceType  string     `json:"resourceType"`
	ConstructPath string     `json:"constructPath,omitempty"` // as in Change
	Values        []ThreeWay `json:"values,omitempty"`
	Gone          bool       `json:"gone,omitempty"`
	// Unknown says why it could not be read.
	Unknown string `json:"unknown,omitempty"`
	// Ignored has the paths, and the types of members, that differ in AWS and are left as they are.
	Ignored []string `json:"ignored,omitempty"`
}

// ThreeWay is one place in a resource. An absent side is omitted.
type ThreeWay struct {
	// Path is dotted, with "*" for an item of a list. For an undeclared member, it is the type that would declare it.
	Path     string          `json:"path"`
	Template json.RawMessage `json:"template,omitempty"`
	State    json.RawMessage `json:"state,omitempty"`
	AWS      json.RawMessage `json:"aws,omitempty"`
}
