package template

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

const (
	fixTemplate = "Correct the template and synthesize again."
)

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidTemplate, fixTemplate, format, args...)
}

func usage(function, arguments string) error {
	return invalid("%s takes %s", function, arguments)
}

func tooLarge() error {
	return fault.New(fault.LimitExceeded, "Make the template's loops and joined strings smaller.", "the template expands to too much data")
}

// pathError gathers the path to a failure as the evaluator unwinds, so success pays nothing.
type pathError struct {
	path []string
	err  error
}

func (e *pathError) Error() string { return strings.Join(e.path, ".") + ": " + e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

// within puts path in front of the place that err names.
func within(err error, path ...string) error {
	if err == nil {
		return nil
	}
	if inner := (*pathError)(nil); errors.As(err, &inner) {
		return &pathError{slices.Concat(path, inner.path), inner.err}
	}
	return &pathError{path, err}
}

// located is a problem that still unwraps to its cause, such as a cancelled context.
type located struct {
	problem *events.Problem
	cause   error
}

func (e *located) Error() string { return e.problem.Error() }
func (e *located) Unwrap() error { return e.cause }

// As lets errors.As find the problem.
func (e *located) As(target any) bool {
	p, ok := target.(**events.Problem)
	if ok {
		*p = e.problem
	}
	return ok
}

// report makes an error fit to leave the package: coded, with its resource and path.
func report(err error, resource string, path ...string) error {
	if err == nil {
		return nil
	}
	if inner := (*pathError)(nil); errors.As(err, &inner) {
		path, err = slices.Concat(path, inner.path), inner.err
	}
	var all []error
	for _, p := range fault.List(err, fault.LookupFailed) {
		p.Resource = cmp.Or(resource, p.Resource)
		if len(path) > 0 {
			p.Message = strings.Join(path, ".") + ": " + p.Message
		}
		all = append(all, &located{&p, err})
	}
	return errors.Join(all...)
}

// withheld keeps only the code of an error whose text may quote a secret.
func withheld(err error, what string) error {
	return fault.New(fault.Of(fault.List(err, fault.LookupFailed)[0]), "Check the secret value that it is given.",
		"%s failed on a secret value, so the details are withheld", what)
}
