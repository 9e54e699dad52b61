package night

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// sweep is all that a night's lanes have found of drift.
type sweep struct {
	checks []appCheck
	// listed has the accounts whose every stack has a check, and unlisted says why others are not known.
	listed        []string
	unlisted      []events.Problem
	namesAccounts bool
}

type appCheck struct {
	check
	app, account string
}

// comparison sets a sweep against a memory.
type comparison struct {
	sweep
	before map[stackName]knownStack // those that no check has dealt with yet
	report events.NightDrift
	after  memory
	blind  map[events.BlindSpot]int // whose Resources are zero
}

// news says what a sweep found that is new, and what to remember after it. What it could not see stays as it was known.
func (m memory) news(s sweep) (*events.NightDrift, memory) {
	c := comparison{sweep: s, before: map[stackName]knownStack{}, blind: map[events.BlindSpot]int{}}
	c.report, c.after = events.NightDrift{Since: m.Run, Unlisted: s.unlisted}, memory{Version: memoryVersion}
	for _, known := range m.Stacks {
		c.before[known.stackName] = known
	}
	for _, why := range s.unlisted {
		c.after.Unlisted = append(c.after.Unlisted, why.Account)
		c.report.NewlyUnlisted = c.report.NewlyUnlisted || !slices.Contains(m.Unlisted, why.Account)
	}
	refused := map[stackName]bool{}
	for _, done := range s.checks {
		if done.Refusal != nil {
			refused[c.addRefused(done)] = true
		}
		for _, found := range done.Stacks {
			c.addChecked(stackName{done.account, found.Region, found.Stack}, done.app, found)
			c.report.Totals.Stacks++
		}
	}
	for _, known := range m.Stacks {
		if _, isLeft := c.before[known.stackName]; isLeft {
			c.addUnseen(known, refused[known.root()])
		}
	}
	c.sort()
	return &c.report, c.after
}

func (n stackName) root() stackName {
	n.Stack = state.ID{Name: n.Stack}.Root().Name
	return n
}

func (c *comparison) take(name stackName) knownStack {
	known := c.before[name]
	delete(c.before, name)
	return known
}

func (c *comparison) row(name stackName, app string, found events.StackDrift) events.NightStack {
	found.Stack, found.Region = name.Stack, name.Region
	found.Drifted, found.Unknown = append([]events.ResourceDrift{}, found.Drifted...), append([]events.ResourceDrift{}, found.Unknown...)
	if c.namesAccounts {
		found.Account = name.Account
	}
	return events.NightStack{StackDrift: found, App: app, Root: name.root().Stack}
}

func (c *comparison) addRefused(done appCheck) stackName {
	name := stackName{done.account, done.Root.Region, done.Root.Name}
	known, row := c.take(name), c.row(name, done.app, events.StackDrift{})
	row.Refusal, row.NewlyUnchecked = done.Refusal, !known.Refused
	c.report.Stacks = append(c.report.Stacks, row)
	c.report.Totals.UncheckedStacks++
	c.after.Stacks = append(c.after.Stacks, knownStack{name, done.app, true, known.Resources})
	return name
}

// addUnseen deals with a stack that no check came across. One in an account that the night no longer covers is forgotten.
func (c *comparison) addUnseen(known knownStack, rootIsRefused bool) {
	isUnlisted := slices.Contains(c.after.Unlisted, known.Account) || slices.Contains(c.after.Unlisted, "")
	switch {
	case rootIsRefused || isUnlisted:
		c.after.Stacks = append(c.after.Stacks, known)
	case slices.Contains(c.listed, known.Account): // so it has been destroyed
		c.addChecked(known.stackName, known.App, events.StackDrift{})
	}
}

