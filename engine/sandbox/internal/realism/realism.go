// Package realism makes a lenient emulator as slow, stale, busy and strict as AWS is reported to be.
//
// What it knows of AWS is the table in facts.go. The rest of the package plays that table, in these terms:
//
//   - A label names a call: "sqs:CreateQueue", "lambda:POST /functions/f/policy", or for a Cloud Control
//     operation its verb and type, "create SQS::Queue". So one fact covers both routes to a resource.
//   - A thing is a resource that the model saw being created.
//   - A call mentions each thing whose name is anywhere in it, and addresses the one that it acts on.
//   - A period is a time after some call during which AWS treats a thing differently.
//
// It imports nothing of the engine, so that a mistake there cannot agree with itself here.
package realism

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// Cause is a way in which AWS disagrees with a lenient emulator.
type Cause string

// The causes.
const (
	IAMLag       Cause = "IAM lag"
	Unseen       Cause = "unseen"
	StillListed  Cause = "still listed"
	Provisioning Cause = "provisioning"
	Conflict     Cause = "conflict"
	Throttle     Cause = "throttle"
	HeldName     Cause = "held name"
	Dependency   Cause = "dependency"
	Repeat       Cause = "repeat"
	Validation   Cause = "validation"
	ReadModel    Cause = "read model"
)

// Model stands before an emulator. It is safe for concurrent use.
type Model struct {
	backend wire.Handler
	seed    uint64
	now     func() time.Time
	trusted []string

	mu       sync.Mutex // never held during a call to the backend
	things   []*thing
	byWord   map[string][]*thing
	streams  map[string]*rand.Rand
	buckets  map[bucketKey]*bucket
	requests map[string]*request // by request token, and by region and client token
	refusals map[Cause]int
	record   *record // nil until one is asked for
}

// New starts a model of an account in which nothing has happened lately. Calls signed with
// a trusted access key see the backend as it is, and what they do takes effect at once.
func New(backend wire.Handler, seed uint64, now func() time.Time, trusted []string) *Model {
	return &Model{
		backend: backend, seed: seed, now: now, trusted: slices.Clone(trusted),
		byWord: map[string][]*thing{}, streams: map[string]*rand.Rand{}, buckets: map[bucketKey]*bucket{},
		requests: map[string]*request{}, refusals: map[Cause]int{},
	}
}

// Refusals counts, by cause, the calls that the model has refused or whose answers it has changed.
func (m *Model) Refusals() map[Cause]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.refusals)
}

// Trusts reports whether calls with this access key are to meet nothing of the model.
func (m *Model) Trusts(accessKey string) bool { return slices.Contains(m.trusted, accessKey) }

// Serve answers a call.
func (m *Model) Serve(r *wire.Request) *wire.Response {
	if r.URL.Path == recordPath {
		return m.serveRecord(r)
	}
	if objectCall(r) {
		return m.backend(r)
	}
	if r.Service == "cloudcontrolapi" {
		return m.serveControl(r)
	}
	c := m.serviceCall(r)
	if refused := m.admit(c); refused != nil {
		return refused.answer(r)
	}
	if answer := m.answerInstead(c); answer != nil {
		return answer
	}
	last := m.lastLooks(c)
	answer := m.backend(r)
	if c.writing != nil {
		m.finishWriting(c)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	c.now = m.now()
	if answer.OK() {
		m.track(c, answer, last)
		m.alter(c, answer)
	}
	return answer
}

// guard is a fact that can refuse a call.
type guard interface {
	judge(m *Model, c *call) *refusal
}

// admit gives the refusal of the first fact that has one.
func (m *Model) admit(c *call) *refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.now, c.mentions = m.now(), m.mentionedIn(c.text, c.Region)
	if c.trusted {
		return nil
	}
	for g := range all[guard]() {
		if refused := g.judge(m, c); refused != nil {
			m.refusals[refused.cause]++
			return refused
		}
	}
	return nil
}

// answerInstead gives the answer to a call that does not reach the backend, though AWS accepts it.
func (m *Model) answerInstead(c *call) *wire.Response {
	if c.trusted {
		return nil
	}
	if answer := m.staleAnswer(c); answer != nil {
		return answer
	}
	return m.denyHandler(c)
}
