package apigateway

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// apiInterval is how often an account may delete an API, or create an edge-optimized one.
const apiInterval = 30 * time.Second

// api leaves an OpenAPI Body, a clone and the enhanced security policies to Cloud Control.
type api struct {
	Name, Description         *string
	KeySource                 types.ApiKeySourceType `cfn:"ApiKeySourceType"`
	BinaryMediaTypes          []string
	DisableExecuteAPIEndpoint *bool `cfn:"DisableExecuteApiEndpoint"`
	EndpointConfiguration     *types.EndpointConfiguration
	MinimumCompressionSize    *int32
	Policy                    kit.Document
	Tags                      kit.Tags
}

var apiFields = map[string]field{
	"ApiKeySourceType":          {"/apiKeySource", "HEADER"},
	"Description":               {"/description", ""},
	"DisableExecuteApiEndpoint": {"/disableExecuteApiEndpoint", "false"},
	"MinimumCompressionSize":    {"/minimumCompressionSize", ""},
	"Name":                      {"/name", ""},
	"Policy":                    {"/policy", ""},
}

// mediaTypes undoes the escaping that a template may use.
func (a api) mediaTypes() []string {
	var all []string
	for _, name := range a.BinaryMediaTypes {
		all = append(all, strings.ReplaceAll(name, "~1", "/"))
	}
	return all
}

// endpoint fills in the defaults.
func endpoint(declared *types.EndpointConfiguration) types.EndpointConfiguration {
	e := *cmp.Or(declared, &types.EndpointConfiguration{})
	if len(e.Types) == 0 {
		e.Types = []types.EndpointType{types.EndpointTypeEdge}
	}
	if e.Types[0] == types.EndpointTypePrivate {
		e.IpAddressType = cmp.Or(e.IpAddressType, types.IpAddressTypeDualstack)
	}
	e.IpAddressType = cmp.Or(e.IpAddressType, types.IpAddressTypeIpv4)
	return e
}

func apiResult(id, root *string) resource.Result {
	result := identified("RestApiId", id)
	if root != nil {
		result.Attributes["RootResourceId"] = *root
	}
	return result
}

func createAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	a := c.New
	out, err := client(c.Cloud).CreateRestApi(ctx, &apigateway.CreateRestApiInput{
		Name: a.Name, Description: a.Description, ApiKeySource: a.KeySource, BinaryMediaTypes: a.mediaTypes(),
		DisableExecuteApiEndpoint: aws.ToBool(a.DisableExecuteAPIEndpoint), EndpointConfiguration: a.EndpointConfiguration,
		MinimumCompressionSize: a.MinimumCompressionSize, Policy: a.Policy.Ptr(), Tags: c.Owned(a.Tags),
	})
	if err != nil {
		return inTurn(err, apiInterval)
	}
	return apiResult(out.Id, out.RootResourceId), nil
}

func updateAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	result, p := apiResult(&c.ID, nil), scalars(c, "", apiFields, c.Old, c.New)
	if c.Changed("BinaryMediaTypes", "EndpointConfiguration") {
		live, err := client(c.Cloud).GetRestApi(ctx, &apigateway.GetRestApiInput{RestApiId: &c.ID})
		if err != nil {
			return result, err
		}
		members(c.Old.mediaTypes(), c.New.mediaTypes(), live.BinaryMediaTypes, func(op types.Op, name string) {
			p.put(op, "/binaryMediaTypes/"+escape(name), nil)
		})
		if c.Changed("EndpointConfiguration") {
			p = append(p, moveEndpoint(endpoint(c.Old.EndpointConfiguration), endpoint(c.New.EndpointConfiguration), endpoint(live.EndpointConfiguration))...)
		}
	}
	if len(p) > 0 {
		if _, err := client(c.Cloud).UpdateRestApi(ctx, &apigateway.UpdateRestApiInput{RestApiId: &c.ID, PatchOperations: p}); err != nil {
			return result, err
		}
	}
	return result, retag(ctx, c, "/restapis/"+c.ID, c.Old.Tags, c.New.Tags)
}

func moveEndpoint(old, desired, live types.EndpointConfiguration) (p patch) {
	const prefix = "/endpointConfiguration/"
	if live.Types[0] != desired.Types[0] {
		p.replace(prefix+"types/"+string(live.Types[0]), string(desired.Types[0]))
	}
	if live.IpAddressType != desired.IpAddressType {
		p.replace(prefix+"ipAddressType", string(desired.IpAddressType))
	}
	members(old.VpcEndpointIds, desired.VpcEndpointIds, live.VpcEndpointIds, func(op types.Op, id string) { p.put(op, prefix+"vpcEndpointIds", &id) })
	return p
}

func deleteAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	return inTurn(kit.Err(client(c.Cloud).DeleteRestApi(ctx, &apigateway.DeleteRestApiInput{RestApiId: &c.ID})), apiInterval)
}

func readAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	out, err := client(c.Cloud).GetRestApi(ctx, &apigateway.GetRestApiInput{RestApiId: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[api](out)
	live.KeySource, live.DisableExecuteAPIEndpoint, live.Policy = out.ApiKeySource, &out.DisableExecuteApiEndpoint, livePolicy(c, aws.ToString(out.Policy))
	result := apiResult(&c.ID, out.RootResourceId)
	if c.Audit {
		return auditAPI(ctx, c, result, live)
	}
	return kit.Observed(result, live), nil
}

// livePolicy undoes what API Gateway does to a policy: it escapes it as if inside a JSON
// string, and expands the short form of the API's own ARN.
func livePolicy(c *kit.Call[api], text string) kit.Document {
	if !json.Valid([]byte(text)) {
		_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // on failure it is shown as it came
	}
	const short = "execute-api:/"
	if strings.Contains(string(c.New.Policy), short) {
		text = strings.ReplaceAll(text, c.Cloud.ARN("execute-api", c.ID+"/"), short)
	}
	return kit.Document(text)
}

func findAPI(ctx context.Context, c *kit.Call[api]) (resource.Result, error) {
	if c.Probe { // names need not be unique
		return resource.Result{}, resource.ErrNotFound
	}
	pages := apigateway.NewGetRestApisPaginator(client(c.Cloud), &apigateway.GetRestApisInput{Limit: new(pageSize)})
	all, err := kit.AllPages(ctx, pages, func(page *apigateway.GetRestApisOutput) []types.RestApi { return page.Items })
	for _, a := range all {
		if aws.ToString(a.Name) == aws.ToString(c.New.Name) && c.Owns(a.Tags) {
			return apiResult(a.Id, a.RootResourceId), nil
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}
