package runfiles

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// A part is what one lane's executor needs of a plan. If every lane read the whole plan, the bytes moved would grow
// with the square of the number of stacks. A part is named by its hash, which Lock works out from the plan whose
// digest it has checked, so a lane still runs only what was approved.
type part struct {
	Plan plan.Plan `json:"plan"` // with just this lane
	Lane int       `json:"lane"`
	Of   int       `json:"of"`
}

// fewLanes is how many lanes may as well read the whole plan.
const fewLanes = 4

// EncodedPart is a part as it is stored.
type EncodedPart struct {
	Hash string
	data []byte
}

func partKey(run, hash string) string { return store.RunKey(run, "plans/parts/"+hash+".json") }

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Parts splits a plan by lane. It gives none for a plan with few lanes.
func Parts(p *plan.Plan) ([]EncodedPart, error) {
	if len(p.Lanes) <= fewLanes {
		return nil, nil
	}
	parts := make([]EncodedPart, len(p.Lanes))
	for _, view := range p.Views() {
		all := view.Stacks()
		for i, lane := range view.Lanes {
			if ofAnotherAccount := len(lane.Stacks) == 0; ofAnotherAccount {
				continue
			}
			data, err := json.Marshal(part{withOnly(lane, view, all), i, len(p.Lanes)})
			if err != nil {
				return nil, err
			}
			parts[i] = EncodedPart{hashOf(data), data}
		}
	}
	return parts, nil
}

// withOnly is what one lane needs of its account's plan, whose lanes have all the stacks.
func withOnly(lane plan.Lane, p *plan.Plan, all []state.ID) plan.Plan {
	own := *p
	own.Lanes, own.Frozen = []plan.Lane{lane}, maps.Clone(p.Frozen)
	own.Review, own.Ties, own.Watch = events.Plan{Wave: p.Review.Wave}, plan.Ties{}, nil
	own.Inputs, own.Idle, own.Refused, own.Incidental = nil, nil, nil, nil
	maps.DeleteFunc(own.Frozen, func(_ string, found plan.Found) bool {
		source := found.Source.Root()
		return !slices.Contains(lane.Stacks, source) && slices.Contains(all, source) // its readers are in its lane
	})
	for _, seen := range p.Inputs {
		if slices.Contains(lane.Stacks, seen.Stack.Root()) {
			own.Inputs = append(own.Inputs, seen)
		}
	}
	return own
}

// SaveParts writes a plan's parts, if it has any.
func SaveParts(ctx context.Context, s *store.Store, p *plan.Plan) error {
	parts, err := Parts(p)
	if err != nil {
		return err
	}
	return store.Each(parts, func(_ int, part EncodedPart) error {
		_, err := s.Put(ctx, partKey(p.Run, part.Hash), part.data)
		return err
	})
}

// Part gives a plan with no review, in which every lane but one is empty. It is nil if no stored part has the hash.
func Part(ctx context.Context, s *store.Store, run, hash string) (*plan.Plan, error) {
	file, err := s.Get(ctx, partKey(run, hash))
	if err != nil || hashOf(file.Data) != hash {
		return nil, err
	}
	var stored part
	if err := value.Decode(file.Data, &stored); err != nil {
		return nil, err
	}
	lanes := make([]plan.Lane, stored.Of)
	copy(lanes[stored.Lane:], stored.Plan.Lanes)
	stored.Plan.Lanes = lanes
	return &stored.Plan, nil
}
