package state

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Part is the part of a state file that an Edit sets.
type Part string

// The parts.
const (
	Resources  Part = "resources"
	Leftovers  Part = "leftovers"
	Pending    Part = "pending"
	Orphans    Part = "orphans"
	Detached   Part = "detached"
	Outputs    Part = "outputs"
	Reads      Part = "reads"
	Self       Part = "identity"
	Protected  Part = "protection"
	Unfinished Part = "unfinished" // Key is the run, or empty
	Unbaked    Part = "unbaked"    // the same
	Repository Part = "repository" // Key is StackOwn.ImageRepository; a rollback leaves it
	File       Part = "file"       // the file is removed
	Shell      Part = "shell"      // the file begins anew
)

// Edit sets one part of one stack's state. Applying it twice is the same as once.
type Edit struct {
	Stack    ID        `json:"stack"`
	Part     Part      `json:"part"`
	Key      string    `json:"key,omitempty"`
	Record   *Record   `json:"record,omitempty"` // nil drops the key
	Header   *Header   `json:"header,omitempty"`
	Identity *Identity `json:"identity,omitempty"`
	// Protection is nil to lift it.
	Protection *Protection `json:"protection,omitempty"`
	// Recreating says that the record goes only because its resource is being made again.
	Recreating bool        `json:"recreating,omitempty"`
	Detachment *Detachment `json:"detachment,omitempty"`
	Shell      *Stack      `json:"shell,omitempty"`
	Departure  *Departure  `json:"departure,omitempty"`
}

// Header is what a stack gives to other stacks and takes from them, or what a deploy gives to it.
type Header struct {
	Outputs     value.Object      `json:"outputs,omitempty"`
	ExportNames []string          `json:"exportNames,omitzero"`
	Namesakes   []string          `json:"namesakeExports,omitempty"`
	Evaluated   bool              `json:"evaluated,omitempty"` // see StackOwn.OutputsEvaluated
	Imports     []Read            `json:"imports,omitempty"`
	OutputReads []Read            `json:"outputReads,omitempty"`
	Vault       map[string]string `json:"vault,omitempty"`
	Inputs      *Inputs           `json:"inputs,omitempty"`
}

// SetOutputs sets a stack's outputs, and which of them are exports.
func SetOutputs(id ID, outputs value.Object, exports []string) Edit {
	return Edit{Stack: id, Part: Outputs, Header: &Header{Outputs: outputs, ExportNames: append([]string{}, exports...)}}
}

// SetReads sets what a stack takes from others.
func SetReads(id ID, reads []Read) Edit {
	h := new(Header)
	for _, r := range reads {
		if r.ExportName != "" {
			h.Imports = append(h.Imports, r)
		} else {
			h.OutputReads = append(h.OutputReads, r)
		}
	}
	return Edit{Stack: id, Part: Reads, Header: h}
}

// Reads lists the stack's imports, then its output reads.
func (s *Stack) Reads() []Read { return slices.Concat(s.Imports, s.OutputReads) }

// Put sets a record, or drops it if it is nil.
func Put(id ID, part Part, key string, r *Record) Edit {
	return Edit{Stack: id, Part: part, Key: key, Record: r}
}

// Get is the record under a key, or nil. A nil stack has none.
func (s *Stack) Get(part Part, key string) *Record {
	if s == nil {
		return nil
	}
	if shelf := s.shelf(part); shelf != nil {
		return (*shelf)[key]
	}
	if i := s.orphan(key); part == Orphans && i >= 0 {
		return s.Orphans[i].State
	}
	return nil
}

func (s *Stack) shelf(part Part) *map[string]*Record {
	switch part {
	case Resources:
		return &s.Resources
	case Leftovers:
		return &s.Own.Leftovers
	case Pending:
		return &s.Own.Pending
	default:
		return nil
	}
}

func (s *Stack) orphan(logicalID string) int {
	return slices.IndexFunc(s.Orphans, func(o Orphan) bool { return o.LogicalID == logicalID })
}

// Tree is the state of a top-level stack and its nested stacks. A stack with no file is absent.
type Tree map[ID]*Stack

