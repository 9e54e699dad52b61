package guarantees

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

var contests = []mishap{metFromHome, metFromInside, oustedFromHome, oustedFromInside}

func oneOf[T any](seeded *rand.Rand, choices ...T) T { return choices[seeded.IntN(len(choices))] }

// storyAcross takes the first rounds of a story to two accounts.
func storyAcross(seed int) story {
	s, seeded := storyOf(seed), rand.New(rand.NewPCG(17, uint64(seed)))
	s.Across, s.Rounds = true, s.Rounds[:3]
	layouts, link := []layout{homeFirst, homeFirst, producersFirst, atOnce}, func(a app) app { return a }
	if seed%3 != 2 { // home reads the target, so it cannot go first
		stack := oneOf(seeded, stacks...)
		layouts[0], layouts[1], link = targetFirst, producersFirst, func(a app) app { return a.withReader(stack) }
	}
	s.Last = link(s.Last)
	for i := range s.Rounds {
		r := &s.Rounds[i]
		if r.App = link(r.App); r.Older != nil {
			r.Older = link(r.Older)
		}
		if r.Request.Command != events.Destroy && len(r.Request.RecreateViaCcAPI) == 0 {
			r.Waves = oneOf(seeded, layouts...)
			r.bakeOrNot(seeded)
		}
		if needsPipeline := r.Older != nil || r.Rival != "" || r.Reject; !needsPipeline {
			r.From = oneOf(seeded, pipeline, pipeline, pipeline, atHome, inside)
		}
		r.spare(oneOf(seeded, "", home, target))
		r.addFaultsAcross(seeded)
	}
	return s
}

// bakeOrNot has one round in three bake its first wave, and an alarm fire in half of those.
func (r *round) bakeOrNot(seeded *rand.Rand) {
	if seeded.IntN(3) > 0 {
		return
	}
	if r.Request = r.Waves.baking(r.Request); seeded.IntN(2) == 0 {
		r.Faults = append(r.Faults, fault{alarmed, changing, seeded.IntN(2)})
	}
}

// spare has the round's failing part work in one account.
func (r *round) spare(account string) {
	r.App = r.App.with(func(p *part) {
		if p.Broken && p.Spared == "" {
			p.Spared = account
		}
	}, slices.Collect(maps.Keys(r.App))...)
}

func (r *round) addFaultsAcross(seeded *rand.Rand) {
	if r.From != pipeline { // nothing retries a direct run, so only the round's ending may kill it
		r.Faults = slices.DeleteFunc(r.Faults, func(f fault) bool { return f.Kind == killed || f.Kind == paused })
	}
	for i := range r.Faults { // twice the accounts make twice the calls
		r.Faults[i].Skip = 2*r.Faults[i].Skip + seeded.IntN(2)
	}
	for range 2 {
		r.Faults = append(r.Faults,
			fault{oneOf(seeded, throttled, refused, unanswered, killed, paused), assuming, seeded.IntN(10)},
			fault{belated, oneOf(seeded, "", keeping, changing), seeded.IntN(4)},
			fault{belated, "", seeded.IntN(60)})
	}
	if othersAct := r.Squat != "" || r.Guest != "" || r.Rival != ""; !othersAct && seeded.IntN(3) > 0 {
		on := oneOf(seeded, changing, keeping)
		r.Faults = append(r.Faults, fault{oneOf(seeded, contests...), on, seeded.IntN(map[string]int{changing: 10, keeping: 50}[on])})
	}
}

// quickSeedsAcross is how many stories across accounts are played outside a soak.
const quickSeedsAcross = 3

// G1, G2, G3, G4, G5, G6
func TestRandomAppsKeepTheGuaranteesAcrossAccountsAndWaves(t *testing.T) {
	t.Parallel()
	seeds := quickSeedsAcross
	if rig.Soak {
		seeds = 60
	}
	playStories(t, seeds, storyAcross)
}
