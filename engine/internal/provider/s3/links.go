package s3

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Linkers holds the types whose deletes remove what others have linked to them.
var Linkers = map[string]resource.Linker{"AWS::S3::Bucket": kit.Links[bucket]{List: linksOfBucket}}

func linksOfBucket(ctx context.Context, c *kit.Call[bucket]) ([]resource.Link, error) {
	return policies.Link(ctx, c.Cloud, c.ID)
}
