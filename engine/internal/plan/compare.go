package plan

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Comparison is how a record differs from the properties that it should have. The planner
// and the executor both use it, so they cannot disagree.
type Comparison struct {
	// Before and After are the two sides of an update in place. Where they spell one value
	// in two ways, After has the recorded spelling.
	Before, After value.Object
	Changed       []string
	// Replacing are the changes that need a new resource.
	Replacing []string
	// Unconfirmed are create-only properties whose recorded value is only a mask.
	Unconfirmed []string
	// Masked are the changes that lie wholly under cdkd's masks, and so may be none.
	Masked []string
	// Assumed are those that the planner has taken out of Changed. The record gets their values, and AWS does not.
	Assumed []string

	// Retag and Refresh are what the planner sends besides: the stack's tags, and the properties whose secrets have rotated.
	Retag   *Retag
	Refresh []string
	// staleTags and unrefreshed are what it leaves of those, the latter with the reasons.
	staleTags   bool
	unrefreshed map[string]string
	// drift is what the planner undoes besides, or nil.
	drift *Drift
}

// Compare compares a record with desired properties. facts is only asked if they differ.
func Compare(old *state.Record, props value.Object, facts func() *catalog.Type) Comparison {
	// The bundle alone says what is equal, so that the answer is the same whether or not the registry is asked.
	c := Comparison{Before: old.Properties, After: old.Facts().SpelledLike(old.Properties, props)}
	for _, key := range old.Own.Withheld {
		if props[key] == nil { // AWS never had it
			c.Before = value.Without(c.Before, key)
		}
	}
	c.Changed = value.ChangedKeys(c.Before, c.After)
	if len(c.Changed) == 0 {
		return c
	}
	for _, key := range facts().Replaces(old.Named(c.Before), old.Named(c.After)) {
		if !slices.Contains(c.Changed, key) {
			continue
		}
		if mayBeUnchanged(old, key, c.After[key]) {
			c.Unconfirmed = append(c.Unconfirmed, key)
			c.After = value.With(c.After, c.Before[key], key)
			c.Changed = slices.DeleteFunc(c.Changed, func(changed string) bool { return changed == key })
		} else {
			c.Replacing = append(c.Replacing, key)
		}
	}
	c.Masked = maskedByCdkd(old, c.After, c.Changed)
	return c
}

// Sendable is props without the waived gaps that a later update could deliver. Leaving
// them out of the record makes a run without the waiver see them as added. It also names
// the others, which are create-only and stay.
func Sendable(t *catalog.Type, props value.Object, waived []string) (out value.Object, withheld []string) {
	out = props
	for _, key := range waived {
		if rest := value.Without(out, key); slices.Contains(t.Replaces(rest, out), key) {
			withheld = append(withheld, key)
		} else {
			out = rest
		}
	}
	return out, withheld
}

// onlyUnknownsDiffer reports whether only values that are not known yet could differ.
func onlyUnknownsDiffer(before, after value.Object) bool {
	recorded := map[string]any{}
	var index func(pointer string, v any)
	index = func(pointer string, v any) {
		recorded[pointer] = v
		switch v := v.(type) {
		case value.Object:
			for key, item := range v {
				index(pointer+"/"+key, item)
			}
		case []any:
			for i, item := range v {
				index(pointer+"/"+value.JSON(i), item)
			}
		}
	}
	index("", before)
	return !value.Known(after) && value.Equal(before, value.MapAt(after, "", func(pointer string, leaf any) any {
		if !value.Known(leaf) {
			return recorded[pointer]
		}
		return leaf
	}))
}

func policies(r *state.Record) value.Object {
	return value.Object{
		"DeletionPolicy":      cmp.Or(r.DeletionPolicy, "Delete"),
		"UpdateReplacePolicy": cmp.Or(r.UpdateReplacePolicy, "Delete"),
	}
}

func policyChanges(old, want *state.Record) []events.PropertyChange {
	before, after := policies(old), policies(want)
	return Differences(before, after, value.ChangedKeys(before, after), nil)
}

// sameSnapshots reports whether two records agree on final snapshots. For a type that has
// them by default, no policy and Delete differ in that alone.
func sameSnapshots(a, b *state.Record) bool {
	return WantsSnapshot(a, a.DeletionPolicy) == WantsSnapshot(a, b.DeletionPolicy) &&
		WantsSnapshot(a, a.UpdateReplacePolicy) == WantsSnapshot(a, b.UpdateReplacePolicy)
}

func sameDependencies(a, b *state.Record) bool {
	return slices.Equal(slices.Sorted(slices.Values(a.Dependencies)), b.Dependencies)
}
