package template

import "github.com/stackrun/stackrun/engine/internal/value"

// Parameter is how a template declares one.
type Parameter struct {
	Default any // as one text, or nil
	NoEcho  bool
}

// Parameters has the parameters that the template declares, by name.
func (t *Template) Parameters() map[string]Parameter {
	all := map[string]Parameter{}
	for name, declared := range t.section("Parameters") {
		decl, _ := declared.(value.Object)
		p := Parameter{NoEcho: noEcho(decl)}
		if text, ok := parameterText(decl["Default"]); ok && decl["Default"] != nil && (text != value.Mask || !p.NoEcho) {
			p.Default = text
		}
		all[name] = p
	}
	return all
}

// IsBootstrapVersion reports whether a parameter is the one that the CDK adds to every stack, for a rule that is ignored.
func (t *Template) IsBootstrapVersion(parameter string) bool {
	return parameter == "BootstrapVersion" && t.section("Rules")["CheckBootstrapVersion"] != nil
}
