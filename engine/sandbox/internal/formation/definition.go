package formation

import (
	"cmp"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// Package template passes over the CDK's metadata. CloudFormation counts it as a resource, so it is parsed under an alias.
const (
	metadataType  = "AWS::CDK::Metadata"
	metadataAlias = "AWS::CDK::CountedMetadata"
)

// definition is what a stack is asked to be.
type definition struct {
	body         string       // as it was given
	document     value.Object // after its transforms
	transforms   bool         // it declares some
	anyOutput    bool         // it is made up, and has whatever output is read
	template     *template.Template
	parameters   value.Object // with the defaults; texts, except that a preview may not know one
	tags         map[string]string
	capabilities []string
	role         string
	// stored has the values that were read from Parameter Store, once for each definition.
	stored map[string]storedValue
}

type storedValue struct {
	text   string
	secure bool
}

func (d *definition) section(name string) value.Object {
	o, _ := d.document[name].(value.Object)
	return o
}

func textAt(v any, path ...string) string {
	text, _ := value.Text(value.Get(v, path...))
	return text
}

func (g *region) parse(body string) (*definition, error) {
	d := &definition{body: body, stored: map[string]storedValue{}}
	if value.Decode([]byte(body), &d.document) != nil {
		return nil, badTemplate.broken("JSON not well-formed. The sandbox reads no YAML.")
	}
	d.transforms = d.document["Transform"] != nil
	hasSAM := strings.Contains(value.JSON(d.document["Transform"]), serverlessTransform)
	var err error
	if d.document, err = transformed(d.document); err != nil {
		return nil, err
	}
	declared := d.section("Resources")
	if len(declared) == 0 {
		return nil, badTemplate.broken("At least one Resources member must be defined.")
	}
	err = cmp.Or(d.checkNames(), atMost("resources", len(declared), maxResources),
		atMost("parameters", len(d.section("Parameters")), maxParameters), atMost("outputs", len(d.section("Outputs")), maxOutputs))
	if err != nil {
		return nil, err
	}
	aliased := d.document
	var unknown []string
	for _, id := range value.Keys(declared) {
		switch typ := textAt(declared, id, "Type"); {
		case typ == metadataType:
			aliased = value.With(aliased, metadataAlias, "Resources", id, "Type")
		case isServerless(typ) && hasSAM && !g.service.Simulate:
			return nil, unsupported.broken(typ)
		case isServerless(typ) && !hasSAM, typ != "" && !catalog.Lookup(typ).Known && !g.service.Simulate:
			unknown = append(unknown, typ)
		}
	}
	if unknown != nil {
		return nil, unknownTypes.broken(bracketed(unknown))
	}
	if d.template, err = template.Parse("template", wire.Marshal(aliased)); err != nil {
		return nil, badTemplate.broken(err)
	}
	return d, nil
}

var alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]{1,255}$`)

func (d *definition) checkNames() error {
	for _, section := range []string{"Parameters", "Resources", "Outputs"} {
		for _, name := range value.Keys(d.section(section)) {
			if !alphanumeric.MatchString(name) && !strings.HasPrefix(name, "Fn::ForEach::") {
				return badTemplate.broken(section + " name '" + name + "' is non alphanumeric.")
			}
		}
	}
	return nil
}

func checkTags(tags map[string]string) error {
	for _, key := range value.Keys(tags) {
		reserved := strings.HasPrefix(strings.ToLower(key), "aws:")
		if reserved || key == "" || tags[key] == "" || utf8.RuneCountInString(key) > maxTagKey || utf8.RuneCountInString(tags[key]) > maxTagValue {
			return badValue.broken(key, "tags")
		}
	}
	return atMost("tags", len(tags), maxTags)
}

func atMost(what string, count, limit int) error {
	if count > limit {
		return tooMany.broken(what, count, limit)
	}
	return nil
}

// templateOf reads the template that a call gives or points to.
func (g *region) templateOf(in form, previous *definition) (*definition, error) {
	body, location, reuse := in.Get("TemplateBody"), in.Get("TemplateURL"), in.flag("UsePreviousTemplate")
	switch {
	case len(body) > maxBodyBytes:
		return nil, bodyTooLong.broken()
	case body != "" && location == "" && !reuse:
		return g.parse(body)
	case body == "" && location != "" && !reuse:
		return g.download(location)
	case body == "" && location == "" && reuse && previous.body != "":
		return g.parse(previous.body)
	}
	return nil, oneTemplate.broken()
}

var s3Host = regexp.MustCompile(`^(?:(.+)\.)?s3(?:[.-][a-z0-9.-]+)?\.amazonaws\.com(?:\.cn)?$`)

// download reads the object from the sandbox's S3. It never dials the URL's host.
func (g *region) download(location string) (*definition, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "https" || !s3Host.MatchString(u.Host) {
		return nil, badURL.broken()
	}
	bucket, key := s3Host.FindStringSubmatch(u.Host)[1], strings.TrimPrefix(u.Path, "/")
	if bucket == "" {
		bucket, key, _ = strings.Cut(key, "/")
	}
	get := &s3.GetObjectInput{Bucket: &bucket, Key: &key}
	if version := u.Query().Get("versionId"); version != "" {
		get.VersionId = &version
	}
	object, err := g.cloud.S3().GetObject(g.ctx, get)
	if err != nil {
		return nil, unreadTemplate.broken(err)
	}
	defer func() { _ = object.Body.Close() }()
	body, err := io.ReadAll(object.Body)
	if err != nil {
		return nil, unreadTemplate.broken(err)
	}
	if len(body) > maxTemplateBytes {
		return nil, templateTooLong.broken()
	}
	return g.parse(string(body))
}

// define reads what a call asks a stack to be. Tags and a role that it leaves out stay as they are.
func (g *region) define(in form, s *stack) (*definition, error) {
	d, err := g.templateOf(in, s.definition)
	if err != nil {
		return nil, err
	}
	d.capabilities, d.role, d.tags = in.texts("Capabilities"), cmp.Or(in.Get("RoleARN"), s.role), in.pairs("Tags.member", "Key", "Value")
	if len(d.tags) == 0 && !in.Has("Tags") {
		d.tags = s.tags
	}
	given := value.Object{}
	for _, p := range in.items("Parameters.member") {
		name := p.Get("ParameterKey")
		given[name] = p.Get("ParameterValue")
		if !p.flag("UsePreviousValue") {
			continue
		}
		if given[name] != "" || s.parameters[name] == nil {
			return nil, noPreviousValue.broken(name)
		}
		given[name] = s.parameters[name]
	}
	expands := d.transforms && in.Get("Action") != "CreateChangeSet"
	if expands && !slices.Contains(d.capabilities, "CAPABILITY_AUTO_EXPAND") {
		return nil, needsCapability.broken("CAPABILITY_AUTO_EXPAND")
	}
	return d, cmp.Or(checkTags(d.tags), g.setParameters(d, given), d.checkCapabilities())
}

// defineNested reads what a row of a parent's template asks its stack to be. The parent's tags pass down.
func (g *region) defineNested(row *member, parent *definition) (*definition, error) {
	d, err := g.nestedTemplate(row)
	if err != nil {
		return nil, err
	}
	if d.transforms && !slices.Contains(parent.capabilities, "CAPABILITY_AUTO_EXPAND") {
		return nil, needsCapability.broken("CAPABILITY_AUTO_EXPAND")
	}
	d.capabilities, d.role, d.tags = parent.capabilities, parent.role, map[string]string{}
	maps.Copy(d.tags, parent.tags)
	maps.Copy(d.tags, ownTags(row))
	given := value.Object{}
	passed, _ := row.declared["Parameters"].(value.Object)
	for name, v := range passed {
		text, isText := value.Text(v)
		switch {
		case isText:
			given[name] = text
		case !value.Known(v):
			given[name] = value.Unknown{Maybe: true}
		default:
			return nil, badValue.broken(value.JSON(v), "Parameters."+name)
		}
	}
	return d, cmp.Or(g.setParameters(d, given), d.checkCapabilities())
}

func ownTags(row *member) map[string]string {
	tags := map[string]string{}
	items, _ := row.declared["Tags"].([]any)
	for _, tag := range items {
		tags[textAt(tag, "Key")] = textAt(tag, "Value")
	}
	return tags
}

func (g *region) setParameters(d *definition, given value.Object) error {
	declared := d.section("Parameters")
	d.parameters = value.Object{}
	var unknown, missing []string
	for _, name := range value.Keys(declared, given) {
		fallback, hasDefault := value.Text(value.Get(declared, name, "Default"))
		switch {
		case declared[name] == nil:
			unknown = append(unknown, name)
		case given[name] != nil:
			d.parameters[name] = given[name]
		case hasDefault:
			d.parameters[name] = fallback
		default:
			missing = append(missing, name)
		}
	}
	if unknown != nil {
		return unknownParameters.broken(bracketed(unknown))
	}
	if missing != nil {
		return missingParameters.broken(bracketed(missing))
	}
	for _, name := range value.Keys(d.parameters) {
		text, known := d.parameters[name].(string)
		if err := atMost("bytes in parameter "+name, len(text), maxValueBytes); err != nil {
			return err
		}
		if known && d.namesStoredValue(name) {
			if _, err := g.storedValue(d, text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *definition) namesStoredValue(parameter string) bool {
	return strings.HasPrefix(textAt(d.document, "Parameters", parameter, "Type"), "AWS::SSM::Parameter::Value<")
}

func (d *definition) hides(parameter string) bool {
	return strings.EqualFold(textAt(d.document, "Parameters", parameter, "NoEcho"), "true")
}

// neededCapability is "" for a template without IAM resources.
func (d *definition) neededCapability() (needed string) {
	for _, r := range d.section("Resources") {
		if name, isIAM := iamNames[textAt(r, "Type")]; isIAM {
			if value.Get(r, "Properties", name) != nil {
				return "CAPABILITY_NAMED_IAM"
			}
			needed = "CAPABILITY_IAM"
		}
	}
	return needed
}

func (d *definition) checkCapabilities() error {
	needed := d.neededCapability()
	if needed == "" || slices.Contains(d.capabilities, needed) || slices.Contains(d.capabilities, "CAPABILITY_NAMED_IAM") {
		return nil
	}
	return needsCapability.broken(needed)
}
