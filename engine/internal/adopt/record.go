package adopt

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/drift"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// newRecord is the record that a deploy would have left, had it made the resource.
func (f *finding) newRecord(live sighting) *state.Record {
	s := f.stack
	props, unresolved := resolved(f.props, live.Properties)
	old := s.was.Resources[f.LogicalID]
	if !old.Same(&state.Record{Type: f.Type, PhysicalID: live.ID, Properties: props, Attributes: live.Attributes}) {
		old = nil
	}
	r := plan.Desired(f.Resource, props, f.dependencies(), old)
	r.PhysicalID, r.ProvisionedBy, r.Attributes = live.ID, live.route, f.attributes(live, r.Attributes)
	r.Observed, r.BaselineRefused, r.BaselineRefusalReason = nil, false, ""
	r.Own.Incomplete, r.Own.Attempted, r.Own.Withheld = false, nil, nil
	r.Own.StackTags, r.Own.Differing = s.unit.Tags, nil
	// The name that it has stands in for a generated one, so that a template may spell it out later.
	name, hasName := value.Get(live.Properties, f.t.NamePath()...).(string)
	if hasName && f.t.UniqueName() && f.t.GenerateName(s.id.Name, f.LogicalID, "", props) != "" {
		r.Own.GeneratedName = name
	}

	switch {
	case len(unresolved) > 0: // what is not known may be a secret, and AWS's answer may hold it anywhere
		r.BaselineRefused, r.BaselineRefusalReason = true, "incomplete-resolution"
		f.warn(fault.ImportUnresolved, "Read the next deploy's plan: it may change or replace this resource.",
			"%s could not be worked out, for lack of %s", strings.Join(unresolved, ", "), f.needs())
	case live.Properties != nil:
		observed := drift.Observe(s.world, r, live.Properties)
		r = f.withDifferences(r, live.Properties)
		r.Observed = observed
	}
	if provider.Readers[f.Type] != nil {
		f.warn(fault.ImportUnmanagedType, "Give it a Retain policy.",
			"it can be referred to, but stackrun cannot update or delete a %s", f.Type)
	}
	return r
}

func (f *finding) dependencies() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.DependsOn, f.Reads))))
}

// resolved fills in what the template leaves unknown with what AWS holds, so that the next deploy
// compares against the truth. That goes to the vault, as it may be a secret. It names the properties concerned.
func resolved(props, live value.Object) (out value.Object, unresolved []string) {
	out = value.Object{}
	for _, key := range value.Keys(props) {
		v := props[key]
		if !value.Known(v) {
			unresolved = append(unresolved, key)
			v = filled(v, live[key])
		}
		if !value.Known(v) { // the two have different shapes
			v = hideLeaves(live[key])
		}
		if v != nil {
			out[key] = v
		}
	}
	return out, unresolved
}

// filled has what AWS holds in each unknown place of a value, as far as the two have one shape.
func filled(v, live any) any {
	switch v := v.(type) {
	case value.Unknown:
		if live != nil {
			return hideLeaves(live)
		}
	case value.Object:
		out := value.Object{}
		for key, item := range v {
			out[key] = filled(item, value.Get(live, key))
		}
		return out
	case []any:
		if items, _ := live.([]any); len(items) == len(v) {
			out := make([]any, len(v))
			for i, item := range v {
				out[i] = filled(item, items[i])
			}
			return out
		}
	}
	return v
}

func hideLeaves(v any) any {
	return value.Map(v, func(leaf any) any {
		if leaf == nil || value.HasSecret(leaf) {
			return leaf
		}
		return value.Hide(leaf)
	})
}

// attributes are those of the read, or else the stored ones of the same resource. A mask never replaces a value.
func (f *finding) attributes(live sighting, stored value.Object) value.Object {
	out := value.Object{}
	for name, v := range live.Attributes {
		if v != nil && v != "" {
			out[name] = v
		}
	}
	if len(out) == 0 && len(stored) > 0 {
		return stored
	}
	var masks []string
	switch {
	case live.schema == nil:
		masks = f.form.Unreadable
	case !live.schema.Known:
		masks = value.Keys(out)
		f.warn(fault.ImportMasked,
			"Allow cloudformation:DescribeType, and import it again with --force "+f.again(catalog.Instance{ID: live.ID})+".",
			"all its attributes are masked, as the schema of %s could not be read", f.Type)
	default:
		roots := map[string]bool{}
		for name := range out {
			root, _, _ := strings.Cut(name, ".")
			roots[root] = true
		}
		masks = slices.DeleteFunc(value.Keys(live.Properties), func(key string) bool { return roots[key] })
	}
	for _, name := range masks {
		out[name] = value.Mask
		if stored[name] != nil {
			out[name] = stored[name]
		}
	}
	return out
}

// awaitData has the next deploy update a custom resource whose attributes are read. Only its handler has them.
func (f *finding) awaitData() {
	if f.t.Custom && f.record != nil && f.attributeWanted.Load() {
		f.record = f.record.AsIncomplete()
		f.warn(fault.ImportDataPending, "",
			"the template reads its attributes, so the next deploy sends its handler an Update to learn them")
	}
}
