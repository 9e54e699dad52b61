package refactor

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// mapping is one From=To. Each side is a stack, Stack.LogicalId or a construct path.
type mapping struct {
	text            string // as it was given
	account, region string // empty for any
	from, to        string
}

const environmentScheme = "aws://"

var (
	inEnvironment = regexp.MustCompile(`^` + environmentScheme + `(\d{12})/([a-z0-9-]+)/(.+)$`)
	// stackOrResource has the stack as its first group, and any logical id as its second.
	stackOrResource = regexp.MustCompile(`^([A-Za-z][\w-]*(?:~[A-Za-z0-9]+)*)(?:\.([A-Za-z0-9]+))?$`)
)

func isPath(side string) bool { return strings.Contains(side, "/") }

// splitSide parts a side that is no path. The logical id of a whole stack is empty.
func splitSide(side string) (stack, logicalID string) {
	stack, logicalID, _ = strings.Cut(side, ".")
	return stack, logicalID
}

func (mp mapping) refuse(next, format string, args ...any) error {
	return fault.New(fault.InvalidMapping, next, "the mapping %q cannot be used: "+format, append([]any{mp.text}, args...)...)
}

func (mp mapping) covers(account, region string) bool {
	return mp.account == "" || mp.account == account && mp.region == region
}

func (mp mapping) isOfStacks() bool { return !strings.ContainsAny(mp.from, "./") }

func parseMapping(from, to string) (mapping, error) {
	mp := mapping{text: from + "=" + to, from: strings.TrimSpace(from), to: strings.TrimSpace(to)}
	if found := inEnvironment.FindStringSubmatch(mp.from); found != nil {
		mp.account, mp.region, mp.from = found[1], found[2], found[3]
	}
	if found := inEnvironment.FindStringSubmatch(mp.to); found != nil {
		if !mp.covers(found[1], found[2]) {
			return mp, mp.refuse("", "nothing moves to another account or region")
		}
		mp.account, mp.region, mp.to = found[1], found[2], found[3]
	}
	const forms = "Write Stack.LogicalId, a construct path or a stack's name, after " + environmentScheme + "ACCOUNT/REGION/ if it is for only one."
	for _, side := range []string{mp.from, mp.to} {
		if strings.HasPrefix(side, environmentScheme) || !isPath(side) && !stackOrResource.MatchString(side) {
			return mp, mp.refuse(forms, "%q names no resource or stack", side)
		}
	}
	if mp.isOfStacks() == strings.ContainsAny(mp.to, "./") {
		return mp, mp.refuse(forms, "one side is a stack, and the other a resource")
	}
	mp.from, mp.to = strings.TrimPrefix(mp.from, "/"), strings.TrimPrefix(mp.to, "/")
	return mp, nil
}

// parseMappings gives the well-formed ones, even beside an error.
func parseMappings(pairs events.Pairs) ([]mapping, error) {
	var all []mapping
	var errs []error
	for _, from := range value.Keys(pairs) {
		mp, err := parseMapping(from, pairs[from])
		if err == nil {
			all = append(all, mp)
		}
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}

// OtherStacks lists the top-level stacks that the request names as sources, and that the app does not have in its account.
// A name is tried in each region that it could move within, so some may have no state.
func OtherStacks(request events.Request, app *plan.App) []state.ID {
	var ids []state.ID
	add := func(name, region string) {
		if id := (state.ID{Name: name, Region: region}).Root(); app.Stack(id) == nil && stackOrResource.MatchString(name) {
			ids = append(ids, id)
		}
	}
	for _, name := range request.AdditionalStackName {
		for _, s := range app.Share {
			add(name, app.ID(s).Region)
		}
	}
	mappings, _ := parseMappings(request.Move) // Match reports that
	selected := newDirectory(app, app.Share)
	for _, mp := range mappings {
		for _, to := range selected.destinations(mp) {
			if name := sourceStack(mp, app); name != "" {
				add(name, to.Stack.Region)
			}
		}
	}
	slices.SortFunc(ids, state.ID.Compare)
	return slices.Compact(ids)
}

// sourceStack is the stack that a mapping's source names, if any. A path names one only if it does not begin with a construct of the app.
func sourceStack(mp mapping, app *plan.App) string {
	if !isPath(mp.from) {
		stack, _ := splitSide(mp.from)
		return stack
	}
	first, _, _ := strings.Cut(mp.from, "/")
	if slices.ContainsFunc(app.Assembly.Stacks, func(s *assembly.Stack) bool { return slices.Contains(strings.Split(s.DisplayPath, "/"), first) }) {
		return ""
	}
	return first
}

// directory finds what a mapping's destination names among some stacks of the app.
type directory struct {
	app    *plan.App
	stacks []*assembly.Stack
	byName map[string][]*assembly.Stack
	byPath map[string][]declaredAt // made on first use
}

type declaredAt struct {
	account string
	plan.Owner
}

func newDirectory(app *plan.App, stacks []*assembly.Stack) *directory {
	d := &directory{app: app, stacks: stacks, byName: map[string][]*assembly.Stack{}}
	for _, s := range stacks {
		d.byName[s.Name] = append(d.byName[s.Name], s)
	}
	return d
}

// destinations lists the places that a mapping may lead to. Unless it gives a path, only their top-level stacks are known to exist.
func (d *directory) destinations(mp mapping) []plan.Owner {
	var found []declaredAt
	if isPath(mp.to) {
		found = d.paths()[mp.to]
	} else {
		stack, logicalID := splitSide(mp.to)
		for _, s := range d.byName[state.ID{Name: stack}.Root().Name] {
			id := state.ID{Name: stack, Region: d.app.ID(s).Region}
			found = append(found, declaredAt{d.app.AccountOf(s), plan.Owner{Stack: id, LogicalID: logicalID}})
		}
	}
	var covered []plan.Owner
	for _, place := range found {
		if mp.covers(place.account, place.Stack.Region) {
			covered = append(covered, place.Owner)
		}
	}
	return covered
}

func (d *directory) paths() map[string][]declaredAt {
	if d.byPath != nil {
		return d.byPath
	}
	d.byPath = map[string][]declaredAt{}
	for _, s := range d.stacks {
		account, root := d.app.AccountOf(s), d.app.ID(s)
		index := d.app.In(account).Paths(map[state.ID]state.Tree{root: nil})
		for _, stack := range value.Keys(index) {
			for _, logicalID := range value.Keys(index[stack]) {
				at := plan.Owner{Stack: state.ID{Name: stack, Region: root.Region}, LogicalID: logicalID}
				for _, name := range pathsOf(at, index[stack][logicalID]) {
					d.byPath[name] = append(d.byPath[name], declaredAt{account, at})
				}
			}
		}
	}
	return d.byPath
}

func pathsOf(at plan.Owner, whole string) []string {
	return slices.Compact(slices.Sorted(slices.Values(construct.Spellings(at.Stack.Name, at.LogicalID, whole))))
}
