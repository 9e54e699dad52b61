package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

func TestATypeThatIsStatefulUnlessEmptyCanBeInspected(t *testing.T) {
	all := SDK()
	for _, name := range catalog.Names() {
		_, inspects := all[name].(resource.Inspector)
		if probed := catalog.Lookup(name).Stateful == catalog.Probed; inspects != probed {
			t.Errorf("%s: has an inspector: %t; needs one: %t", name, inspects, probed)
		}
	}
}

func TestOnlyPrincipalsAreUnlinkedAheadOfCloudControl(t *testing.T) {
	set := NewSet(nil, nil)
	var unlinked []string
	for name := range SDK() {
		p, _ := set.Provider(&state.Record{Type: name, ProvisionedBy: events.CloudControl})
		if _, ok := p.(unlinking); ok {
			unlinked = append(unlinked, name)
		}
	}
	slices.Sort(unlinked)
	if got := strings.Join(unlinked, " "); got != "AWS::IAM::Group AWS::IAM::Role AWS::IAM::User" {
		t.Errorf("got %s", got)
	}
}

// Import would otherwise fall back to Cloud Control's listing, which some of these types lack.
func TestATypeThatImportListsInItsOwnServiceHasASearcher(t *testing.T) {
	set := NewSet(nil, nil)
	for _, name := range catalog.ListedImports() {
		search := catalog.Lookup(name).Import().Search
		listed := search == catalog.ByListing || search == catalog.ByNameTag
		ownService := set.sdk[name] != nil || Readers[name] != nil
		if _, has := set.Searcher(name); has != (listed && ownService) {
			t.Errorf("%s: has a searcher: %t", name, has)
		}
	}
}
