package command

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// DeployInput reads all that it takes to evaluate the selected stacks as a deploy does.
func (s *Survey) DeployInput() (in plan.Input, err error) {
	_, ids := s.Selected()
	err = store.All(
		func() (err error) { in, err = s.Input(ids, s.NestedIDs); return },
		func() error { return s.findAssetBuckets(ids) })
	if err == nil {
		s.App.ChooseRepositories(in)
	}
	return in, err
}

// findAssetBuckets tells the app where the assets of each region go.
func (s *Survey) findAssetBuckets(ids []state.ID) error {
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
