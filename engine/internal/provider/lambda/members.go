package lambda

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// The types of members.
const (
	aliasType           = "AWS::Lambda::Alias"
	invokeConfigType    = "AWS::Lambda::EventInvokeConfig"
	layerPermissionType = "AWS::Lambda::LayerVersionPermission"
	mappingType         = "AWS::Lambda::EventSourceMapping"
	permissionType      = "AWS::Lambda::Permission"
	urlType             = "AWS::Lambda::Url"
)

// invokable is a function, an alias or a version. Each has its own permissions, triggers and configuration.
type invokable struct {
	resource.Request
	arn    string
	survey *kit.Survey
}

// surveyInvokers lists who may invoke it, what does, and where the results go.
func (i invokable) surveyInvokers(ctx context.Context) {
	i.survey.Read(permissionType, func() error {
		all, err := permissionsOf(ctx, &kit.Call[permission]{Request: i.Request}, i.arn)
		for _, id := range value.Keys(all) {
			i.survey.Found(permissionType, id, all[id])
		}
		return err
	})
	i.survey.Read(mappingType, func() error {
		_, name, _ := strings.Cut(i.arn, ":function:")
		all, err := listMappings(ctx, i.Cloud, &lambda.ListEventSourceMappingsInput{FunctionName: &name})
		for _, m := range all {
			if aws.ToString(m.State) != mappingDeleting && aws.ToString(m.FunctionArn) == i.arn {
				i.survey.Found(mappingType, aws.ToString(m.UUID), mappingFrom(m))
			}
		}
		return err
	})
	i.survey.Read(invokeConfigType, func() error {
		function, qualifier := splitQualifier(i.arn)
		id := function + "|" + cmp.Or(aws.ToString(qualifier), latest)
		live, err := getInvokeConfig(ctx, i.Cloud, id)
		if err == nil {
			i.survey.Found(invokeConfigType, id, live)
		}
		return err
	})
}

// surveyURL is not for a version, which cannot have one.
func (i invokable) surveyURL(ctx context.Context) {
	i.survey.Read(urlType, func() error {
		function, qualifier := splitQualifier(i.arn)
		_, live, err := getURL(ctx, &kit.Call[functionURL]{Request: i.Request}, &function, qualifier)
		if err == nil {
			i.survey.Found(urlType, i.arn, live)
		}
		return err
	})
}

// surveyAliases is for a function.
func (i invokable) surveyAliases(ctx context.Context) {
	i.survey.Read(aliasType, func() error {
		pages := lambda.NewListAliasesPaginator(client(i.Cloud), &lambda.ListAliasesInput{FunctionName: &i.ID})
		all, err := kit.AllPages(ctx, pages, func(page *lambda.ListAliasesOutput) []types.AliasConfiguration { return page.Aliases })
		for _, a := range all {
			i.survey.Found(aliasType, aws.ToString(a.AliasArn), alias{FunctionName: &i.ID, Name: a.Name, FunctionVersion: a.FunctionVersion})
		}
		return err
	})
}

type layerPermission struct {
	LayerVersionArn, Action, Principal string
	OrganizationID                     string `cfn:"OrganizationId"`
}

// surveyLayer lists who else may use a layer's version.
func surveyLayer(ctx context.Context, c *kit.Call[layer], name string, number int64, survey *kit.Survey) {
	survey.Read(layerPermissionType, func() error {
		out, err := client(c.Cloud).GetLayerVersionPolicy(ctx, &lambda.GetLayerVersionPolicyInput{LayerName: &name, VersionNumber: &number})
		if err != nil {
			return err
		}
		all := permissionsIn(&kit.Call[permission]{Request: c.Request}, out.Policy, c.ID)
		for _, id := range value.Keys(all) {
			p := all[id]
			survey.Found(layerPermissionType, c.ID+"#"+id,
				layerPermission{c.ID, aws.ToString(p.Action), aws.ToString(p.Principal), aws.ToString(p.PrincipalOrgID)})
		}
		return nil
	})
}
