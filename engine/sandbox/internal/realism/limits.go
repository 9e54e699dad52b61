package realism

import "time"

// rate is a token bucket that the matching calls of one region share.
type rate struct {
	on               pattern
	perSecond, burst float64
	with             failure
	from             string
}

func (r rate) source() string { return r.from }

type bucketKey struct {
	on     pattern
	region string
}

type bucket struct {
	tokens float64
	filled time.Time
}

func (r rate) judge(m *Model, c *call) *refusal {
	if !r.on.matches(c.label) {
		return nil
	}
	key := bucketKey{r.on, c.Region}
	if m.buckets[key] == nil {
		m.buckets[key] = &bucket{r.burst, c.now}
	}
	b := m.buckets[key]
	b.tokens, b.filled = min(r.burst, b.tokens+c.now.Sub(b.filled).Seconds()*r.perSecond), c.now
	if b.tokens < 1 {
		return r.with.because(Throttle, "")
	}
	b.tokens--
	return nil
}

// oneWriter refuses a write to a thing, or to a part of it, while another is under way.
// These come last among the guards, since a call that they admit takes the turn.
type oneWriter struct {
	of    pattern
	on    pattern
	takes span
	with  failure
	from  string
}

func (w oneWriter) source() string { return w.from }

// write is a turn at a thing. A service's own call has it until it is answered, and Cloud
// Control's handler until a time.
type write struct {
	takes time.Duration
	open  bool
	until time.Time
}

func (w oneWriter) judge(m *Model, c *call) *refusal {
	if !w.on.matches(c.label) {
		return nil
	}
	targets := c.addressed(w.of)
	if len(targets) == 0 {
		return nil
	}
	t := targets[0]
	if t.writer != nil && (t.writer.open || t.writer.until.After(c.now)) {
		return w.with.because(Conflict, t.name())
	}
	t.writer = &write{takes: m.draw(string(w.of), w.takes), open: !c.control}
	m.record.note(turn, c, t, t.writer.takes)
	if c.control {
		t.writer.until = c.now.Add(t.writer.takes)
	}
	c.writing = t.writer
	return nil
}

// finishWriting holds the answer back in real time. On any clock, calls that were sent
// together then overlap, and calls that were sent in turn do not.
func (m *Model) finishWriting(c *call) {
	time.Sleep(c.writing.takes)
	m.mu.Lock()
	defer m.mu.Unlock()
	c.writing.open = false
}
