// Package deploycmd is the command that makes stacks match their templates.
package deploycmd

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Command is `deploy`.
var Command = command.Command{
	Select: selectStacks, Plan: planDeploy, Confirms: confirms, Ordered: true, Deploys: true, KeepsTemplates: true,
}

func selectStacks(app *plan.App) ([]*assembly.Stack, error) {
	return app.Select(!app.Request.Exclusively)
}

func planDeploy(s *command.Survey) (*plan.Plan, error) {
	stacks, ids := s.Selected()
	if err := s.RequireValid(stacks); err != nil {
		return nil, err
	}
	var in plan.Input
	err := store.All(
		func() (err error) { in, err = s.Input(ids, s.NestedIDs); return },
		func() error { return findAssetBuckets(s, ids) })
	if err != nil {
		return nil, err
	}
	in.Bakes = s.Bakes
	return deployWithHints(in, s.App)
}

// findAssetBuckets tells the app where the assets of each region go.
func findAssetBuckets(s *command.Survey, ids []state.ID) error {
	if s.App.Request.UseCdkBootstrapAssets {
		return nil
	}
	var regions []string
	for _, id := range ids {
		if !slices.Contains(regions, id.Region) {
			regions = append(regions, id.Region)
		}
	}
	buckets := make([]string, len(regions))
	err := store.Each(regions, func(i int, region string) (err error) {
		buckets[i], err = s.Installation.Store.AssetBucket(s.Ctx, region)
		return err
	})
	s.App.AssetBuckets = map[string]string{}
	for i, region := range regions {
		s.App.AssetBuckets[region] = buckets[i]
	}
	return err
}

// confirms asks only about a plan that recreates a resource.
func confirms(p *plan.Plan) bool {
	if p.Request.Force {
		return false
	}
	for _, stack := range p.Review.All() {
		if slices.ContainsFunc(stack.Changes, func(c events.Change) bool { return c.Replacement == events.Recreated }) {
			return true
		}
	}
	return false
}
