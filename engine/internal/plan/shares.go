package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// A run that goes beyond its own account plans each account by itself, and joins those plans into one, which has one
// digest and one review. A share is what the joined plan keeps of one of them. A view is that account's plan again.

// Share is one account's part of a plan. Its fields are as in Plan.
type Share struct {
	Site Site `json:"site"`
	// Producers are the other accounts whose stacks' outputs its own read.
	Producers    []Site               `json:"producers,omitempty"`
	Request      events.Request       `json:"request"`
	Frozen       Frozen               `json:"frozen,omitempty"`
	AssetBuckets map[string]string    `json:"assetBuckets,omitempty"`
	Repositories map[string]string    `json:"repositories,omitempty"`
	Idle         []events.StackResult `json:"idle,omitempty"`
	Inputs       []Seen               `json:"inputs,omitempty"`
	Ties         Ties                 `json:"ties,omitzero"`
}

// MaxAccounts is how many one plan may cover, since each needs a lane.
const MaxAccounts = maxLanes

// Join makes one plan of those of several accounts, each with its Site. first has, for a top-level stack, those in
// other accounts that must come before it.
func Join(request events.Request, plans []*Plan, first map[Placed][]Placed) *Plan {
	joined := Assemble(Input{Run: plans[0].Run, Request: request}, nil, events.Plan{})
	joined.Source, joined.Provisional = plans[0].Source, plans[0].Provisional
	limit := lanesForEach(plans)
	for _, p := range plans {
		p.label(p.Site.ID)
		joined.Shares = append(joined.Shares, Share{
			p.Site, p.Producers, p.Request, p.Frozen, p.AssetBuckets, p.Repositories, p.Idle, p.Inputs, p.Ties,
		})
		joined.Lanes = append(joined.Lanes, atMost(limit, p.Lanes)...)
		joined.Refused = append(joined.Refused, p.Refused...)
		joined.Incidental = append(joined.Incidental, p.Incidental...)
		addReview(&joined.Review, p.Site.Account, p.Review)
	}
	joined.orderLanes(first)
	return joined
}

// lanesForEach is the most lanes that an account may keep, so that all together stay within the limit.
func lanesForEach(plans []*Plan) int {
	for limit := maxLanes; ; limit-- {
		total := 0
		for _, p := range plans {
			total += min(len(p.Lanes), limit)
		}
		if total <= maxLanes || limit == 1 {
			return limit
		}
	}
}

func addReview(all *events.Plan, account events.Account, one events.Plan) {
	all.Accounts = append(all.Accounts, account)
	all.Stacks = append(all.Stacks, one.Stacks...)
	all.Imports = append(all.Imports, one.Imports...)
	all.Scrubbed = append(all.Scrubbed, one.Scrubbed...)
	all.Garbage = append(all.Garbage, one.Garbage...)
	all.Uses = append(all.Uses, one.Uses...)
	all.Warnings = append(all.Warnings, one.Warnings...)
	for _, finding := range one.Findings {
		all.AddFinding(finding)
	}
}

func (p *Plan) orderLanes(first map[Placed][]Placed) {
	laneOf := map[Placed]int{}
	for i, lane := range p.Lanes {
		for _, id := range lane.Stacks {
			laneOf[Placed{lane.Account, id}] = i
		}
	}
	for stack, i := range laneOf {
		seen := map[Placed]bool{}
		for due := slices.Clone(first[stack]); len(due) > 0; due = due[1:] {
			other := due[0]
			switch earlier, changes := laneOf[other]; {
			case seen[other]:
			case !changes: // it still passes on what it depends on
				due = append(due, first[other]...)
			case other.Account != stack.Account:
				p.Lanes[i].After = append(p.Lanes[i].After, earlier)
			}
			seen[other] = true
		}
	}
	for i, lane := range p.Lanes {
		slices.Sort(lane.After)
		p.Lanes[i].After = slices.Compact(lane.After)
	}
}

// label puts an account's id on all in a plan that people see.
func (p *Plan) label(account string) {
	for i := range p.Lanes {
		p.Lanes[i].Account = account
	}
	for i := range p.Idle {
		p.Idle[i].Account = account
	}
	labelStacks(p.Review.Stacks, account)
	for i := range p.Review.Imports {
		p.Review.Imports[i].Account = account
	}
	for i := range p.Review.Scrubbed {
		p.Review.Scrubbed[i].Account = account
	}
	for i := range p.Review.Garbage {
		p.Review.Garbage[i].Account = account
	}
	for i := range p.Review.Findings {
		p.Review.Findings[i].Account = account
	}
	for i := range p.Review.Uses {
		p.Review.Uses[i].Account = account
	}
	p.Review.Warnings = fault.InAccount(account, p.Review.Warnings)
	p.Incidental, p.Refused = fault.InAccount(account, p.Incidental), fault.InAccount(account, p.Refused)
}

func labelStacks(stacks []events.StackPlan, account string) {
	for i := range stacks {
		stacks[i].Account = account
		labelStacks(stacks[i].Children, account)
	}
}

// Views gives the plan of each account. In each, the lanes of the others are empty, so a lane keeps its index.
// A plan without shares is its own view.
func (p *Plan) Views() []*Plan {
	if len(p.Shares) == 0 {
		return []*Plan{p}
	}
	views := make([]*Plan, len(p.Shares))
	for i, share := range p.Shares {
		views[i] = p.view(share)
	}
	return views
}

// ViewOf gives the view that has a lane.
func (p *Plan) ViewOf(lane int) *Plan {
	for _, share := range p.Shares {
		if share.Site.ID == p.Lanes[lane].Account {
			return p.view(share)
		}
	}
	return p
}

func (p *Plan) view(share Share) *Plan {
	view, account := *p, share.Site.ID
	view.Shares, view.Site, view.Producers, view.Request = nil, share.Site, share.Producers, share.Request
	view.Frozen, view.AssetBuckets, view.Idle, view.Inputs, view.Ties = share.Frozen, share.AssetBuckets, share.Idle, share.Inputs, share.Ties
	view.Repositories = share.Repositories
	view.Lanes = make([]Lane, len(p.Lanes))
	for i, lane := range p.Lanes {
		if lane.Account == account {
			view.Lanes[i] = lane
		}
	}
	review := &view.Review
	review.Stacks = only(review.Stacks, func(s events.StackPlan) bool { return s.Account == account })
	review.Imports = only(review.Imports, func(row events.ImportRow) bool { return row.Account == account })
	review.Scrubbed = only(review.Scrubbed, func(r events.ScrubResult) bool { return r.Account == account })
	review.Garbage = only(review.Garbage, func(g events.Garbage) bool { return g.Account == account })
	review.Findings = only(review.Findings, func(f events.PlanFinding) bool { return f.Account == account })
	review.Uses = only(review.Uses, func(u events.Use) bool { return u.Account == account })
	return &view
}

func only[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// HasPasses reports whether some lane has to wait for another, or for a bake.
func (p *Plan) HasPasses() bool {
	return p.Watch != nil || slices.ContainsFunc(p.Lanes, func(lane Lane) bool { return len(lane.After) > 0 })
}
