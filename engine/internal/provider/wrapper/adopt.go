package wrapper

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Outputs gives the id and the attributes of the resource in the wrapper that a request names, for an import.
func Outputs(ctx context.Context, r resource.Request) (resource.Result, error) {
	c := newCall(ctx, r)
	s, err := c.recorded()
	if err != nil {
		return resource.Result{}, err
	}
	return c.result(s)
}
