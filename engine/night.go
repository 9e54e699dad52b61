package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const (
	// A slice adds 9 events to the execution's history, and a lane that is throttled and fails about 50. With
	// these bounds that stays under Step Functions' 25,000, however many apps there are.
	nightLanes  = 100
	nightSlices = 2000               // of all lanes together
	nightAtOnce = lanesOfANewAccount // nobody waits for the night
	// nightMark is in the id of each nightly run, and of no other.
	nightMark = "night-"
)

// night is what a nightly run is to examine.
type night struct {
	Mode      events.NightMode `json:"mode"`
	Execution string           `json:"execution"`
	Started   time.Time        `json:"started"`
	Lanes     [][]nightApp     `json:"lanes"`
}

// nightApp is an app's top-level stacks. Those that no upload has claimed count as one app without a name.
type nightApp struct {
	Name   string     `json:"name"`
	Stacks []state.ID `json:"stacks"`
}

// nightLane is what a lane has done so far.
type nightLane struct {
	Done    []state.ID           `json:"done"`
	Results []events.ScrubResult `json:"results"`
}

func nightKey(run string) string { return store.RunKey(run, "night.json") }

func nightLaneKey(run string, lane int) string {
	return store.RunKey(run, fmt.Sprintf("night/%d.json", lane))
}

// Night carries out one step of the nightly scrub.
func (e *Engine) Night(ctx context.Context, in events.Night) (events.Night, error) {
	if in.Step == events.NightList {
		return e.listNight(ctx, in)
	}
	var n night
	if found, err := e.store.GetJSON(ctx, nightKey(in.Run), &n); err != nil {
		return in, err
	} else if found && in.Step == events.NightDigest {
		return e.digest(ctx, in.Run, n)
	} else if found && in.Step == events.NightScrub && in.Lane >= 0 && in.Lane < len(n.Lanes) {
		return e.nightSlice(ctx, in, n)
	}
	return in, fault.New("RUN_INVALID", "Start the nightly state machine again.", "run %q has no step %q for lane %d", in.Run, in.Step, in.Lane)
}

func (e *Engine) listNight(ctx context.Context, in events.Night) (events.Night, error) {
	started, err := time.Parse(time.RFC3339, in.Started)
	if err != nil || in.Mode != events.Audit && in.Mode != events.Repair {
		return in, fault.New("USAGE_ERROR", `Start the state machine with {"mode": "audit"} or {"mode": "repair"}.`, "the nightly scrub cannot run in the mode %q", in.Mode)
	}
	apps, err := e.stacksByApp(ctx)
	if err != nil {
		return in, err
	}
	n := night{Mode: in.Mode, Execution: in.Execution, Started: started.UTC(), Lanes: make([][]nightApp, min(len(apps), nightLanes))}
	for i, name := range value.Keys(apps) {
		n.Lanes[i%nightLanes] = append(n.Lanes[i%nightLanes], nightApp{name, apps[name]})
	}
	out := events.Night{
		Step: events.NightDigest, Run: runID(started, fmt.Sprintf("%s%x", nightMark, sha256.Sum256([]byte(in.Execution)))), Lanes: []events.Night{}, Concurrency: nightAtOnce,
	}
	for lane := range n.Lanes {
		out.Lanes = append(out.Lanes, events.Night{Step: events.NightScrub, Run: out.Run, Lane: lane})
	}
	_, err = e.store.Put(ctx, nightKey(out.Run), []byte(value.JSON(n)))
	return out, err
}

// stacksByApp lists the top-level stacks that have state below them, or only an open journal.
func (e *Engine) stacksByApp(ctx context.Context) (map[string][]state.ID, error) {
	var ids []state.ID
	var leases map[state.ID]store.Lease
	err := store.All(
		func() (err error) { ids, err = e.store.StateIDs(ctx); return },
		func() (err error) { leases, err = e.store.Leases(ctx); return })
	if err != nil {
		return nil, err
	}
	roots := map[state.ID]bool{}
	for _, id := range ids {
		if id.Region == "" {
			var file struct{ Region string }
			_, _ = e.store.GetJSON(ctx, e.store.Prefix+"/"+id.Name+"/state.json", &file) // its lane reports a file that cannot be read
			id.Region = cmp.Or(file.Region, e.own.Region)
		}
		roots[id.Root()] = true
	}
	for id, lease := range leases {
		if lease.Journal != "" {
			roots[id] = true
		}
	}
	apps := map[string][]state.ID{}
	for _, id := range slices.SortedFunc(maps.Keys(roots), state.ID.Compare) {
		apps[leases[id].App] = append(apps[leases[id].App], id)
	}
	return apps, nil
}

// digest records the night as a run. The execution fails only if the night itself did: what it found is for Slack to tell.
func (e *Engine) digest(ctx context.Context, id string, n night) (events.Night, error) {
	out := events.Night{Step: events.NightDone, Run: id, Outcome: events.Succeeded}
	lanes := make([]nightLane, len(n.Lanes))
	if err := store.Each(lanes, func(i int, _ nightLane) error {
		_, err := e.store.GetJSON(ctx, nightLaneKey(id, i), &lanes[i])
		return err
	}); err != nil {
		return out, err
	}
	run := &events.Run{ID: id, Command: events.Scrub, Status: events.Succeeded, StartedBy: "the nightly " + string(n.Mode), Started: n.Started, Ended: e.now(), Execution: n.Execution}
	for i, lane := range lanes {
		run.Scrubbed = append(run.Scrubbed, lane.Results...)
		for _, app := range n.Lanes[i] {
			for _, stack := range lane.left(app) {
				r := scrub.Refused(stack, fault.New("RUN_INTERRUPTED", "See the log of the pipeline's scrub function.", "its lane failed, or ran out of time"))
				r.App, out.Outcome = app.Name, events.Failed
				run.Scrubbed = append(run.Scrubbed, r)
			}
		}
	}
	slices.SortStableFunc(run.Scrubbed, func(a, b events.ScrubResult) int { return cmp.Compare(a.App, b.App) })
	run.Warnings = scrub.Advice(run.Scrubbed)
	if run.Errors, run.ExitCode = scrub.Verdict(run.Scrubbed, true); run.ExitCode != 0 {
		run.Status = events.Failed
	}
	if _, err := e.store.CreateRun(ctx, run); err != nil {
		return out, err
	}
	return out, e.postDigest(ctx, run)
}

func (l nightLane) left(app nightApp) []state.ID {
	done := map[state.ID]bool{}
	for _, id := range l.Done {
		done[id] = true
	}
	return slices.DeleteFunc(slices.Clone(app.Stacks), func(id state.ID) bool { return done[id] })
}

// postDigest notes that it has posted only afterwards: a digest twice is better than none.
func (e *Engine) postDigest(ctx context.Context, run *events.Run) error {
	if e.config.SlackSecret == "" || run.ExitCode == 0 && !scrub.Repairable(run.Scrubbed) {
		return nil
	}
	key := store.RunKey(run.ID, "posted.json")
	if posted, err := e.store.Get(ctx, key); err != nil || posted.ETag != "" {
		return err
	}
	client, err := e.slackClient(ctx)
	if err == nil {
		err = client.Digest(ctx, run)
	}
	if err == nil {
		_, err = e.store.Put(ctx, key, []byte(value.JSON(e.now())))
	}
	return err
}
