package engine

import (
	"encoding/json"

	"github.com/stackrun/stackrun/engine/internal/command/importcmd"
	"github.com/stackrun/stackrun/engine/internal/refactor"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
	"github.com/stackrun/stackrun/events"
)

// ReadJSON reads a file as stackrun reads templates: however an editor saved it, and with the
// line and column of a mistake. The error for an absent file matches fs.ErrNotExist.
//
// Deprecated: It is exported only for stackrun's own CLI.
func ReadJSON(file string) (json.RawMessage, error) { return jsonfile.Read(file) }

// ImportIDs gathers the ids of an import from a mapping, which may be nil, and from
// LogicalId=id items, which outrank it. name says where the mapping comes from. With
// neither, it gives nil.
//
// Deprecated: It is exported only for stackrun's own CLI.
func ImportIDs(name string, mapping []byte, items []string) (ids events.Pairs, err error) {
	return importcmd.IDs(name, mapping, items)
}

// ParseMappingFile reads the CDK CLI's override file for a refactor, and gives its moves for Request.Move.
func ParseMappingFile(name string, data []byte) (events.Pairs, error) {
	return refactor.ParseMappingFile(name, data)
}
