package template

import "github.com/stackrun/stackrun/engine/internal/value"

// Document is the template as it is written, for handing to CloudFormation. Callers must not change it.
func (t *Template) Document() value.Object { return t.doc }

// HasLoops reports whether the template uses Fn::ForEach.
func (t *Template) HasLoops() bool { return t.hasLoops }

// IsNoEcho reports whether a parameter's value is secret.
func (t *Template) IsNoEcho(parameter string) bool {
	decl, _ := t.section("Parameters")[parameter].(value.Object)
	return noEcho(decl)
}

// ParameterText spells a parameter's value as CloudFormation receives it.
func ParameterText(v any) (string, bool) { return parameterText(value.Unhide(v)) }

// Intrinsic gives the name and argument of a function call, or "" for plain data.
func Intrinsic(v any) (name string, arg any) { return intrinsic(v) }
