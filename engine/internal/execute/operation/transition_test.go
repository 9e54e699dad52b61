package operation

import (
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now   = start.Add(5 * time.Minute)
	made  = &state.Record{PhysicalID: "thing"}

	done       = Answer{}
	underway   = Answer{Handle: "h"}
	refused    = Answer{Failed: true}
	denied     = Answer{Failed: true, Class: cloud.Denied}
	missing    = Answer{Failed: true, Class: cloud.NotFound}
	taken      = Answer{Failed: true, Class: cloud.Exists}
	held       = Answer{Failed: true, Class: cloud.Exists, NameHeld: true}
	conflict   = Answer{Failed: true, Class: cloud.Transient}
	throttle   = Answer{Failed: true, Class: cloud.Transient, Throttled: true}
	lost       = Answer{Failed: true, Class: cloud.Ambiguous}
	badRole    = Answer{Failed: true, Class: cloud.Propagating}
	ours       = Answer{Failed: true, Ours: true}
	unobserved = Answer{Failed: true, Ours: true, Unobserved: true}
)

func ago(d time.Duration) time.Time { return now.Add(-d) }

// facts is a stepwise create, changed by each option.
func facts(options ...func(*Facts)) Facts {
	op := Facts{
		Action: Create, Token: "token", Started: start, Called: now, Now: now, Stepwise: true,
		Timing: catalog.Timing{Lag: 20 * time.Second, Busy: 2 * time.Minute}, Limit: 30 * time.Minute, WarnAfter: 10 * time.Minute,
	}
	for _, option := range options {
		option(&op)
	}
	return op
}

func updating(op *Facts)    { op.Action = Update }
func deleting(op *Facts)    { op.Action = Delete }
func handler(op *Facts)     { op.Stepwise = false }
func userCode(op *Facts)    { op.Stepwise, op.RunsUserCode = false, true }
func inquiry(op *Facts)     { op.Inquiry = true }
func settling(op *Facts)    { op.Settling = true }
func interrupted(op *Facts) { op.Interrupted = true }
func reusing(op *Facts)     { op.ReusesName = true }
func justBegun(op *Facts)   { op.Started = ago(time.Second) }
func overdue(op *Facts)     { op.Limit = time.Minute }
func newQueue(op *Facts)    { op.Recent.Misreported = Write{Until: now.Add(time.Second)} }
func newTable(op *Facts)    { op.Recent.Unseen = Write{Until: now.Add(time.Second)} }

func roleAged(age time.Duration) func(*Facts) {
	return func(op *Facts) { op.Recent.Access = Write{LogicalID: "Role", At: ago(age)} }
}

func TestPreparePicksTheMethod(t *testing.T) {
	for name, c := range map[string]struct {
		op   Facts
		p    Progress
		want Method
	}{
		"a fresh create":                      {facts(), Progress{}, CallCreate},
		"a create that a dead slice had open": {facts(interrupted), Progress{}, CallFind},
		"the same with a handle":              {facts(interrupted), Progress{Handle: "h"}, CallCreate},
		"the same while finishing":            {facts(interrupted), Progress{Phase: Finishing, Made: made}, CallUpdate},
		"an inquiry":                          {facts(inquiry), Progress{}, CallFind},
		"an inquiry never finishes a create":  {facts(inquiry), Progress{Phase: Finishing, Made: made}, CallFind},
		"an inquiry goes on discarding":       {facts(inquiry, handler), Progress{Phase: Discarding, Made: made}, CallDelete},
		"an update":                           {facts(updating), Progress{}, CallUpdate},
		"a dead run's update is not sent":     {facts(updating, settling), Progress{}, CallNothing},
		"a dead run's update is polled":       {facts(updating, settling), Progress{Handle: "h"}, CallUpdate},
		"a dead run's custom update is ended": {facts(updating, settling, userCode), Progress{}, CallUpdate},
		"a dead run's delete is seen through": {facts(deleting, settling, interrupted), Progress{}, CallDelete},
	} {
		if got, p := Prepare(c.op, c.p); got != c.want || p.Resumed != c.op.Interrupted {
			t.Errorf("%s: method %d with %+v, want %d", name, got, p, c.want)
		}
	}
}

