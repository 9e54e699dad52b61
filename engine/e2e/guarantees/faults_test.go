package guarantees

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// mishap is a kind of fault.
type mishap string

const (
	throttled    mishap = "throttling"
	refused      mishap = "5xx without effect"
	doneAnyway   mishap = "5xx with effect"
	unanswered   mishap = "lost response"
	killed       mishap = "kill, then retry"
	aborted      mishap = "kill, then abort"
	paused       mishap = "pause, then retry"
	abandoned    mishap = "pause, then abort"
	woken        mishap = "wake-up after takeover"
	duplicated   mishap = "duplicate invocation"
	askedToStop  mishap = "cancellation"
	outOfOrder   mishap = "late event"
	deliveredTwo mishap = "repeated event"
	belated      mishap = "duplicate from an earlier wave"
	alarmed      mishap = "alarm"

	// A direct run comes while all else stands still: at once, or when the leases have expired.
	metFromHome      mishap = "direct run from home"
	metFromInside    mishap = "direct run inside the target"
	oustedFromHome   mishap = "takeover from home"
	oustedFromInside mishap = "takeover inside the target"
)

// The starts of a call's label. Both kinds of mutating call start with mutating.
const (
	mutating = "write "
	changing = mutating + "resource "
	keeping  = mutating + "own "
)

// assuming is in the label of a call for another account's credentials.
const assuming = "sts AssumeRole"

// fault strikes at the call whose label has On, after Skip such calls have passed.
type fault struct {
	Kind mishap
	On   string
	Skip int
}

// script is the faults to come, and what they draw on.
type script struct {
	faults []fault
	reject bool
	// contest is what competing direct runs deploy, and contestants are those that have run.
	contest     app
	contestants []*events.Run

	past    []invocation
	sleeper []*process
	struck  map[mishap]int
	last    string // the label of the last call that met a fault
	writes  int
	onSTS   int // how many faults met a call to STS
}

func (s *script) saw(in invocation) {
	if in.handler != "promptwait" { // its task token is good for one attempt
		s.past = append(s.past, in)
	}
}

// next gives the fault that strikes a call, if any.
func (s *script) next(p *process, label string) mishap {
	if strings.HasPrefix(label, mutating) {
		s.writes++
	}
	var kind mishap
	for i := 0; i < len(s.faults); i++ {
		switch f := &s.faults[i]; {
		case !strings.Contains(label, f.On), f.Kind == woken && len(s.sleeper) == 0, f.Kind == askedToStop && p.event.Run == "":
		case f.Kind == duplicated && len(s.past) == 0, f.Kind == belated && len(s.earlierWave(p.event.Run)) == 0:
		case f.Skip > 0:
			f.Skip--
		case kind == "":
			kind, s.last = f.Kind, label
			if strings.Contains(label, assuming) {
				s.onSTS++
			}
			s.faults = slices.Delete(s.faults, i, i+1)
			i--
		}
	}
	return kind
}

func (w *world) arm(faults ...fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.script.faults, w.script.writes = slices.Clone(faults), 0
}

func (w *world) count(kind mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.script.struck == nil {
		w.script.struck = map[mishap]int{}
	}
	w.script.struck[kind]++
}

func (w *world) label(c sandbox.Call) string {
	switch name := c.Service + " " + c.Operation; {
	case !c.Mutating:
		return "read " + name
	case w.Own(c):
		return keeping + name
	default:
		return changing + name
	}
}

// fenceable reports whether a write can be refused by its target, however late it arrives.
func fenceable(label string, r *http.Request) bool {
	return strings.HasPrefix(label, keeping+"dynamodb") || r.Header.Get("If-Match") != "" || r.Header.Get("If-None-Match") != "" && strings.Contains(label, "/journal/")
}

func (w *world) intercept(c sandbox.Call, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		x, ok := r.Context().Value(exchangeKey{}).(*exchange)
		if !ok {
			next.ServeHTTP(out, r)
			return
		}
		label := w.label(c) + " by " + x.handler
		// A call that a pause caught on its way arrives afterwards, if it can be fenced. No
		// client can take back any other, so those count as never sent.
		for x.serving.RLock(); x.frozen.Load() != nil && x.ctx.Err() == nil; x.serving.RLock() {
			x.serving.RUnlock()
			if x.awake(); c.Mutating && !fenceable(label, r) {
				x.unanswered = true
				return
			}
		}
		kind := w.serve(x, c, label, w.cloud(c, next), out, r)
		x.serving.RUnlock()
		w.strike(x.process, kind)
	})
}

