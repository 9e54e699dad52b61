package apigateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type method struct {
	apigateway.PutMethodInput
	Integration     *integration
	MethodResponses []apigateway.PutMethodResponseInput
}

type integration struct {
	apigateway.PutIntegrationInput
	IntegrationResponses []apigateway.PutIntegrationResponseInput
}

// address is where a method is. Its id is the three parts joined by "|".
type address struct{ api, resource, verb *string }

func (m method) address() address { return address{m.RestApiId, m.ResourceId, m.HttpMethod} }

func (a address) result() resource.Result {
	return resource.Result{ID: aws.ToString(a.api) + "|" + aws.ToString(a.resource) + "|" + aws.ToString(a.verb)}
}

func addressOf(id string) (address, error) {
	parts := strings.Split(id, "|")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return address{}, resource.Unaddressable("%q is not <restApiId>|<resourceId>|<httpMethod>", id)
	}
	return address{&parts[0], &parts[1], &parts[2]}, nil
}

func createMethod(ctx context.Context, c *kit.Call[method]) (resource.Result, error) {
	api, a, in := client(c.Cloud), c.New.address(), c.New.PutMethodInput
	in.AuthorizationType = cmp.Or(in.AuthorizationType, new("NONE"))
	if _, err := api.PutMethod(ctx, &in); err != nil {
		return resource.Result{}, err
	}
	// An integration's responses may map only what the method's responses declare.
	for _, r := range c.New.MethodResponses {
		r.RestApiId, r.ResourceId, r.HttpMethod = a.api, a.resource, a.verb
		if _, err := api.PutMethodResponse(ctx, &r); err != nil {
			return a.result(), err
		}
	}
	if c.New.Integration == nil {
		return a.result(), nil
	}
	return a.result(), c.New.Integration.put(ctx, api, a)
}

func (i integration) put(ctx context.Context, api *apigateway.Client, a address) error {
	i.RestApiId, i.ResourceId, i.HttpMethod = a.api, a.resource, a.verb
	if _, err := api.PutIntegration(ctx, &i.PutIntegrationInput); err != nil {
		return err
	}
	for _, r := range i.IntegrationResponses {
		r.RestApiId, r.ResourceId, r.HttpMethod = a.api, a.resource, a.verb
		if _, err := api.PutIntegrationResponse(ctx, &r); err != nil {
			return err
		}
	}
	return nil
}

// updateMethod writes the method afresh, which resets whatever was removed at any depth.
// Callers see no gap: a stage serves the snapshot that its deployment took.
func updateMethod(ctx context.Context, c *kit.Call[method]) (resource.Result, error) {
	if _, err := deleteMethod(ctx, c); cloud.IgnoreMissing(err) != nil {
		return resource.Result{}, err
	}
	return createMethod(ctx, c)
}

func deleteMethod(ctx context.Context, c *kit.Call[method]) (resource.Result, error) {
	a, err := addressOf(c.ID)
	if err == nil {
		_, err = client(c.Cloud).DeleteMethod(ctx, &apigateway.DeleteMethodInput{RestApiId: a.api, ResourceId: a.resource, HttpMethod: a.verb})
	}
	return resource.Result{}, err
}

func getMethod(ctx context.Context, s *cloud.Session, a address) (method, error) {
	out, err := client(s).GetMethod(ctx, &apigateway.GetMethodInput{RestApiId: a.api, ResourceId: a.resource, HttpMethod: a.verb})
	if err != nil {
		return method{}, err
	}
	live := method{PutMethodInput: kit.Reshape[apigateway.PutMethodInput](out), MethodResponses: byStatus[apigateway.PutMethodResponseInput](out.MethodResponses)}
	live.RestApiId, live.ResourceId = a.api, a.resource
	if i := out.MethodIntegration; i != nil {
		live.Integration = &integration{kit.Reshape[apigateway.PutIntegrationInput](i), byStatus[apigateway.PutIntegrationResponseInput](i.IntegrationResponses)}
		live.Integration.HttpMethod, live.Integration.IntegrationHttpMethod = nil, i.HttpMethod
	}
	return live, nil
}

// byStatus lists responses as a template does.
func byStatus[Declared, Live any](responses map[string]Live) []Declared {
	var list []Declared
	for _, status := range value.Keys(responses) {
		list = append(list, kit.Reshape[Declared](responses[status]))
	}
	return list
}

func readMethod(ctx context.Context, c *kit.Call[method]) (resource.Result, error) {
	a, err := addressOf(c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := getMethod(ctx, c.Cloud, a)
	if i, declared := live.Integration, c.New.Integration; c.Audit && i != nil && declared != nil && i.Type == types.IntegrationTypeMock {
		// A mock calls nothing, so API Gateway need not keep these.
		i.IntegrationHttpMethod, i.Uri = declared.IntegrationHttpMethod, declared.Uri
	}
	return c.AsDeclared(a.result(), live), err
}

// findMethod compares what the create's first call sends.
func findMethod(ctx context.Context, c *kit.Call[method]) (resource.Result, error) {
	live, err := getMethod(ctx, c.Cloud, c.New.address())
	if err != nil {
		return resource.Result{}, err
	}
	found := c.New.address().result()
	found.Foreign = c.Probe || !kit.Holds(live.PutMethodInput, c.New.PutMethodInput)
	return found, nil
}
