package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// passed are the values that the manifest and the request give a top-level stack.
func (a *App) passed(s *assembly.Stack, t *template.Template) value.Object {
	params := value.Object{}
	for key, v := range s.Parameters {
		params[key] = v
	}
	for key, v := range a.Request.Parameters {
		if !strings.Contains(key, ":") && t.Declares(key) {
			params[key] = v
		}
	}
	for key, v := range a.Request.Parameters {
		if stack, name, ok := strings.Cut(key, ":"); ok && (stack == s.Name || stack == s.DisplayPath) {
			params[name] = v
		}
	}
	return params
}

// Parameters are the values that a top-level stack is given. last is what its last deploy gave it, if that is known.
// As in the CDK CLI, --previous-parameters keeps each value that is not passed anew, even one that was a default.
func (a *App) Parameters(s *assembly.Stack, t *template.Template, last *state.Inputs) value.Object {
	params := a.passed(s, t)
	if last == nil || !a.Request.PreviousParameters {
		return params
	}
	for name, declared := range t.Parameters() {
		kept := last.Parameters[name]
		if declared.NoEcho { // binding hides it again
			kept = value.Unhide(kept)
		}
		if params[name] == nil && kept != nil {
			params[name] = kept
		}
	}
	return params
}

// Inputs is what a deploy of a top-level stack records. stored is the stack's state before that, if any.
func (a *App) Inputs(s *assembly.Stack, stored *state.Stack) *state.Inputs {
	in := state.Inputs{Version: state.InputsVersion, Parameters: value.Object{}}
	if a.holdsTags(s, stored) {
		in.TagsHeld, in.Tags = true, a.tags(s)
	}
	t, last := templates(s)[0], stored.Inputs()
	passed, given := a.passed(s, t), a.Parameters(s, t, last)
	declared := t.Parameters()
	for _, name := range value.Keys(declared) {
		v := given[name]
		keptAsPassed := v != nil && last != nil && slices.Contains(last.Passed, name)
		if passed[name] != nil || keptAsPassed {
			in.Passed = append(in.Passed, name)
		}
		if v == nil {
			v = declared[name].Default
		}
		switch {
		case v == nil:
		case declared[name].NoEcho:
			in.Parameters[name] = value.Hide(v)
		default:
			in.Parameters[name] = v
		}
	}
	return &in
}

// checkParameters says where a parameter does not get the value that the user may expect.
func (r *root) checkParameters() {
	last, t := r.was.Inputs(), templates(r.source)[0]
	passed, declared := r.app.passed(r.source, t), t.Parameters()
	var defaulted []string
	for _, name := range value.Keys(declared) {
		if passed[name] == nil && declared[name].Default != nil && !t.IsBootstrapVersion(name) {
			defaulted = append(defaulted, name)
		}
	}
	switch {
	case last == nil:
		if r.Request.PreviousParameters && r.old(r.id) != nil && len(defaulted) > 0 {
			r.warn(fault.New(fault.ParametersUnrecorded, "If the last deploy was given other values, pass them once with --parameters.",
				"its state has no earlier values, so these take their defaults: %s", strings.Join(defaulted, ", ")), r.id, "")
		}
	case r.Request.PreviousParameters:
		for _, name := range value.Keys(declared) {
			if passed[name] == nil && last.Parameters[name] == value.Mask && (declared[name].NoEcho || last.Vault != nil) {
				r.fail(fault.New(fault.MaskedValue, "Pass it again with --parameters.",
					"the earlier value of parameter %s is not in the vault", name), r.id, "")
			}
		}
	default:
		lost := slices.DeleteFunc(defaulted, func(name string) bool {
			return !slices.Contains(last.Passed, name) || value.Equal(last.Parameters[name], declared[name].Default)
		})
		if len(lost) > 0 {
			r.warn(fault.New(fault.ParameterFallsBack, "To keep the values, pass them again, or pass --previous-parameters.",
				"the last deploy was given these parameters, which now fall back to their defaults: %s", strings.Join(lost, ", ")), r.id, "")
		}
	}
}

// planInputs compares what the stack is given with what its last deploy was. Any deploy with work records its
// inputs, in its first step. One without work writes state only if a later deploy would otherwise miss something.
func (r *root) planInputs() {
	r.checkParameters()
	last, next := r.was.Inputs(), r.app.Inputs(r.source, r.old(r.id))
	r.tagsHeld = next.TagsHeld
	releasesTags := r.Request.RefreshTags && !last.FollowsTags()
	if r.old(r.id) != nil && (releasesTags || parametersMove(last, next)) {
		r.touch()
	}
}

// parametersMove reports whether two inputs differ in more than a default that only the next has.
func parametersMove(last, next *state.Inputs) bool {
	if last == nil {
		return len(next.Passed) > 0
	}
	known := *last
	known.Parameters, known.Passed = value.Object{}, next.Passed
	for name := range last.Parameters {
		known.Parameters[name] = next.Parameters[name]
	}
	return !known.Equal(last)
}
