package night

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

const (
	// readsAtOnce is how many resources are read between two looks at the time.
	readsAtOnce = 64
	// mostSuspects keeps a second look short enough for what is left of a slice.
	mostSuspects = 256
	// lagAfterDeploy is how long AWS's reads may still show what a deploy has changed.
	lagAfterDeploy = time.Minute
)

// driftVisit is a slice's search for drift in one account.
//
// It holds no lease, so a deploy may change a resource at any time, of the stack that is read or of another that attaches
// something to it. So a resource that differs is only a suspect. A second look reads it again, then brings the account's claims
// up to date, and then sees that its stack is idle and has the same state. Only what still differs is a finding.
type driftVisit struct {
	*appVisit
	examiner drift.Examiner
	claims   *accountClaims
	suspects map[*check]suspects
}

type suspects struct {
	tree   state.Tree
	places []place
}

// checkDrift goes on with the lane's checks until time is up. Nothing is left a suspect.
func (l *laneSlice) checkDrift(apps []app, rules []policy.Ignore) error {
	reading, cancel := shortOfDeadline(l.ctx)
	defer cancel()
	visits := map[plan.Site]*driftVisit{}
	for _, a := range apps {
		if visits[a.Site] == nil {
			visits[a.Site] = l.newDriftVisit(reading, a.Site, rules)
		}
		for _, root := range a.Stacks {
			visits[a.Site].firstLook(l.progress.checkOf(a, root))
		}
	}
	for _, v := range visits {
		v.secondLook()
	}
	return l.ctx.Err()
}

// shortOfDeadline ends reads that hang or stay throttled while the handler can still store its progress.
func shortOfDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)*9/10)
	}
	return context.WithCancel(ctx)
}

func (l *laneSlice) newDriftVisit(reading context.Context, site plan.Site, rules []policy.Ignore) *driftVisit {
	v := &driftVisit{appVisit: l.newVisit(site, fault.DriftStackBusy), suspects: map[*check]suspects{}}
	v.claims = newAccountClaims(reading, v.inst, l.run)
	v.examiner = drift.Examiner{World: v.inst.ReadOnlyWorld(reading, events.Request{}), Ignores: drift.Ignoring(rules, v.inst.Account)}
	return v
}

func (v *driftVisit) firstLook(c *check) {
	if c.done() || c.NextTry > v.tries {
		return
	}
	if v.checkTime(); v.outOfTime {
		return
	}
	defer func() { v.advanced = true }()
	tree, err := v.idleTree(c.Root)
	if err == nil {
		err = v.inst.Store.Unmask(v.ctx, tree)
	}
	if err != nil {
		v.setBack(c, err)
		return
	}
	if c.Stamp != tree.Stamp() {
		c.begin(tree)
	}
	if len(c.Due) == 0 {
		c.Due, c.Again = c.Again, nil
	}
	for len(c.Due) > 0 && !v.outOfTime {
		some := c.Due[:min(len(c.Due), readsAtOnce)]
		c.Due = c.Due[len(some):]
		v.readSome(c, tree, some)
		if v.advanced = true; len(c.Due) > 0 {
			v.checkTime()
		}
	}
	v.waitIfOnlyRetriesAreLeft(c)
}

func (v *driftVisit) readSome(c *check, tree state.Tree, some []place) {
	v.examiner.Claims = v.claims.known
	for _, found := range v.examine(map[state.ID]state.Tree{c.Root: only(tree, c.Root.Region, some)}) {
		report := found.Report()
		if len(report.Drifted) > 0 {
			v.suspects[c] = suspects{tree, append(v.suspects[c].places, placesOf(report.Stack, report.Drifted)...)}
		}
		report.Drifted = nil
		v.record(c, report, found.WorthAnotherRead())
	}
	count := 0
	for _, s := range v.suspects {
		count += len(s.places)
	}
	if count >= mostSuspects {
		v.secondLook()
	}
}

