package plan

import (
	"encoding/json"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/permission"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

type rawJSON = json.RawMessage

// Differences lists how some top-level keys differ. Where either side is secret, both are
// masked, but for a reference, which is no secret.
func Differences(before, after value.Object, keys, replacing []string) []events.PropertyChange {
	before, after = value.HideLike(before, after), value.HideLike(after, before)
	changes := make([]events.PropertyChange, len(keys))
	for i, key := range keys {
		changes[i] = events.PropertyChange{
			Path: key, Old: shown(before[key]), New: shown(after[key]), RequiresReplacement: slices.Contains(replacing, key),
		}
	}
	return changes
}

func shown(v any) rawJSON {
	if v == nil {
		return nil
	}
	return rawJSON(value.JSON(value.Described(v)))
}

// show adds a row to a stack's review, with what it means for access and approval.
func (p *planner) show(review *events.StackPlan, row events.Change, before, after value.Object) {
	t := catalog.Lookup(row.ResourceType)
	changed := value.ChangedKeys(t.AccessOnly(before), t.AccessOnly(after))
	if len(changed) > 0 && (t.Security || t.SecuritySensitive(changed)) {
		row.Security = true
		was, now := value.HideLike(before, after), value.HideLike(after, before)
		row.Gained, row.Lost = permission.Diff(row.ResourceType, was, now)
		row.Permissions = permission.ByPrincipal(row.ResourceType, "${"+row.LogicalID+"}", was, now)
		for i, access := range row.Permissions {
			row.Permissions[i].Identity = p.identityOf(review, access.Principal)
		}
		p.found(events.ChangesAccess, review.Stack, row.LogicalID)
	}
	if permission.OpensToWorld(row.ResourceType, before, after) {
		p.found(events.OpensToWorld, review.Stack, row.LogicalID)
	}
	p.noteWrapper(review.Stack, row, before, after)
	if kind := p.removalKind(row); kind != "" {
		p.review.AddFinding(events.PlanFinding{Kind: kind, Stack: review.Stack, Resource: row.LogicalID, Type: row.ResourceType})
	}
	review.Changes = append(review.Changes, row)
}

// removalKind says how a row does away with a resource, or is empty if it does not.
func (p *planner) removalKind(row events.Change) events.PlanFindingKind {
	ofARelease := p.Request.Command == events.Deploy && row.DataLoss == "" && catalog.Lookup(row.ResourceType).IsReleaseSnapshot()
	switch {
	case row.Replacement == events.Recreated:
		return events.RecreatesResource
	case row.ChangeType != events.Delete && row.Replacement == "":
		return ""
	case ofARelease:
		return events.Housekeeping
	case row.ChangeType == events.Delete:
		return events.DeletesResource
	}
	return events.ReplacesResource
}

// dataLoss says why deleting a resource could lose data, or is empty.
func dataLoss(r *state.Record) string {
	switch r.Facts().Stateful {
	case catalog.AlwaysStateful:
		return "its type holds data"
	case catalog.Probed:
		return "it may hold data"
	default:
		return ""
	}
}
