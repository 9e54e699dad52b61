package adopt

import (
	"errors"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// keyed gives the ids by their resources' keys, where they were given by construct path.
func (s *survey) keyed(given Given) (Given, error) {
	index := s.app.Paths(map[state.ID]state.Tree{s.root: nil})
	out := Given{}
	var errs []error
	for _, name := range value.Keys(given) {
		key := name
		if _, isLogicalID := index[s.root.Name][name]; !isLogicalID && !strings.Contains(name, "~") {
			switch found := index.Find(name); {
			case len(found) == 1:
				_, key, _ = strings.Cut(found[0].Stack+"~"+found[0].LogicalID, "~")
			case len(found) > 1:
				errs = append(errs, construct.Ambiguous(name, found))
			}
		}
		errs = append(errs, out.Add(key, given[name]))
	}
	return out, errors.Join(errs...)
}
