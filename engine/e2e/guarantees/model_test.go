package guarantees

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// story is an installation's life: uploads, and what goes wrong during each.
type story struct {
	Approval   engine.Approval
	TinySlices bool
	// Realism, unless it is zero, seeds a sandbox that lags and refuses as AWS does.
	Realism uint64
	// Across deploys each app to the target as well.
	Across bool
	Rounds []round
	// Last is deployed undisturbed, and then destroyed.
	Last app
}

type round struct {
	App     app
	Request events.Request
	Faults  []fault
	Reject  bool
	// Squat is a queue name of the app that another team takes after the plan.
	Squat string
	// Guest is a part of App that is attached where another team has something: a policy from before
	// the plan, or a subscription from after it.
	Guest string
	// Rival is a queue name of the app that another app deploys at the same time.
	Rival string
	// Older is uploaded just before App. Its event comes first, second, or only after App's run.
	Older      app
	OlderComes int
	Twice      bool // App's event is delivered again
	Wake       bool // paused processes wake after the round
	// From is where App's run starts, and Waves how it is parted.
	From  origin
	Waves layout
}

var (
	partIDs = []string{"A", "B", "C", "D", "E", "F"}
	mishaps = []mishap{
		throttled, refused, doneAnyway, doneAnyway, unanswered, unanswered, killed, killed, paused, paused, woken, woken, duplicated, duplicated,
	}
	endings = []mishap{"", "", "", aborted, abandoned, abandoned, askedToStop}
)

func drawFault(t *rapid.T, kind mishap) fault {
	on := rapid.SampledFrom([]string{changing, changing, keeping, ""}).Draw(t, "on")
	return fault{kind, on, rapid.IntRange(0, map[string]int{changing: 8, keeping: 24, "": 80}[on]).Draw(t, "skip")}
}

func drawEdits(t *rapid.T, a app, generations *int) app {
	for range rapid.IntRange(2, 6).Draw(t, "edits") {
		at := rapid.IntRange(0, len(partIDs)-1).Draw(t, "part")
		change := rapid.IntRange(0, 7).Draw(t, "change")
		a = a.with(func(p *part) {
			switch {
			case p.Kind == "":
				*generations += 2
				*p = part{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Stack: rapid.SampledFrom(stacks).Draw(t, "stack"), Generation: *generations}
				p.Retained = p.retainable() && rapid.Bool().Draw(t, "retained")
				p.Inline = p.Kind == topic && rapid.Bool().Draw(t, "inline")
				if at > 0 {
					p.Reads = rapid.SampledFrom(partIDs[:at]).Draw(t, "reads")
				}
			case p.Kind == topic && (change == 1 || change == 6):
				moveInline(p)
			case change > 5 && (p.Kind == topic && !p.Inline || p.Kind == named):
				renameAttachment(p)
				p.Revision += change % 2
			case change < 2 || change > 5:
				revise(p)
			case change < 4:
				*generations += 2
				p.Generation = *generations + (p.Generation+1)%2
			case change == 4 && p.renamable():
				rename(p)
			default:
				drop(p)
			}
		}, partIDs[at])
	}
	return a
}

