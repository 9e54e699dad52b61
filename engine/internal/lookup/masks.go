package lookup

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// refuseMasks keeps a mask from reaching AWS in the place of a value, as a rollback or a revert to a record of cdkd's
// would have it. An update does not send what is create-only.
func refuseMasks(request resource.Request) error {
	masked := request.Masked
	if isUpdate := request.Previous != nil; isUpdate && len(masked) > 0 {
		createOnly := catalog.Lookup(request.Type).Replaces(value.Without(request.Properties, masked...), request.Properties)
		masked = slices.DeleteFunc(slices.Clone(masked), func(key string) bool { return slices.Contains(createOnly, key) })
	}
	if len(masked) == 0 {
		return nil
	}
	return fault.New(fault.MaskedValue, "Deploy the version of the app that you want.",
		"cdkd stored %s only as a mask, so it cannot be sent again", strings.Join(masked, ", "))
}
