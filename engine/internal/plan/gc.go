package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

const day = 24 * time.Hour

// DefaultGrace is how long gc leaves an unused asset, unless it is told otherwise.
const DefaultGrace = 30 * day

// Grace reads a request's grace period.
func Grace(r events.Request) (time.Duration, error) {
	if r.Grace == "" {
		return DefaultGrace, nil
	}
	number, inDays := strings.CutSuffix(r.Grace, "d")
	if days, err := strconv.ParseUint(number, 10, 16); inDays && err == nil {
		return time.Duration(days) * day, nil
	}
	if d, err := time.ParseDuration(r.Grace); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fault.New(fault.UsageError, "", "--grace takes whole days or a duration, such as 30d or 12h, not %q", r.Grace)
}

func checkGC(r events.Request) error {
	switch {
	case r.Command != events.GC && r.GCOptions != events.GCOptions{}:
		return fault.New(fault.UsageError, "", `"grace" and "includeUnrecorded" are only for the command gc`)
	case r.Command == events.GC && len(r.Stacks) > 0:
		return fault.New(fault.UsageError, "", "gc takes no stacks, since all stacks of an account share their assets")
	}
	_, err := Grace(r)
	return err
}

// ReliesOnAssets reports whether a run may make state refer to an asset that it did not refer to before.
func (p *Plan) ReliesOnAssets() bool {
	publishes := func(lane Lane) bool {
		return slices.ContainsFunc(lane.Steps, func(step Step) bool { return step.Action == Publish })
	}
	return p.Request.SkipAssets || p.Request.Command == events.Import || slices.ContainsFunc(p.Lanes, publishes)
}

// onlyDue is what a digest covers of a gc's review. The rest changes with every deploy, and would void each approval.
func onlyDue(all []events.Garbage) []events.Garbage {
	var due []events.Garbage
	for _, g := range all {
		if g.Due.Count > 0 {
			due = append(due, events.Garbage{Kind: g.Kind, Name: g.Name, Region: g.Region, Account: g.Account, Due: g.Due, Assets: g.Assets})
		}
	}
	return due
}
