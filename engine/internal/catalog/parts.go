package catalog

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// The types that exist only inside a REST API, and inside an HTTP or WebSocket API.
const (
	restAPIParts = `AWS::ApiGateway::{Resource,Method,Deployment,Stage,Authorizer,Model,RequestValidator}
		AWS::ApiGateway::{GatewayResponse,DocumentationPart,DocumentationVersion}`
	v2APIParts = "AWS::ApiGatewayV2::{Route,RouteResponse,Integration,IntegrationResponse,Stage,Deployment,Authorizer,Model}"
)

// containers lists the types whose one delete call removes all their parts. The property of a part has the container's id.
var containers = []struct {
	container, property string
	parts               []string
}{
	{"AWS::ApiGateway::RestApi", "RestApiId", types(restAPIParts)},
	{"AWS::ApiGatewayV2::Api", "ApiId", types(v2APIParts)},
}

// Container is a resource that others are parts of, as an API has methods.
type Container struct{ Type, ID string }

// PartOf gives the resource whose delete removes this one too, and leaves nothing of it to clean up.
func (t *Type) PartOf(props value.Object) (_ Container, isPart bool) {
	for _, row := range containers {
		if id := text(props, row.property); id != "" && slices.Contains(row.parts, t.Name) {
			return Container{row.container, id}, true
		}
	}
	return Container{}, false
}
