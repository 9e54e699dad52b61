package cloudcontrol

import (
	"slices"
	"strings"

	"github.com/wI2L/jsondiff"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// diff builds an update's JSON Patch.
//
// Cloud Control applies a patch to what it reads from the service, where lists may be in
// another order and write-only values are absent. So a changed property is written whole
// with "add", which holds whatever is there. Only removals, and properties with a part that
// must not be touched, are worked out against the live model. Beside the changes, the patch
// takes the rest of the model towards the template, as handlers are written for that.
type diff struct {
	facts *catalog.Type
	after value.Object
	keys  []string // the top-level properties to bring in line
	live  value.Object
	// replaces holds the properties whose create-only parts do change, for AWS to refuse.
	replaces []string
}

func newDiff(facts *catalog.Type, previous, desired value.Object, resend bool) *diff {
	before, after := facts.Coerce(previous), facts.Coerce(desired)
	d := &diff{facts: facts, after: after}
	if previous != nil {
		// A masked value is not known to have changed.
		d.replaces = slices.DeleteFunc(facts.Replaces(before, after), func(key string) bool { return masked(before[key]) })
	}
	d.keys = slices.DeleteFunc(value.Keys(before, after), func(key string) bool {
		switch unchanged := value.Equal(before[key], after[key]); {
		case whole(facts.ReadOnly, key):
			return true
		case whole(facts.CreateOnly, key):
			return !slices.Contains(d.replaces, key)
		case facts.SentOnce(key):
			return unchanged || previous == nil
		default:
			return unchanged && !resend
		}
	})
	return d
}

func masked(v any) bool { return value.Any(v, func(leaf any) bool { return leaf == value.Mask }) }

func whole(paths [][]string, key string) bool {
	return slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 1 && path[0] == key })
}

// pinned lists the paths inside a property that the patch must leave as they are.
func (d *diff) pinned(key string) [][]string {
	paths := d.facts.ReadOnly
	if !slices.Contains(d.replaces, key) {
		paths = slices.Concat(paths, d.facts.CreateOnly)
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path []string) bool { return len(path) == 1 || path[0] != key })
}

// unchanged lists the properties that go with any update, but for what the record holds only
// as a mask or a reference.
func (d *diff) unchanged() []string {
	keys := slices.Concat(d.facts.Resent(d.after), d.facts.Restated(d.after, d.live))
	return slices.DeleteFunc(keys, func(key string) bool {
		unresolved := value.Any(d.after[key], func(leaf any) bool {
			s, _ := leaf.(string)
			return value.HasReference(s)
		})
		return slices.Contains(d.keys, key) || masked(d.after[key]) || unresolved
	})
}

// patch is empty if nothing differs.
func (d *diff) patch() (jsondiff.Patch, error) {
	changes, err := d.operations(d.keys)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	unchanged := d.unchanged()
	restated, err := d.operations(unchanged)
	return slices.Concat(changes, restated, d.removals(slices.Concat(d.keys, unchanged))), err
}

// removals drops what the handler would refuse from the properties that are not written anyway.
func (d *diff) removals(written []string) jsondiff.Patch {
	var patch jsondiff.Patch
	for _, path := range d.facts.RefusedReadBacks(d.after, d.live) {
		if !slices.Contains(written, path[0]) {
			patch = append(patch, jsondiff.Operation{Type: jsondiff.OperationRemove, Path: "/" + strings.Join(path, "/")})
		}
	}
	return patch
}

var pointerEscape = strings.NewReplacer("~", "~0", "/", "~1")

func (d *diff) operations(keys []string) (jsondiff.Patch, error) {
	var patch jsondiff.Patch
	for _, key := range keys {
		pointer, live, want := "/"+pointerEscape.Replace(key), d.live[key], d.after[key]
		switch pinned := d.pinned(key); {
		case value.Equal(live, want):
		case want == nil:
			patch = append(patch, jsondiff.Operation{Type: jsondiff.OperationRemove, Path: pointer})
		case live == nil || len(pinned) == 0:
			// A pinned part that is write-only cannot be read, so adding it would count as a change.
			want = catalog.Omit(value.Object{key: want}, pinned)[key]
			patch = append(patch, jsondiff.Operation{Type: jsondiff.OperationAdd, Path: pointer, Value: want})
		default:
			inner, err := d.around(key, pinned)
			if err != nil {
				return nil, err
			}
			patch = append(patch, inner...)
		}
	}
	return patch, nil
}

// around patches one property as if its pinned parts were on neither side.
func (d *diff) around(key string, pinned [][]string) (jsondiff.Patch, error) {
	from := catalog.Omit(value.Object{key: d.live[key]}, pinned)
	to := catalog.Omit(value.Object{key: d.after[key]}, pinned)
	return jsondiff.Compare(from, to, jsondiff.UnmarshalFunc(value.Decode))
}