func (v *driftVisit) secondLook() {
	checks, parts := map[state.ID]*check{}, map[state.ID]state.Tree{}
	for c, s := range v.suspects {
		checks[c.Root], parts[c.Root] = c, only(s.tree, c.Root.Region, s.places)
	}
	var claimsErr error
	v.examiner.Claims = func() (claims *drift.Claims, err error) {
		claims, claimsErr = v.claims.current()
		return claims, claimsErr
	}
	found := map[state.ID][]drift.Stack{}
	for _, s := range v.examine(parts) {
		report := s.Report()
		root := state.ID{Name: report.Stack, Region: report.Region}.Root()
		found[root] = append(found[root], s)
	}
	_ = store.Each(slices.Collect(maps.Values(checks)), func(_ int, c *check) error { // each touches only its own check
		v.conclude(c, found[c.Root], claimsErr)
		return nil
	})
	clear(v.suspects)
}

// conclude records what the second look found of one top-level stack, if no deploy can be its cause.
func (v *driftVisit) conclude(c *check, found []drift.Stack, claimsErr error) {
	tree, err := v.idleTree(c.Root)
	if err == nil && tree.Stamp() != c.Stamp {
		err = v.busyStack("its state changed while it was examined")
	}
	isLagging := err == nil && v.inst.Now().Sub(lastModified(tree)).Abs() < lagAfterDeploy
	if isLagging && v.lastTry {
		err = v.busyStack("it was deployed a moment before")
	}
	switch {
	case err != nil:
		v.setBack(c, err)
		return
	case isLagging:
		c.Again = append(c.Again, v.suspects[c].places...)
	default:
		for _, s := range found {
			report, again := s.Report(), s.WorthAnotherRead()
			if claimsErr != nil {
				unread := ownersUnknown(&report, claimsErr)
				if retry.MayHelp(claimsErr) {
					again = append(again, unread...)
				}
			}
			v.record(c, report, again)
		}
	}
	v.waitIfOnlyRetriesAreLeft(c)
}

// ownersUnknown counts as unread the resources that may have drifted, unless another stack declares what hangs on them.
func ownersUnknown(report *events.StackDrift, why error) (logicalIDs []string) {
	var others []events.ResourceDrift
	for _, r := range report.Partial {
		if !slices.ContainsFunc(r.NotCompared, func(n events.NotCompared) bool { return n.Why == events.BlindOwnerUnknown }) {
			others = append(others, r)
			continue
		}
		r.Reason = "it has something that its stack does not declare, and other stacks cannot be read: " + fault.List(why, fault.AWSError)[0].Message
		report.Unknown, logicalIDs = append(report.Unknown, r), append(logicalIDs, r.LogicalID)
	}
	report.Partial = others
	return logicalIDs
}

// record settles a report, but for the failed reads that get another try.
func (v *driftVisit) record(c *check, report events.StackDrift, again []string) {
	if !v.lastTry {
		report.Unknown = slices.DeleteFunc(report.Unknown, func(r events.ResourceDrift) bool { return slices.Contains(again, r.LogicalID) })
		for _, logicalID := range again {
			c.Again = append(c.Again, place{report.Stack, logicalID})
		}
	}
	c.settle(report)
}

func (v *driftVisit) waitIfOnlyRetriesAreLeft(c *check) {
	if len(c.Due) == 0 && len(c.Again) > 0 {
		c.NextTry = v.tries + 1
	}
}

// setBack drops what a check has found. It begins anew at the next try, if the error may pass.
func (v *driftVisit) setBack(c *check, err error) {
	*c = check{Root: c.Root, NextTry: v.tries + 1}
	if !v.triesAgain(err) {
		c.Refusal = &fault.List(err, fault.AWSError)[0]
	}
}

// idleTree reads state after the lease, or a holder could finish in between.
func (v *driftVisit) idleTree(root state.ID) (state.Tree, error) {
	if err := v.requireIdle(root); err != nil {
		return nil, err
	}
	return v.inst.Store.Tree(v.ctx, root)
}

func (v *driftVisit) examine(trees map[state.ID]state.Tree) []drift.Stack {
	roots := slices.SortedFunc(maps.Keys(trees), state.ID.Compare)
	return v.examiner.Examine(plan.Input{Stacks: roots, States: trees}, roots)
}

func lastModified(tree state.Tree) time.Time {
	var latest int64
	for _, stack := range tree {
		latest = max(latest, stack.LastModified)
	}
	return time.UnixMilli(latest)
}
