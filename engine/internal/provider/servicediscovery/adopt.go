package servicediscovery

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Readers has the kinds of namespace that have no provider.
var Readers = map[string]resource.Reader{
	"AWS::ServiceDiscovery::HttpNamespace":      reader{types.NamespaceTypeHttp},
	"AWS::ServiceDiscovery::PublicDnsNamespace": reader{types.NamespaceTypeDnsPublic},
}

// byName searches the namespaces of a kind.
func byName(kind types.NamespaceType) kit.SearchFunc {
	return func(ctx context.Context, r resource.Request, name string) ([]string, error) {
		pages := servicediscovery.NewListNamespacesPaginator(client(r.Cloud), &servicediscovery.ListNamespacesInput{})
		all, err := kit.AllPages(ctx, pages, func(page *servicediscovery.ListNamespacesOutput) []types.NamespaceSummary { return page.Namespaces })
		var ids []string
		for _, n := range all {
			if n.Type == kind && strings.EqualFold(aws.ToString(n.Name), name) {
				ids = append(ids, aws.ToString(n.Id))
			}
		}
		return ids, err
	}
}

// reader is also a resource.Searcher.
type reader struct{ kind types.NamespaceType }

func (n reader) Read(ctx context.Context, r resource.Request) (resource.Result, error) {
	live, err := describe(ctx, r.Cloud, r.ID)
	if err != nil || live.Type != n.kind {
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	}
	return identify(live), nil
}

func (n reader) Search(ctx context.Context, r resource.Request, name string) ([]string, error) {
	return byName(n.kind)(ctx, r, name)
}
