package sandbox

import (
	"net/http"

	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
	"github.com/stackrun/stackrun/engine/sandbox/internal/ecr"
	"github.com/stackrun/stackrun/engine/sandbox/internal/formation"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// admit serves a call from outside.
func (s *Sandbox) admit(w http.ResponseWriter, r *http.Request) {
	if ecr.IsRegistry(r) {
		s.admitToRegistry(w, r)
		return
	}
	call, err := wire.Read(r)
	if err != nil {
		http.Error(w, "unreadable request: "+err.Error(), http.StatusBadRequest)
		return
	}
	var next http.Handler = wire.Handler(s.enter)
	if s.options.Intercept != nil {
		next = s.options.Intercept(Call{
			Account: s.keys.callerOf(call.AccessKey).account,
			Service: call.Service, Operation: call.Operation, AccessKey: call.AccessKey,
			Mutating: call.Mutating(), Path: call.URL.Path, Body: call.Payload,
		}, next)
	}
	next.ServeHTTP(w, call.HTTP())
}

// enter takes a call to the account of its credentials.
func (s *Sandbox) enter(r *wire.Request) *wire.Response {
	who := s.keys.callerOf(r.AccessKey)
	if refusal := who.refusal(r); refusal != nil {
		return refusal
	}
	a := s.account(who.account)
	if !a.touched.Load() && r.Mutating() {
		a.touched.Store(true)
	}
	return a.door(r)
}

// route picks who answers a call.
func (a *account) route(r *wire.Request) *wire.Response {
	switch {
	case formation.IsAnswer(r):
		return a.sandbox.formation.Answer(r)
	case r.Service == "s3":
		return a.s3(r)
	case r.Service == "cloudcontrolapi":
		return a.control.Serve(r)
	case r.Service == "cloudformation" && r.Operation == "DescribeType":
		return control.DescribeType(r)
	case r.Service == "cloudformation" && (a.sandbox.options.Backend == "" || a.sandbox.formation.Claims(a.id, r)):
		return a.sandbox.formation.Serve(a.id, r, a.model != nil && !a.model.Trusts(r.AccessKey))
	case r.Service == "states" && a.states != nil:
		return wire.Record(a.states, r)
	case r.Service == "sts" && r.Operation == "GetCallerIdentity":
		return a.identity(r)
	case r.Service == "sts" && r.Operation == "AssumeRole":
		return a.assumeRole(r)
	case r.Service == "iam":
		return a.iam(r)
	case r.Service == "ecr":
		return a.ecr(r)
	case r.Service == "monitoring":
		return a.alarms.Serve(r)
	case r.Service == "lambda":
		return a.hosted(r)
	case (r.Service == "ssm" || r.Service == "secretsmanager") && a.sandbox.options.Simulate:
		return a.placeholders.fill(r, a.backend(r))
	}
	if answer := a.control.ServeSnapshots(r); answer != nil {
		return answer
	}
	return a.backend(r)
}
