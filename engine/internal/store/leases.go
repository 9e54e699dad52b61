package store

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Leases reads the item of every stack that has one.
func (s *Store) Leases(ctx context.Context) (map[state.ID]Lease, error) {
	items, err := s.scanLeases(ctx)
	all, prefix := map[state.ID]Lease{}, strings.TrimSuffix(s.leaseKey(state.ID{}), "/")
	for key, item := range items {
		rest, ours := strings.CutPrefix(key, prefix)
		name, region, _ := strings.Cut(rest, "/")
		underLongerPrefix := strings.Contains(region, "/")
		if ours && !underLongerPrefix {
			all[state.ID{Name: name, Region: region}] = item
		}
	}
	return all, err
}

// OpenJournals gives the run of each stack's open journal. Until its first fold, a new stack has nothing else.
func (s *Store) OpenJournals(ctx context.Context) (map[state.ID]string, error) {
	leases, err := s.Leases(ctx)
	open := map[state.ID]string{}
	for id, item := range leases {
		if item.Journal != "" {
			open[id] = item.Journal
		}
	}
	return open, err
}

// scanLeases reads the stacks' items of all state prefixes, by their keys.
func (s *Store) scanLeases(ctx context.Context) (map[string]Lease, error) {
	all := map[string]Lease{}
	in := &dynamodb.ScanInput{TableName: new(Table(s.Bucket)), ConsistentRead: new(true)}
	for pages := dynamodb.NewScanPaginator(cloud.Client(s.Cloud, dynamodb.NewFromConfig), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.tableError(err)
		}
		for _, attributes := range page.Items {
			key, ok := attributes["pk"].(*types.AttributeValueMemberS)
			if !ok || !isLeaseKey(key.Value) {
				continue
			}
			var item Lease
			if err := attributevalue.UnmarshalMap(attributes, &item); err != nil {
				return nil, err
			}
			all[key.Value] = item
		}
	}
	return all, nil
}
