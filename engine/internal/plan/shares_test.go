package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

func TestAccountsShareTheLimitOnLanes(t *testing.T) {
	for _, c := range []struct {
		lanes []int
		want  int
	}{
		{[]int{3, 4}, 7},
		{[]int{maxLanes, 1}, maxLanes},
		{[]int{maxLanes, maxLanes, maxLanes}, maxLanes / 3 * 3},
		{slices.Repeat([]int{2}, MaxAccounts), MaxAccounts},
	} {
		var plans []*Plan
		stacks := 0
		for i, n := range c.lanes {
			p := &Plan{Site: Site{Account: events.Account{ID: fmt.Sprint(i)}}}
			for j := range n {
				p.Lanes = append(p.Lanes, Lane{Stacks: []state.ID{{Name: fmt.Sprint(j)}}})
			}
			plans, stacks = append(plans, p), stacks+n
		}
		joined := Join(events.Request{}, plans, nil)
		if len(joined.Lanes) != c.want || len(joined.Stacks()) != stacks {
			t.Errorf("%v: got %d lanes with %d stacks", c.lanes, len(joined.Lanes), len(joined.Stacks()))
		}
		for i, view := range joined.Views() {
			if got := len(view.Stacks()); got != c.lanes[i] {
				t.Errorf("%v: the view of account %d has %d stacks", c.lanes, i, got)
			}
		}
	}
}

func TestTheDigestCoversAShareButNotTheVersionsThatItRead(t *testing.T) {
	sum := func(change func(*Share)) string {
		p := &Plan{Shares: []Share{{}}}
		change(&p.Shares[0])
		return p.Sum()
	}
	plain := sum(func(*Share) {})
	if sum(func(s *Share) { s.Inputs, s.Ties = []Seen{{ETag: "2"}}, Ties{Sources: []Seen{{ETag: "2"}}} }) != plain {
		t.Error("a rewrite of state would lose its approval")
	}
	if sum(func(s *Share) { s.Site.StateBucket = "another" }) == plain || sum(func(s *Share) { s.Frozen = Frozen{"ssm": {}} }) == plain {
		t.Error("another bucket or value would keep its approval")
	}
}
