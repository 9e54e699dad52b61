package realism

import (
	"hash/fnv"
	"math/rand/v2"
	"time"
)

// span is a range of durations, from which the seed picks.
type span struct{ least, most time.Duration }

func seconds(least, most float64) span {
	return span{time.Duration(least * float64(time.Second)), time.Duration(most * float64(time.Second))}
}

func minutes(least, most float64) span { return seconds(least*60, most*60) }

var forever = span{100 * 365 * 24 * time.Hour, 100 * 365 * 24 * time.Hour}

// stream gives each fact random numbers of its own, so that its nth draw depends on the seed alone.
func (m *Model) stream(name string) *rand.Rand {
	if m.streams[name] == nil {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(name)) // a hash takes every write
		m.streams[name] = rand.New(rand.NewPCG(m.seed, hash.Sum64()))
	}
	return m.streams[name]
}

func (m *Model) draw(name string, s span) time.Duration {
	return s.least + time.Duration(m.stream(name).Int64N(int64(s.most-s.least)+1))
}

// period is a time after a call, during which other facts apply to the thing that it addressed.
// Cloud Control's handlers wait for a period of Provisioning or Unseen to end.
type period struct {
	name  string
	cause Cause
	of    pattern // types
	after pattern // labels, created or deleted
	when  phrase  // in that call
	until pattern // labels that end it early
	lasts span
	// oneIn makes it happen to only one thing in so many.
	oneIn int
	// once says that a further call does not start it anew while it runs.
	once bool
	// each names a parameter. A period then runs for each of its values, and counts only while all do.
	each string
	from string
}

func (p period) source() string { return p.from }

type periodKey struct {
	name, each string
	cause      Cause
}

func (m *Model) startPeriods(c *call) {
	for p := range all[period]() {
		followsEvent := c.event != "" && p.after.matches(string(c.event)) && p.of.matches(c.subject.typ)
		switch {
		case (followsEvent || p.after.matches(c.label)) && p.when.in(c.text):
			for _, t := range c.addressed(p.of) {
				m.start(p, c, t)
			}
		case p.until.matches(c.label):
			for _, t := range c.addressed(p.of) {
				delete(t.periods, periodKey{name: p.name, cause: p.cause})
			}
		}
	}
}

func (m *Model) start(p period, c *call, t *thing) {
	if _, running := t.during(p.name, c.now); running && p.once {
		return
	}
	var lasts time.Duration
	stream := m.record.streamOf(p.name, c, t)
	if !c.trusted && (p.oneIn == 0 || m.stream(stream).IntN(p.oneIn) == 0) {
		lasts = m.draw(stream, p.lasts)
	}
	m.record.note(p.name, c, t, lasts)
	each, _ := c.fields[p.each].(string)
	key := periodKey{p.name, each, p.cause}
	t.periods[key] = latest(t.periods[key], c.now.Add(lasts))
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// during reports whether a thing is in the named period, and gives the period's cause.
func (t *thing) during(name string, now time.Time) (cause Cause, running bool) {
	for key, end := range t.periods {
		if key.name != name {
			continue
		}
		if !end.After(now) {
			return "", false
		}
		cause, running = key.cause, true
	}
	return cause, running
}

// end is when the last of the thing's periods with either cause ends.
func (t *thing) end(one, other Cause) (last time.Time) {
	for key, end := range t.periods {
		if key.cause == one || key.cause == other {
			last = latest(last, end)
		}
	}
	return last
}

// reach is how a call bears on a thing.
type reach int

const (
	addressing reach = iota
	mentioning
	// runningAs reaches the role of a function that the call addresses.
	runningAs
)

func (m *Model) reached(c *call, by reach) []*thing {
	switch by {
	case mentioning:
		return c.mentions
	case runningAs:
		var roles []*thing
		for _, function := range c.addressed("Lambda::Function") {
			role, _ := function.fields["Role"].(string)
			roles = append(roles, m.mentionedIn(role, c.Region)...)
		}
		return roles
	default:
		return c.addressed(".*")
	}
}

// refuse turns calls away during a period.
type refuse struct {
	during string
	on     pattern
	when   phrase
	by     reach
	with   failure
	// leaves says that Cloud Control's handler creates the resource before it fails.
	leaves bool
	from   string
}

func (r refuse) source() string { return r.from }

func (r refuse) judge(m *Model, c *call) *refusal {
	if !r.on.matches(c.label) || !r.when.in(c.text) {
		return nil
	}
	for _, t := range m.reached(c, r.by) {
		if cause, running := t.during(r.during, c.now); running {
			refused := r.with.because(cause, t.name())
			refused.leaves = r.leaves
			return refused
		}
	}
	return nil
}
