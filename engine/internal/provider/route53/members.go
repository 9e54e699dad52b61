package route53

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

const recordSetType = "AWS::Route53::RecordSet"

// listRecords notes the record sets of a zone that a template could have declared.
func listRecords(ctx context.Context, s *cloud.Session, zone, zoneName string, survey *kit.Survey) error {
	pages := route53.NewListResourceRecordSetsPaginator(client(s), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone})
	sets, err := kit.AllPages(ctx, pages, func(page *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet {
		return page.ResourceRecordSets
	})
	for _, set := range sets {
		if !addedByAWS(set, zoneName) {
			live := record{}.observed(zone, &set)
			survey.Found(recordSetType, live.result(zone).ID, live)
		}
	}
	return err
}

// addedByAWS tells a zone's own SOA and NS, and a traffic policy's records.
func addedByAWS(set types.ResourceRecordSet, zoneName string) bool {
	isOfTheZone := (set.Type == types.RRTypeSoa || set.Type == types.RRTypeNs) && canonical(aws.ToString(set.Name)) == canonical(zoneName)
	return isOfTheZone || set.TrafficPolicyInstanceId != nil
}
