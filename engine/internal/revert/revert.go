// Package revert takes a click on the button of a night's message to the runs that it starts.
//
// The night stores an offer: the stacks with new drift, by app. The Slack handler, which has three seconds and may start
// nothing, stores who clicked first, and sends an event. The trigger then starts a run for each app of the offer. A click
// and an event only name the night. The runs' ids derive from the two files, so any repeat starts the same runs.
package revert

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/publish"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// version is that of both files.
const version = 1

type offer struct {
	Version int                             `json:"version"`
	Apps    map[string][]events.RevertStack `json:"apps"`
}

// receipt is the first click. Only the Slack handler may write among a run's clicks.
type receipt struct {
	Version int       `json:"version"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
}

func offerKey(night string) string   { return store.RunKey(night, "revert.json") }
func receiptKey(night string) string { return store.RunKey(night, "clicks/revert.json") }

// Offer stores what a night's button is to revert, and counts the apps. A stack of no app is not the pipeline's to change.
func Offer(ctx context.Context, inst *installation.Installation, night *events.Run) (apps int, err error) {
	if night.Drift == nil || night.Drift.Mode != events.DriftAsk {
		return 0, nil
	}
	o := offer{version, map[string][]events.RevertStack{}}
	for _, s := range night.Drift.Stacks {
		if s.App != "" && len(s.New) > 0 {
			o.Apps[s.App] = append(o.Apps[s.App], events.RevertStack{Account: cmp.Or(s.Account, inst.Account), Region: s.Region, Stack: s.Stack})
		}
	}
	if len(o.Apps) == 0 {
		return 0, nil
	}
	_, err = inst.Store.Put(ctx, offerKey(night.ID), []byte(value.JSON(o)))
	return len(o.Apps), err
}

// read gives an empty offer or receipt for one that is not stored.
func read(ctx context.Context, files *store.Store, night string) (o offer, click receipt, err error) {
	if !runid.IsOfNight(night) {
		return o, click, nil
	}
	err = store.All(
		func() error { _, err := files.GetJSON(ctx, offerKey(night), &o); return err },
		func() error { _, err := files.GetJSON(ctx, receiptKey(night), &click); return err })
	if err == nil && max(o.Version, click.Version) > version {
		err = fault.New(fault.StateError, "Upgrade stackrun.", "a later stackrun wrote the files of run %s", night)
	}
	return o, click, err
}

// Request records a click by someone whom Slack has vouched for, and passes it on. It refuses all but the first.
func Request(ctx context.Context, inst *installation.Installation, night, by string) error {
	o, first, err := read(ctx, inst.Store, night)
	if err != nil {
		return err
	}
	if len(o.Apps) == 0 {
		return fault.New(fault.RevertNotOffered, "Run `stackrun drift --revert` on the stacks.", "run %s offers no revert, or has expired", night)
	}
	own := receipt{version, by, inst.Now()}
	if first.By == "" {
		if first, err = keep(ctx, inst.Store, night, own); err != nil {
			return err
		}
	}
	// Sent also for a later click, in case the first one's sender died before it could.
	if err := publish.New(inst).RevertRequested(ctx, night, first.By); err != nil || first == own {
		return err
	}
	return fault.New(fault.AlreadyDecided, "See `stackrun runs list`.", "this revert was already started by %s", first.By)
}

// keep stores a receipt, or gives the one that was faster.
func keep(ctx context.Context, files *store.Store, night string, own receipt) (first receipt, err error) {
	_, err = files.Swap(ctx, receiptKey(night), "", []byte(value.JSON(own)))
	if !errors.Is(err, store.ErrConflict) {
		return own, err
	}
	_, err = files.GetJSON(ctx, receiptKey(night), &first)
	return first, err
}

// Runs gives the first record of each run that a night's click asks for. Without a click, there is none.
func Runs(ctx context.Context, files *store.Store, night string) ([]*events.Run, error) {
	o, click, err := read(ctx, files, night)
	if err != nil || click.By == "" {
		return nil, err
	}
	var runs []*events.Run
	for _, app := range value.Keys(o.Apps) {
		runs = append(runs, &events.Run{
			ID: runid.OfRevert(click.At, night, app), App: app, Status: events.Planning, Command: events.Drift,
			StartedBy: click.By, Started: click.At, Revert: &events.NightRevert{Night: night, Stacks: o.Apps[app]},
		})
	}
	return runs, nil
}
