package lambda

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Linkers holds the types whose deletes remove what others have linked to them.
var Linkers = map[string]resource.Linker{"AWS::Lambda::Function": kit.Links[function]{List: linksOfFunction}}

func linksOfFunction(ctx context.Context, c *kit.Call[function]) ([]resource.Link, error) {
	permissions, err := permissionsOf(ctx, &kit.Call[permission]{Request: c.Request}, c.ID)
	var links []resource.Link
	for id := range permissions {
		links = append(links, resource.Link{Kind: "permission", Name: id})
	}
	return links, err
}
