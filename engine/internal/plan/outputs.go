package plan

import (
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Published is what a stack gives to others.
type Published struct {
	Named    value.Object // the outputs, by logical name
	Exported value.Object // by export name
	Skipped  []events.Problem

	exporters map[string]string // the output of each export
}

// PublishOutputs arranges evaluated outputs for state.
func PublishOutputs(outputs []template.Output) Published {
	p := Published{Named: value.Object{}, Exported: value.Object{}, exporters: map[string]string{}}
	for _, o := range outputs {
		p.Named[o.Name] = o.Value
		name, _ := o.Export.(string)
		switch {
		case o.Export == nil || !value.Known(o.Export):
			continue
		case value.HasSecret(o.Export):
			p.Skipped = append(p.Skipped, *fault.New(fault.ExportSkipped, "Choose another Export.Name.",
				"the output %s is not exported, as its export name holds a secret", o.Name))
		default:
			p.Exported[name], p.exporters[name] = o.Value, o.Name
		}
	}
	return p
}

// Edit is the edit that stores them: each output under its name, and each export under its own.
func (p Published) Edit(id state.ID) state.Edit {
	all := value.Object{}
	maps.Copy(all, p.Named)
	var keys, namesakes []string
	for _, name := range value.Keys(p.Exported) {
		key := name
		if p.exporters[name] == name {
			namesakes = append(namesakes, name)
		} else if p.Named[name] != nil {
			key = state.ApartKey(name)
		}
		all[key], keys = p.Exported[name], append(keys, key)
	}
	e := state.SetOutputs(id, all, keys)
	e.Header.Namesakes, e.Header.Evaluated = namesakes, len(all) > 0
	return e
}

func (s *stack) planOutputs() {
	s.reading = s.last
	outputs, err := s.unit.Outputs()
	s.fail(err, s.id, "")
	s.failed = err != nil
	p := PublishOutputs(outputs)
	s.outputs, s.exported, s.exportNames = p.Named, p.Exported, value.Keys(p.Exported)
	for _, name := range s.exportNames {
		if other := s.exports[[2]string{s.id.Region, name}]; other != nil {
			s.refuse(exportTaken(name, other.id), s.id, "")
		}
		s.exports[[2]string{s.id.Region, name}] = s
	}
	s.stored = p.Edit(s.id).Header.Outputs
	changed := keysToStore(s.was.Outputs, s.stored)
	s.rows.OutputChanges = Differences(s.was.Outputs, s.stored, s.shownKeys(s.was.Outputs, s.stored), nil)
	exportsChange := !slices.Equal(s.was.Exports(), s.exportNames)
	hasUnknownExport := slices.ContainsFunc(outputs, func(o template.Output) bool { return !value.Known(o.Export) })
	exportsMayChange := hasUnknownExport && s.changed
	unfinished := s.was.Own.Unfinished != "" || s.Bakes && s.was.Own.Unbaked != ""
	if len(changed) > 0 || exportsChange || exportsMayChange || unfinished || !sameReads(s.was.Reads(), s.reads) {
		s.touch()
		for i := range p.Skipped {
			s.warn(&p.Skipped[i], s.id, "")
		}
	}
}

// droppedOutputs lists the outputs of a stack that goes. Another tool may have stored a secret among them in the clear,
// and without a template nothing says which. So of its outputs only the ids of resources show, as their rows have those anyway.
func droppedOutputs(s *state.Stack) []events.PropertyChange {
	changes := Differences(s.Outputs, nil, value.Keys(s.Outputs), nil)
	if s.Own.OutputsEvaluated && s.Own.Folded.Modified == s.LastModified {
		return changes
	}
	isID := map[string]bool{}
	for _, r := range s.Resources {
		isID[r.PhysicalID] = true
	}
	for i, change := range changes {
		if text, isText := s.Outputs[change.Path].(string); !isText || !isID[text] {
			changes[i].Old = rawJSON(value.JSON(value.Mask))
		}
	}
	return changes
}

func sameReads(recorded, now []state.Read) bool {
	isNew := func(r state.Read) bool { return !slices.ContainsFunc(recorded, r.Same) }
	return len(recorded) == len(now) && !slices.ContainsFunc(now, isNew)
}
