// Package relay is how the conformance suite talks to the renamer, a program that runs the whole
// engine. A provider's test cannot link the engine, which imports the provider. So the engine
// runs in a process of its own, and relays its calls to the provider under test, stubs and all.
//
// The suite writes a Deploy, answers each Call with an Answer, and then reads the Outcome.
package relay

import (
	"errors"

	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Deploy asks for a deploy of a stack with one resource.
type Deploy struct {
	LogicalID, Type string
	Properties      value.Object
	// Fails adds a second resource, whose create fails once the first is done.
	Fails bool
}

// Message is a line from the renamer. One field is set.
type Message struct {
	Call    *Call
	Outcome *Outcome
}

// Call is a call of one of a provider's methods. Its request has no session.
type Call struct {
	Method  string
	Request resource.Request
}

// Outcome is how a deploy ended.
type Outcome struct {
	Errors []events.Problem
	// Records addresses each resource that state has afterwards, by logical id.
	Records map[string]resource.Request
}

// Answer is a provider's.
type Answer struct {
	Result resource.Result
	// At most one of these describes its error.
	Problem  *events.Problem
	Sentinel string
	AWS      *smithy.GenericAPIError
}

var sentinels = []error{resource.ErrUnconfirmed, resource.ErrUnobserved, resource.ErrUnreadable}

// NewAnswer keeps as much of an error as the executor tells apart.
func NewAnswer(result resource.Result, err error) Answer {
	result.Attributes = value.MapObject(result.Attributes, value.Unhide)
	answer := Answer{Result: result}
	for _, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			answer.Sentinel = sentinel.Error()
			return answer
		}
	}
	switch {
	case err == nil:
	case fault.Coded(err):
		answer.Problem = &fault.List(err, "")[0]
	default:
		answer.AWS = &smithy.GenericAPIError{Code: cloud.Code(err), Message: err.Error()}
	}
	return answer
}

// Err is the provider's error, or nil.
func (a Answer) Err() error {
	for _, sentinel := range sentinels {
		if a.Sentinel == sentinel.Error() {
			return sentinel
		}
	}
	switch {
	case a.Problem != nil:
		return a.Problem
	case a.AWS != nil:
		return a.AWS
	}
	return nil
}
