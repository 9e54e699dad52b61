package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const deletedFirst = "deleted first, as its type requires"

// replacement plans for the resource to be replaced, if it will or may be.
func (c *change) replacement(diff Comparison) bool {
	cause := "changing " + strings.Join(diff.Replacing, ", ")
	switch {
	case c.step.Forced:
		cause = "changing its type"
	case len(diff.Replacing) > 0:
		c.doubt(diff)
	}
	if !c.step.Forced && c.step.Replacement != events.Replaced {
		cause = cmp.Or(c.deliverWithheld(), cause)
	}
	if c.step.Forced {
		c.step.Replacement, c.fate.unknown, c.fate.recreated, c.row.Conditional = events.Replaced, &value.Unknown{}, false, false
	}
	if c.row.Replacement = c.step.Replacement; c.step.Replacement == "" {
		return false
	}
	c.guard(cause)
	c.retire()
	c.step.DeleteFirst = c.was.Type == c.want.Type && !c.row.Retained && c.registry().DeleteThenCreate
	if c.step.Replacement != events.Replaced {
		c.step.NewRoute, _ = c.fresh(c.Request.AllowUnsupportedTypes)
		if c.step.DeleteFirst {
			c.row.Note = "if replaced, " + deletedFirst
		}
		return true
	}

	c.routeNew()
	sameName := c.was.Type == c.want.Type && c.t.Collides(c.was.Named(c.was.Properties), c.want.Properties)
	switch mayDelete := c.Request.Replace && !c.row.Retained; {
	case c.readoptReplacement():
	case c.step.DeleteFirst:
		c.row.Note = deletedFirst
		c.deleteFirst(diff)
		if !sameName && c.t.NamePath() != nil { // without a name, the place that it takes may be its own
			c.checkName()
		}
	case !sameName:
		if c.checkName(); mayDelete { // AWS may yet find that the names clash
			c.adoptChildren(false)
		}
	case mayDelete:
		c.row.Note = "deleted first, to free its name"
		c.deleteFirst(diff)
	default:
		c.refuse(Collision(c.row.Retained), c.id, c.logicalID)
	}
	return true
}

// doubt notes a replacement, and softens one that only values unknown until apply would cause.
func (c *change) doubt(diff Comparison) {
	c.step.Replacement, c.fate.unknown = events.Replaced, &value.Unknown{}
	before, after := value.Object{}, value.Object{}
	for _, key := range diff.Replacing {
		before[key], after[key] = diff.Before[key], diff.After[key]
	}
	if !conditional(before, after) {
		return
	}
	if unknown, _ := value.FindUnknown(after); unknown.Maybe {
		c.step.Replacement, c.fate.unknown = events.MayBeReplaced, &unknown
		return
	}
	for _, key := range diff.Replacing {
		for _, read := range c.unit.ReadsIn(c.logicalID, key) {
			if f := c.fates[read]; f != nil && f.unknown != nil && !f.unknown.Maybe && !f.recreated {
				return
			}
		}
	}
	c.step.Replacement, c.fate.recreated = events.IfIDChanges, true
}

// deliverWithheld handles a create-only value that AWS was never given and that is no
// longer waived. It names the cause if there is one.
func (c *change) deliverWithheld() string {
	missing := slices.DeleteFunc(slices.Clone(c.was.Own.Withheld), func(key string) bool { return c.want.Properties[key] == nil })
	if len(missing) == 0 || len(c.open) == 0 {
		return ""
	}
	names := strings.Join(missing, ", ")
	if !c.Request.Replace {
		c.refuse(fault.New("CREATE_ONLY_DROP_NEEDS_REPLACEMENT",
			"Keep the resource by waiving all its gaps with --prefer-sdk-route, or by taking the property out of the template; "+
				"or deliver the value with --replace, or with --recreate-via-cc-api "+c.logicalID+" and no waiver.",
			"%s was withheld when the resource was created, and only a new resource can receive it", names), c.id, c.logicalID)
	}
	c.step.Forced, c.row.Note = true, "delivers "+names
	return "delivering " + names
}

// guard keeps a replacement from deleting data unasked.
func (c *change) guard(cause string) {
	if c.row.Retained = c.want.UpdateReplacePolicy == state.Retain; c.row.Retained {
		return
	}
	c.checkSnapshot(c.id, c.logicalID, c.was, c.want.UpdateReplacePolicy)
	if c.row.DataLoss = dataLoss(c.was); c.row.DataLoss != "" && !c.Request.ForceStatefulRecreation && c.step.Replacement != events.MayBeReplaced {
		c.refuse(Blocked(c.was, cause), c.id, c.logicalID)
	}
}

// retire plans the deletion of the old resource, should the step replace it.
func (c *change) retire() {
	if c.step.Slot != "" {
		return
	}
	c.step.Slot = c.logicalID + "-" + c.step.Token[:suffixLength]
	n := c.Add(c.deleteStep(c.id, state.Leftovers, c.step.Slot, c.logicalID, c.was), c.step.Slot)
	c.retired = append(c.retired, doomed{c.logicalID, c.was, n, n})
}

// Blocked refuses to replace a resource that holds data.
func Blocked(r *state.Record, cause string) *events.Problem {
	return fault.New("STATEFUL_REPLACE_BLOCKED", "Set UpdateReplacePolicy: Retain to keep the old one, or pass --force-stateful-recreation to lose its data.",
		"%s replaces this %s, and %s", cause, r.Type, dataLoss(r))
}

const codeCollision = "NAMED_REPLACEMENT_COLLISION"

// NeedsDeleteFirst reports whether an operation failed in a way that --replace overcomes.
func NeedsDeleteFirst(p *events.Problem) bool {
	return p != nil && (p.Code == resource.CodeUpdateNotSupported || p.Code == codeCollision || p.Code == "NAMED_REPLACEMENT_IDEMPOTENT_CREATE")
}

// Collision refuses a replacement whose name the old resource holds.
func Collision(retained bool) *events.Problem {
	next := "Give it a new name, or pass --replace to delete the old one first."
	if retained {
		next = "Give it a new name: the old one is retained."
	}
	return fault.New(codeCollision, next, "its replacement needs the name that it still holds")
}
