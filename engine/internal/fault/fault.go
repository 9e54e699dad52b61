// Package fault builds the errors that users see: each has a stable code.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/events"
)

// New is an error with a code, what went wrong, and (if next is set) what to do about it.
func New(code Code, next, format string, args ...any) *events.Problem {
	return &events.Problem{Code: string(code), Message: fmt.Sprintf(format, args...), Next: next}
}

// Is reports whether err, or one of the errors joined in it, carries the code.
func Is(err error, code Code) bool {
	return Coded(err) && slices.ContainsFunc(List(err, ""), func(p events.Problem) bool { return Of(p) == code })
}

// Coded reports whether err is one of stackrun's own refusals, which a retry cannot cure.
func Coded(err error) bool {
	var p *events.Problem
	return errors.As(err, &p)
}

// List flattens joined errors. One without a code of its own gets the fallback.
func List(err error, fallback Code) []events.Problem {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []events.Problem
		for _, e := range joined.Unwrap() {
			all = append(all, List(e, fallback)...)
		}
		return all
	}
	var p *events.Problem
	if !errors.As(err, &p) {
		return []events.Problem{{Code: string(fallback), Message: err.Error()}}
	}
	// A wrapper may hold several problems, unless it stands for one itself.
	if _, own := err.(interface{ As(any) bool }); !own && errors.Unwrap(err) != nil {
		return List(errors.Unwrap(err), fallback)
	}
	return []events.Problem{*p}
}

// At is List with the stack and resource filled in where a problem names none.
func At(err error, fallback Code, stack, resource string) []events.Problem {
	all := List(err, fallback)
	for i, p := range all {
		all[i].Stack, all[i].Resource = cmp.Or(p.Stack, stack), cmp.Or(p.Resource, resource)
	}
	return all
}

// Join is the inverse of List.
func Join(problems []events.Problem) error {
	errs := make([]error, len(problems))
	for i := range problems {
		errs[i] = &problems[i]
	}
	return errors.Join(errs...)
}

// InAccount gives the problems, each in an account unless it names one.
func InAccount(account string, problems []events.Problem) []events.Problem {
	placed := slices.Clone(problems)
	for i, p := range placed {
		placed[i].Account = cmp.Or(p.Account, account)
	}
	return placed
}
