package sandbox

import (
	"context"
	"io"
	"net/http"
	"regexp"

	"github.com/stackrun/stackrun/engine/sandbox/internal/realism"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// Function serves Lambda's Invoke with a Go function, for Options.Functions. An error is the
// function's own. The Invoke method of aws-lambda-go's lambda.NewHandler fits.
func Function(invoke func(ctx context.Context, payload []byte) ([]byte, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out, err := io.ReadAll(r.Body)
		if err == nil {
			out, err = invoke(r.Context(), out)
		}
		if err != nil {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			out = wire.Marshal(map[string]string{"errorType": "Error", "errorMessage": err.Error()})
		}
		_, _ = w.Write(out) // the client has gone
	})
}

var invocation = regexp.MustCompile(`^POST /2015-03-31/functions/(?:.*:function:)?([^:/]+)[^/]*/invocations$`)

// hosted serves a call to Lambda, with one of Options.Functions if it invokes that.
func (a *account) hosted(r *wire.Request) *wire.Response {
	s := a.sandbox
	if m := invocation.FindStringSubmatch(r.Operation); m != nil && s.options.Functions != nil {
		if function := s.options.Functions(m[1]); function != nil {
			return wire.Record(function, r)
		}
	}
	if s.playsHandlers() && realism.IsHandlerRequest(r) {
		return realism.AnswerHandlerRequest(s.enter, r, "")
	}
	return a.backend(r)
}
