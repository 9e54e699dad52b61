package template

import "github.com/stackrun/stackrun/engine/internal/value"

// Writes reports whether a resource's declaration has a top-level property. Nothing is
// evaluated, so the property may yet turn out to be AWS::NoValue.
func (s *Scope) Writes(logicalID, property string) bool {
	return value.Get(s.declared, logicalID, "Properties", property) != nil
}