func TestTheLagAfterAKillCountsFromTheLastPossibleCall(t *testing.T) {
	op := facts(interrupted)
	if _, p := Prepare(op, Progress{}); !p.Born.Equal(now) {
		t.Errorf("with no time in the journal, it counts from %s", p.Born)
	}
	op.LastCall = ago(time.Minute)
	if _, p := Prepare(op, Progress{}); !p.Born.Equal(op.LastCall) {
		t.Errorf("it counts from %s", p.Born)
	}
}

func TestTheTimeThatASliceWasDeadDoesNotEndTheRetries(t *testing.T) {
	for name, c := range map[string]struct {
		cause   Cause
		refusal Answer
	}{"a held name": {NameHeld, held}, "a conflict": {Busy, conflict}} {
		for _, isInterrupted := range []bool{false, true} {
			op := facts(handler)
			op.Interrupted = isInterrupted
			_, p := Prepare(op, Progress{Handle: "h", Streak: Streak{c.cause, ago(4 * time.Minute), fewestTries}})
			if triesAgain := Transition(op, p, c.refusal).Ending == NotEnded; triesAgain != isInterrupted {
				t.Errorf("%s, interrupted %t: tries again is %t", name, isInterrupted, triesAgain)
			}
		}
	}
}

// outcome is what the tables compare of a Move.
type outcome struct {
	Ending  Ending
	Cause   Cause
	Phase   Phase
	Handle  string
	Attempt int
	Resumed bool
}

