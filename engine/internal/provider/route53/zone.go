package route53

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type zone struct {
	DelegationSetID    *string `cfn:"DelegationSetId"`
	HostedZoneConfig   struct{ Comment string }
	HostedZoneTags     kit.Tags
	Name               string
	QueryLoggingConfig struct{ CloudWatchLogsLogGroupArn string }
	VPCs               []types.VPC
}

func zoneResult(id *string, servers *types.DelegationSet) resource.Result {
	names := []any{}
	for _, name := range cmp.Or(servers, &types.DelegationSet{}).NameServers {
		names = append(names, name)
	}
	short := zoneID(aws.ToString(id))
	return resource.Result{ID: short, Attributes: value.Object{"Id": short, "NameServers": names}}
}

func createZone(ctx context.Context, c *kit.Call[zone]) (resource.Result, error) {
	// Route 53 never takes a reference again, even once its zone is deleted.
	in := &route53.CreateHostedZoneInput{Name: &c.New.Name, CallerReference: new(fmt.Sprint(c.Token, "-", c.Attempt)), DelegationSetId: c.New.DelegationSetID}
	if comment := c.New.HostedZoneConfig.Comment; comment != "" || len(c.New.VPCs) > 0 {
		in.HostedZoneConfig = &types.HostedZoneConfig{Comment: &comment, PrivateZone: len(c.New.VPCs) > 0}
	}
	var linked []types.VPC
	if len(c.New.VPCs) > 0 {
		in.VPC, linked = &c.New.VPCs[0], c.New.VPCs[:1]
	}
	out, err := client(c.Cloud).CreateHostedZone(ctx, in)
	if err != nil {
		return resource.Result{}, err
	}
	result := zoneResult(out.HostedZone.Id, out.DelegationSet)
	return result, configureZone(ctx, c, result.ID, linked)
}

func updateZone(ctx context.Context, c *kit.Call[zone]) (resource.Result, error) {
	api, id := client(c.Cloud), zoneID(c.ID)
	live, err := api.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &id})
	if err != nil {
		return resource.Result{}, err
	}
	if (len(live.VPCs) > 0) != (len(c.New.VPCs) > 0) {
		return resource.Result{}, resource.NotUpdatable("a hosted zone cannot change between public and private")
	}
	if c.Changed("HostedZoneConfig") {
		if _, err := api.UpdateHostedZoneComment(ctx, &route53.UpdateHostedZoneCommentInput{Id: &id, Comment: &c.New.HostedZoneConfig.Comment}); err != nil {
			return resource.Result{}, err
		}
	}
	return zoneResult(&id, live.DelegationSet), configureZone(ctx, c, id, live.VPCs)
}

func hasVPC(list []types.VPC, vpc types.VPC) bool {
	return slices.ContainsFunc(list, func(v types.VPC) bool { return aws.ToString(v.VPCId) == aws.ToString(vpc.VPCId) })
}

// configureZone does what the create call cannot. linked is the VPCs that the zone has.
func configureZone(ctx context.Context, c *kit.Call[zone], id string, linked []types.VPC) error {
	api := client(c.Cloud)
	for _, vpc := range c.New.VPCs { // first, as a zone cannot lose its last VPC
		if !hasVPC(linked, vpc) {
			if _, err := api.AssociateVPCWithHostedZone(ctx, &route53.AssociateVPCWithHostedZoneInput{HostedZoneId: &id, VPC: &vpc}); err != nil {
				return err
			}
		}
	}
	for _, vpc := range c.Old.VPCs {
		if hasVPC(linked, vpc) && !hasVPC(c.New.VPCs, vpc) {
			if _, err := api.DisassociateVPCFromHostedZone(ctx, &route53.DisassociateVPCFromHostedZoneInput{HostedZoneId: &id, VPC: &vpc}); err != nil {
				return err
			}
		}
	}
	if c.Changed("QueryLoggingConfig") {
		if err := logQueries(ctx, c.Cloud, id, c.New.QueryLoggingConfig.CloudWatchLogsLogGroupArn); err != nil {
			return err
		}
	}
	const tagsPerCall = 10
	change := func(add []types.Tag, remove []string) error {
		return kit.Err(api.ChangeTagsForResource(ctx, &route53.ChangeTagsForResourceInput{
			ResourceId: &id, ResourceType: types.TagResourceTypeHostedzone, AddTags: add, RemoveTagKeys: remove,
		}))
	}
	return c.Retag(c.Old.HostedZoneTags, c.New.HostedZoneTags, func(tags kit.Tags) error {
		for some := range slices.Chunk(kit.TagList(tags, func(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} }), tagsPerCall) {
			if err := change(some, nil); err != nil {
				return err
			}
		}
		return nil
	}, func(keys []string) error {
		for some := range slices.Chunk(keys, tagsPerCall) {
			if err := change(nil, some); err != nil {
				return err
			}
		}
		return nil
	})
}

