package state

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// This file has what cdkd's versions 11 to 16 add to a stack, and cdkdrecord.go what they add to a record. The fields
// stay among the unknown ones, so one that is malformed is kept as it is. Where stackrun has a field of the same
// meaning, reading a file fills that in, and the rest of the engine knows only that one.

const (
	protectionField = "terminationProtection"
	supersededField = "supersededResources"
	movesField      = "pendingMovesOut"
	receiverField   = "signalReceiverStackId"
)

// outputNotes describe the outputs as cdkd last evaluated them.
var outputNotes = []string{"outputReferenceProvenance", "skippedOutputs"}

// field is an unknown field's value. It is zero if the field is absent or has another shape.
func field[T any](rest extra, name string) (v T) {
	if raw := rest[name]; raw != nil && json.Unmarshal(raw, &v) != nil {
		return *new(T)
	}
	return v
}

// with is a copy that has a field.
func (e extra) with(name string, v any) extra {
	out := extra{}
	maps.Copy(out, e)
	out[name], _ = json.Marshal(v) // it is made of what was decoded
	return out
}

// without is e, or a copy if it has any of the fields.
func (e extra) without(names ...string) extra {
	if !slices.ContainsFunc(names, func(name string) bool { return e[name] != nil }) {
		return e
	}
	out := maps.Clone(e)
	for _, name := range names {
		delete(out, name)
	}
	return out
}

// FromLaterCdkd reports whether the file has a version that only cdkd gives to one.
func (s *Stack) FromLaterCdkd() bool { return s.Version > baselineVersion }

// readCdkd fills in stackrun's fields from cdkd's.
func (s *Stack) readCdkd() error {
	if field[bool](s.extra, protectionField) && s.Own.Protection == nil {
		s.Own.Protection = new(Protection)
	}
	if s.FromLaterCdkd() {
		for _, r := range s.Resources {
			r.readCdkd()
		}
	}
	return s.readSuperseded()
}

// setProtection sets stackrun's field, and cdkd's in a file that cdkd may read it from.
func (s *Stack) setProtection(p *Protection) {
	s.Own.Protection = p
	switch {
	case p == nil:
		s.extra = s.extra.without(protectionField)
	case s.FromLaterCdkd():
		s.extra = s.extra.with(protectionField, true)
	}
}

// superseded is a replaced resource whose delete cdkd put off. In memory it is a leftover.
type superseded struct {
	LogicalID string  `json:"logicalId"`
	State     *Record `json:"state"`
	Policy    string  `json:"updateReplacePolicy"`
	Snapshot  string  `json:"finalSnapshotIdentifier"`
	Waived    bool    `json:"skipFinalSnapshot"`

	slot  string
	whole extra // the entry as it was read
}

// policy is the one that the replacement ran under.
func (old superseded) policy() string {
	switch {
	case old.Snapshot != "":
		return Snapshot
	case old.Waived && (old.Policy == Snapshot || old.Policy == ""):
		return "Delete"
	}
	return old.Policy
}

func (s *Stack) readSuperseded() error {
	raw := s.extra[supersededField]
	if raw == nil {
		return nil
	}
	var entries []superseded
	if err := json.Unmarshal(raw, &entries); err != nil {
		return fmt.Errorf("%s: %w", supersededField, err)
	}
	wholes := field[[]extra](s.extra, supersededField)
	for i, old := range entries {
		if old.State == nil || old.LogicalID == "" {
			return fmt.Errorf("%s has an entry without a logical id or a record", supersededField)
		}
		// Journals name the slot, so it must not depend on the entry's place in the list.
		sum := sha256.Sum256([]byte(old.State.Type + "\x00" + old.State.PhysicalID))
		old.slot, old.whole = fmt.Sprintf("%s-superseded-%x", old.LogicalID, sum[:5]), wholes[i]
		if s.holds(old.State) || s.Own.Leftovers[old.slot] != nil {
			continue
		}
		if s.Own.Leftovers == nil {
			s.Own.Leftovers = map[string]*Record{}
		}
		s.Own.Leftovers[old.slot] = old.State.AsLeftover(old.LogicalID, old.policy())
		s.superseded = append(s.superseded, old)
	}
	s.extra = s.extra.without(supersededField)
	return nil
}

// holds reports whether a resource is in use, as when a rollback has returned to one that was replaced.
func (s *Stack) holds(r *Record) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Resources)), r.Same)
}

// withSuperseded is the stack with the leftovers that came from cdkd back where it keeps them.
func (s Stack) withSuperseded() Stack {
	if len(s.superseded) == 0 {
		return s
	}
	s.Own.Leftovers = maps.Clone(s.Own.Leftovers)
	var entries []extra
	for _, old := range s.superseded {
		if r := s.Own.Leftovers[old.slot]; r != nil {
			entries = append(entries, old.whole.with("state", r.AsLeftover("", old.State.DeletionPolicy)))
			delete(s.Own.Leftovers, old.slot)
		}
	}
	if len(s.Own.Leftovers) == 0 {
		s.Own.Leftovers = nil
	}
	if len(entries) > 0 {
		s.extra = s.extra.with(supersededField, entries)
	}
	return s
}

// MovingOut reports whether a cdkd refactor has not finished moving records out. A list that cannot be read may say so.
func (s *Stack) MovingOut() bool {
	var moves []json.RawMessage
	raw := s.extra[movesField]
	return raw != nil && (json.Unmarshal(raw, &moves) != nil || len(moves) > 0)
}

// UnfinishedMove refuses a stack that is one end of a move which cdkd began in the stack from.
func UnfinishedMove(stack, from ID) *events.Problem {
	p := fault.New(fault.CdkdUnfinished, "Finish it with `cdkd refactor "+from.Root().Name+"`.",
		"cdkd has not finished moving resources out of %s, so two stacks may record one resource", from.Name)
	p.Stack = stack.Name
	return p
}
