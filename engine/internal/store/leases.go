package store

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Leases reads the item of every stack that has one.
func (s *Store) Leases(ctx context.Context) (map[state.ID]Lease, error) {
	all, prefix := map[state.ID]Lease{}, strings.TrimSuffix(s.leaseKey(state.ID{}), "/")
	in := &dynamodb.ScanInput{TableName: new(Table(s.Bucket)), ConsistentRead: new(true)}
	for pages := dynamodb.NewScanPaginator(cloud.Client(s.Cloud, dynamodb.NewFromConfig), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.tableError(err)
		}
		var items []struct {
			Key string `dynamodbav:"pk"`
			Lease
		}
		if err := attributevalue.UnmarshalListOfMaps(page.Items, &items); err != nil {
			return nil, err
		}
		for _, item := range items {
			rest, ours := strings.CutPrefix(item.Key, prefix)
			name, region, _ := strings.Cut(rest, "/")
			underLongerPrefix := strings.Contains(region, "/")
			if ours && !underLongerPrefix {
				all[state.ID{Name: name, Region: region}] = item.Lease
			}
		}
	}
	return all, nil
}
