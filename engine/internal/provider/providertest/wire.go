package providertest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Call is one request, with the SDK's input as JSON.
type Call struct {
	Service   string // as the SDK names it: "API Gateway"
	Operation string
	Input     value.Object

	sdk any // the input itself, which tells an empty field from an absent one
}

func (c Call) name() string { return c.Service + ":" + c.Operation }

// Mutates reports whether the call can change anything.
func (c Call) Mutates() bool {
	return !slices.ContainsFunc([]string{"Get", "List", "Describe", "Head", "BatchGet", "Search"}, func(verb string) bool {
		return strings.HasPrefix(c.Operation, verb)
	})
}

// Stub answers an operation in moto's place, once the SDK has validated and serialized the
// request. The answer is the SDK's output (&sqs.TagQueueOutput{}), an error, or a
// func(e *Env, input any) any that gives either, or nil to let moto answer. A nil answer
// removes the stub.
func (e *Env) Stub(operation string, answer any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stubs[operation] = answer
}

// Calls returns the calls made since it was last called.
func (e *Env) Calls() []Call {
	e.mu.Lock()
	defer e.mu.Unlock()
	calls := e.calls
	e.calls = nil
	return calls
}

// Sent fails the test unless one of the calls is the request, which is written as in Wire.
func (e *Env) Sent(calls []Call, request string) {
	e.T.Helper()
	operation, input, _ := strings.Cut(request, " ")
	want := e.JSON(input)
	if !slices.ContainsFunc(calls, func(c Call) bool { return c.Operation == operation && c.carries(want) }) {
		e.T.Errorf("no request %s among %s", e.Expand(request), value.JSON(calls))
	}
}

// Empty stands, at the top level of a request, for a list or block that is sent with nothing
// in it. That clears a setting, where leaving it out would keep it.
const Empty = `"(empty)"`

func (c Call) carries(want any) bool {
	fields, _ := want.(value.Object)
	for name, v := range fields {
		if value.JSON(v) == Empty {
			if f := reflect.Indirect(reflect.ValueOf(c.sdk)).FieldByName(name); !f.IsValid() || f.IsZero() {
				return false
			}
			fields = value.With(fields, nil, name)
			want = fields
		}
	}
	return want == nil || Contains(c.Input, want)
}

var errLost = errors.New("the response was lost")

type loseKey struct{}

// observe records each call, and applies the stubs.
func (e *Env) observe(stack *middleware.Stack) error {
	var input any
	keep := middleware.InitializeMiddlewareFunc("keepInput", func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		input = in.Parameters
		return next.HandleInitialize(ctx, in)
	})
	stub := middleware.FinalizeMiddlewareFunc("stub", func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		answer, lose := e.record(Call{awsmiddleware.GetServiceID(ctx), stack.ID(), kit.Unbind(input), input})
		if f, ok := answer.(func(*Env, any) any); ok {
			answer = f(e, input)
		}
		if answer == nil {
			return next.HandleFinalize(context.WithValue(ctx, loseKey{}, lose), in)
		}
		err, _ := answer.(error)
		if lose {
			err = errors.Join(errLost, context.DeadlineExceeded)
		}
		return middleware.FinalizeOutput{Result: answer}, middleware.Metadata{}, err
	})
	return errors.Join(stack.Initialize.Add(keep, middleware.After), stack.Finalize.Add(stub, middleware.After))
}

// during lets interfere refuse any call, ahead of the stubs, until it is set to nil.
func (e *Env) during(interfere func(Call) error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.interfere = interfere
}

func (e *Env) record(call Call) (stub any, lose bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = append(e.calls, call)
	if e.interfere != nil {
		if err := e.interfere(call); err != nil {
			return err, false
		}
	}
	if call.Mutates() && e.loseIn > 0 {
		e.loseIn--
		lose = e.loseIn == 0
	}
	return e.stubs[call.Operation], lose
}

// lossyClient lets a marked request take effect, then drops its response.
type lossyClient struct{}

func (lossyClient) Do(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if lose, _ := r.Context().Value(loseKey{}).(bool); err != nil || !lose {
		return response, err
	}
	_, _ = io.Copy(io.Discard, response.Body)
	return nil, errors.Join(errLost, response.Body.Close())
}
