package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func exportTaken(name string, by state.ID) *events.Problem {
	return fault.New(fault.ExportNameTaken, "Choose another Export.Name.", "%s already exports %q", by.Name, name)
}

func stackNames(ids []state.ID) []string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = id.Name
	}
	return distinct(all)
}

// protectExports keeps a deploy from taking an export away from its consumers or its owner.
func (d *deployment) protectExports() {
	for _, r := range d.roots {
		for _, id := range d.States[r.id].IDs() {
			for _, name := range d.old(id).Exports() {
				d.protectExport(r, id, name)
			}
			d.protectOutputs(r, id)
		}
	}
	for _, r := range d.roots {
		r.claimExports()
	}
}

func (d *deployment) protectExport(r *root, id state.ID, name string) {
	s := d.stacks[id] // nil for a nested stack that is deleted
	stays := s != nil && slices.Contains(s.exportNames, name)
	before, _ := d.old(id).Export(name)
	failed := r.failed || s != nil && s.failed
	keepsValue := stays && (value.Equal(s.exported[name], before) || s.sameUnderMasks(before, s.exported[name]))
	if failed || keepsValue {
		return
	}
	imports := func(read state.Read) bool { return read.From(id) && d.importsName(read, id, name) }
	importers, err := d.consumers(id, imports)
	if err != nil && stays {
		d.warn(fault.New(fault.ExportChanges, "Deploy them afterwards.",
			"the export %q may change, and the stacks that import it could not be listed: %v", name, err), id, "")
		return
	}
	d.fail(err, id, "")
	if refusal := d.unknownImporter(id); refusal != nil && !stays {
		d.refuse(refusal, id, "")
	}
	var behind []state.ID // those that will hold the old value after the run
	for _, importer := range importers {
		if !slices.Contains(d.Stacks, importer.Root()) {
			behind = append(behind, importer)
		} else if !stays && s != nil && !slices.Contains(s.keep, name) {
			s.keep = append(s.keep, name) // until the consumer has let go
		}
	}
	for _, other := range d.stacks {
		missesNewValue := !stays || other.root.place < r.place
		if missesNewValue && slices.ContainsFunc(other.reads, imports) {
			behind = append(behind, other.id)
		}
	}
	switch names := stackNames(behind); {
	case len(names) == 0:
		return
	case stays:
		s.rows.Consumers = distinct(s.rows.Consumers, names)
		d.warn(fault.New(fault.ExportChanges, "Deploy them afterwards.",
			"the export %q may change, and these stacks keep its old value: %s", name, strings.Join(names, ", ")), id, "")
	default:
		d.refuse(fault.New(fault.ExportInUse, "Remove the import, and deploy that stack first or in the same run.",
			"the export %q is still imported by %s", name, strings.Join(names, ", ")), id, "")
	}
}

func (s *stack) claimExports() {
	for _, child := range s.children {
		child.claimExports()
	}
	for _, name := range s.exportNames {
		if _, has := s.was.Export(name); has {
			continue
		}
		others, err := s.Facts.States()
		if err != nil {
			s.fail(err, s.id, "")
			return
		}
		s.ties.Exports = append(s.ties.Exports, Export{s.id.Root(), name})
		for _, damaged := range s.Facts.Damaged() {
			if owner, ok := s.Facts.IndexedExporter(s.id.Region, name); ok && owner == damaged.Stack {
				s.refuse(exportTaken(name, owner), s.id, "")
			}
		}
		for _, other := range others {
			if _, has := other.Export(name); has && other.Region == s.id.Region && !slices.Contains(s.Stacks, other.ID().Root()) {
				s.refuse(exportTaken(name, other.ID()), s.id, "")
			}
		}
	}
}
