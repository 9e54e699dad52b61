package apigatewayv2

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type integration struct {
	apigatewayv2.CreateIntegrationInput
	ResponseParameters map[string]responseMappings // by status code
}

type responseMappings struct{ ResponseParameters []responseMapping }

type responseMapping struct{ Destination, Source string }

// markPrefix starts the description of an integration that declares none. An API often has
// several that are alike, and they have no name or tags by which Find could tell them apart.
const markPrefix = kit.OwnerTag + " "

var integrationDefaults = value.Object{
	"ConnectionId": "", "ConnectionType": "INTERNET", "CredentialsArn": "", "Description": "",
	"PassthroughBehavior": "WHEN_NO_MATCH", "PayloadFormatVersion": "1.0", "RequestParameters": blankKeys, "RequestTemplates": blankKeys,
	"TemplateSelectionExpression": "", "TlsConfig": value.Object{},
}

// responseParameters is the API's form. What only old has is sent empty, which removes it.
func responseParameters(old, desired map[string]responseMappings) map[string]map[string]string {
	if len(old)+len(desired) == 0 {
		return nil
	}
	all := map[string]map[string]string{}
	for _, status := range value.Keys(old, desired) {
		all[status] = map[string]string{}
		if _, kept := desired[status]; kept {
			for _, m := range old[status].ResponseParameters {
				all[status][m.Destination] = ""
			}
		}
		for _, m := range desired[status].ResponseParameters {
			all[status][m.Destination] = m.Source
		}
	}
	return all
}

func createIntegration(ctx context.Context, c *kit.Call[integration]) (resource.Result, error) {
	in := c.New.CreateIntegrationInput
	in.ResponseParameters, in.Description = responseParameters(nil, c.New.ResponseParameters), cmp.Or(in.Description, new(markPrefix+c.Token))
	out, err := client(c.Cloud).CreateIntegration(ctx, &in)
	if err != nil {
		return resource.Result{}, err
	}
	return identified("IntegrationId", out.IntegrationId), nil
}

func updateIntegration(ctx context.Context, c *kit.Call[integration]) (resource.Result, error) {
	for _, name := range []string{"ContentHandlingStrategy", "IntegrationSubtype"} {
		if c.Removed(name) {
			return resource.Result{}, resource.NotUpdatable("API Gateway cannot unset the %s of an integration", name)
		}
	}
	// The type, and for a service integration its subtype and parameters, go with every update.
	in := apigatewayv2.UpdateIntegrationInput{ApiId: c.New.ApiId, IntegrationId: &c.ID, IntegrationType: c.New.IntegrationType, IntegrationSubtype: c.New.IntegrationSubtype}
	if err := kit.Bind(value.Without(c.Delta(integrationDefaults), "ResponseParameters"), &in); err != nil {
		return resource.Result{}, err
	}
	if in.IntegrationSubtype != nil && in.RequestParameters == nil {
		in.RequestParameters = c.New.RequestParameters
	}
	in.ResponseParameters = responseParameters(c.Old.ResponseParameters, c.New.ResponseParameters)
	if c.Removed("TimeoutInMillis") {
		parent, err := client(c.Cloud).GetApi(ctx, &apigatewayv2.GetApiInput{ApiId: in.ApiId})
		if err != nil {
			return resource.Result{}, err
		}
		in.TimeoutInMillis = new(map[types.ProtocolType]int32{types.ProtocolTypeHttp: 30000, types.ProtocolTypeWebsocket: 29000}[parent.ProtocolType])
	}
	result := identified("IntegrationId", &c.ID)
	result.Warnings = c.Kept("IntegrationMethod", "IntegrationUri")
	return result, kit.Err(client(c.Cloud).UpdateIntegration(ctx, &in))
}

func deleteIntegration(ctx context.Context, c *kit.Call[integration]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteIntegration(ctx, &apigatewayv2.DeleteIntegrationInput{ApiId: c.New.ApiId, IntegrationId: &c.ID}))
}

func readIntegration(ctx context.Context, c *kit.Call[integration]) (resource.Result, error) {
	out, err := client(c.Cloud).GetIntegration(ctx, &apigatewayv2.GetIntegrationInput{ApiId: c.New.ApiId, IntegrationId: &c.ID})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[integration](out)
	live.ApiId, live.ResponseParameters = c.New.ApiId, map[string]responseMappings{}
	for status, sources := range out.ResponseParameters {
		var list []responseMapping
		for _, destination := range value.Keys(sources) {
			list = append(list, responseMapping{destination, sources[destination]})
		}
		live.ResponseParameters[status] = responseMappings{list}
	}
	if strings.HasPrefix(aws.ToString(live.Description), markPrefix) {
		live.Description = nil
	}
	if c.Audit && live.IntegrationType == types.IntegrationTypeAwsProxy { // Lambda is always invoked so
		live.IntegrationMethod = kit.UnlessDefault(live.IntegrationMethod, c.New.IntegrationMethod, "POST")
	}
	return kit.Observed(identified("IntegrationId", &c.ID), live), nil
}

func findIntegration(ctx context.Context, c *kit.Call[integration]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	description := *cmp.Or(c.New.Description, new(markPrefix+c.Token))
	found, err := search(integrationsOf(ctx, c.Cloud, c.New.ApiId), func(i types.Integration) bool {
		return aws.ToString(i.Description) == description && aws.ToString(i.IntegrationUri) == aws.ToString(c.New.IntegrationUri)
	})
	if err != nil {
		return resource.Result{}, err
	}
	if c.New.Description != nil { // it may be another resource's
		err = resource.ErrUnconfirmed
	}
	return identified("IntegrationId", found.IntegrationId), err
}

func integrationsOf(ctx context.Context, s *cloud.Session, api *string) listing[types.Integration] {
	return func(token *string) ([]types.Integration, *string, error) {
		out, err := client(s).GetIntegrations(ctx, &apigatewayv2.GetIntegrationsInput{ApiId: api, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Items, out.NextToken, nil
	}
}
