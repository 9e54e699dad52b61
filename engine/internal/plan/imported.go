package plan

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// warnOfImportedDifferences repeats what an import found in AWS, and no update can mend.
func (s *stack) warnOfImportedDifferences(logicalID string, r *state.Record) {
	if len(r.Own.Differing) > 0 {
		s.warn(ImportedDifferences(r.Own.Differing), s.id, logicalID)
	}
}

// ImportedDifferences is the warning about the properties of an imported resource that differ, and cannot be changed in place.
func ImportedDifferences(keys []string) *events.Problem {
	return fault.New(fault.ImportDiffers, "Write what AWS holds in the template, and import it again with --force.",
		"AWS differs from the template in %s, which no update can change", strings.Join(keys, ", "))
}