func drawStory(t *rapid.T) story {
	s := story{
		Approval:   rapid.SampledFrom([]engine.Approval{engine.ApproveNever, engine.ApproveNever, engine.ApproveAlways}).Draw(t, "approval"),
		TinySlices: rapid.IntRange(0, 7).Draw(t, "tiny slices") == 7,
		Last:       app{},
	}
	generations := 0
	for i := range rapid.IntRange(3, 6).Draw(t, "rounds") {
		r := round{Request: plain, Twice: rapid.Bool().Draw(t, "twice"), Wake: rapid.Bool().Draw(t, "wake")}
		if rapid.IntRange(0, 3).Draw(t, "older") == 3 {
			r.Older, r.OlderComes = drawEdits(t, s.Last, &generations), rapid.IntRange(0, 2).Draw(t, "older comes")
		}
		s.Last = drawEdits(t, s.Last, &generations)
		r.App = s.Last
		id := rapid.SampledFrom(partIDs).Draw(t, "subject")
		switch subject, twist := r.App[id], rapid.IntRange(0, 12).Draw(t, "twist"); {
		case twist == 3:
			r.Request = events.Request{Command: events.Destroy}
		case twist == 4:
			r.Reject = s.Approval == engine.ApproveAlways
		case twist == 5:
			r.Squat = fmt.Sprintf("Taken-%d", i)
			r.App = r.App.with(func(p *part) { *p = part{Kind: named, Stack: producer, Generation: i} }, "Taken")
		case twist == 10 || twist == 11:
			r.App, r.Guest, r.Request.NoRollback = r.App.withGuest(guestPolicy, i), guest, twist == 11
		case twist == 2:
			r.App, r.Guest = r.App.withGuest(guestSubscription, i), guest
		case twist == 12:
			r.Rival = fmt.Sprintf("Taken-%d", i)
			r.App = r.App.with(func(p *part) { *p = part{Kind: named, Stack: producer, Generation: i} }, "Taken")
		case twist > 7 && subject.Kind != "":
			r.App, r.Request.NoRollback = r.App.with(spoil, id), twist == 9
		case twist > 5 && subject.Stack == producer && (subject.Kind == queue || subject.Kind == named):
			r.Request.RecreateViaCcAPI = events.List{subject.logicalID(id)}
		}
		for range rapid.SampledFrom([]int{24, 18, 12, 3}).Draw(t, "faults") {
			r.Faults = append(r.Faults, drawFault(t, rapid.SampledFrom(mishaps).Draw(t, "fault")))
		}
		if ending := rapid.SampledFrom(endings).Draw(t, "ending"); ending != "" {
			r.Faults = append(r.Faults, drawFault(t, ending))
		}
		s.Rounds = append(s.Rounds, r)
	}
	return s
}

// quickSeeds is how many stories are played outside a soak.
const quickSeeds = 8

func storyOf(seed int) story {
	s := rapid.Custom(drawStory).Example(seed)
	if seed%2 == 1 {
		s.Realism = uint64(seed)
	}
	return s
}

// newWorld is the story's installation.
func (s story) newWorld(t testing.TB) *world {
	options := []rig.Option{rig.Approval(s.Approval)}
	if s.TinySlices {
		options = append(options, func(o *local.Options) { o.Engine.Slice = time.Nanosecond })
	}
	if s.Realism != 0 {
		options = append(options, rig.Realistic(s.Realism))
	}
	if s.Across {
		return newWorldAcross(t, options...)
	}
	return newWorld(t, options...)
}

// play stops at the first round that breaks a guarantee.
func (s story) play(w *world) {
	for _, r := range s.Rounds {
		if r.play(w); len(w.violations) > 0 {
			return
		}
	}
	w.script.reject = false
	if last := w.run(w.assemble(s.Last), plain); w.succeed(last) {
		w.wake()
		w.withinPlans(last)
		w.allMatch(s.Last)
	}
	if w.clock.skip(3 * time.Minute); w.succeed(w.run(w.assemble(s.Last), events.Request{Command: events.Destroy})) {
		w.allMatch(nil)
	}
	w.searchStores()
}

func (r round) play(w *world) {
	w.script.reject, w.beforeLock = r.Reject, nil
	if r.Squat != "" {
		w.beforeLock = sync.OnceFunc(func() { w.accounts[len(w.accounts)-1].squat(r.Squat) })
	}
	switch p := r.App[r.Guest]; p.Kind {
	case guestPolicy:
		w.lendPolicy(theirName(p.Generation))
	case guestSubscription:
		w.beforeLock = w.prepareSubscription(theirName(p.Generation))
	default:
	}
	w.script.contest, w.script.contestants = r.App.contested(), nil
	var runs []*events.Run
	if r.From == pipeline {
		runs = r.upload(w)
	} else {
		w.arm(r.Faults...)
		runs = append(runs, w.runFrom(r.From, rollout{r.App, r.Waves}, r.Request))
	}
	w.arm()
	if r.Wake {
		w.wake()
	}
	w.forgetRollouts()
	w.meanwhile(func() { runs = append(runs, w.script.contestants...) })
	w.withinPlans(runs...)
	r.judge(w, runs[0])
}

