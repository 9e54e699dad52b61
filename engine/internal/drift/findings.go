package drift

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/permission"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Report is the stack as users see it.
func (s Stack) Report() events.StackDrift {
	out := events.StackDrift{Stack: s.id.Name, Region: s.id.Region, Drifted: []events.ResourceDrift{}, Unknown: []events.ResourceDrift{}}
	for _, f := range s.findings {
		switch row := f.reported(); {
		case f.unknown != "":
			out.Unknown = append(out.Unknown, row)
		case f.gone || f.Drifted():
			out.Drifted = append(out.Drifted, row)
		case len(f.Ignored) > 0:
			out.Ignored = append(out.Ignored, row)
		case len(f.NotCompared) > 0:
			out.Partial = append(out.Partial, row)
		default:
			out.InSync++
		}
	}
	slices.SortStableFunc(out.Drifted, func(a, b events.ResourceDrift) int { return cmp.Compare(gravity(b), gravity(a)) })
	return out
}

// gravity is higher for drift that widens access, and highest where it widens it far.
func gravity(row events.ResourceDrift) int {
	switch {
	case slices.ContainsFunc(row.Gained, func(line string) bool { return permission.BreadthOf(line) != "" }):
		return 2
	case len(row.Gained) > 0:
		return 1
	}
	return 0
}

func (f finding) reported() events.ResourceDrift {
	row := events.ResourceDrift{
		LogicalID: f.logicalID, ResourceType: f.record.Type, PhysicalID: f.record.PhysicalID,
		ConstructPath: construct.Path(f.logicalID, f.record.WholePath()),
		Gone:          f.gone, Reason: f.unknown, Unsupported: f.unreadable,
		Properties: plan.Differences(f.Expected, f.Actual, f.Keys, nil), NotCompared: f.NotCompared, Ignored: f.Ignored,
	}
	for _, d := range f.Differences {
		expected := d.Expected
		if expected == nil {
			expected = d.Default
		}
		row.Differences = append(row.Differences, events.PropertyChange{Path: strings.Join(d.Path, "."), Old: asJSON(expected), New: asJSON(d.Actual)})
	}
	self := "${" + f.logicalID + "}"
	if len(f.Keys) > 0 && f.record.Facts().SecuritySensitive(f.Keys) {
		addAccess(&row, f.record.Type, self, f.expectedWithDefaults(), f.Actual)
	}
	for _, m := range f.Members {
		row.Members = append(row.Members, events.DriftMember{ResourceType: m.Type, PhysicalID: m.ID, Properties: asJSON(m.Properties)})
		addAccess(&row, m.Type, self, nil, m.Properties)
	}
	return row
}

// expectedWithDefaults spells out the defaults that AWS has left, since some of them guard access.
func (f finding) expectedWithDefaults() value.Object {
	expected := f.Expected
	for _, d := range f.Differences {
		if d.Default != nil && !slices.Contains(d.Path, "*") {
			expected = value.With(expected, d.Default, d.Path...)
		}
	}
	return expected
}

func addAccess(row *events.ResourceDrift, typ, self string, before, after value.Object) {
	gained, lost := permission.Diff(typ, before, after)
	row.Gained, row.Lost = append(row.Gained, gained...), append(row.Lost, lost...)
	row.Permissions = append(row.Permissions, permission.ByPrincipal(typ, self, before, after)...)
}

func asJSON(v any) json.RawMessage {
	if v == nil {
		return nil
	}
	return json.RawMessage(value.JSON(v))
}
