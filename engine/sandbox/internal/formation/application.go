package formation

import (
	_ "embed"
	"regexp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// repositoryURL starts the URL of each template of the Serverless Application Repository. No bucket is behind it.
const repositoryURL = "https://awsserverlessrepo-changesets.s3.amazonaws.com/"

// rotationTemplate stands in for AWS's rotation applications. It has their parameters and their output, and no working code.
//
//go:embed rotation.json
var rotationTemplate string

var rotationApplication = regexp.MustCompile(`applications/SecretsManager\w*Rotation\w*/`)

func applicationURL(id, version any) any {
	return value.Object{"Fn::Join": []any{"", []any{repositoryURL, id, "/", version}}}
}

// nestedTemplate reads the template of a nested stack's row. A sandbox that simulates makes up one that it does not have.
func (g *region) nestedTemplate(row *member) (*definition, error) {
	location := textAt(row.declared, "TemplateURL")
	application, inRepository := strings.CutPrefix(location, repositoryURL)
	switch {
	case inRepository && rotationApplication.MatchString(application):
		return g.parse(rotationTemplate)
	case inRepository && g.service.Simulate:
		return g.madeUp(row)
	case inRepository:
		return nil, unsupported.broken("the application " + application)
	}
	d, err := g.download(location)
	if unreadTemplate.is(err) && g.service.Simulate {
		return g.madeUp(row)
	}
	return d, err
}

// madeUp is a template that takes the row's parameters, and makes nothing.
func (g *region) madeUp(row *member) (*definition, error) {
	parameters := value.Object{}
	passed, _ := row.declared["Parameters"].(value.Object)
	for name := range passed {
		parameters[name] = value.Object{"Type": "String", "NoEcho": true}
	}
	d, err := g.parse(string(wire.Marshal(value.Object{
		"Parameters": parameters, "Resources": value.Object{"Nothing": value.Object{"Type": metadataType}},
	})))
	if err == nil {
		d.anyOutput = true
	}
	return d, err
}
