package provider

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/provider/iam"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/lambda"
	"github.com/stackrun/stackrun/engine/internal/provider/logs"
	"github.com/stackrun/stackrun/engine/internal/provider/s3"
	"github.com/stackrun/stackrun/engine/internal/provider/sns"
	"github.com/stackrun/stackrun/engine/internal/provider/sqs"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
)

var linkers = merged(iam.Linkers, lambda.Linkers, logs.Linkers, s3.Linkers, sns.Linkers, sqs.Linkers)

// Linker gives what lists and restores the links of a type, on either route, if anything does.
func Linker(typ string) (resource.Linker, bool) {
	linker, ok := linkers[typ]
	return linker, ok
}

// Declares reports whether a child of a resource stands for one of its links.
func Declares(child *state.Record, link resource.Link) bool {
	if link.Kind == kit.ResourcePolicy {
		return strings.HasSuffix(child.Type, "Policy")
	}
	isPartOfID := slices.Contains(strings.Split(child.PhysicalID, "|"), link.Name)
	return isPartOfID || len(Unrestored([]string{strconv.Quote(link.Name)}, child)) == 0
}

// NotAbout drops, from the warnings of a delete, those about some links.
func NotAbout(warnings []string, links []state.Link) []string {
	return slices.DeleteFunc(slices.Clone(warnings), func(warning string) bool {
		return slices.ContainsFunc(links, func(link state.Link) bool {
			return strings.Contains(warning, link.Kind+" "+strconv.Quote(link.Name))
		})
	})
}
