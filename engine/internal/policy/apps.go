package policy

import (
	"slices"

	"github.com/stackrun/stackrun/events"
)

// App says where some apps may deploy, and in which order.
type App struct {
	Names []string // patterns
	// Accounts has the ids of all accounts that they may deploy to. With none, that is the pipeline's own.
	Accounts []string
	// Waves, if there are any, are how each of their deploys must go.
	Waves []events.Wave
}

// App gives the first entry that matches an app, or the zero App.
func (p Policy) App(name string) App {
	if i := slices.IndexFunc(p.Apps, func(a App) bool { return Matches(a.Names, name) }); i >= 0 {
		return p.Apps[i]
	}
	return App{}
}

// Accounts lists, sorted, those that some app may deploy to by name.
func (p Policy) Accounts() []string {
	var all []string
	for _, app := range p.Apps {
		all = append(all, app.Accounts...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
