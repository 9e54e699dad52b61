package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// consumers lists the stacks of other trees that have a matching read of a stack.
func (p *planner) consumers(id state.ID, matches func(state.Read) bool) ([]state.ID, error) {
	p.ties.guard(id)
	all, err := p.Facts.States()
	var ids []state.ID
	for _, other := range all {
		reads := slices.ContainsFunc(other.Reads(), func(r state.Read) bool { return r.From(id) && matches(r) })
		if reads && other.ID().Root() != id.Root() {
			ids = append(ids, other.ID())
		}
	}
	return ids, err
}

// recordedSources lists the top-level stacks that the state of a stack's tree reads.
func (p *planner) recordedSources(root state.ID) []state.ID {
	var reads []state.Read
	for _, id := range p.States[root].IDs() {
		reads = append(reads, p.old(id).Reads()...)
	}
	if len(reads) == 0 {
		return nil
	}
	var ids []state.ID
	for _, selected := range p.Stacks {
		ids = append(ids, p.States[selected].IDs()...)
	}
	return sourcesOf(reads, ids)
}

func isImport(r state.Read) bool { return r.ExportName != "" }

func isOutputRead(r state.Read) bool { return r.ExportName == "" }

// importsName reports whether a read of a stack is the import of a name. One whose name is built from a secret is
// taken for it, unless the secret makes it another of the stack's exports: the secret may have changed since.
func (p *planner) importsName(r state.Read, id state.ID, name string) bool {
	if !isImport(r) || !state.MayName(r.ExportName, name) {
		return false
	}
	plain, err := p.Facts.Reveal(id.Region, r.ExportName)
	_, isExported := p.old(id).Export(plain)
	return err != nil || plain == name || !isExported
}

// unknownImporter refuses to take exports away while a stack that may import them cannot be read.
func (p *planner) unknownImporter(id state.ID) *events.Problem {
	for _, d := range p.Facts.Damaged() {
		if d.Stack.Region == id.Region && d.Stack.Root() != id.Root() {
			cause := fault.List(d.Err, fault.StateError)[0]
			return fault.New(fault.StateError, cause.Next, "its exports may be imported by %s: %s", d.Stack.Name, cause.Message)
		}
	}
	return nil
}

// warnOfBrokenReaders names the stacks that will still read outputs which go. Fn::GetStackOutput holds nothing back.
// rows is nil for a stack that has no part of its own in the review.
func (p *planner) warnOfBrokenReaders(id state.ID, outputs []string, letsGo func(state.ID) bool, rows *events.StackPlan) {
	const next = "Change or destroy them first, or their next deploy fails."
	for _, output := range outputs {
		readers, err := p.consumers(id, func(r state.Read) bool { return isOutputRead(r) && state.MayName(r.OutputName, output) })
		if err != nil {
			p.warn(fault.New(fault.OutputStillRead, next, "outputs go, and the stacks that read them could not be listed: %v", err), id, "")
			return
		}
		var names []string
		for _, reader := range slices.DeleteFunc(readers, letsGo) {
			names = append(names, nameFrom(id.Region, reader))
		}
		if len(names) == 0 {
			continue
		}
		p.warn(fault.New(fault.OutputStillRead, next,
			"the output %q goes, and these stacks read it with Fn::GetStackOutput: %s", output, strings.Join(names, ", ")), id, "")
		if rows != nil {
			rows.Consumers = distinct(rows.Consumers, names)
		}
	}
}

// nameFrom is a stack's name as it is told to someone who thinks of a region.
func nameFrom(region string, id state.ID) string {
	if id.Region == region {
		return id.Name
	}
	return id.Name + " (" + id.Region + ")"
}

// protectOutputs guards the outputs that a deploy changes, and names the readers of those that it drops.
func (d *deployment) protectOutputs(r *root, id state.ID) {
	s, old := d.stacks[id], d.old(id) // s is nil for a nested stack that is deleted
	if r.failed || s != nil && s.failed {
		return
	}
	var now value.Object
	var rows *events.StackPlan
	if s != nil {
		now, rows = s.stored, &s.rows
	}
	var dropped []string
	for _, name := range value.Keys(old.Outputs) {
		if v, stays := now[name]; !stays {
			dropped = append(dropped, name)
		} else if !value.Equal(v, old.Outputs[name]) {
			d.ties.guard(id)
		}
	}
	letsGo := func(reader state.ID) bool {
		planned := d.stacks[reader]
		stillReads := planned != nil && slices.ContainsFunc(planned.reads, func(r state.Read) bool {
			return r.From(id) && slices.Contains(dropped, r.OutputName)
		})
		return slices.Contains(d.Stacks, reader.Root()) && !stillReads
	}
	d.warnOfBrokenReaders(id, dropped, letsGo, rows)
}

// protectFromRollback keeps a rollback from taking away exports that were imported after its run had stopped.
func (p *planner) protectFromRollback(h History) {
	for _, e := range h.Before {
		now := p.old(e.Stack)
		if now == nil || e.Part != state.Outputs && e.Part != state.File {
			continue
		}
		p.ties.guard(e.Stack)
		letsGo := func(reader state.ID) bool { return p.undoneTogether(e.Stack.Root(), reader.Root()) }
		tree := state.Tree{}
		tree.Apply(e)
		was := cmp.Or(tree[e.Stack], state.New(e.Stack))
		for _, name := range now.Exports() {
			if _, stays := was.Export(name); stays {
				continue
			}
			importers, err := p.consumers(e.Stack, func(r state.Read) bool { return p.importsName(r, e.Stack, name) })
			p.fail(err, e.Stack, "")
			importers = slices.DeleteFunc(importers, letsGo)
			if len(importers) > 0 {
				p.refuse(fault.New(fault.ExportInUse, "Remove the import and deploy that stack first, or deploy this one again.",
					"the export %q would go, and is imported by %s", name, strings.Join(stackNames(importers), ", ")), e.Stack, "")
			}
		}
		dropped := value.Keys(value.Without(now.Outputs, value.Keys(was.Outputs)...))
		p.warnOfBrokenReaders(e.Stack, dropped, letsGo, nil)
	}
}

// Revealer resolves the references in a name. Any other name is given back as it is.
type Revealer interface {
	Reveal(region, name string) (string, error)
}

// RevealOutput gives the stack and output that a read names, for looking them up. Neither may be stored or shown.
func RevealOutput(secrets Revealer, o template.StackOutput) (plain template.StackOutput, err error) {
	plain = o
	if plain.Stack, err = secrets.Reveal(o.ReaderRegion, o.Stack); err == nil {
		plain.Output, err = secrets.Reveal(o.ReaderRegion, o.Output)
	}
	return plain, err
}