// D60 to D63, D68
func TestTransitions(t *testing.T) {
	young, old := ago(time.Second), ago(time.Minute)
	finding := Progress{Phase: Finding, Resumed: true, Born: old}
	spent := func(cause Cause) Streak { return Streak{cause, ago(4 * time.Minute), fewestTries} }
	for name, c := range map[string]struct {
		op     Facts
		p      Progress
		answer Answer
		want   outcome
	}{
		"success":                   {facts(), Progress{Made: made}, done, outcome{Ending: Succeeded}},
		"a handle is polled":        {facts(), Progress{Resumed: true}, underway, outcome{Handle: "h"}},
		"time is up":                {facts(overdue), Progress{Handle: "h"}, underway, outcome{Ending: TimedOut, Handle: "h"}},
		"an inquiry has time anew":  {facts(overdue, inquiry), finding, underway, outcome{Handle: "h"}},
		"an inquiry's time is up":   {facts(overdue, inquiry), Progress{Accepted: ago(2 * time.Minute)}, underway, outcome{Ending: TimedOut}},
		"AWS will never tell":       {facts(handler), Progress{}, Answer{Failed: true, Unconfirmed: true}, outcome{Ending: Unconfirmed}},
		"a mistake":                 {facts(), Progress{}, refused, outcome{Ending: Failed}},
		"a real denial":             {facts(), Progress{}, denied, outcome{Ending: Failed}},
		"our own refusal":           {facts(roleAged(0)), Progress{}, ours, outcome{Ending: Failed}},
		"a name that is taken":      {facts(roleAged(0)), Progress{}, taken, outcome{Ending: Failed}},
		"a name that is held":       {facts(), Progress{}, held, outcome{Cause: NameHeld, Attempt: 1}},
		"a name that we just freed": {facts(reusing), Progress{}, taken, outcome{Cause: NameHeld, Attempt: 1}},
		"a throttle":                {facts(), Progress{}, throttle, outcome{Cause: Throttled, Attempt: 1}},
		"a conflict":                {facts(), Progress{}, conflict, outcome{Cause: Busy, Attempt: 1}},
		"a conflict that lasts":     {facts(), Progress{Streak: spent(Busy)}, conflict, outcome{Ending: Failed, Cause: Busy}},
		"a new cause has new time":  {facts(), Progress{Streak: spent(Unanswered)}, conflict, outcome{Cause: Busy, Attempt: 1}},
		"few tries, though late":    {facts(), Progress{Streak: Streak{Busy, start, 1}}, conflict, outcome{Cause: Busy, Attempt: 1}},
		"retries end at the limit":  {facts(overdue), Progress{Tries: fewestTries}, throttle, outcome{Ending: Failed, Cause: Throttled}},

		"any words, new role":        {facts(roleAged(time.Minute)), Progress{}, refused, outcome{Cause: AccessLag, Attempt: 1}},
		"the same for an update":     {facts(updating, roleAged(0)), Progress{}, denied, outcome{Cause: AccessLag, Attempt: 1}},
		"but not for a delete":       {facts(deleting, roleAged(0)), Progress{}, denied, outcome{Ending: Failed}},
		"the role is old enough":     {facts(roleAged(3 * time.Minute)), Progress{Streak: spent(AccessLag)}, badRole, outcome{Ending: Failed, Cause: AccessLag}},
		"someone else's new role":    {facts(), Progress{}, badRole, outcome{Cause: OutsideAccess, Attempt: 1}},
		"user code, new role":        {facts(userCode, roleAged(20*time.Second)), Progress{}, refused, outcome{Cause: AccessLag, Attempt: 1}},
		"user code, older role":      {facts(userCode, roleAged(time.Minute)), Progress{}, refused, outcome{Ending: Failed}},
		"a handler that began early": {facts(handler, roleAged(3*time.Minute)), Progress{Handle: "h", Accepted: ago(3 * time.Minute)}, refused, outcome{Cause: AccessLag, Attempt: 1}},
		"a handler that ran long":    {facts(handler, roleAged(time.Hour)), Progress{Accepted: ago(time.Hour)}, refused, outcome{Ending: Failed}},
		"a new dependency is unseen": {facts(updating, newTable), Progress{}, missing, outcome{Cause: DependencyLag, Attempt: 1}},
		"it excuses nothing else":    {facts(newTable), Progress{}, refused, outcome{Ending: Failed}},
		"unless it is misreported":   {facts(newQueue), Progress{}, refused, outcome{Cause: DependencyLag, Attempt: 1}},
		"an old resource is gone":    {facts(updating), Progress{Born: old}, missing, outcome{Ending: Failed}},
		"a new one is unseen":        {facts(updating), Progress{Born: young}, missing, outcome{Cause: OwnLag, Attempt: 1}},

		"made, then unseen":          {facts(), Progress{Made: made, Born: young}, missing, outcome{Cause: OwnLag, Phase: Finishing, Attempt: 1}},
		"a step after a handle":      {facts(), Progress{Made: made, Handle: "h"}, conflict, outcome{Cause: Busy, Handle: "h"}},
		"nothing left to finish":     {facts(), Progress{Phase: Finishing, Made: made}, Answer{Failed: true, NotUpdatable: true}, outcome{Ending: Succeeded, Phase: Finishing}},
		"a handler's failed attempt": {facts(handler), Progress{Handle: "h"}, conflict, outcome{Cause: Busy, Attempt: 1}},
		"which left something":       {facts(handler, roleAged(0)), Progress{Made: made}, refused, outcome{Cause: AccessLag, Phase: Discarding, Attempt: 1}},
		"for a mistake":              {facts(handler), Progress{Made: made}, refused, outcome{Ending: Failed}},
		"in a dead run":              {facts(handler, inquiry), Progress{Made: made}, conflict, outcome{Ending: Failed}},
		"discarded":                  {facts(handler), Progress{Phase: Discarding, Made: made}, done, outcome{Attempt: 1}},
		"discarded in a dead run":    {facts(handler, inquiry), Progress{Phase: Discarding, Made: made}, done, outcome{Ending: NeverMade, Attempt: 1}},
		"not discarded in time":      {facts(handler, overdue), Progress{Phase: Discarding, Made: made}, underway, outcome{Ending: Failed, Phase: Discarding}},
		"a refused poll":             {facts(handler), Progress{Handle: "h"}, unobserved, outcome{Cause: Unobserved, Handle: "h"}},
		"polls that stay refused":    {facts(handler), Progress{Handle: "h", Streak: spent(Unobserved)}, unobserved, outcome{Ending: StillRunning, Cause: Unobserved, Handle: "h"}},

		"a lost answer":                {facts(), Progress{}, lost, outcome{Cause: Unanswered, Phase: Finding, Resumed: true}},
		"answers that stay lost":       {facts(), Progress{Streak: spent(Unanswered)}, lost, outcome{Ending: Unknown, Cause: Unanswered}},
		"a refusal after a lost one":   {facts(), Progress{Resumed: true}, refused, outcome{Ending: Unknown, Resumed: true}},
		"a conflict after a lost one":  {facts(), Progress{Resumed: true}, conflict, outcome{Cause: Busy, Phase: Finding, Attempt: 1}},
		"an inquiry sends nothing":     {facts(inquiry, handler), Progress{Handle: "h"}, conflict, outcome{Ending: Failed, Handle: "h"}},
		"our own, arriving late":       {facts(), Progress{Resumed: true}, taken, outcome{Cause: NameHeld, Phase: Finding, Resumed: true}},
		"not found, too soon":          {facts(), Progress{Phase: Finding, Born: young}, missing, outcome{Cause: OwnLag, Phase: Finding}},
		"not found, after the lag":     {facts(), finding, missing, outcome{Resumed: true}},
		"a handler knows at once":      {facts(handler), Progress{Phase: Finding, Born: young}, missing, outcome{Attempt: 1}},
		"not found by an inquiry":      {facts(inquiry), finding, missing, outcome{Ending: NotFound, Phase: Finding, Resumed: true}},
		"which also waits for the lag": {facts(inquiry), Progress{Phase: Finding, Born: young}, missing, outcome{Cause: OwnLag, Phase: Finding}},
		"never made by a handler":      {facts(inquiry, handler), Progress{Phase: Finding}, missing, outcome{Ending: NeverMade, Phase: Finding}},
		"found":                        {facts(), Progress{Phase: Finding, Made: made}, done, outcome{Phase: Finishing}},
		"found by an inquiry":          {facts(inquiry), Progress{Phase: Finding, Made: made}, done, outcome{Ending: FoundIncomplete, Phase: Finding}},
		"found by a handler":           {facts(handler), Progress{Phase: Finding, Made: made}, done, outcome{Ending: Succeeded, Phase: Finding}},
		"found damaged":                {facts(handler), Progress{Phase: Finding}, Answer{Damaged: true}, outcome{Ending: FoundDamaged, Phase: Finding}},
		"found, or still listed":       {facts(reusing, justBegun), Progress{Phase: Finding, Made: made}, done, outcome{Cause: OwnLag, Phase: Finding}},
		"someone else's":               {facts(), Progress{Phase: Finding}, Answer{Foreign: true}, outcome{Ending: NameTaken, Phase: Finding}},
		"the one that we deleted":      {facts(reusing), Progress{Phase: Finding}, Answer{Foreign: true}, outcome{Cause: NameHeld, Phase: Finding}},
		"a handler met that one":       {facts(reusing, handler), Progress{Phase: Finding}, Answer{Foreign: true}, outcome{Attempt: 1}},
		"someone else's, an inquiry":   {facts(inquiry), Progress{Phase: Finding}, Answer{Foreign: true}, outcome{Ending: NeverMade, Phase: Finding}},
		"a find that is refused":       {facts(), Progress{Phase: Finding}, denied, outcome{Ending: Unknown, Phase: Finding}},

		"deleted":                    {facts(deleting), Progress{Born: young}, done, outcome{Ending: Succeeded}},
		"gone already":               {facts(deleting), Progress{Born: old}, missing, outcome{Ending: Succeeded}},
		"gone, or not seen yet":      {facts(deleting), Progress{Born: young}, missing, outcome{Cause: OwnLag, Attempt: 1}},
		"gone after it was seen":     {facts(deleting), Progress{Born: young, Handle: "h"}, missing, outcome{Ending: Succeeded, Handle: "h"}},
		"a handler did not see it":   {facts(deleting, handler), Progress{Born: young, Handle: "h"}, missing, outcome{Cause: OwnLag, Attempt: 1}},
		"something still uses it":    {facts(deleting), Progress{}, conflict, outcome{Cause: Busy, Attempt: 1}},
		"a delete's answer was lost": {facts(deleting), Progress{}, lost, outcome{Cause: Unanswered, Resumed: true}},
	} {
		m := Transition(c.op, c.p, c.answer)
		p := m.Progress
		if got := (outcome{m.Ending, m.Cause, p.Phase, p.Handle, p.Attempt, p.Resumed}); got != c.want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
		if waits := m.Ending == NotEnded && (m.Cause != NoCause || p.Handle != ""); waits != (m.Pause > 0) {
			t.Errorf("%s: the pause is %s", name, m.Pause)
		}
	}
}

