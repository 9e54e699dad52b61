package lambda

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// timeLayout is how Lambda writes a time as text.
const timeLayout = "2006-01-02T15:04:05.999Z0700"

type layer struct {
	lambda.PublishLayerVersionInput
}

func layerResult(arn *string) resource.Result {
	return resource.Result{ID: aws.ToString(arn), Attributes: value.Object{"LayerVersionArn": aws.ToString(arn)}}
}

func layerAt(arn string) (name string, number int64, err error) {
	_, rest, _ := strings.Cut(arn, ":layer:")
	name, digits, _ := strings.Cut(rest, ":")
	if number, err = strconv.ParseInt(digits, 10, 64); err != nil {
		return "", 0, resource.Unaddressable("%s is not the ARN of a layer version", arn)
	}
	return name, number, nil
}

func createLayer(ctx context.Context, c *kit.Call[layer]) (resource.Result, error) {
	out, err := client(c.Cloud).PublishLayerVersion(ctx, &c.New.PublishLayerVersionInput)
	if err != nil {
		return resource.Result{}, err
	}
	return layerResult(out.LayerVersionArn), nil
}

func deleteLayer(ctx context.Context, c *kit.Call[layer]) (resource.Result, error) {
	name, number, err := layerAt(c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteLayerVersion(ctx, &lambda.DeleteLayerVersionInput{LayerName: &name, VersionNumber: &number}))
}

func readLayer(ctx context.Context, c *kit.Call[layer]) (resource.Result, error) {
	name, number, err := layerAt(c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	out, err := client(c.Cloud).GetLayerVersion(ctx, &lambda.GetLayerVersionInput{LayerName: &name, VersionNumber: &number})
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[layer](out)
	if live.Content, live.LayerName = nil, &name; strings.HasSuffix(aws.ToString(c.New.LayerName), ":layer:"+name) {
		live.LayerName = c.New.LayerName
	}
	var survey kit.Survey
	if c.Audit {
		surveyLayer(ctx, c, name, number, &survey)
	}
	return survey.Onto(kit.Observed(layerResult(&c.ID), live))
}

// findLayer claims a version only under a generated name. Others may publish under a name
// from the template, and a version has no tags.
func findLayer(ctx context.Context, c *kit.Call[layer]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	all, err := kit.AllPages(ctx, lambda.NewListLayerVersionsPaginator(client(c.Cloud), &lambda.ListLayerVersionsInput{LayerName: c.New.LayerName}),
		func(page *lambda.ListLayerVersionsOutput) []types.LayerVersionsListItem { return page.LayerVersions })
	for _, v := range all {
		if c.Generated {
			return layerResult(v.LayerVersionArn), nil
		}
		created, err := time.Parse(timeLayout, aws.ToString(v.CreatedDate))
		if (err != nil || c.MadeSince(&created)) && aws.ToString(v.Description) == aws.ToString(c.New.Description) {
			return layerResult(v.LayerVersionArn), resource.ErrUnconfirmed
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}