// Apply makes an edit.
func (t Tree) Apply(e Edit) {
	s := t[e.Stack]
	switch {
	case e.Part == File:
		delete(t, e.Stack)
		return
	case e.Part == Shell:
		t[e.Stack] = e.Shell.Clone()
		return
	case s == nil && e.Record == nil && e.Header == nil && e.Identity == nil && (e.Part != Unfinished || e.Key == ""):
		return
	case s == nil:
		s = New(e.Stack)
		t[e.Stack] = s
	}
	s.noteMissing(e)
	s.noteDetached(e)
	switch shelf := s.shelf(e.Part); {
	case shelf != nil && e.Record == nil:
		delete(*shelf, e.Key)
	case shelf != nil:
		if *shelf == nil {
			*shelf = map[string]*Record{}
		}
		(*shelf)[e.Key] = e.Record.withTrueNotes((*shelf)[e.Key])
	case e.Part == Orphans:
		if i := s.orphan(e.Key); i >= 0 && (e.Record == nil || e.Record.Same(s.Orphans[i].State)) {
			s.Orphans = slices.Delete(s.Orphans, i, i+1)
		}
		if e.Record != nil {
			s.Orphans = slices.Insert(s.Orphans, 0, Orphan{LogicalID: e.Key, State: e.Record})
		}
	case e.Part == Reads:
		s.Imports, s.OutputReads = e.Header.Imports, e.Header.OutputReads
	case e.Part == Outputs:
		s.Outputs, s.ExportNames, s.Own.Vault, s.Own.Namesakes = e.Header.Outputs, e.Header.ExportNames, e.Header.Vault, e.Header.Namesakes
		s.Own.OutputsEvaluated, s.extra = e.Header.Evaluated, s.extra.without(outputNotes...)
		if s.Outputs == nil {
			s.Outputs = value.Object{}
		}
	case e.Part == Given:
		s.Own.Inputs = e.Header.Inputs
	case e.Identity != nil:
		s.setIdentity(*e.Identity)
	case e.Part == Protected:
		s.setProtection(e.Protection)
	case e.Part == Unfinished:
		s.Own.Unfinished = e.Key
	case e.Part == Departing:
		s.Own.Departure = e.Departure
	case e.Part == Repository:
		s.Own.ImageRepository = e.Key
	case e.Part == Unbaked:
		s.Own.Unbaked = e.Key
	}
}

func (s *Stack) noteMissing(e Edit) {
	switch {
	case e.Part == Unfinished && e.Key == "":
		s.Own.Missing = nil
	case e.Part != Resources:
	case e.Record != nil:
		delete(s.Own.Missing, e.Key)
	case e.Recreating && s.Resources[e.Key] != nil:
		if s.Own.Missing == nil {
			s.Own.Missing = map[string]string{}
		}
		s.Own.Missing[e.Key] = s.Resources[e.Key].Own.GeneratedName
	}
}

// Inverse is the edit that would undo an edit. That of a stack's first edit removes its file.
func (t Tree) Inverse(e Edit) Edit {
	switch s := t[e.Stack]; {
	case s == nil && e.Header != nil:
		return Edit{Stack: e.Stack, Part: File}
	case e.Part == Given:
		return SetInputs(e.Stack, s.Own.Inputs.hiddenLike(e.Header.Inputs))
	case e.Part == Reads:
		return SetReads(e.Stack, s.Reads())
	case e.Part == Outputs:
		outputs := value.HideLike(s.Outputs, e.Header.Outputs)
		return Edit{Stack: e.Stack, Part: Outputs, Header: &Header{
			Outputs: outputs, ExportNames: s.ExportNames, Namesakes: s.Own.Namesakes, Vault: s.Own.Vault, Evaluated: s.Own.OutputsEvaluated,
		}}
	default:
		return Put(e.Stack, e.Part, e.Key, s.Get(e.Part, e.Key).HiddenLike(e.Record))
	}
}

// Stamp names the versions of the tree's files, as they were last read or written.
func (t Tree) Stamp() string {
	sum := sha256.New()
	for _, id := range t.IDs() {
		_, _ = fmt.Fprintf(sum, "%q %q\n", id.Name, t[id].Stored.ETag)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// IDs lists the stacks, each before its nested stacks.
func (t Tree) IDs() []ID {
	ids := make([]ID, 0, len(t))
	for id := range t {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, ID.Compare)
	return ids
}
