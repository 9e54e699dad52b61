package ec2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// byNameTag searches the resources of a kind by their Name tag. Tags outlive their resource for a while.
func byNameTag(kind string) kit.SearchFunc {
	return func(ctx context.Context, r resource.Request, name string) ([]string, error) {
		in := &ec2.DescribeTagsInput{Filters: where("resource-type", kind, "key", "Name", "value", filterText.Replace(name))}
		tags, err := kit.AllPages(ctx, ec2.NewDescribeTagsPaginator(client(r.Cloud), in), func(page *ec2.DescribeTagsOutput) []types.TagDescription { return page.Tags })
		ids := make([]string, len(tags))
		for i, tag := range tags {
			ids[i] = aws.ToString(tag.ResourceId)
		}
		return ids, err
	}
}

// addressesByNameTag searches the Elastic IP addresses by their Name tag.
func addressesByNameTag(ctx context.Context, r resource.Request, name string) ([]string, error) {
	out, err := client(r.Cloud).DescribeAddresses(ctx, &ec2.DescribeAddressesInput{Filters: where("tag:Name", filterText.Replace(name))})
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(out.Addresses))
	for i, address := range out.Addresses {
		ids[i] = aws.ToString(address.AllocationId)
	}
	return ids, nil
}
