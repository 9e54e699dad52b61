package route53

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// recordsOf lists the record sets of a zone that a template could have declared.
func recordsOf(ctx context.Context, s *cloud.Session, zone, zoneName string) ([]resource.Member, error) {
	pages := route53.NewListResourceRecordSetsPaginator(client(s), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone})
	sets, err := kit.AllPages(ctx, pages, func(page *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet {
		return page.ResourceRecordSets
	})
	var members []resource.Member
	for _, set := range sets {
		if !addedByAWS(set, zoneName) {
			live := record{}.observed(zone, &set)
			members = append(members, resource.Member{Type: "AWS::Route53::RecordSet", ID: live.result(zone).ID, Properties: kit.Unbind(live)})
		}
	}
	return members, err
}

// addedByAWS tells a zone's own SOA and NS, a traffic policy's records, and those that validate a certificate.
func addedByAWS(set types.ResourceRecordSet, zoneName string) bool {
	name := canonical(aws.ToString(set.Name))
	switch set.Type {
	case types.RRTypeSoa, types.RRTypeNs:
		return name == canonical(zoneName)
	case types.RRTypeCname:
		if strings.HasPrefix(name, "_") && len(set.ResourceRecords) == 1 && validatesCertificate(aws.ToString(set.ResourceRecords[0].Value)) {
			return true
		}
	}
	return set.TrafficPolicyInstanceId != nil
}

func validatesCertificate(target string) bool {
	target = canonical(target)
	return strings.HasSuffix(target, ".acm-validations.aws") || strings.HasSuffix(target, ".acm-validations.amazonaws.cn")
}
