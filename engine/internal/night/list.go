package night

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func (s *Sweeper) list(ctx context.Context, in events.Night) (events.Night, error) {
	started, err := time.Parse(time.RFC3339, in.Started)
	if err != nil || !slices.Contains([]events.NightMode{events.Audit, events.Repair, events.ScrubOff}, in.Mode) {
		return in, fault.New(fault.UsageError, `Start the state machine with {"mode": "audit"}, {"mode": "repair"} or {"mode": "off"}.`,
			"the nightly scrub cannot run in the mode %q", in.Mode)
	}
	drift := cmp.Or(in.Input.Drift, events.DriftOff)
	if drift != events.DriftOff && !drift.Checks() {
		return in, fault.New(fault.UsageError, `Start the state machine with "drift" as "off", "report" or "ask-to-revert".`,
			"the night cannot look for drift in the mode %q", drift)
	}
	tonight := agenda{Version: agendaVersion, Mode: in.Mode, Drift: drift, Execution: in.Execution, Started: started.UTC()}
	if tonight.scrubs() || drift.Checks() {
		if err := s.addStacks(ctx, &tonight); err != nil {
			return in, err
		}
	}

	out := events.Night{Step: events.NightDigest, Run: runid.OfNight(started, in.Execution), Lanes: []events.Night{}, Concurrency: lanesAtOnce}
	for lane := range tonight.Lanes {
		out.Lanes = append(out.Lanes, events.Night{Step: events.NightScrub, Run: out.Run, Lane: lane})
	}
	_, err = s.inst.Store.Put(ctx, agendaKey(out.Run), []byte(value.JSON(tonight)))
	return out, err
}

// addStacks deals out the apps of every account.
func (s *Sweeper) addStacks(ctx context.Context, tonight *agenda) error {
	others := s.heedPolicy(ctx, tonight)
	listings, err := s.listAccounts(ctx, others)
	if err != nil {
		return err
	}
	var apps [][]app
	for _, found := range listings {
		apps = append(apps, found.apps)
		if len(others) > 0 {
			tonight.Accounts = append(tonight.Accounts, found.account)
		}
		if found.refusal != nil {
			tonight.Unlisted = append(tonight.Unlisted, events.ScrubResult{Account: found.account.ID, Refusal: found.refusal})
		}
	}
	tonight.Lanes = deal(apps)
	return nil
}

// appsAt lists an account's top-level stacks that have state below them, or only an open journal.
func (s *Sweeper) appsAt(ctx context.Context, site plan.Site) ([]app, error) {
	files := s.inst.At(site).Store
	var ids []state.ID
	var leases map[state.ID]store.Lease
	err := store.All(
		func() (err error) { ids, err = files.StateIDs(ctx); return },
		func() (err error) { leases, err = files.Leases(ctx); return })
	if err != nil {
		return nil, err
	}
	roots := map[state.ID]bool{}
	for _, id := range ids {
		if id.Region == "" {
			var file struct{ Region string }
			_, _ = files.GetJSON(ctx, files.Prefix+"/"+id.Name+"/state.json", &file) // its lane reports a file that cannot be read
			id.Region = cmp.Or(file.Region, s.inst.Own.Region)
		}
		roots[id.Root()] = true
	}
	for id, item := range leases {
		if item.Journal != "" {
			roots[id] = true
		}
	}
	stacks := map[string][]state.ID{}
	for _, id := range slices.SortedFunc(maps.Keys(roots), state.ID.Compare) {
		stacks[leases[id].App] = append(stacks[leases[id].App], id)
	}
	var apps []app
	for _, name := range value.Keys(stacks) {
		apps = append(apps, app{Name: name, Stacks: stacks[name], Site: site})
	}
	return apps, nil
}
