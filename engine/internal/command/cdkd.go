package command

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// This file keeps every command from writing a stack that cdkd has left halfway.

// cdkdMove is a move between stacks that a cdkd refactor began. Only this file tells its destination of it.
type cdkdMove struct {
	FromStack  string `json:"fromStack"`
	FromRegion string `json:"fromRegion"`
	ToStack    string `json:"toStack"`
	ToRegion   string `json:"toRegion"`
}

func (s *Survey) readCdkdMoves() ([]cdkdMove, error) {
	key := s.Installation.Store.Prefix + "/_refactor/pending.json"
	file, err := s.Installation.Store.Get(s.Ctx, key)
	if cloud.Code(err) == "AccessDenied" { // a caller may be confined to its own stacks' keys, and cdkd lets it pass too
		return nil, nil
	}
	if err != nil || file.ETag == "" {
		return nil, err
	}
	var marker struct {
		Moves []cdkdMove `json:"moves"`
	}
	if json.Unmarshal(file.Data, &marker) != nil || marker.Moves == nil {
		return nil, fault.New(fault.CdkdUnfinished, "Finish its moves with `cdkd refactor`, or delete it if there are none.",
			"%s, which lists cdkd's unfinished moves, cannot be read", key)
	}
	return marker.Moves, nil
}

// heedCdkd refuses a tree that cdkd has left halfway. A run that only looks gets a warning.
func (s *Survey) heedCdkd(root state.ID, nested []state.ID, tree state.Tree) error {
	err := s.unfinishedMove(root, tree)
	if err == nil {
		err = s.unfinishedFirstDeploy(append([]state.ID{root}, nested...), tree)
	}
	if !fault.Is(err, fault.CdkdUnfinished) {
		return err
	}
	if s.onlyLooks() {
		s.warn(root, &fault.List(err, "")[0])
		return nil
	}
	return fault.Join(fault.At(err, fault.CdkdUnfinished, root.Name, ""))
}

// onlyLooks reports whether the run neither writes, nor rehearses a command that would be refused.
func (s *Survey) onlyLooks() bool {
	r := s.App.Request
	reportsDrift := r.Command == events.Drift && !r.Accept && !r.Revert
	return s.Preview || reportsDrift || r.Command == events.Scrub && r.DryRun
}

func (s *Survey) unfinishedMove(root state.ID, tree state.Tree) error {
	for _, id := range tree.IDs() {
		if tree[id].MovingOut() {
			return state.UnfinishedMove(root, id)
		}
	}
	moves, err := s.cdkdMoves()
	for _, m := range moves {
		from, to := state.ID{Name: m.FromStack, Region: m.FromRegion}, state.ID{Name: m.ToStack, Region: m.ToRegion}
		if from.Root() == root || to.Root() == root {
			return state.UnfinishedMove(root, from)
		}
	}
	return err
}

// unfinishedFirstDeploy looks for the file that cdkd writes before a stack's first create. With no state beside it,
// resources may exist whose names only cdkd can work out.
func (s *Survey) unfinishedFirstDeploy(ids []state.ID, tree state.Tree) error {
	files := s.Installation.Store
	stateless := slices.DeleteFunc(ids, func(id state.ID) bool { return tree[id] != nil })
	return store.Each(stateless, func(_ int, id state.ID) error {
		key := files.Beside(id, "stack-instance.json")
		file, err := files.Get(s.Ctx, key)
		if err != nil || file.ETag == "" || s.hadState(id, file.Data) {
			return err
		}
		return fault.New(fault.CdkdUnfinished,
			"Finish it with `cdkd deploy "+id.Root().Name+"`. If it made nothing, delete "+key+" from the state bucket.",
			"cdkd began the first deploy of %s and wrote no state, so it may have made resources that nothing records", id.Name)
	})
}

// hadState reports whether the life of a stack that an instance file names has had state, and so has ended since.
func (s *Survey) hadState(id state.ID, instanceFile []byte) bool {
	var instance struct {
		ID string `json:"stackInstanceId"`
	}
	files := s.Installation.Store
	versions, err := files.Earlier(s.Ctx, files.StateKey(id))
	if err != nil || json.Unmarshal(instanceFile, &instance) != nil || instance.ID == "" {
		return false
	}
	for _, version := range versions {
		data, _ := files.GetVersion(s.Ctx, version) // one that cannot be read shows nothing
		if earlier, err := state.Parse(id, data); err == nil && earlier.InstanceID == instance.ID {
			return true
		}
	}
	return false
}

// refuseUnwritable keeps a plan from beginning if it could not record what it does.
func (s *Survey) refuseUnwritable(p *plan.Plan) error {
	if s.onlyLooks() || p.Provisional {
		return nil
	}
	var refusals []error
	for _, root := range p.Stacks() {
		for _, id := range s.trees[root].IDs() {
			refusals = append(refusals, s.trees[root][id].Writable())
		}
	}
	return errors.Join(refusals...)
}
