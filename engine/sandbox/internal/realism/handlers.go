package realism

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const invoke pattern = `lambda:POST /functions/[^/]+/invocations`

// denial fails a custom resource's request while the policy of its handler's role is new.
type denial struct {
	during string
	// stays is the function's period in which its warm container goes on being denied.
	stays string
	// when picks the requests that get this reason. The first denial that fits applies.
	when   phrase
	reason string
	from   string
}

func (d denial) source() string { return d.from }

// denied is the label under which a period can follow a denial.
const denied = "denied"

// denyHandler answers in the place of a handler that IAM would deny.
func (m *Model) denyHandler(c *call) *wire.Response {
	if !IsHandlerRequest(c.Request) {
		return nil
	}
	reason := m.denialReason(c)
	if reason == "" {
		return nil
	}
	answer := AnswerHandlerRequest(m.backend, c.Request, reason)
	if c.Header.Get("X-Amz-Log-Type") == "Tail" {
		answer.Header.Set("X-Amz-Log-Result", base64.StdEncoding.EncodeToString([]byte("An error occurred (AccessDenied): Access Denied\n")))
	}
	return answer
}

func (m *Model) denialReason(c *call) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for d := range all[denial]() {
		if !d.when.in(c.text) {
			continue
		}
		for _, t := range append(m.reached(c, runningAs), m.reached(c, addressing)...) {
			_, early := t.during(d.during, c.now)
			_, warm := t.during(d.stays, c.now)
			if early {
				c.label = denied
				m.startPeriods(c)
			}
			if early || warm {
				m.refusals[IAMLag]++
				return strings.ReplaceAll(d.reason, "{}", t.name())
			}
		}
	}
	return ""
}

// IsHandlerRequest reports whether a call invokes a function with a custom resource's request.
func IsHandlerRequest(r *wire.Request) bool {
	return r.Service == "lambda" && strings.HasSuffix(r.Operation, "/invocations") && r.Field("ResponseURL") != ""
}

// AnswerHandlerRequest plays a handler that fails for a reason, or succeeds if there is none.
// Its answer goes to the backend's S3, whatever host the ResponseURL names.
func AnswerHandlerRequest(backend wire.Handler, r *wire.Request, reason string) *wire.Response {
	answer := document{"Status": "SUCCESS", "PhysicalResourceId": cmp.Or(r.Field("PhysicalResourceId"), "sandbox-"+r.Field("RequestId"))}
	if reason != "" {
		answer["Status"], answer["Reason"] = "FAILED", reason
	}
	for _, echoed := range []string{"StackId", "RequestId", "LogicalResourceId"} {
		answer[echoed] = r.Field(echoed)
	}
	put, err := http.NewRequestWithContext(r.Context(), http.MethodPut, r.Field("ResponseURL"), bytes.NewReader(wire.Marshal(answer)))
	var call *wire.Request
	if err == nil {
		call, err = wire.Read(put)
	}
	if err != nil || !objectCall(call) || !backend(call).OK() {
		crash := wire.Reply(document{"errorType": "Error", "errorMessage": "the ResponseURL is not an object of the sandbox's S3"})
		crash.Header.Set("X-Amz-Function-Error", "Unhandled")
		return crash
	}
	return wire.Reply(nil)
}