func TestATransitionKeepsWhatTheNextOneNeeds(t *testing.T) {
	after := func(op Facts, p Progress, a Answer) Progress { return Transition(op, p, a).Progress }
	slow, polling := facts(), Progress{Handle: "h", Streak: Streak{Unanswered, start, 3}}
	slow.WarnAfter = time.Minute
	unhurried, held := underway, conflict
	unhurried.RetryAfter, held.RetryAfter = time.Hour, time.Hour
	for rule, holds := range map[string]bool{
		"the lag counts from a lost answer":     after(facts(), Progress{}, lost).Born.Equal(now),
		"what was discarded is forgotten":       after(facts(handler), Progress{Phase: Discarding, Made: made}, done).Made == nil,
		"what is not found is forgotten":        after(facts(), Progress{Phase: Finding, Made: made}, missing).Made == nil,
		"a long operation is slow":              after(slow, Progress{}, underway).Slow,
		"a short one is not":                    !after(facts(), Progress{}, underway).Slow,
		"a poll that is answered ends a streak": after(facts(handler), polling, underway).Streak == Streak{},
		"a poll waits as long as AWS asks":      Transition(facts(), Progress{}, unhurried).Pause == time.Hour,
		"a first look comes at once":            Transition(facts(), Progress{}, underway).Pause == firstPoll,
		"a retry waits as long as AWS asks":     Transition(facts(), Progress{}, held).Pause == time.Hour,
	} {
		if !holds {
			t.Errorf("it is not so that %s", rule)
		}
	}
}

