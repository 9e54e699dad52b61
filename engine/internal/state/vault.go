package state

import (
	"crypto/rand"
	"maps"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Vault holds the secrets of a top-level stack that cannot be fetched again. Everywhere
// else they are masked, beside the id of their entry here. Ids are random, so they say
// nothing about a value. It is safe for concurrent use.
type Vault struct {
	mu      sync.Mutex
	entries value.Object
	ids     map[string]string // by the JSON of the value
	changed bool
	// inherited are the entries of an older vault. One becomes this vault's own when it is first opened.
	inherited value.Object
}

// NewVault holds these entries.
func NewVault(entries value.Object) *Vault {
	v := &Vault{entries: value.Object{}, ids: map[string]string{}}
	for id, plain := range entries {
		v.entries[id], v.ids[value.JSON(plain)] = plain, id
	}
	return v
}

// Inherit has the vault fall back on the entries of an older one.
func (v *Vault) Inherit(entries value.Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.inherited = entries
}

// entry is called with the lock held.
func (v *Vault) entry(id string) (plain any, found bool) {
	if plain, found = v.entries[id]; found {
		return plain, true
	}
	if plain, found = v.inherited[id]; found {
		v.entries[id], v.ids[value.JSON(plain)], v.changed = plain, id, true
	}
	return plain, found
}

// Unsaved gives the entries if they have changed since it last did.
func (v *Vault) Unsaved() (value.Object, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.changed {
		return nil, false
	}
	v.changed = false
	return maps.Clone(v.entries), true
}

// Prune forgets the entries that no stack of the tree points to.
func (v *Vault) Prune(t Tree) {
	used := map[string]bool{}
	for _, s := range t {
		for _, pointers := range s.pointers() {
			for _, id := range pointers {
				used[id] = true
			}
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	before := len(v.entries)
	maps.DeleteFunc(v.ids, func(_, id string) bool { return !used[id] })
	maps.DeleteFunc(v.entries, func(id string, _ any) bool { return !used[id] })
	v.changed = v.changed || len(v.entries) < before
}

// seal enters the Hidden leaves of o, and notes where they are. A mask that the vault could
// not open keeps its old pointer.
func (v *Vault) seal(o value.Object, root string, old map[string]string, pointers *map[string]string) {
	if len(old) == 0 && !value.HasHidden(o) {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	value.MapAt(o, root, func(pointer string, leaf any) any {
		id := ""
		if leaf == value.Mask {
			id = old[pointer]
		} else if value.HasHidden(leaf) {
			plain := value.Unhide(leaf)
			text := value.JSON(plain)
			if id = v.ids[text]; id == "" {
				id = rand.Text()
				v.ids[text], v.entries[id], v.changed = id, plain, true
			}
		}
		if id != "" {
			if *pointers == nil {
				*pointers = map[string]string{}
			}
			(*pointers)[pointer] = id
		}
		return nil
	})
}

func (v *Vault) open(o value.Object, root string, pointers map[string]string) value.Object {
	if len(pointers) == 0 {
		return o
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return value.MapAt(o, root, func(pointer string, leaf any) any {
		plain, found := v.entry(pointers[pointer])
		if found && leaf == value.Mask {
			return value.Hide(plain)
		}
		return leaf
	}).(value.Object)
}

func (r *Record) values() map[string]*value.Object {
	return map[string]*value.Object{
		"/properties": &r.Properties, "/attributes": &r.Attributes, "/observedProperties": &r.Observed, "/stackrun/attempted": &r.Own.Attempted,
		"/stackrun/displaced": &r.Own.Displaced,
	}
}

// Seal is the record with its Hidden values entered in the vault. Nil stays nil.
func (v *Vault) Seal(r *Record) *Record {
	if r == nil {
		return nil
	}
	out := r.Copy()
	out.Own.Vault = nil
	for root, o := range out.values() {
		v.seal(*o, root, r.Own.Vault, &out.Own.Vault)
	}
	return out
}

// Open is the record with each mask that the vault knows made a Hidden value again.
func (v *Vault) Open(r *Record) *Record {
	if r == nil || len(r.Own.Vault) == 0 {
		return r
	}
	out := r.Copy()
	for root, o := range out.values() {
		*o = v.open(*o, root, r.Own.Vault)
	}
	return out
}

const outputsRoot = "/outputs"

// SealEdit is Seal for all that an edit holds.
func (v *Vault) SealEdit(e Edit) Edit {
	e.Record = v.Seal(e.Record)
	if e.Shell != nil {
		e.Shell = v.sealShell(e.Shell)
	}
	if e.Header != nil {
		h := *e.Header
		h.Vault, h.Inputs = nil, v.sealInputs(h.Inputs)
		v.seal(h.Outputs, outputsRoot, e.Header.Vault, &h.Vault)
		e.Header = &h
	}
	return e
}

// OpenEdit is Open for all that an edit holds.
func (v *Vault) OpenEdit(e Edit) Edit {
	e.Record = v.Open(e.Record)
	if e.Shell != nil {
		e.Shell = e.Shell.Clone()
		v.OpenStack(e.Shell)
	}
	if e.Header != nil {
		h := *e.Header
		h.Outputs, h.Inputs = v.open(h.Outputs, outputsRoot, h.Vault), v.openInputs(h.Inputs)
		e.Header = &h
	}
	return e
}

// OpenStack opens all of a stack in place.
func (v *Vault) OpenStack(s *Stack) {
	s.Outputs, s.Own.Inputs = v.open(s.Outputs, outputsRoot, s.Own.Vault), v.openInputs(s.Own.Inputs)
	for _, shelf := range []map[string]*Record{s.Resources, s.Own.Leftovers, s.Own.Pending} {
		for key, r := range shelf {
			shelf[key] = v.Open(r)
		}
	}
	for i := range s.Orphans {
		s.Orphans[i].State = v.Open(s.Orphans[i].State)
	}
}

// Sealed reports whether the stack has anything in the vault.
func (s *Stack) Sealed() bool { return len(s.pointers()) > 0 }

func (s *Stack) pointers() []map[string]string {
	var all []map[string]string
	add := func(pointers map[string]string) {
		if len(pointers) > 0 {
			all = append(all, pointers)
		}
	}
	add(s.Own.Vault)
	if s.Own.Inputs != nil {
		add(s.Own.Inputs.Vault)
	}
	for _, shelf := range []map[string]*Record{s.Resources, s.Own.Leftovers, s.Own.Pending} {
		for _, r := range shelf {
			add(r.Own.Vault)
		}
	}
	for _, o := range s.Orphans {
		if o.State != nil {
			add(o.State.Own.Vault)
		}
	}
	return all
}
