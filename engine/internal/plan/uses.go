package plan

import (
	"regexp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Familiar holds the uses that need nobody's approval: those that stacks have already, and their own resources.
type Familiar map[catalog.Use]bool

// AddUsed adds what a tree's records use.
func (f Familiar) AddUsed(tree state.Tree) {
	for _, s := range tree {
		for _, r := range s.Resources {
			for _, use := range usesOf(r) {
				f[use.Unqualified()] = true
			}
		}
	}
}

// AddMade adds what a tree's records are.
func (f Familiar) AddMade(tree state.Tree, account string) {
	for id, s := range tree {
		for _, r := range s.Resources {
			f.AddRecord(r, account, id.Region)
		}
	}
}

// AddRecord adds what one record is. It may be nil.
func (f Familiar) AddRecord(r *state.Record, account, region string) {
	if r == nil {
		return
	}
	in := r.Instance()
	in.Properties = r.Named(in.Properties)
	partitionName, _ := partition.Of(region)
	for _, use := range r.Facts().Makes(in, partitionName, account, region) {
		f[use] = true
	}
}

func usesOf(r *state.Record) []catalog.Use {
	props, _ := value.Unhide(r.Properties).(value.Object)
	return r.Facts().Uses(props)
}

// noteUses lists what a resource will use that its stack has not used before, and does not make.
func (r *root) noteUses(id state.ID, logicalID string, record *state.Record) {
	if r.familiar == nil {
		r.familiar = Familiar{}
		r.familiar.AddUsed(r.States[r.id])
		r.familiar.AddMade(r.States[r.id], r.app.Account)
	}
	if record.Facts().ActsWithoutRole() {
		r.found(events.ActsWithoutRole, id.Name, logicalID)
	}
	inTheClear := record.Facts().Uses(record.Properties)
	for _, use := range usesOf(record) {
		if r.familiar[use.Unqualified()] || use.Unknown && r.madeByTheRun(use) {
			continue
		}
		listed := events.Use{Kind: string(use.Kind), Name: use.Name, Unknown: use.Unknown, Stack: id.Name, Resource: logicalID}
		if !slices.Contains(inTheClear, use) {
			listed.Name, listed.Unknown = value.Mask, true
		}
		r.review.AddUse(listed)
		r.found(events.UsesOutsideReference, id.Name, logicalID)
	}
}

// oneRead matches a source that is a resource's id or attribute, perhaps with a function's qualifier after it.
var oneRead = regexp.MustCompile(`^\$\{(\w+)(\.[\w.]+)?\}(:[\w$-]+)?$`)

// madeByTheRun reports whether an unknown use looks like a resource of the run. Apply checks that it is.
func (d *deployment) madeByTheRun(use catalog.Use) bool {
	match := oneRead.FindStringSubmatch(use.Name)
	if match == nil {
		return false
	}
	for _, s := range d.stacks { // the value may have come through a nested stack's parameter, or an export
		if declared, found := s.declared[match[1]]; found && catalog.Lookup(declared.Type).MayName(use.Kind) {
			return true
		}
	}
	return false
}

// FitUses refuses a resolved record that uses something which the plan does not list.
func (s *Step) FitUses(want *state.Record, isFamiliar func(catalog.Use) bool) error {
	if !s.Guarded {
		return nil
	}
	for _, use := range usesOf(want) {
		covers := func(listed events.Use) bool {
			return listed.Kind == string(use.Kind) && (listed.Unknown || listed.Name == use.Name)
		}
		if slices.ContainsFunc(s.Uses, covers) || isFamiliar(use.Unqualified()) {
			continue
		}
		name := value.Mask
		if slices.Contains(want.Facts().Uses(want.Properties), use) {
			name = use.Name
		}
		return fault.New(fault.UseNotApproved,
			"Upload with --no-rollback, and then again: the second plan knows the value, and asks about it.",
			"it would use the %s %s, which the plan could not foresee and nobody has approved", use.Kind, name)
	}
	return nil
}
