package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudcontrol"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// byName finds a resource for which there is no id.
func (f *finding) byName() (resource.Result, error) {
	name, search := f.form.Name(f.props), f.form.Search
	switch {
	case search == catalog.NoSearch:
		return resource.Result{}, f.notFound("its type is only found by id")
	case search == catalog.Singular:
	case name == "" && f.unknown(f.form.NameProperties()), name != "" && f.unknown(f.form.Scope):
		return resource.Result{}, f.blocked()
	case name == "":
		return resource.Result{}, f.notFound("the template gives it no name to look for")
	case search == catalog.ByName:
		return f.byID(name, false)
	case search == catalog.ByListing || search == catalog.ByNameTag || !f.direct():
		return f.amongNamesakes(name)
	}
	var holder resource.Result
	var err error
	if search == catalog.ByProbe {
		p, _ := f.stack.world.Provider(f.probe("", events.SDK))
		holder, err = f.call("", p.Probe)
	}
	if err == nil {
		holder, err = f.read(holder.ID)
	}
	err = f.explain(name, err)
	f.knownID = ""
	return holder, err
}

// amongNamesakes gives the one live resource that has the name.
func (f *finding) amongNamesakes(name string) (resource.Result, error) {
	ids, err := f.list(func(ctx context.Context, r resource.Request) ([]string, error) {
		if searcher, ok := f.stack.world.Searcher(f.Type); ok && f.direct() {
			return searcher.Search(ctx, r, name)
		}
		return cloudcontrol.Search(ctx, r, nil, f.form.NameProperties(), func(model value.Object) bool { return f.form.Name(model) == name })
	})
	if err != nil {
		return resource.Result{}, err
	}
	var found []resource.Result
	var choices []string
	for _, id := range ids {
		live, err := f.read(id)
		switch {
		case cloud.Missing(lookup.Cause(err)):
			continue
		case err != nil && !f.form.ListingVerifies:
			return live, err
		case err != nil:
			live = f.unverified(id, err)
		}
		found, choices = append(found, live), append(choices, live.ID)
	}
	switch len(found) {
	case 0:
		return resource.Result{}, f.notFound("nothing of its kind is named %q", name)
	case 1:
		return found[0], nil
	}
	return resource.Result{}, &miss{events.ImportFailed, fmt.Sprintf("%d resources are named %q", len(found), name), f.pass(choices...)}
}

// list gives the ids that a search finds, sorted.
func (f *finding) list(search func(context.Context, resource.Request) ([]string, error)) (ids []string, err error) {
	_, err = f.call("", func(ctx context.Context, r resource.Request) (_ resource.Result, err error) {
		ids, err = search(ctx, r)
		return resource.Result{}, err
	})
	slices.Sort(ids)
	return ids, err
}

// identifierOf finds Cloud Control's identifier for the parts of a compound id.
func (f *finding) identifierOf(parts []string) (string, error) {
	last, parent := len(parts)-1, value.Object{}
	for i, part := range parts[:last] {
		parent[f.form.Parts[i]] = part
	}
	ids, err := f.list(func(ctx context.Context, r resource.Request) ([]string, error) {
		return cloudcontrol.Search(ctx, r, parent, f.form.Parts[last:], func(model value.Object) bool { return model[f.form.Parts[last]] == parts[last] })
	})
	if err != nil || len(ids) == 0 {
		return "", cmp.Or(err, resource.ErrNotFound)
	}
	return ids[0], nil
}
