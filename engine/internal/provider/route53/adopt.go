package route53

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/resource"
)

// zonesLike searches the zones of a name: the private ones if the template has VPCs, else the public ones.
func zonesLike(ctx context.Context, r resource.Request, name string) ([]string, error) {
	vpcs, isList := r.Properties["VPCs"].([]any)
	_, declared := r.Properties["VPCs"]
	private := len(vpcs) > 0 || declared && !isList
	zones, err := zonesNamed(ctx, r.Cloud, name)
	var ids []string
	for _, z := range zones {
		if private == (z.Config != nil && z.Config.PrivateZone) {
			ids = append(ids, zoneID(aws.ToString(z.Id)))
		}
	}
	return ids, err
}