// upload gives App's run, and then Older's.
func (r round) upload(w *world) []*events.Run {
	var older, rival upload
	if r.Rival != "" {
		rival = w.putAs(rivalApp, rivalAssembly(r.Rival), plain)
	}
	var ids []string
	olderComes := func(when int) {
		if r.Older != nil && r.OlderComes == when {
			if ids = append(ids, w.deliver(older)); when > 0 {
				w.count(outOfOrder)
			}
		}
	}
	if r.Older != nil {
		older = w.put(w.assemble(r.Older), r.Waves.of(plain))
	}
	newest := w.put(w.assemble(r.App), r.Waves.of(r.Request))
	w.arm(r.Faults...)
	olderComes(0)
	id := w.deliver(newest)
	w.expect(id, rollout{r.App, r.Waves})
	awaitRival := w.race(rival, r.Rival)
	olderComes(1)
	if r.Twice {
		if w.count(deliveredTwo); w.deliver(newest) != id {
			w.violate("G5: one upload started two runs")
		}
	}
	runs := []*events.Run{w.await(id)}
	olderComes(2)
	for _, other := range ids {
		runs = append(runs, w.await(other))
	}
	awaitRival()
	return runs
}

// judge checks each account whose state claims to be whole.
func (r round) judge(w *world, run *events.Run) {
	for _, in := range w.accounts {
		succeeded := run.Status == events.Succeeded && (r.From != inside || in.Account == target)
		switch {
		case !in.settled():
			w.outwaitLeases()
		case !succeeded:
			in.agree()
		case len(w.script.contestants) > 0 && in.isContested():
			in.matches(w.script.contest)
		case r.Request.Command == events.Destroy:
			in.matches(nil)
		default:
			in.matches(r.App)
			in.checkReader()
		}
	}
}

// G1, G2, G3, G4, G5, G6
func TestRandomAppsKeepTheGuaranteesUnderRandomFaults(t *testing.T) {
	t.Parallel()
	seeds := quickSeeds
	if rig.Soak {
		seeds = 200
	}
	if played, faults := playStories(t, seeds, storyOf); rig.Soak && played == seeds && faults < 10_000 {
		t.Errorf("only %d faults struck", faults)
	}
}

// playStories plays the story of each seed, and counts the faults that struck.
func playStories(t *testing.T, seeds int, of func(seed int) story) (played, total int) {
	var mu sync.Mutex
	onSTS, struck := 0, map[mishap]int{}
	var stories errgroup.Group
	stories.SetLimit(8) // they mostly wait, for the SDK to try a throttled call again
	for seed := range seeds {
		stories.Go(func() error {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				s := of(seed)
				w := s.newWorld(t)
				defer w.close()
				s.play(w)
				w.report(value.JSON(s))
				if violations := w.verdict(); len(violations) > 0 {
					t.Logf("the smallest story found that does the same: %s", value.JSON(s.shrunk(t, violations[0])))
				}
				mu.Lock()
				defer mu.Unlock()
				played, onSTS = played+1, onSTS+w.script.onSTS
				for kind, n := range w.script.struck {
					total, struck[kind] = total+n, struck[kind]+n
				}
			})
			return nil
		})
	}
	_ = stories.Wait()
	t.Logf("%d faults in %d stories, %d of them at AssumeRole: %s", total, played, onSTS, value.JSON(struck))
	return played, total
}

func TestTheQuickStoriesHaveEachKindOfEdit(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	note := func(edit string, happens bool) { seen[edit] = seen[edit] || happens }
	for seed := range quickSeeds {
		var before app
		for _, r := range storyOf(seed).Rounds {
			note("a policy over another team's", r.App[r.Guest].Kind == guestPolicy)
			note("another team's subscription", r.App[r.Guest].Kind == guestSubscription)
			note("a competing app", r.Rival != "")
			for id, was := range before {
				now := r.App[id]
				note("a rename", now.Renames > was.Renames)
				note("a rename of an attachment", now.AlsoRenames > was.AlsoRenames)
				note("an inline move", now.Generation == was.Generation && now.Kind == topic && now.Inline != was.Inline)
				note("the removal of a retained part", was.Retained && now.logicalID(id) != was.logicalID(id))
			}
			before = r.App
		}
	}
	for edit, happens := range seen {
		if !happens {
			t.Errorf("they lack %s", edit)
		}
	}
}