// queryLog is the zone's one logging configuration, or zero.
func queryLog(ctx context.Context, s *cloud.Session, id string) (types.QueryLoggingConfig, error) {
	out, err := client(s).ListQueryLoggingConfigs(ctx, &route53.ListQueryLoggingConfigsInput{HostedZoneId: &id})
	if err != nil {
		return types.QueryLoggingConfig{}, err
	}
	for _, config := range out.QueryLoggingConfigs { // an update deletes what this gives, so it checks whose that is
		if aws.ToString(config.HostedZoneId) == id {
			return config, nil
		}
	}
	return types.QueryLoggingConfig{}, nil
}

// sameLogGroup ignores the ":*" that ends a log group's Arn attribute.
func sameLogGroup(live types.QueryLoggingConfig, arn string) bool {
	return strings.TrimSuffix(aws.ToString(live.CloudWatchLogsLogGroupArn), ":*") == strings.TrimSuffix(arn, ":*")
}

func logQueries(ctx context.Context, s *cloud.Session, id, arn string) error {
	live, err := queryLog(ctx, s, id)
	if err != nil || sameLogGroup(live, arn) {
		return err
	}
	if live.Id != nil {
		err = kit.Err(client(s).DeleteQueryLoggingConfig(ctx, &route53.DeleteQueryLoggingConfigInput{Id: live.Id}))
	}
	if err != nil || arn == "" {
		return err
	}
	return kit.Err(client(s).CreateQueryLoggingConfig(ctx, &route53.CreateQueryLoggingConfigInput{HostedZoneId: &id, CloudWatchLogsLogGroupArn: &arn}))
}

func deleteZone(ctx context.Context, c *kit.Call[zone]) (resource.Result, error) {
	if id := zoneID(c.ID); id == "" || strings.ContainsAny(id, "./|*") {
		return resource.Result{}, resource.Unaddressable("%q is not a hosted zone's id", c.ID)
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: new(zoneID(c.ID))}))
}

func readZone(ctx context.Context, c *kit.Call[zone]) (resource.Result, error) {
	api, id := client(c.Cloud), zoneID(c.ID)
	out, err := api.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &id})
	if err != nil {
		return resource.Result{}, err
	}
	tags, err := api.ListTagsForResource(ctx, &route53.ListTagsForResourceInput{ResourceId: &id, ResourceType: types.TagResourceTypeHostedzone})
	if err != nil {
		return resource.Result{}, err
	}
	live := zone{Name: spelled(out.HostedZone.Name, c.New.Name), VPCs: out.VPCs}
	live.HostedZoneConfig.Comment = aws.ToString(cmp.Or(out.HostedZone.Config, &types.HostedZoneConfig{}).Comment)
	live.HostedZoneTags = kit.TagMap(cmp.Or(tags.ResourceTagSet, &types.ResourceTagSet{}).Tags, func(t types.Tag) (key, val *string) { return t.Key, t.Value })
	if out.DelegationSet != nil && aws.ToString(out.DelegationSet.Id) != "" {
		live.DelegationSetID = new(path.Base(*out.DelegationSet.Id))
	}
	if len(out.VPCs) == 0 { // only a public zone logs
		log, err := queryLog(ctx, c.Cloud, id)
		if err != nil {
			return resource.Result{}, err
		}
		if live.QueryLoggingConfig = c.New.QueryLoggingConfig; !sameLogGroup(log, live.QueryLoggingConfig.CloudWatchLogsLogGroupArn) {
			live.QueryLoggingConfig.CloudWatchLogsLogGroupArn = aws.ToString(log.CloudWatchLogsLogGroupArn)
		}
	}
	result := kit.Observed(zoneResult(&id, out.DelegationSet), live)
	if !c.Audit {
		return result, nil
	}
	var survey kit.Survey
	survey.Read(recordSetType, func() error { return listRecords(ctx, c.Cloud, id, live.Name, &survey) })
	return survey.Onto(result)
}

// findZone goes by the caller reference. Zones may share a name, so a probe finds none taken.
func findZone(ctx context.Context, c *kit.Call[zone]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	zones, err := zonesNamed(ctx, c.Cloud, c.New.Name)
	if err != nil {
		return resource.Result{}, err
	}
	i := slices.IndexFunc(zones, func(z types.HostedZone) bool { return strings.HasPrefix(aws.ToString(z.CallerReference), c.Token+"-") })
	if i < 0 {
		return resource.Result{}, resource.ErrNotFound
	}
	out, err := client(c.Cloud).GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: zones[i].Id})
	if err != nil {
		return resource.Result{}, err
	}
	return zoneResult(zones[i].Id, out.DelegationSet), nil
}
