package lookup

import (
	"errors"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const scanKey = "states"

func (w *World) scan() (store.Scan, error) {
	return once(w, scanKey, func() (store.Scan, error) { return w.Store.Scan(w.ctx, w.Cloud.Region) })
}

// ScanEarly reads every state file ahead of the question, so that this can go beside other reads.
func (w *World) ScanEarly() { _, _ = w.scan() } // whoever asks meets the error again

// ForgetScan has the next question about all stacks read their state anew.
func (w *World) ForgetScan() { w.answers.Delete(scanKey) }

// States implements plan.Facts. It warns of each file that it leaves out.
func (w *World) States() ([]*state.Stack, error) {
	scan, err := w.scan()
	for _, d := range scan.Damaged {
		cause := fault.List(d.Err, fault.StateError)[0]
		warning := fault.New(fault.StateSkipped, cause.Next, "what it exports, reads and owns was not considered, as %s", cause.Message)
		warning.Stack = d.Stack.Name
		w.warn(warning)
	}
	return scan.Stacks, err
}

// Damaged implements plan.Facts.
func (w *World) Damaged() []state.Damage {
	scan, _ := w.scan() // States reports that
	return scan.Damaged
}

// DamageIn is the error of each damaged state file of a region, for an answer that needs them all.
func (w *World) DamageIn(region string) error {
	var errs []error
	for _, d := range w.Damaged() {
		if d.Stack.Region == region {
			errs = append(errs, d.Err)
		}
	}
	return errors.Join(errs...)
}

// Reveal implements plan.Revealer.
func (w *World) Reveal(region, name string) (string, error) {
	return value.ReplaceReferences(name, func(ref value.Reference) (string, error) { return w.Secret(region, ref) })
}

// Producer is a stack whose state was asked for a value.
type Producer struct {
	plan.Seen
	// Busy says that a run held it or had left its journal open. It is only set with WatchProducers.
	Busy bool
	// Unindexed says that it exports a name for which the index did not lead to it.
	Unindexed bool
}

// Producers lists the stacks that were asked so far, sorted.
func (w *World) Producers() []Producer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.producers), func(a, b Producer) int { return a.Stack.Compare(b.Stack) })
}

func (w *World) noteProducer(id state.ID, change func(*Producer)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.producers[id]
	p.Stack = id
	change(&p)
	w.producers[id] = p
}

// producer reads a stack's state with its vault open. It is nil if there is none.
func (w *World) producer(id state.ID) (*state.Stack, error) {
	return once(w, "state "+id.String(), func() (s *state.Stack, err error) {
		var lease store.Lease
		err = store.All(
			func() (err error) { s, err = w.Store.State(w.ctx, id); return },
			func() (err error) {
				if w.WatchProducers {
					lease, err = w.Store.Lease(w.ctx, id.Root())
				}
				return
			})
		w.noteProducer(id, func(p *Producer) { p.Busy = lease.Busy() })
		if s == nil || err != nil {
			return nil, err
		}
		w.noteProducer(id, func(p *Producer) { p.ETag = s.Stored.ETag })
		if s.TooNew() {
			w.warn(fault.New(fault.StateTooNew, "Upgrade stackrun.", "the state of %s has version %d, and may be misread", id.Name, s.Version))
		}
		return s, w.Store.Unmask(w.ctx, state.Tree{id: s})
	})
}

// OutputsInDoubt reports whether an unfinished deploy may have outdated the outputs of a top-level stack's tree.
func (w *World) OutputsInDoubt(root state.ID) (bool, error) {
	s, err := w.producer(root)
	if s == nil || s.Own.Unfinished == "" {
		return false, err
	}
	tree, err := w.Store.Tree(w.ctx, root)
	return tree.OutputsInDoubt(root), err
}

// Export implements plan.Outside.
func (w *World) Export(region, name string) (plan.Found, error) {
	plain, err := w.Reveal(region, name)
	if err != nil {
		return plan.Found{}, err
	}
	found, err := w.export(region, plain)
	if plain != name && fault.Is(err, fault.ExportNotFound) {
		err = plan.MissingExport(region, name)
	}
	return found, err
}

// export takes the index only for a hint where to look first.
func (w *World) export(region, name string) (plan.Found, error) {
	from := func(id state.ID) (plan.Found, error) {
		s, err := w.producer(id)
		if s != nil {
			if v, ok := s.Export(name); ok {
				return plan.Found{Value: v, Source: id}, err
			}
		}
		return plan.Found{}, err
	}
	if hint, ok := w.IndexedExporter(region, name); ok {
		if found, err := from(hint); found.Value != nil || err != nil {
			return found, err
		}
	}
	all, err := w.States()
	if err != nil {
		return plan.Found{}, err
	}
	for _, s := range all {
		if _, ok := s.Export(name); !ok || s.Region != region {
			continue
		}
		w.noteProducer(s.ID(), func(p *Producer) { p.Unindexed = true })
		if found, err := from(s.ID()); found.Value != nil || err != nil { // it may have dropped the export since the scan
			return found, err
		}
	}
	found, err := w.UnmanagedExport(region, name)
	if err != nil {
		err = errors.Join(err, w.DamageIn(region))
	}
	return found, err
}

// IndexedExporter implements plan.Facts. An index that cannot be read names nobody.
func (w *World) IndexedExporter(region, name string) (state.ID, bool) {
	index, _ := once(w, "index "+region, func() (store.Index, error) {
		index, _, err := w.Store.Index(w.ctx, region)
		return index, err
	})
	entry, ok := index.Exports[name]
	return state.ID{Name: entry.ProducerStack, Region: region}, ok
}

// StackOutput implements plan.Outside.
func (w *World) StackOutput(o template.StackOutput) (plan.Found, error) {
	plain, err := plan.RevealOutput(w, o)
	if err != nil {
		return plan.Found{}, err
	}
	found, err := w.stackOutput(plain)
	if quotesNames := fault.Is(err, fault.OutputNotFound) || fault.Is(err, fault.CrossAccountSecret); quotesNames && plain != o {
		err = plan.MissingOutput(o)
	}
	return found, err
}

func (w *World) stackOutput(o template.StackOutput) (plan.Found, error) {
	id := state.ID{Name: o.Stack, Region: o.Region}
	if isOwnStack := o.RoleARN == "" || o.Account() == w.Cloud.Account && w.Leniency().AnyRole; !isOwnStack {
		return w.foreignOutput(id, o)
	}
	s, err := w.producer(id)
	if err != nil {
		return plan.Found{}, err
	} else if s != nil && s.Outputs[o.Output] != nil {
		return plan.Found{Value: s.Outputs[o.Output], Source: id}, nil
	}
	return w.UnmanagedOutput(o)
}
