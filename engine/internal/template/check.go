package template

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// maxProblems keeps the report on a thoroughly broken template readable.
const maxProblems = 100

var (
	objectSections = []string{"Parameters", "Mappings", "Conditions", "Rules", "Resources", "Outputs"}
	otherSections  = []string{"AWSTemplateFormatVersion", "Description", "Metadata", "Transform"}
	resourceKeys   = []string{
		"Type", "Properties", "DependsOn", "Condition", "Metadata", "DeletionPolicy", "UpdateReplacePolicy",
		"UpdatePolicy", "CreationPolicy", "Description", "Version",
	}
	outputKeys = []string{"Value", "Export", "Condition", "Description"}

	typeName = regexp.MustCompile(`^\w+(::[\w@-]+)+$`)
)

// check refuses what is wrong whatever the parameters are, and notes whether there are loops.
func (t *Template) check() error {
	if err := t.checkTransforms(); err != nil {
		return err
	}
	var errs []error
	for _, name := range value.Keys(t.doc) {
		switch {
		case slices.Contains(otherSections, name):
		case !slices.Contains(objectSections, name):
			errs = append(errs, invalid("%q is not a template section", name))
		case t.section(name) == nil:
			errs = append(errs, invalid("%s must be an object", name))
		}
	}
	if t.Len() > MaxResources {
		return tooManyResources()
	}
	return errors.Join(append(errs,
		checkEach("Parameters", t.section("Parameters"), t.checkParameter),
		checkEach("Mappings", t.section("Mappings"), checkMapping),
		checkEach("Resources", t.section("Resources"), checkResource),
		checkEach("Outputs", t.section("Outputs"), checkOutput),
	)...)
}

func tooManyResources() error {
	return fault.New(fault.LimitExceeded, "Split the app.", "the template has over %d resources", MaxResources)
}

// checkTransforms refuses macros. One may rewrite any part of a template, so no part can be given to CloudFormation alone.
func (t *Template) checkTransforms() error {
	var errs []error
	refuse := func(logicalID string, refused []string) {
		if len(refused) == 0 {
			return
		}
		p := fault.New(fault.UnsupportedTemplate,
			"Declare the resources directly, or put them in a template on S3 and deploy that as a nested stack by its TemplateURL.",
			"only CloudFormation can run %s", strings.Join(sortedSet(refused), ", "))
		whole, _ := value.Get(t.doc, "Resources", logicalID, "Metadata", construct.MetadataKey).(string)
		p.Resource, p.ConstructPath = logicalID, construct.Path(logicalID, whole)
		errs = append(errs, p)
	}
	var refused []string
	for _, transform := range asList(t.doc["Transform"]) {
		if name, _ := transform.(string); name != "AWS::LanguageExtensions" && !catalog.IsWrapperTransform(name) {
			refused = append(refused, "Transform "+value.JSON(transform))
		}
	}
	outside := t.doc
	resources := t.section("Resources")
	if resources != nil {
		outside = value.Without(t.doc, "Resources")
	}
	refused = append(refused, t.scanForMacros(outside)...)
	for _, id := range value.Keys(resources) {
		if found := t.scanForMacros(value.Object{id: resources[id]}); strings.HasPrefix(id, "Fn::") || len(errs) >= maxProblems {
			refused = append(refused, found...)
		} else {
			refuse(id, found)
		}
	}
	refuse("", refused)
	return errors.Join(errs...)
}

// scanForMacros lists the calls of Fn::Transform in a part of the template, and notes whether that has loops.
func (t *Template) scanForMacros(part value.Object) []string {
	var found []string
	eachMember(part, func(key string, arg any) {
		t.hasLoops = t.hasLoops || isLoop(key)
		if key == "Fn::Transform" {
			found = append(found, key+" "+value.JSON(value.Get(arg, "Name")))
		}
	})
	return found
}

// asList reads a field that holds one item or a list of them.
func asList(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

func checkEach(section string, entries value.Object, check func(name string, entry value.Object) error) error {
	var errs []error
	for _, name := range value.Keys(entries) {
		entry, ok := entries[name].(value.Object)
		var err error
		switch {
		case isLoop(name) && (section == "Resources" || section == "Outputs"):
		case !ok:
			err = invalid("must be an object")
		default:
			err = check(name, entry)
		}
		if err != nil && len(errs) < maxProblems {
			errs = append(errs, report(err, "", section, name))
		}
	}
	return errors.Join(errs...)
}

func (t *Template) checkParameter(name string, decl value.Object) error {
	if _, clash := t.section("Resources")[name]; clash {
		return invalid("a resource has the same name")
	}
	if strings.HasPrefix(name, "AWS::") {
		return invalid("only a pseudo parameter's name starts with AWS::")
	}
	kind, _ := decl["Type"].(string)
	if kind != "String" && kind != "Number" && !isListType(kind) && !strings.HasPrefix(kind, "AWS::") {
		return invalid("%q is not a parameter type", kind)
	}
	if _, ok := parameterText(decl["Default"]); !ok && decl["Default"] != nil {
		return invalid("Default must be a string")
	}
	return nil
}

func checkMapping(_ string, mapping value.Object) error {
	for _, top := range value.Keys(mapping) {
		row, ok := mapping[top].(value.Object)
		if !ok {
			return within(invalid("must be an object"), top)
		}
		for _, key := range value.Keys(row) {
			if _, deeper := row[key].(value.Object); deeper || row[key] == nil {
				return within(invalid("must be a string or a list"), top, key)
			}
		}
	}
	return nil
}

func checkResource(id string, r value.Object) error {
	if kind, _ := r["Type"].(string); !typeName.MatchString(kind) {
		return invalid("Type must name a resource type, such as AWS::SQS::Queue")
	}
	for _, key := range []string{"Properties", "Metadata"} {
		if _, ok := r[key].(value.Object); !ok && r[key] != nil {
			return invalid("%s must be an object", key)
		}
	}
	return checkEntry(id, r, resourceKeys)
}

func checkOutput(name string, output value.Object) error {
	if output["Value"] == nil {
		return invalid("an output needs a Value")
	}
	if export, ok := output["Export"]; ok && value.Get(export, "Name") == nil {
		return invalid("Export needs a Name")
	}
	return checkEntry(name, output, outputKeys)
}

func checkEntry(id string, entry value.Object, allowed []string) error {
	if id == "" || len(id) > 255 || alphanumeric(id) != id {
		return invalid("a logical id is 1 to 255 letters and digits")
	}
	for _, key := range value.Keys(entry) {
		if !slices.Contains(allowed, key) {
			return invalid("%q is not one of %s", key, strings.Join(allowed, ", "))
		}
	}
	return nil
}

func alphanumeric(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, s)
}
