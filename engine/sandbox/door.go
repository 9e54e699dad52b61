package sandbox

import (
	"net/http"

	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// admit serves a call from outside.
func (s *Sandbox) admit(w http.ResponseWriter, r *http.Request) {
	call, err := wire.Read(r)
	if err != nil {
		http.Error(w, "unreadable request: "+err.Error(), http.StatusBadRequest)
		return
	}
	var next http.Handler = s.door
	if s.options.Intercept != nil {
		next = s.options.Intercept(Call{
			Service: call.Service, Operation: call.Operation, AccessKey: call.AccessKey,
			Mutating: call.Mutating(), Path: call.URL.Path, Body: call.Payload,
		}, next)
	}
	next.ServeHTTP(w, call.HTTP())
}

// route picks who answers a call.
func (s *Sandbox) route(r *wire.Request) *wire.Response {
	switch {
	case r.Service == "s3":
		return s.watch(r)
	case r.Service == "cloudcontrolapi":
		return s.control.Serve(r)
	case r.Service == "cloudformation" && r.Operation == "DescribeType":
		return control.DescribeType(r)
	case r.Service == "states" && s.states != nil:
		return wire.Record(s.states, r)
	case r.Service == "sts" && r.Operation == "GetCallerIdentity":
		answer := s.backend(r)
		about := map[string]any{"simulate": s.options.Simulate, "standIn": s.standIn}
		if s.playsHandlers() {
			about["handlers"] = true
		}
		answer.Header.Set("X-Stackrun-Sandbox", string(wire.Marshal(about)))
		return answer
	case r.Service == "lambda":
		return s.hosted(r)
	case (r.Service == "ssm" || r.Service == "secretsmanager") && s.options.Simulate:
		return s.placeholders.fill(r, s.backend(r))
	}
	if answer := s.control.ServeSnapshots(r); answer != nil {
		return answer
	}
	return s.backend(r)
}
