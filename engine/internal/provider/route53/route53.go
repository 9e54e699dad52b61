// Package route53 provides hosted zones and their records.
package route53

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::Route53::HostedZone": kit.Spec[zone]{
		Create: createZone, Update: updateZone, Delete: deleteZone, Read: readZone, Find: findZone,
	}.Searching(zonesLike),
	"AWS::Route53::RecordSet": kit.Spec[record]{
		Create: createRecord, Update: updateRecord, Delete: deleteRecord, Read: readRecord, Find: findRecord,
	}.Provider(),
}

func client(s *cloud.Session) *route53.Client { return cloud.Client(s, route53.NewFromConfig) }

func zoneID(id string) string { return strings.TrimPrefix(id, "/hostedzone/") }

var escape = regexp.MustCompile(`\\[0-3][0-7][0-7]`)

// canonical undoes what Route 53 does to a name: it lowers the case, adds the final dot, and
// writes characters such as * in octal.
func canonical(name string) string {
	return strings.ToLower(escape.ReplaceAllStringFunc(strings.TrimSuffix(name, "."), func(code string) string {
		n, _ := strconv.ParseUint(code[1:], 8, 8) // the pattern admits nothing else
		return string([]byte{byte(n)})
	}))
}

// spelled is a live name, as the template writes it if it means the same.
func spelled(live *string, declared string) string {
	if canonical(aws.ToString(live)) == canonical(declared) {
		return declared
	}
	return aws.ToString(live)
}

// zonesNamed lists the zones with a name. There can be many, public and private.
func zonesNamed(ctx context.Context, s *cloud.Session, name string) ([]types.HostedZone, error) {
	var zones []types.HostedZone
	for in := (&route53.ListHostedZonesByNameInput{DNSName: new(strings.ToLower(name))}); ; {
		out, err := client(s).ListHostedZonesByName(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, z := range out.HostedZones {
			if canonical(aws.ToString(z.Name)) == canonical(name) {
				zones = append(zones, z)
			}
		}
		if !out.IsTruncated || canonical(aws.ToString(out.NextDNSName)) != canonical(name) {
			return zones, nil
		}
		in = &route53.ListHostedZonesByNameInput{DNSName: out.NextDNSName, HostedZoneId: out.NextHostedZoneId}
	}
}
