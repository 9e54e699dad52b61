// Package gccmd is the command that deletes unused assets.
package gccmd

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/garbage"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Command is `gc`. Its one step for each account runs in the apply handler.
var Command = command.Command{
	Plan:      planGC,
	Confirms:  func(p *plan.Plan) bool { return deletes(p.Review.Garbage) },
	Slice:     slice,
	SliceKind: events.NextApply,
	Conclude:  conclude,
}

const collecting plan.Action = "gc"

// detail is what the step has beyond its action.
type detail struct {
	Began  time.Time       `json:"began"`
	Orders []garbage.Order `json:"orders"`
}

func deletes(report []events.Garbage) bool {
	return slices.ContainsFunc(report, func(g events.Garbage) bool { return g.Due.Count > 0 })
}

func accountOf(inst *installation.Installation, session *cloud.Session, request events.Request, began time.Time) (garbage.Account, error) {
	grace, err := plan.Grace(request)
	return garbage.Account{
		Store: inst.Store, Home: inst.Home().Store, Cloud: session,
		Began: began, Now: inst.Now, Grace: grace, IncludeUnrecorded: request.IncludeUnrecorded,
	}, err
}

func planGC(s *command.Survey) (*plan.Plan, error) {
	request, inst := s.App.Request, s.Installation
	began := cmp.Or(s.Run.Started, inst.Now()) // a preview has no run
	account, err := accountOf(inst, inst.ReadOnly(), request, began)
	if err != nil {
		return nil, err
	}
	lowersCare := account.Grace < plan.DefaultGrace || account.IncludeUnrecorded
	if isUpload := s.Run.Upload != nil; isUpload && lowersCare && !request.DryRun {
		return nil, fault.New(fault.UsageError, "Leave the flag out, or run gc without --pipeline.",
			"an upload cannot shorten --grace or pass --include-unrecorded, since gc deletes the assets of every app")
	}
	look, err := account.Look(s.Ctx)
	if err != nil {
		return nil, unsure(err)
	}

	in, review := plan.Input{Run: s.Run.ID, Request: request}, events.Plan{Garbage: look.Report()}
	if deletes(review.Garbage) {
		review.AddFinding(events.PlanFinding{Kind: events.DeletesAssets})
	} else if !look.HasNews() {
		return plan.Assemble(in, nil, review), nil
	}
	step := plan.Step{Key: string(collecting), Action: collecting, Kind: events.NextApply, Stack: store.Assets}
	step.Detail, err = json.Marshal(detail{began, garbage.Orders(review.Garbage)})
	return plan.Assemble(in, []plan.Lane{{Stacks: []state.ID{store.Assets}, Steps: []plan.Step{step}}}, review), err
}

// unsure says what a failed look means, unless a retry may help.
func unsure(err error) error {
	if retry.MayHelp(err) || fault.Is(err, fault.GCShared) {
		return err
	}
	cause := fault.List(err, fault.AWSError)[0]
	problem := fault.New(fault.GCUnsure, cmp.Or(cause.Next, "docs/gc.md lists the access that gc needs."),
		"gc cannot tell what is in use, so it deletes nothing: %s", cause.Message)
	problem.Stack = cause.Stack
	return problem
}

// conclude gives the record what the plan found, with what the lanes have deleted of it.
func conclude(run *events.Run, _ events.Payload, p *plan.Plan) {
	deleted := run.Garbage
	run.Garbage = slices.Clone(p.Review.Garbage)
	for i, g := range run.Garbage {
		isSame := func(d events.Garbage) bool { return d.Kind == g.Kind && d.Name == g.Name } // a name has its account
		if at := slices.IndexFunc(deleted, isSame); at >= 0 {
			run.Garbage[i].Deleted = deleted[at].Deleted
		}
	}
}
