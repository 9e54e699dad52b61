package apigateway

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/aws/aws-sdk-go-v2/service/apigateway/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// auditAPI adds what callers can reach: the API's paths, methods and stages.
func auditAPI(ctx context.Context, c *kit.Call[api], result resource.Result, live api) (resource.Result, error) {
	for i, name := range live.BinaryMediaTypes {
		if at := slices.Index(c.New.mediaTypes(), name); at >= 0 {
			live.BinaryMediaTypes[i] = c.New.BinaryMediaTypes[at]
		}
	}
	declaresAddresses := c.New.EndpointConfiguration != nil && c.New.EndpointConfiguration.IpAddressType != ""
	if e := live.EndpointConfiguration; e != nil && !declaresAddresses && e.IpAddressType == endpoint(&types.EndpointConfiguration{Types: e.Types}).IpAddressType {
		e.IpAddressType = ""
	}
	var survey kit.Survey
	survey.Read("AWS::ApiGateway::Method", func() error { return listPaths(ctx, c.Cloud, &c.ID, &survey) })
	survey.Read("AWS::ApiGateway::Stage", func() error { return listStages(ctx, c.Cloud, &c.ID, &survey) })
	return survey.Onto(kit.Observed(result, live))
}

func listPaths(ctx context.Context, s *cloud.Session, api *string, survey *kit.Survey) error {
	pages := apigateway.NewGetResourcesPaginator(client(s), &apigateway.GetResourcesInput{RestApiId: api, Embed: []string{"methods"}, Limit: new(pageSize)})
	all, err := kit.AllPages(ctx, pages, func(page *apigateway.GetResourcesOutput) []types.Resource { return page.Items })
	for _, r := range all {
		for _, verb := range value.Keys(r.ResourceMethods) {
			m := kit.Reshape[apigateway.PutMethodInput](r.ResourceMethods[verb])
			m.RestApiId, m.ResourceId, m.HttpMethod = api, r.Id, &verb
			survey.Found("AWS::ApiGateway::Method", address{api, r.Id, &verb}.result().ID, m)
		}
		if isRoot := aws.ToString(r.ParentId) == ""; !isRoot {
			survey.Found("AWS::ApiGateway::Resource", aws.ToString(r.Id), apigateway.CreateResourceInput{RestApiId: api, ParentId: r.ParentId, PathPart: r.PathPart})
		}
	}
	return err
}

func listStages(ctx context.Context, s *cloud.Session, api *string, survey *kit.Survey) error {
	out, err := client(s).GetStages(ctx, &apigateway.GetStagesInput{RestApiId: api})
	if err != nil {
		return err
	}
	for _, live := range out.Item {
		name := aws.ToString(live.StageName)
		survey.Found("AWS::ApiGateway::Stage", name, stage{API: api, StageName: name, DeploymentID: live.DeploymentId})
	}
	return nil
}

// auditSettings leaves out the throttles that a stage's settings only inherit, from the stage or
// from the account, and then the settings that nobody declared and that say nothing.
func auditSettings(ctx context.Context, s *cloud.Session, live, declared []methodSetting) ([]methodSetting, error) {
	const allMethods, unlimited = "*/*", -1
	wanted := byKey(declared)
	bursts, rates := []int32{unlimited}, []float64{unlimited}
	showsAnUndeclaredThrottle := func(l methodSetting) bool {
		d := wanted[l.key()]
		return kit.UnlessDefault(l.ThrottlingBurstLimit, nil, unlimited) != nil && d.ThrottlingBurstLimit == nil ||
			kit.UnlessDefault(l.ThrottlingRateLimit, nil, unlimited) != nil && d.ThrottlingRateLimit == nil
	}
	if slices.ContainsFunc(live, showsAnUndeclaredThrottle) {
		out, err := client(s).GetAccount(ctx, &apigateway.GetAccountInput{})
		if err != nil {
			return nil, err
		}
		// A setting keeps the quota of its day, which may have been raised since.
		bursts, rates = append(bursts, defaultBurst), append(rates, defaultRate)
		if quota := out.ThrottleSettings; quota != nil {
			bursts, rates = append(bursts, quota.BurstLimit), append(rates, quota.RateLimit)
		}
	}
	if burst := wanted[allMethods].ThrottlingBurstLimit; burst != nil {
		bursts = append(bursts, *burst)
	}
	if rate := wanted[allMethods].ThrottlingRateLimit; rate != nil {
		rates = append(rates, *rate)
	}
	var kept []methodSetting
	for _, l := range live {
		d, isDeclared := wanted[l.key()]
		l.ThrottlingBurstLimit = kit.UnlessDefault(l.ThrottlingBurstLimit, d.ThrottlingBurstLimit, bursts...)
		l.ThrottlingRateLimit = kit.UnlessDefault(l.ThrottlingRateLimit, d.ThrottlingRateLimit, rates...)
		if isDeclared || !l.saysNothing() {
			kept = append(kept, l)
		}
	}
	for _, d := range declared { // API Gateway was sent nothing for it
		if _, held := byKey(live)[d.key()]; !held && d.saysNothing() {
			kept = append(kept, d)
		}
	}
	return kept, nil
}

// The throttles of an account, unless its quota is another.
const defaultBurst, defaultRate = 5000, 10000

func (s methodSetting) saysNothing() bool {
	for name, text := range kit.Settings(s) {
		if f, isSetting := settingFields[name]; isSetting && text != f.reset {
			return false
		}
	}
	return true
}
