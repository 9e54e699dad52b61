package compare

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// walker goes through what is wanted and what AWS holds, side by side. Each of its comparing methods notes what it finds,
// and gives the wanted value with the differences made.
type walker struct {
	Input
	notes
	secretPaths map[string]bool // dotted; where Sent has a secret
}

type notes struct {
	differences []Difference
	skipped     []events.NotCompared
	ignored     []string
}

// place is where the walk is.
type place struct {
	path []string
	// closed says that what is not wanted there, and is no default, is a difference. Otherwise it may be AWS's own doing.
	closed bool
	// plain says that it is in a policy or a tag.
	plain bool
	item  any // of the innermost list on the way
}

func (p place) at(key string) place {
	p.path = append(slices.Clip(p.path), key)
	return p
}

func (p place) String() string { return strings.Join(p.path, ".") }

func newWalker(in Input) *walker {
	w := &walker{Input: in, secretPaths: map[string]bool{}}
	w.Sent = withTagsInShape(in.Type, in.Sent)
	w.findSecrets(place{}, w.Sent)
	return w
}

// mark is how many notes there were at some time.
type mark struct{ differences, skipped, ignored int }

func (n *notes) mark() mark { return mark{len(n.differences), len(n.skipped), len(n.ignored)} }

func (n *notes) differsSince(m mark) bool { return len(n.differences) > m.differences }

func (n *notes) forget(since mark) {
	n.differences, n.skipped, n.ignored = n.differences[:since.differences], n.skipped[:since.skipped], n.ignored[:since.ignored]
}

func (n *notes) skip(path []string, why events.Blind) {
	n.skipped = append(n.skipped, events.NotCompared{Path: strings.Join(path, "."), Why: why})
}

// same compares without a note.
func (w *walker) same(at place, want, got any) bool {
	start := w.mark()
	defer w.forget(start)
	w.value(at, want, got)
	return !w.differsSince(start)
}

// differ notes a difference, unless it is another resource's doing or is ignored.
func (w *walker) differ(at place, want, got any) any {
	if w.excused(at, got) {
		return want
	}
	d := Difference{Path: at.path, Expected: want, Actual: w.shown(at, got)}
	if value.HasSecret(want) && !sameKind(want, got) { // the secret may be anywhere in it
		d.Actual = hidden(got)
	}
	if defaults := w.defaults(at); want == nil && len(defaults) > 0 {
		d.Default = defaults[0]
	}
	w.differences = append(w.differences, d)
	return d.Actual
}

func (w *walker) excused(at place, got any) bool {
	if claims := w.Type.PartClaims(w.Region, w.instance(), at.path, at.item, got); len(claims) > 0 {
		before := w.mark()
		if w.accountedFor(at.path, claims...) {
			if isKnown := w.mark() == before; isKnown {
				w.skip(at.path, events.BlindManaged)
			}
			return true
		}
	}
	return w.ignores(at.path)
}

// accountedFor reports whether a record has one of the claims. If that cannot be learnt, one may have, and that is noted.
func (w *walker) accountedFor(path []string, claims ...string) bool {
	if w.Claimed == nil {
		return false
	}
	claimed, err := w.Claimed(claims...)
	if err != nil {
		w.skip(path, events.BlindOwnerUnknown)
	}
	return claimed || err != nil
}

// ignores reports whether the team ignores a path that differs, and notes that.
func (w *walker) ignores(path []string) bool {
	for depth := range path {
		if w.Ignores != nil && w.Ignores(path[:depth+1]) {
			w.ignored = append(w.ignored, strings.Join(path, "."))
			return true
		}
	}
	return false
}
