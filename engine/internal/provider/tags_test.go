package provider

import (
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestEachSDKProviderOfATaggableTypeTakesStackTags(t *testing.T) {
	for name, p := range SDK() {
		facts := catalog.Lookup(name)
		if !slices.Contains(facts.Properties, facts.TagProperty()) {
			continue
		}
		tagged := facts.WithTags(value.Object{}, map[string]string{"team": "a"})
		if gaps := p.Gaps(tagged); len(gaps) > 0 || len(tagged) == 0 {
			t.Errorf("%s would be sent %v, and leave out %v", name, tagged, gaps)
		}
	}
}
