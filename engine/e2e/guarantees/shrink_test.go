package guarantees

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// shrinkTime bounds the replays of one failing story.
const shrinkTime = 90 * time.Second

// shrunk is a small story that breaks the same guarantee as a violation of s did. No two plays
// are scheduled alike, so a rare failure may hardly shrink.
func (s story) shrunk(t testing.TB, violation string) story {
	guarantee, _, _ := strings.Cut(violation, ":")
	deadline := time.Now().Add(shrinkTime)
	return shrink(s, func(candidate story) bool {
		if time.Now().After(deadline) {
			return false
		}
		w := candidate.newWorld(t)
		defer w.close()
		candidate.play(w)
		return slices.ContainsFunc(w.verdict(), func(v string) bool { return strings.HasPrefix(v, guarantee+":") })
	})
}

// shrink simplifies a story step by step, until no simpler one fails.
func shrink(s story, fails func(story) bool) story {
	for {
		candidates := s.simpler()
		i := slices.IndexFunc(candidates, fails)
		if i < 0 {
			return s
		}
		s = candidates[i]
	}
}

// simpler lists the stories that lack something of s, the larger cuts first.
func (s story) simpler() []story {
	var all []story
	add := func(change func(*story)) {
		candidate := s
		candidate.Rounds = slices.Clone(s.Rounds)
		change(&candidate)
		if !reflect.DeepEqual(candidate, s) {
			all = append(all, candidate)
		}
	}
	for _, rounds := range shorter(s.Rounds) {
		add(func(c *story) { c.Rounds = rounds })
	}
	for i, r := range s.Rounds {
		for _, faults := range shorter(r.Faults) {
			add(func(c *story) { c.Rounds[i].Faults = faults })
		}
	}
	for _, id := range s.parts() {
		add(func(c *story) { c.dropPart(id) })
	}
	for i := range s.Rounds {
		add(func(c *story) { c.Rounds[i].Older, c.Rounds[i].OlderComes = nil, 0 })
		add(func(c *story) { c.Rounds[i].Twice = false })
		add(func(c *story) { c.Rounds[i].Wake = false })
		add(func(c *story) { c.Rounds[i].Reject = false })
		add(func(c *story) { c.Rounds[i].Squat = "" })
		add(func(c *story) { c.Rounds[i].Guest = "" })
		add(func(c *story) { c.Rounds[i].Rival = "" })
		add(func(c *story) { c.Rounds[i].Request = plain })
		add(func(c *story) { c.Rounds[i].From = pipeline })
		add(func(c *story) { c.Rounds[i].Waves = atOnce })
	}
	add(func(c *story) { c.Realism = 0 })
	add(func(c *story) { c.TinySlices = false })
	add(func(c *story) { c.Approval = engine.ApproveNever })
	return all
}

// shorter gives the list without all its items, without each half, and so on down to each single item.
func shorter[T any](list []T) [][]T {
	var all [][]T
	for size := len(list); size > 0; size /= 2 {
		for from := 0; from < len(list); from += size {
			all = append(all, slices.Concat(list[:from], list[min(from+size, len(list)):]))
		}
	}
	return all
}

// parts lists the ids that any app of the story has.
func (s story) parts() []string {
	all := app{}
	maps.Copy(all, s.Last)
	for _, r := range s.Rounds {
		maps.Copy(all, r.App)
		maps.Copy(all, r.Older)
	}
	return slices.Sorted(maps.Keys(all))
}

func (s *story) dropPart(id string) {
	without := func(a app) app {
		a = maps.Clone(a)
		delete(a, id)
		return a
	}
	s.Last = without(s.Last)
	for i, r := range s.Rounds {
		s.Rounds[i].App, s.Rounds[i].Older = without(r.App), without(r.Older)
	}
}

func TestAFailingStoryShrinksToWhatItsFailureNeeds(t *testing.T) {
	t.Parallel()
	culprit, victim := fault{Kind: killed, On: "culprit"}, part{Kind: api, Stack: producer}
	fails := func(s story) bool {
		return slices.ContainsFunc(s.Rounds, func(r round) bool {
			return r.App["Victim"] == victim && slices.Contains(r.Faults, culprit)
		})
	}
	want := story{
		Approval: engine.ApproveNever, Last: app{},
		Rounds: []round{{App: app{"Victim": victim}, Request: plain, Faults: []fault{culprit}}},
	}
	for seed := range 20 {
		s := storyOf(seed)
		r := &s.Rounds[seed%len(s.Rounds)]
		r.App = r.App.with(func(p *part) { *p = victim }, "Victim")
		r.Faults = slices.Insert(r.Faults, seed%len(r.Faults), culprit)
		before := value.JSON(s)
		if got := shrink(s, fails); !reflect.DeepEqual(got, want) {
			t.Errorf("story %d shrank to %s", seed, value.JSON(got))
		}
		if value.JSON(s) != before {
			t.Errorf("shrinking changed story %d itself", seed)
		}
	}
}
