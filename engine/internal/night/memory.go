package night

import (
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/stackrun/stackrun/engine/internal/store"
)

const memoryVersion = 1

// memory is what earlier nights have told of drift. It holds names and digests, and no value.
type memory struct {
	Version int `json:"version"`
	// Run and Started are of the last night that is in it.
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	// Stacks has those with drift, or with something that was not checked.
	Stacks []knownStack `json:"stacks,omitempty"`
	// Unlisted has the accounts whose stacks were not known. An empty id stands for all.
	Unlisted []string `json:"unlisted,omitempty"`
}

// stackName tells apart the stacks of all accounts. Unlike a report, it always has the account's id.
type stackName struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Stack   string `json:"stack"`
}

type knownStack struct {
	stackName
	App       string                   `json:"app,omitempty"`
	Refused   bool                     `json:"refused,omitempty"`
	Resources map[string]knownResource `json:"resources,omitempty"` // by logical id
}

type knownResource struct {
	Type          string `json:"type"`
	PhysicalID    string `json:"physicalId,omitempty"`
	ConstructPath string `json:"constructPath,omitempty"`
	// Differences gives, for the digest of each, its path or its member's type, if it has one.
	Differences map[string]string `json:"differences,omitempty"`
	Unread      bool              `json:"unread,omitempty"`
}

// memoryKey lies outside the runs' folder, whose files expire.
func memoryKey(files *store.Store) string {
	return "stackrun/night/@" + url.PathEscape(files.Prefix) + "/drift.json"
}

// decodeMemory gives an empty memory beside any error, and for no file.
func decodeMemory(data []byte) (memory, error) {
	var m memory
	if data == nil {
		return m, nil
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return memory{}, fmt.Errorf("it is damaged: %w", err)
	}
	if m.Version != memoryVersion {
		return memory{}, fmt.Errorf("it has version %d, and this stackrun reads %d", m.Version, memoryVersion)
	}
	return m, nil
}
