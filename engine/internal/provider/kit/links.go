package kit

import (
	"context"
	"fmt"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Links is a resource.Linker written against P.
type Links[P any] struct {
	List func(context.Context, *Call[P]) ([]resource.Link, error)
	// Restore makes one link, or says why that can no longer be done. It is nil if List gives none that is restorable.
	Restore func(context.Context, *Call[P], resource.Link) (obstacle string, err error)
}

// Links implements resource.Linker.
func (l Links[P]) Links(ctx context.Context, r resource.Request) (links []resource.Link, err error) {
	_, err = invoke(ctx, r, func(ctx context.Context, c *Call[P]) (_ resource.Result, err error) {
		links, err = l.List(ctx, c)
		return resource.Result{}, err
	}, false)
	return links, err
}

// Relink implements resource.Linker.
func (l Links[P]) Relink(ctx context.Context, r resource.Request, links []resource.Link) (resource.Result, error) {
	return invoke(ctx, r, func(ctx context.Context, c *Call[P]) (result resource.Result, _ error) {
		for _, link := range links {
			obstacle, err := l.Restore(ctx, c, link)
			if err != nil {
				return result, err
			}
			if obstacle != "" {
				warning := fmt.Sprintf("its link to %s %q is not made again: %s", link.Kind, link.Name, obstacle)
				result.Warnings = append(result.Warnings, warning)
			}
		}
		return result, nil
	}, false)
}

// Restores implements resource.Linker.
func (l Links[P]) Restores() bool { return l.Restore != nil }

// ResourcePolicy is the kind of link that the one policy of a queue, topic or bucket is.
const ResourcePolicy = "resource policy of"

// Link gives a link if the target has a policy.
func (a AttachedPolicy[P]) Link(ctx context.Context, s *cloud.Session, target string) ([]resource.Link, error) {
	policy, err := a.Get(ctx, s, target)
	if policy == "" {
		return nil, cloud.IgnoreMissing(err)
	}
	return []resource.Link{{Kind: ResourcePolicy, Name: target}}, nil
}
