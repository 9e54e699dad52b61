package sqs

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Linkers holds the types whose deletes remove what others have linked to them.
var Linkers = map[string]resource.Linker{"AWS::SQS::Queue": kit.Links[queue]{List: linksOfQueue}}

func linksOfQueue(ctx context.Context, c *kit.Call[queue]) ([]resource.Link, error) {
	return policies.Link(ctx, c.Cloud, c.ID)
}
