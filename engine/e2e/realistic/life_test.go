// Package realistic takes real apps through their lives on a sandbox that lags and refuses as AWS does.
package realistic

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// runner carries out a request, directly or by upload.
type runner func(r *rig.Rig, app fs.FS, request events.Request) *events.Run

func directly(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
	return r.Direct(app, request)
}

func byUpload(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
	return r.Await(r.Upload(app, request))
}

// life deploys each version of an app in turn, deploys the last again, and destroys it.
// It gives the first thing that went wrong.
func life(r *rig.Rig, run runner, deploy events.Request, versions ...fs.FS) error {
	cloud, last := newCensus(r), versions[len(versions)-1]
	for _, app := range versions {
		deployed := run(r, app, deploy)
		if err := failure("deploy", deployed); err != nil {
			return err
		}
		cloud.include(deployed)
	}
	retained := map[string]map[string]int{} // by account and type
	for id := range cloud.accounts {
		account := r.In(id)
		recorded, kept, err := inState(account)
		if err = cmp.Or(err, surplus("state has", cloud.countIn(account), recorded)); err != nil {
			return fmt.Errorf("in account %s: %w", id, err)
		}
		retained[id] = kept
	}

	r.Calls()
	again := run(r, last, deploy)
	if err := failure("second deploy", again); err != nil {
		return err
	}
	if changes := r.Changes(); len(changes)+len(again.Operations) > 0 {
		return fmt.Errorf("a deploy with no change called %v and did %+v", changes, again.Operations)
	}

	if err := failure("destroy", run(r, last, events.Request{Command: events.Destroy, RemoveProtection: true})); err != nil {
		return err
	}
	for id := range cloud.accounts {
		account := r.In(id)
		if left, _, _ := inState(account); len(left) > 0 {
			return fmt.Errorf("the destroy left %v in the state of account %s", left, id)
		}
		if err := surplus("the templates retain", cloud.countIn(account), retained[id]); err != nil {
			return fmt.Errorf("in account %s: %w", id, err)
		}
	}
	return nil
}

func failure(what string, run *events.Run) error {
	if run.Status == events.Succeeded && run.ExitCode == 0 {
		return nil
	}
	return fmt.Errorf("the %s ended as %s with exit code %d: %+v", what, run.Status, run.ExitCode, run.Errors)
}

// inState counts the records of each type. One whose resource does not exist is an error.
func inState(account *rig.Rig) (recorded, retained map[string]int, err error) {
	recorded, retained = map[string]int{}, map[string]int{}
	for _, stack := range rig.Must(account.Store.States(account.T.Context(), rig.Region)) {
		for id, record := range stack.Resources {
			recorded[record.Type]++
			if record.Retained() {
				retained[record.Type]++
			}
			if record.Type == "AWS::CloudFormation::Stack" {
				continue
			}
			if _, exists := account.LiveIn(stack.Region, record); !exists {
				err = fmt.Errorf("%s is in state and not in the cloud", id)
			}
		}
	}
	return recorded, retained, err
}

func surplus(claim string, held, accounted map[string]int) error {
	for _, typ := range slices.Sorted(maps.Keys(held)) {
		if held[typ] > accounted[typ] {
			return fmt.Errorf("the cloud holds %d of %s, and %s %d", held[typ], typ, claim, accounted[typ])
		}
	}
	return nil
}