func (c *comparison) addChecked(name stackName, app string, found events.StackDrift) {
	before, after := c.take(name).Resources, map[string]knownResource{}
	row, totals := c.row(name, app, found), &c.report.Totals
	for i, r := range slices.Concat(found.Drifted, found.Partial, found.Ignored) {
		was, now := before[r.LogicalID].Differences, map[string]string{}
		if hasDrifted := i < len(found.Drifted); hasDrifted {
			now = differences(r)
		}
		if slices.ContainsFunc(value.Keys(now), func(digest string) bool { _, told := was[digest]; return !told }) {
			row.New = append(row.New, r.LogicalID)
		}
		maps.Copy(now, unseenOf(was, r.NotCompared))
		if len(now) > 0 {
			after[r.LogicalID] = knownResource{r.ResourceType, r.PhysicalID, r.ConstructPath, now, false}
		}
		for _, n := range r.NotCompared {
			c.blind[events.BlindSpot{ResourceType: r.ResourceType, NotCompared: n}]++
		}
	}
	row.Unknown = slices.DeleteFunc(row.Unknown, func(r events.ResourceDrift) bool { return r.Unsupported })
	for _, r := range found.Unknown {
		was := before[r.LogicalID]
		if r.Unsupported {
			c.blind[events.BlindSpot{ResourceType: r.ResourceType, NotCompared: events.NotCompared{Why: events.BlindUnread}}]++
			totals.Unreadable++
			continue
		}
		row.NewlyUnchecked = row.NewlyUnchecked || !was.Unread
		after[r.LogicalID] = knownResource{r.ResourceType, r.PhysicalID, r.ConstructPath, was.Differences, true}
	}
	for _, logicalID := range value.Keys(before) {
		if _, remains := after[logicalID]; !remains && len(before[logicalID].Differences) > 0 {
			was := before[logicalID]
			row.Resolved = append(row.Resolved,
				events.ResourceDrift{LogicalID: logicalID, ResourceType: was.Type, PhysicalID: was.PhysicalID, ConstructPath: was.ConstructPath})
		}
	}

	totals.InSync += found.InSync
	totals.Partial += len(found.Partial)
	totals.Ignored += len(found.Ignored)
	totals.New += len(row.New)
	totals.Still += len(row.Drifted) - len(row.New)
	totals.Resolved += len(row.Resolved)
	totals.Unchecked += len(row.Unknown)
	if len(after) > 0 {
		c.after.Stacks = append(c.after.Stacks, knownStack{name, app, false, after})
	}
	if len(row.Drifted)+len(row.Unknown)+len(row.Resolved) > 0 {
		c.report.Stacks = append(c.report.Stacks, row)
	}
}

// differences gives a digest for each way in which a resource has drifted, with its place.
func differences(r events.ResourceDrift) map[string]string {
	all, seen := map[string]string{}, map[string]int{}
	add := func(place string, what ...any) {
		text := value.JSON(append(what, place))
		seen[text]++ // masked values look alike
		sum := sha256.Sum256(fmt.Append(nil, text, seen[text]))
		all[fmt.Sprintf("%x", sum[:8])] = place
	}
	if r.Gone {
		add("", "gone", r.PhysicalID)
	}
	changes := r.Differences
	if len(changes) == 0 {
		changes = r.Properties
	}
	for _, change := range changes {
		add(change.Path, "is", string(change.New))
	}
	for _, member := range r.Members {
		add(member.ResourceType, "has", member.PhysicalID)
	}
	for _, access := range r.Gained {
		add("", "gains", access)
	}
	return all
}

// unseenOf picks the known differences that lie in what was not compared, and so may remain.
func unseenOf(known map[string]string, blind []events.NotCompared) map[string]string {
	unseen := maps.Clone(known)
	maps.DeleteFunc(unseen, func(_, place string) bool {
		return !slices.ContainsFunc(blind, func(n events.NotCompared) bool { return n.Path != "" && strings.HasPrefix(place+".", n.Path+".") })
	})
	return unseen
}

func (c *comparison) sort() {
	for _, s := range c.report.Stacks {
		copy(s.Drifted, report.GravestFirst(s.Drifted)) // they may come from several slices
	}
	slices.SortFunc(c.report.Stacks, func(a, b events.NightStack) int {
		return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Stack, b.Stack), cmp.Compare(a.Region, b.Region))
	})
	for spot, count := range c.blind {
		spot.Resources = count
		c.report.NotCompared = append(c.report.NotCompared, spot)
	}
	slices.SortFunc(c.report.NotCompared, func(a, b events.BlindSpot) int {
		return cmp.Or(cmp.Compare(a.ResourceType, b.ResourceType), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Why, b.Why))
	})
}