// endure answers every call of an operation alike, and gives how long that went on.
func endure(t *testing.T, op Facts, answers ...Answer) (took time.Duration, attempts int) {
	op.Started = now
	var p Progress
	for call := range 10000 {
		_, p = Prepare(op, p)
		m := Transition(op, p, answers[call%len(answers)])
		if m.Ending != NotEnded {
			return op.Now.Sub(now), m.Progress.Attempt + 1
		}
		p, op.Now = m.Progress, op.Now.Add(m.Pause)
		op.Called = op.Now
	}
	t.Fatalf("%+v never ends", answers)
	return 0, 0
}

func TestEachCauseIsWaitedForUntilItsDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		op      Facts
		answers []Answer
		want    time.Duration
	}{
		"a mistake":              {facts(), []Answer{refused}, 0},
		"IAM":                    {facts(roleAged(0)), []Answer{refused}, 2 * time.Minute},
		"another's role":         {facts(), []Answer{badRole}, 20 * time.Second},
		"a held name":            {facts(), []Answer{held}, 2 * time.Minute},
		"a conflict":             {facts(), []Answer{conflict}, 2 * time.Minute},
		"a handler's":            {facts(handler), []Answer{underway, underway, conflict}, 2 * time.Minute},
		"a throttle":             {facts(), []Answer{throttle}, 15 * time.Minute},
		"silence":                {facts(), []Answer{lost}, 3 * time.Minute},
		"causes that take turns": {facts(updating), []Answer{conflict, throttle}, 30 * time.Minute},
	} {
		if took, _ := endure(t, c.op, c.answers...); took < c.want || took > c.want+c.want/8+time.Duration(min(c.want, 1))*3*time.Second {
			t.Errorf("%s: it ended after %s, want just over %s", name, took, c.want)
		}
	}
}

// D49
func TestUserCodeRunsAtMostThreeTimes(t *testing.T) {
	for name, answer := range map[string]Answer{"any failure": refused, "a denial": badRole} {
		if _, attempts := endure(t, facts(userCode, roleAged(12*time.Second)), answer); attempts != 3 {
			t.Errorf("%s with a new role: %d attempts", name, attempts)
		}
	}
	if _, attempts := endure(t, facts(userCode), badRole); attempts != 3 {
		t.Errorf("a denial with an old role: %d attempts", attempts)
	}
}

func TestLosersOfAConflictPauseForDifferentTimes(t *testing.T) {
	slots := map[time.Duration]bool{}
	for _, token := range []string{"a1", "b2", "c3", "d4", "e5", "f6", "g7", "h8", "i9", "j0", "k1", "l2"} {
		op := facts()
		op.Token = token
		pause := Transition(op, Progress{}, throttle).Pause
		if pause < time.Second/2 || pause > time.Second {
			t.Errorf("the first pause is %s", pause)
		}
		slots[pause.Round(50*time.Millisecond)] = true
	}
	if len(slots) < 5 {
		t.Errorf("twelve operations retry at %d times", len(slots))
	}
}