// cloud is the sandbox, with the custom resources' handler and a service that refuses broken resources.
func (w *world) cloud(c sandbox.Call, next http.Handler) http.Handler {
	switch {
	case c.Service == "lambda":
		next = w.in(c.Account).handleThings(c)
	case w.isAcross() && c.Service == "s3" && strings.HasPrefix(c.Path, "/"+local.Inbox+"/"):
		next = w.dateByClock(c, next)
	case c.Mutating && !w.Own(c) && bytes.Contains(c.Body, []byte(broken)):
		next = failure(c, http.StatusBadRequest, "ValidationException")
	}
	if w.tamper != nil {
		return w.tamper(c, next)
	}
	return next
}

func (w *world) serve(x *exchange, c sandbox.Call, label string, next http.Handler, out http.ResponseWriter, r *http.Request) (kind mishap) {
	w.mu.Lock()
	dead := x.ctx.Err() != nil
	if !dead && !x.stray.Load() {
		if kind = w.script.next(x.process, label); kind == killed || kind == aborted {
			x.stray.Store(true)
			x.kill()
		}
	}
	w.mu.Unlock()
	if dead {
		return ""
	}
	w.in(c.Account).observe(x.process, c, label)
	w.note(x.process, c, label, kind)
	switch x.unanswered = kind == unanswered; kind {
	case throttled:
		next = failure(c, http.StatusTooManyRequests, "ThrottlingException")
	case doneAnyway:
		next.ServeHTTP(httptest.NewRecorder(), r)
		fallthrough
	case refused:
		next = failure(c, http.StatusInternalServerError, "InternalError")
	default:
	}
	next.ServeHTTP(out, r)
	return kind
}

// strike carries out what a fault means for the process, once its call has been served.
func (w *world) strike(p *process, kind mishap) {
	switch kind {
	case "":
		return
	case killed, aborted, paused, abandoned:
		w.interlude.Lock()
		defer w.interlude.Unlock()
		if p.freeze(); p.handler == "promptwait" || p.job != nil {
			p.kill()
		}
		if e := w.execution(p.event.Run); e != nil && (kind == aborted || kind == abandoned) {
			e.Stop()
		}
		w.mu.Lock()
		if p.ctx.Err() == nil && !slices.Contains(w.script.sleeper, p) {
			w.script.sleeper = append(w.script.sleeper, p)
		}
		w.mu.Unlock()
		w.clock.skip(3 * time.Second)
		p.lose()
	case woken:
		w.wake()
		return
	case duplicated:
		w.duplicate()
	case alarmed:
		w.in(target).flashAlarm()
		w.in(home).flashAlarm()
	case belated:
		w.duplicateEarlierWave(p.event.Run)
	case metFromHome, metFromInside, oustedFromHome, oustedFromInside:
		w.compete(kind)
	case askedToStop:
		_ = w.Engine.Cancel(w.ctx, p.event.Run) // it may have ended
	default:
	}
	w.count(kind)
}

// alone runs a stray process to its end while all others stand still.
func (w *world) alone(stray func() *process) {
	w.meanwhile(func() { <-stray().ended })
}

// meanwhile does something while all processes stand still.
func (w *world) meanwhile(do func()) {
	w.interlude.Lock()
	defer w.interlude.Unlock()
	for _, other := range w.running() {
		if other.freeze() {
			defer other.thaw()
		}
	}
	do()
}

// wake lets the paused processes go on, one by one.
func (w *world) wake() {
	w.mu.Lock()
	sleepers := w.script.sleeper
	w.script.sleeper = nil
	w.mu.Unlock()
	for _, p := range sleepers {
		w.alone(func() *process { p.thaw(); return p })
		w.count(woken)
	}
}

// duplicate repeats one of the latest invocations.
func (w *world) duplicate() {
	w.mu.Lock()
	past := w.script.past
	in := past[len(past)-1-w.script.writes%min(len(past), 6)]
	w.mu.Unlock()
	w.alone(func() *process { return w.spawn(in, true) })
}

// failure answers with an error in the call's protocol.
func failure(c sandbox.Call, status int, code string) http.Handler {
	body := fmt.Sprintf(`{"__type": %q, "message": "the test says so"}`, code)
	switch detail := "<Error><Code>" + code + "</Code><Message>the test says so</Message></Error>"; c.Service {
	case "s3":
		body = detail
	case "sts", "cloudformation", "sns":
		body = "<ErrorResponse>" + detail + "</ErrorResponse>"
	}
	return reply(status, body)
}

func reply(status int, body string) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		out.WriteHeader(status)
		_, _ = out.Write([]byte(body))
	})
}
