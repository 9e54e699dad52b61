package realism

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// recordPath is where a benchmark asks what the model drew, to work out how soon a run could have ended.
// PUT starts a new record, with pins as its body, and GET reads it. No bucket can have this name.
const recordPath = "/_model"

// turn stands for a period's name in the draw of a writer's turn.
const turn = "turn"

// record is the times drawn so far, and the facts that say what they hold up.
type record struct {
	Draws    []drawn
	Rates    []recordedRate
	Writers  []recordedWriter
	Refusals []recordedRefusal

	pins pins
}

type drawn struct {
	Type   string
	Names  []string
	Period string
	After  string // created, deleted or a label
	Lasts  time.Duration

	call  *call
	thing *thing
}

type recordedRate struct {
	On               pattern
	PerSecond, Burst float64
}

type recordedWriter struct{ Of, On pattern }

type recordedRefusal struct {
	During    string
	On        pattern
	When      phrase
	RunningAs bool
}

// pins has, by type, what the names of an app's resources would be in full: Stack-LogicalId. A thing that is named
// after one draws the same times in whatever order things arrive, and however a tool ends the name.
type pins map[string][]string

// of gives the pin that has most in common with the start of a thing's name, unless two have as much.
func (p pins) of(t *thing) (best string) {
	name, longest := strings.ToLower(t.name()), 0
	for _, pin := range p[t.typ] {
		shared, lower := 0, strings.ToLower(pin)
		for shared < min(len(name), len(lower)) && name[shared] == lower[shared] {
			shared++
		}
		switch {
		case shared <= strings.Index(pin, "-"): // not even the stack's name
		case shared > longest:
			best, longest = pin, shared
		case shared == longest:
			best = ""
		}
	}
	return best
}

func (m *Model) serveRecord(r *wire.Request) *wire.Response {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Method == http.MethodPut {
		var given pins
		if err := json.Unmarshal(r.Payload, &given); err != nil {
			return r.Fail(http.StatusBadRequest, "InvalidRequest", "the body must be a JSON object with a list of names for each type: %v", err)
		}
		m.record = newRecord(given)
	}
	return wire.Reply(m.record)
}

func newRecord(given pins) *record {
	r := &record{pins: given}
	for _, row := range facts {
		switch f := row.(type) {
		case rate:
			r.Rates = append(r.Rates, recordedRate{f.on, f.perSecond, f.burst})
		case oneWriter:
			r.Writers = append(r.Writers, recordedWriter{f.of, f.on})
		case refuse:
			r.Refusals = append(r.Refusals, recordedRefusal{f.during, f.on, f.when, f.by == runningAs})
		case denial:
			r.Refusals = append(r.Refusals, recordedRefusal{f.during, invoke, f.when, true})
		}
	}
	return r
}

// streamOf names the random numbers from which a call draws a thing's period.
func (r *record) streamOf(period string, c *call, t *thing) string {
	if r == nil || r.pins.of(t) == "" {
		return period
	}
	return period + " " + string(c.event) + " " + r.pins.of(t)
}

// note keeps a draw. Where one call draws a period twice, the longer counts.
func (r *record) note(period string, c *call, t *thing, lasts time.Duration) {
	if r == nil || c.trusted {
		return
	}
	for i := len(r.Draws) - 1; i >= 0 && r.Draws[i].call == c; i-- {
		if d := &r.Draws[i]; d.Period == period && d.thing == t {
			d.Lasts = max(d.Lasts, lasts)
			return
		}
	}
	r.Draws = append(r.Draws, drawn{t.typ, t.names, period, cmp.Or(string(c.event), c.label), lasts, c, t})
}
