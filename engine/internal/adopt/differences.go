package adopt

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// withDifferences is a record that says what AWS holds, wherever an update can bring that to the template.
// A difference that only a replacement could end is just noted, so that no deploy replaces what was imported.
func (f *finding) withDifferences(r *state.Record, live value.Object) *state.Record {
	s := f.stack
	actual := drift.Actual(s.world, r, live)
	differing := value.ChangedKeys(actual.Properties, r.Properties)
	fixed := differing
	if len(differing) > 0 && provider.Readers[f.Type] == nil {
		fixed = s.world.Type(s.id.Region, f.Type).Replaces(r.Named(actual.Properties), r.Named(r.Properties))
	}
	for _, key := range fixed {
		actual.Properties = value.With(actual.Properties, r.Properties[key], key)
	}
	if actual.Own.Differing = fixed; len(fixed) > 0 {
		f.warn(fault.ImportDiffers, "Write what AWS holds in the template, and import it again with --force "+f.again(r.Instance())+".",
			"%s", plan.ImportedDifferences(fixed).Message)
	}
	if mendable := slices.DeleteFunc(slices.Clone(differing), func(key string) bool { return slices.Contains(fixed, key) }); len(mendable) > 0 {
		f.warn(fault.ImportDiffers, "`stackrun diff` shows how. To keep what AWS holds, write it in the template before you deploy.",
			"AWS differs from the template in %s, which the next deploy changes", strings.Join(mendable, ", "))
	}
	return actual
}
