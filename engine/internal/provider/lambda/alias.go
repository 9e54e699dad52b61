package lambda

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type alias struct {
	FunctionName, Name, FunctionVersion, Description *string
	ProvisionedConcurrencyConfig                     *capacity
	RoutingConfig                                    *routing
}

type routing struct{ AdditionalVersionWeights []weight }

type weight struct {
	FunctionVersion string
	FunctionWeight  float64
}

func (r *routing) forAPI() *types.AliasRoutingConfiguration {
	weights := map[string]float64{}
	for _, w := range cmp.Or(r, &routing{}).AdditionalVersionWeights {
		weights[w.FunctionVersion] = w.FunctionWeight
	}
	return &types.AliasRoutingConfiguration{AdditionalVersionWeights: weights}
}

func aliasResult(arn string) resource.Result {
	return resource.Result{ID: arn, Attributes: value.Object{"AliasArn": arn}}
}

func createAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	a := c.New
	if c.Handle == "" {
		in := &lambda.CreateAliasInput{FunctionName: a.FunctionName, Name: a.Name, FunctionVersion: a.FunctionVersion, Description: a.Description}
		if a.RoutingConfig != nil {
			in.RoutingConfig = a.RoutingConfig.forAPI()
		}
		out, err := client(c.Cloud).CreateAlias(ctx, in)
		if err != nil {
			return resource.Result{}, err
		}
		c.ID = aws.ToString(out.AliasArn)
	}
	return provision(ctx, c, aliasResult(c.ID), a.ProvisionedConcurrencyConfig)
}

func updateAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	a := c.New
	if c.Handle == "" && c.Changed("FunctionVersion", "Description", "RoutingConfig") {
		function, name := splitQualifier(c.ID)
		if _, err := client(c.Cloud).UpdateAlias(ctx, &lambda.UpdateAliasInput{
			FunctionName: &function, Name: name, FunctionVersion: a.FunctionVersion, Description: cmp.Or(a.Description, new("")), RoutingConfig: a.RoutingConfig.forAPI(),
		}); err != nil {
			return resource.Result{}, err
		}
	}
	return provision(ctx, c, aliasResult(c.ID), a.ProvisionedConcurrencyConfig)
}

func deleteAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	function, name := splitQualifier(c.ID)
	if name == nil {
		return resource.Result{}, resource.Unaddressable("%s is not the ARN of an alias", c.ID)
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteAlias(ctx, &lambda.DeleteAliasInput{FunctionName: &function, Name: name}))
}

func getAlias(ctx context.Context, c *kit.Call[alias], function, name *string) (resource.Result, alias, error) {
	out, err := client(c.Cloud).GetAlias(ctx, &lambda.GetAliasInput{FunctionName: function, Name: name})
	if err != nil {
		return resource.Result{}, alias{}, err
	}
	live := alias{FunctionName: cmp.Or(c.New.FunctionName, function), Name: out.Name, FunctionVersion: out.FunctionVersion, Description: out.Description}
	if out.RoutingConfig != nil && len(out.RoutingConfig.AdditionalVersionWeights) > 0 {
		live.RoutingConfig = &routing{}
		for _, v := range value.Keys(out.RoutingConfig.AdditionalVersionWeights) {
			live.RoutingConfig.AdditionalVersionWeights = append(live.RoutingConfig.AdditionalVersionWeights, weight{v, out.RoutingConfig.AdditionalVersionWeights[v]})
		}
	}
	return aliasResult(aws.ToString(out.AliasArn)), live, nil
}

func readAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	function, name := splitQualifier(c.ID)
	result, live, err := getAlias(ctx, c, &function, name)
	if err != nil {
		return result, err
	}
	readCapacity := func() (err error) {
		live.ProvisionedConcurrencyConfig, err = provisioned(ctx, client(c.Cloud), c.ID)
		return err
	}
	if !c.Audit {
		if c.New.ProvisionedConcurrencyConfig != nil { // or else it may be auto scaling's
			err = readCapacity()
		}
		return kit.Observed(result, live), err
	}
	it := invokable{c.Request, c.ID, new(kit.Survey)}
	it.survey.Read("ProvisionedConcurrencyConfig", readCapacity)
	it.surveyInvokers(ctx)
	it.surveyURL(ctx)
	return it.survey.Onto(kit.Observed(result, live))
}

func findAlias(ctx context.Context, c *kit.Call[alias]) (resource.Result, error) {
	result, live, err := getAlias(ctx, c, c.New.FunctionName, c.New.Name)
	live.ProvisionedConcurrencyConfig = c.New.ProvisionedConcurrencyConfig // a later call sets it
	result.Foreign = err == nil && (c.Probe || !kit.Holds(live, c.New))
	return result, err
}
