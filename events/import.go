package events

import (
	"encoding/json"
	"strings"
)

// ImportOptions are the flags of the import command.
type ImportOptions struct {
	// Resource maps logical ids or construct paths to physical ids.
	// In a nested stack, a logical id is written <row>~<logical id>.
	Resource                  Pairs     `json:"resource,omitempty"`
	Auto                      bool      `json:"auto,omitempty"`
	MigrateFromCloudformation Migration `json:"migrateFromCloudformation,omitzero"`
}

// Migration asks an import to take over from a CloudFormation stack, and then to delete it.
// In JSON it is true, false or that stack's name.
type Migration struct {
	On    bool
	Stack string // default the name of the stack that is imported
}

// MarshalJSON writes the name if there is one.
func (m Migration) MarshalJSON() ([]byte, error) {
	if m.On && m.Stack != "" {
		return json.Marshal(m.Stack)
	}
	return json.Marshal(m.On)
}

// UnmarshalJSON accepts a boolean, or a name that is not empty.
func (m *Migration) UnmarshalJSON(data []byte) error {
	*m = Migration{}
	if json.Unmarshal(data, &m.Stack) == nil && strings.TrimSpace(m.Stack) != "" {
		m.On = true
		return nil
	}
	return json.Unmarshal(data, &m.On)
}

// ImportOutcome is what an import does with one resource.
type ImportOutcome string

// The outcomes.
const (
	Imported          ImportOutcome = "imported"
	ImportNotFound    ImportOutcome = "skipped-not-found"
	ImportUnsupported ImportOutcome = "skipped-no-impl"
	ImportOutOfScope  ImportOutcome = "skipped-out-of-scope"
	ImportFailed      ImportOutcome = "failed"
)

// ImportRow is what an import found for one resource.
type ImportRow struct {
	Stack     string `json:"stack"`
	LogicalID string `json:"logicalId"`
	// Key names the resource in --resource and in a mapping.
	Key          string        `json:"key"`
	ResourceType string        `json:"resourceType"`
	Outcome      ImportOutcome `json:"outcome"`
	PhysicalID   string        `json:"physicalId,omitempty"`
	// MappingID is the id that imports it again. For most types that is PhysicalID.
	MappingID string `json:"mappingId,omitempty"`
	// Reason says why it is not imported, and Next what to do about that.
	Reason string `json:"reason,omitempty"`
	Next   string `json:"next,omitempty"`

	ConstructPath string `json:"constructPath,omitempty"` // as in Change
	Account       string `json:"account,omitempty"`       // see Account
}
