package apigateway

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// stage leaves a canary to Cloud Control.
type stage struct {
	API                                 *string `cfn:"RestApiId"`
	DeploymentID                        *string `cfn:"DeploymentId"`
	StageName                           string
	CacheClusterEnabled, TracingEnabled *bool
	CacheClusterSize                    types.CacheClusterSize
	Description, DocumentationVersion   *string
	Variables                           map[string]string
	Tags                                kit.Tags
	patched
}

// patched is what CreateStage does not take.
type patched struct {
	AccessLogSetting    types.AccessLogSettings
	ClientCertificateID *string `cfn:"ClientCertificateId"`
	MethodSettings      []methodSetting
}

var stageFields = map[string]field{
	"CacheClusterEnabled":  {"/cacheClusterEnabled", "false"},
	"CacheClusterSize":     {"/cacheClusterSize", "0.5"},
	"ClientCertificateId":  {"/clientCertificateId", ""},
	"DeploymentId":         {"/deploymentId", ""},
	"Description":          {"/description", ""},
	"DocumentationVersion": {"/documentationVersion", ""},
	"TracingEnabled":       {"/tracingEnabled", "false"},
}

var accessLogFields = map[string]field{"DestinationArn": {"/destinationArn", ""}, "Format": {"/format", ""}}

// accessLog is the setting as API Gateway takes it.
func (p patched) accessLog() types.AccessLogSettings {
	return types.AccessLogSettings{DestinationArn: kit.BareLogGroup(p.AccessLogSetting.DestinationArn), Format: p.AccessLogSetting.Format}
}

func createStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	in := kit.Reshape[apigateway.CreateStageInput](c.New)
	in.Tags = c.Owned(c.New.Tags)
	if _, err := client(c.Cloud).CreateStage(ctx, &in); err != nil {
		return resource.Result{}, err
	}
	c.ID, c.Old = c.New.StageName, c.New
	c.Old.patched = patched{}
	return updateStage(ctx, c)
}

func updateStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	result := resource.Result{ID: c.ID}
	p, err := patchSettings(ctx, c)
	if err != nil {
		return result, err
	}
	p = append(p, scalars(c, "", stageFields, c.Old, c.New)...)
	if c.New.AccessLogSetting.DestinationArn != nil {
		p = append(p, scalars(c, "/accessLogSettings", accessLogFields, c.Old.accessLog(), c.New.accessLog())...)
	} else if c.Old.AccessLogSetting.DestinationArn != nil {
		p.put(types.OpRemove, "/accessLogSettings", nil)
	}
	for _, name := range value.Keys(c.ChangedSettings(c.Old.Variables, c.New.Variables, nil)) {
		if text, kept := c.New.Variables[name]; kept {
			p.replace("/variables/"+escape(name), text)
		} else {
			p.put(types.OpRemove, "/variables/"+escape(name), nil)
		}
	}
	// The patch goes last, so that no retry removes anything a second time.
	err = retag(ctx, c, "/restapis/"+*c.New.API+"/stages/"+c.ID, c.Old.Tags, c.New.Tags)
	if err == nil && len(p) > 0 {
		_, err = client(c.Cloud).UpdateStage(ctx, &apigateway.UpdateStageInput{RestApiId: c.New.API, StageName: &c.ID, PatchOperations: p})
	}
	return result, err
}

func deleteStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteStage(ctx, &apigateway.DeleteStageInput{RestApiId: c.New.API, StageName: &c.ID}))
}

func getStage(ctx context.Context, c *kit.Call[stage], name string) (*apigateway.GetStageOutput, error) {
	return client(c.Cloud).GetStage(ctx, &apigateway.GetStageInput{RestApiId: c.New.API, StageName: &name})
}

func readStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	out, err := getStage(ctx, c, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[stage](out)
	live.API, live.MethodSettings = c.New.API, liveSettings(out.MethodSettings, c.New.MethodSettings)
	live.AccessLogSetting = *cmp.Or(out.AccessLogSettings, &types.AccessLogSettings{})
	live.AccessLogSetting.DestinationArn = kit.SpelledLogGroup(live.AccessLogSetting.DestinationArn, c.New.AccessLogSetting.DestinationArn)
	live.CacheClusterEnabled, live.TracingEnabled = &out.CacheClusterEnabled, &out.TracingEnabled
	if c.Audit {
		live.MethodSettings, err = auditSettings(ctx, c.Cloud, live.MethodSettings, c.New.MethodSettings)
		if !out.CacheClusterEnabled { // the size of a cache that does not exist means nothing
			live.CacheClusterSize = c.New.CacheClusterSize
		}
	}
	return kit.Observed(resource.Result{ID: c.ID}, live), err
}

func findStage(ctx context.Context, c *kit.Call[stage]) (resource.Result, error) {
	out, err := getStage(ctx, c, c.New.StageName)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{ID: c.New.StageName, Foreign: !c.Owns(out.Tags)}, nil
}
