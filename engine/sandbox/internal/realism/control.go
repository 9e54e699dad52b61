package realism

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// handling is the least time that a Cloud Control operation takes.
type handling struct {
	takes span
	from  string
}

func (h handling) source() string { return h.from }

// request is a Cloud Control operation. The backend ends it at once, and the model says so later.
type request struct {
	input   string
	outcome document // the last ProgressEvent
	ends    time.Time
}

func (q *request) progress(now time.Time) *wire.Response {
	event := maps.Clone(q.outcome)
	if q.ends.After(now) {
		event["OperationStatus"] = "IN_PROGRESS"
		delete(event, "ErrorCode")
		delete(event, "StatusMessage")
	}
	return wire.Reply(document{"ProgressEvent": event})
}

var verbs = map[string]string{"CreateResource": "create", "UpdateResource": "update", "DeleteResource": "delete"}

func (m *Model) serveControl(r *wire.Request) *wire.Response {
	if answer := m.poll(r); answer != nil {
		return answer
	}
	c := m.serviceCall(r)
	if refused := m.admit(c); refused != nil {
		return refused.answer(r)
	}
	if answer := m.recall(c); answer != nil {
		return answer
	}
	switch {
	case verbs[r.Operation] != "":
		return m.operate(r, c.trusted)
	case r.Operation == "GetResource" && !c.trusted:
		return withReadBacks(r, m.backend(r))
	}
	return m.backend(r)
}

func clientKey(r *wire.Request) string { return r.Region + " " + r.Field("ClientToken") }

func inputOf(r *wire.Request) string { return r.Operation + string(wire.Marshal(r.Fields())) }

// poll answers a question about an operation that the model has accepted.
func (m *Model) poll(r *wire.Request) *wire.Response {
	if r.Operation != "GetResourceRequestStatus" {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	q, now := m.requests[r.Field("RequestToken")], m.now()
	switch {
	case q == nil:
		return nil
	case slices.Contains(m.trusted, r.AccessKey):
		now = q.ends
	case q.ends.After(now):
		m.refusals[Provisioning]++
	}
	return q.progress(now)
}

// recall answers a repeated request, or one for a resource that is busy with another.
func (m *Model) recall(c *call) *wire.Response {
	m.mu.Lock()
	defer m.mu.Unlock()
	if verbs[c.Operation] == "" {
		return nil
	}
	if q := m.requests[clientKey(c.Request)]; q != nil {
		if q.input != inputOf(c.Request) {
			return c.Fail(http.StatusBadRequest, "ClientTokenConflictException", "The client token was used for another request")
		}
		return q.progress(c.now)
	}
	t := m.find(typeOf(c.Request), c.Region, c.Field("Identifier"))
	if t != nil && !c.trusted && t.request != nil && t.request.ends.After(c.now) {
		m.refusals[Conflict]++
		return c.Fail(http.StatusBadRequest, "ConcurrentOperationException", "Another resource operation is currently being performed on this resource.")
	}
	return nil
}

func typeOf(r *wire.Request) string { return strings.TrimPrefix(r.Field("TypeName"), "AWS::") }

// operationCall describes an operation by the properties that its handler gets.
func (m *Model) operationCall(r *wire.Request, trusted bool) *call {
	c := &call{Request: r, label: verbs[r.Operation] + " " + typeOf(r), trusted: trusted, control: true}
	_ = json.Unmarshal([]byte(r.Field("DesiredState")), &c.fields) // the backend refuses what is not JSON
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.subject = m.find(typeOf(r), r.Region, r.Field("Identifier")); c.subject != nil {
		c.fields = c.subject.fields
	}
	c.text = string(wire.Marshal(c.fields))
	return c
}

func (m *Model) operate(r *wire.Request, trusted bool) *wire.Response {
	c, send := m.operationCall(r, trusted), r
	var refused *refusal
	if r.Operation == "UpdateResource" {
		send, refused = m.patch(c)
	}
	if refused == nil {
		refused = m.admit(c)
	}
	outcome := document{
		"TypeName": r.Field("TypeName"), "RequestToken": uuid.NewString(),
		"Operation": strings.ToUpper(verbs[r.Operation]), "EventTime": time.Now().Unix(),
	}
	if identifier := r.Field("Identifier"); identifier != "" {
		outcome["Identifier"] = identifier
	}
	if refused == nil || refused.leaves && r.Operation == "CreateResource" {
		answer := m.backend(send)
		if !answer.OK() {
			return answer
		}
		started, _ := answer.Fields()["ProgressEvent"].(document)
		ended := m.backend(r.As("GetResourceRequestStatus", document{"RequestToken": started["RequestToken"]}))
		if outcome, _ = ended.Fields()["ProgressEvent"].(document); outcome == nil {
			return answer
		}
	}
	return m.accept(c, outcome, refused)
}

// accept records an operation, and decides when it ends.
func (m *Model) accept(c *call, outcome document, refused *refusal) *wire.Response {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.now = m.now()
	q := &request{input: inputOf(c.Request), outcome: outcome, ends: c.now}
	for h := range all[handling]() {
		if !c.trusted {
			q.ends = c.now.Add(m.draw("handling", h.takes))
		}
	}
	if outcome["OperationStatus"] == "SUCCESS" {
		m.trackOperation(c, q)
	}
	if refused != nil && outcome["OperationStatus"] != "FAILED" {
		service, _, _ := strings.Cut(typeOf(c.Request), "::")
		outcome["OperationStatus"], outcome["ErrorCode"] = "FAILED", refused.handlerCode()
		outcome["StatusMessage"] = fmt.Sprintf("%s (Service: %s, Status Code: %d, Request ID: %s)", refused.message, service, refused.status, uuid.NewString())
	}
	token, _ := outcome["RequestToken"].(string)
	m.requests[token] = q
	if c.Field("ClientToken") != "" {
		m.requests[clientKey(c.Request)] = q
	}
	return q.progress(c.now)
}

func (m *Model) trackOperation(c *call, q *request) {
	identifier, _ := q.outcome["Identifier"].(string)
	switch {
	case c.Operation == "CreateResource":
		// Others refer to a thing by one part of its identifier. The longest is never a mere keyword.
		part := slices.MaxFunc(strings.Split(identifier, "|"), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		m.create(c, typeOf(c.Request), slices.Compact([]string{identifier, part}))
	case c.subject == nil:
		return
	case c.Operation == "UpdateResource":
		c.subject.set(c.fields)
	default:
		c.remove(c.subject)
	}
	m.startPeriods(c)
	if !c.trusted {
		q.ends = latest(latest(q.ends, c.notUntil), c.subject.end(Provisioning, Unseen))
	}
	if c.subject.request = q; c.event == created {
		c.subject.since = q.ends
	}
}

// handlerCode is general, as handlers' codes often are: the service's error is only in the text.
func (r *refusal) handlerCode() string {
	switch {
	case r.cause == Throttle:
		return "Throttling"
	case r.status == http.StatusBadRequest:
		return "InvalidRequest"
	}
	return "GeneralServiceException"
}
