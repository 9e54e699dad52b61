package night

import (
	"fmt"
	"slices"
	"testing"
)

func TestEachAppGetsOneLaneAndAccountsShareOnlyIfTheyMust(t *testing.T) {
	for name, c := range map[string]struct {
		apps                   []int // in each account
		lanes, longest, shared int
	}{
		"nothing":              {[]int{0}, 0, 0, 0},
		"one small account":    {[]int{3}, 3, 1, 0},
		"one large account":    {[]int{250}, 100, 3, 0},
		"large and small":      {[]int{0, 2, 980}, 100, 10, 0},
		"fifty accounts":       {slices.Repeat([]int{4}, 50), 100, 2, 0},
		"more than have lanes": {slices.Repeat([]int{2}, 130), 100, 4, 30},
	} {
		accounts, want := make([][]app, len(c.apps)), []string{}
		for i, n := range c.apps {
			for j := range n {
				a := app{Name: fmt.Sprint(i, "/", j)}
				a.Site.ID = fmt.Sprint(i)
				accounts[i], want = append(accounts[i], a), append(want, a.Name)
			}
		}
		lanes, longest, shared, got := deal(accounts), 0, 0, []string{}
		for _, lane := range lanes {
			longest = max(longest, len(lane))
			if slices.ContainsFunc(lane, func(a app) bool { return a.Site != lane[0].Site }) {
				shared++
			}
			for _, a := range lane {
				got = append(got, a.Name)
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if len(lanes) != c.lanes || longest != c.longest || shared != c.shared || !slices.Equal(got, want) {
			t.Errorf("%s: %d of %d apps are in %d lanes of up to %d, and %d are shared", name, len(got), len(want), len(lanes), longest, shared)
		}
	}
}
