// Package compare says how what AWS holds of one resource differs from what was sent to it. It reads nothing itself.
package compare

import (
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Result is how a resource differs.
type Result struct {
	// Expected is what AWS should hold: what was sent, and the baseline's value wherever AWS has left that.
	// Actual is Expected with each difference made, in the template's shape. So an update from Actual to Expected undoes
	// the drift and nothing else. It has no default, nothing ignored and nothing that another record stands for.
	// What may be a secret is value.Hidden in it.
	Expected, Actual value.Object
	// Keys are the top-level properties in which the two differ, sorted.
	Keys        []string
	Differences []Difference
	// Members hang on the resource, and no record stands for them.
	Members     []resource.Member
	NotCompared []events.NotCompared
	// Ignored has the dotted paths, and the types of members, that differ and that the team ignores.
	Ignored []string
}

// Difference is one place that differs. Either side may be nil.
type Difference struct {
	// Path has "*" for an item of a list, and a tag's key for a tag.
	Path             []string
	Expected, Actual any
}

// Drifted reports whether anything differs.
func (r Result) Drifted() bool { return len(r.Keys)+len(r.Members) > 0 }
