package sns

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Linkers holds the types whose deletes remove what others have linked to them.
var Linkers = map[string]resource.Linker{"AWS::SNS::Topic": kit.Links[topic]{List: linksOfTopic}}

func linksOfTopic(ctx context.Context, c *kit.Call[topic]) ([]resource.Link, error) {
	links, err := policies.Link(ctx, c.Cloud, c.ID)
	if err != nil {
		return nil, err
	}
	ids, err := subscribers(ctx, c.Cloud, c.ID)
	for e, id := range ids {
		if isConfirmed := arn.IsARN(id); isConfirmed && !slices.Contains(c.New.Subscription, e) {
			links = append(links, resource.Link{Kind: "subscription", Name: id}) // an endpoint may hold a secret
		}
	}
	return links, err
}
