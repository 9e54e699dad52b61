// Package template reads CloudFormation templates and evaluates their parameters,
// conditions and intrinsic functions. It calls nothing itself: whatever lies outside the
// template comes through an Env.
package template

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	// MaxBytes is the size of the largest template file.
	MaxBytes = 16 << 20
	// MaxResources is the number of resources that one run can hold.
	MaxResources = 20_000

	nestedStackType = "AWS::CloudFormation::Stack"
	cdkMetadataType = "AWS::CDK::Metadata"
)

// Template is a parsed template. It is never changed.
type Template struct {
	doc      value.Object
	hasLoops bool
}

// Parse reads a JSON template and checks its structure. Errors name the file.
func Parse(file string, data []byte) (*Template, error) {
	if len(data) > MaxBytes {
		return nil, fault.New(fault.LimitExceeded, "Split the stack.", "%s is over %d MiB, the limit for a template", file, MaxBytes>>20)
	}
	text, err := jsonfile.Clean(file, data)
	if err != nil {
		return nil, err
	}
	t := &Template{}
	if value.Decode(text, &t.doc) != nil || t.doc == nil {
		return nil, invalid("%s: a template must be a JSON object", file)
	}
	if err := t.check(); err != nil {
		problems := fault.List(err, fault.InvalidTemplate)
		for i := range problems {
			problems[i].Message = file + ": " + problems[i].Message
		}
		return nil, fault.Join(problems)
	}
	return t, nil
}

func (t *Template) section(name string) value.Object {
	o, _ := t.doc[name].(value.Object)
	return o
}

// Rewrite is a copy with f applied to every string value.
func (t *Template) Rewrite(f func(string) string) *Template {
	return &Template{hasLoops: t.hasLoops, doc: value.MapObject(t.doc, func(leaf any) any {
		if s, ok := leaf.(string); ok {
			return f(s)
		}
		return leaf
	})}
}

// Len counts the declared resources, whatever their conditions. A loop counts as one.
func (t *Template) Len() int {
	n := 0
	for _, r := range t.section("Resources") {
		if value.Get(r, "Type") != cdkMetadataType {
			n++
		}
	}
	return n
}

// NestedPaths gives each nested stack's template path, or "" if its metadata has none.
func (t *Template) NestedPaths() map[string]string {
	paths := map[string]string{}
	for id, r := range t.section("Resources") {
		if value.Get(r, "Type") == nestedStackType {
			paths[id], _ = value.Get(r, "Metadata", "aws:asset:path").(string)
		}
	}
	return paths
}

// Metadata gives the text that each resource has under a key of its metadata, or "" if it has none.
func (t *Template) Metadata(key string) map[string]string {
	texts := map[string]string{}
	for id, r := range t.section("Resources") {
		texts[id], _ = value.Get(r, "Metadata", key).(string)
	}
	return texts
}

// NestedURLEnd is the literal text that ends a nested stack's TemplateURL.
func (t *Template) NestedURLEnd(logicalID string) string {
	v := value.Get(t.doc, "Resources", logicalID, "Properties", "TemplateURL")
	for {
		switch x := v.(type) {
		case string:
			return x
		case []any:
			if len(x) == 0 {
				return ""
			}
			v = x[len(x)-1]
		default:
			name, arg := intrinsic(v)
			if name != "Fn::Join" && name != "Fn::Sub" {
				return ""
			}
			v = arg
		}
	}
}

// StackRead is a stack whose outputs a template reads.
type StackRead struct {
	Name string
	// Account is that of the role through which it is read. It is empty if the template spells out none.
	Account string
}

// CrossStackReads lists the literal export names, sorted, and the stacks that any branch reads.
func (t *Template) CrossStackReads() (imports []string, stacks []StackRead) {
	eachMember(t.doc, func(key string, arg any) {
		switch key {
		case "Fn::ImportValue":
			imports = appendLiteral(imports, arg)
		case "Fn::GetStackOutput":
			for _, name := range appendLiteral(nil, value.Get(arg, "StackName")) {
				stacks = append(stacks, StackRead{name, roleAccount(value.JSON(value.Get(arg, "RoleArn")))})
			}
		}
	})
	slices.SortFunc(stacks, func(a, b StackRead) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Account, b.Account))
	})
	return sortedSet(imports), slices.Compact(stacks)
}

var accountInRole = regexp.MustCompile(`:iam::([0-9]{12}):role/`)

// roleAccount finds the account in a role's ARN, or in the expression that the CDK writes for one.
func roleAccount(text string) string {
	if match := accountInRole.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// ExportNames lists the literal export names, sorted.
func (t *Template) ExportNames() []string {
	var names []string
	for _, output := range t.section("Outputs") {
		names = appendLiteral(names, value.Get(output, "Export", "Name"))
	}
	return sortedSet(names)
}

// Declares reports whether the template has the parameter.
func (t *Template) Declares(parameter string) bool {
	_, ok := t.section("Parameters")[parameter]
	return ok
}

// MayHave reports whether a resource, as it is written, fits. What a loop will declare is not known, and may.
func (t *Template) MayHave(fits func(typ string, properties any) bool) bool {
	for _, declared := range t.section("Resources") {
		if typ, _ := value.Get(declared, "Type").(string); typ != "" && fits(typ, value.Get(declared, "Properties")) {
			return true
		}
	}
	return t.hasLoops
}

// HasResource reports whether the template has the logical id, under any condition.
func (t *Template) HasResource(logicalID string) bool {
	return t.section("Resources")[logicalID] != nil
}

// Redacted is the template as JSON that is fit to store. A NoEcho parameter's Default is
// masked, unless it is a secret's reference, and its AllowedValues are left out. Reading
// such a parameter without giving it a value is an error, so the mask never reaches AWS.
func (t *Template) Redacted() []byte {
	if len(t.section("Parameters")) == 0 {
		return []byte(value.JSON(t.doc))
	}
	parameters := value.Object{}
	for name, v := range t.section("Parameters") {
		decl, _ := v.(value.Object)
		if noEcho(decl) {
			decl = value.Without(decl, "AllowedValues")
			if decl["Default"] != nil && !onlySecretReferences(decl["Default"]) {
				decl["Default"] = value.Mask
			}
		}
		parameters[name] = decl
	}
	return []byte(value.JSON(value.With(t.doc, parameters, "Parameters")))
}

// eachMember visits the members of every object within v.
func eachMember(v any, f func(key string, member any)) {
	switch v := v.(type) {
	case value.Object:
		for key, member := range v {
			f(key, member)
			eachMember(member, f)
		}
	case []any:
		for _, item := range v {
			eachMember(item, f)
		}
	}
}

// intrinsic gives the name and argument of a function call, or "" for plain data.
func intrinsic(v any) (name string, arg any) {
	if o, ok := v.(value.Object); ok && len(o) == 1 {
		for key, member := range o {
			if key == "Ref" || strings.HasPrefix(key, "Fn::") {
				return key, member
			}
		}
	}
	return "", nil
}

func appendLiteral(list []string, v any) []string {
	if s, ok := v.(string); ok {
		return append(list, s)
	}
	return list
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
