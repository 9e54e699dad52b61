package kit

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Nothing is Delete for a type that leaves nothing to remove.
func Nothing[P any](context.Context, *Call[P]) (resource.Result, error) {
	return resource.Result{}, nil
}

// Repeat is Find for a type whose second Create cannot make a second resource.
func Repeat[P any](context.Context, *Call[P]) (resource.Result, error) {
	return resource.Result{}, resource.ErrNotFound
}

// AsDeclared is Observed for SDK types that cannot tell false and 0 from absent: where the
// record has one of those and the answer has nothing, the two agree.
func (c *Call[P]) AsDeclared(result resource.Result, live P) resource.Result {
	result.Properties = Unbind(live)
	restoreZeros(result.Properties, c.Properties)
	return result
}

func restoreZeros(live, declared any) {
	switch live := live.(type) {
	case value.Object:
		o, _ := declared.(value.Object)
		for key, v := range o {
			if live[key] == nil && (value.Alike(v, false) || value.Alike(v, "0")) {
				live[key] = v
			}
			restoreZeros(live[key], v)
		}
	case []any:
		list, _ := declared.([]any)
		for i := range min(len(live), len(list)) {
			restoreZeros(live[i], list[i])
		}
	}
}
