package run

import (
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/events"
)

func TestWhichLanesOfABakingWaveGoOn(t *testing.T) {
	lanes := []plan.Lane{{}, {After: []int{0}}, {}}
	const passed, failed = events.BakePassed, events.BakeFailed
	for name, c := range map[string]struct {
		standings []standing
		end       events.BakeEnd
		cancelled bool
		want      bakeMove
	}{
		"a held lane makes way":          {standings: []standing{held, unbegun, held}, want: bakeMove{going: []int{1}}},
		"so does one without a bake":     {standings: []standing{through, unbegun, held}, want: bakeMove{going: []int{1}}},
		"all are held":                   {standings: []standing{held, held, held}, want: bakeMove{looks: true}},
		"consumers delete first":         {standings: []standing{held, held, held}, end: passed, want: bakeMove{going: []int{1, 2}, end: passed}},
		"a failed delete undoes nothing": {standings: []standing{held, stuck, through}, end: passed, want: bakeMove{going: []int{0}, end: passed}},
		"consumers roll back first":      {standings: []standing{held, held, stuck}, want: bakeMove{going: []int{1}, end: failed}},
		"none begins after a failure":    {standings: []standing{held, unbegun, stuck}, want: bakeMove{going: []int{0}, end: failed}},
		"nothing is left":                {standings: []standing{stuck, unbegun, stuck}, end: failed, want: bakeMove{end: failed}},
		"a cancel rolls nothing back":    {standings: []standing{held, unbegun, stuck}, cancelled: true, want: bakeMove{going: []int{0, 1}}},
	} {
		got := nextInBake(lanes, c.standings, c.end, c.cancelled)
		if !slices.Equal(got.going, c.want.going) || got.end != c.want.end || got.looks != c.want.looks {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestALaneBeginsOnceAllBeforeItHaveMadeWay(t *testing.T) {
	lanes := []plan.Lane{{}, {}, {After: []int{0, 1}}}
	for second, want := range map[standing][]int{through: {2}, held: {2}, stuck: nil, unbegun: {1}} {
		if got := mayBegin(lanes, []standing{through, second, unbegun}); !slices.Equal(got, want) {
			t.Errorf("with standing %d, got %v, want %v", second, got, want)
		}
	}
}
