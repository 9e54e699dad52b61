package sandbox

import (
	"net/http"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// admitToRegistry serves a request of the registry protocol. Its body may be a whole layer, so Options.Intercept
// gets the call to ECR's API that it stands for.
func (s *Sandbox) admitToRegistry(w http.ResponseWriter, r *http.Request) {
	request := s.registry.Admit(w, r)
	if request == nil {
		return
	}
	var next http.Handler = request
	if s.options.Intercept != nil {
		next = s.options.Intercept(Call{
			Account: request.Account, Service: "ecr", Operation: request.Operation, AccessKey: request.AccessKey,
			Mutating: request.Mutating, Path: r.URL.Path, Body: wire.Marshal(map[string]string{"repositoryName": request.Repository}),
		}, next)
	}
	next.ServeHTTP(w, r)
}

// ecr leaves the backend the operations that are not about images, and so keeps it told which repositories exist.
func (a *account) ecr(r *wire.Request) *wire.Response {
	answer := a.sandbox.registry.Serve(a.id, r)
	if answer == nil {
		return a.backend(r)
	}
	if answer.OK() && (r.Operation == "CreateRepository" || r.Operation == "DeleteRepository") {
		a.backend(r) // an emulator without ECR refuses, which matters only to those operations
	}
	return answer
}
