package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// sighting is a resource as AWS has shown it. Properties is nil if it was not read.
type sighting struct {
	resource.Result
	route events.Route
	// schema is the type as Cloud Control's fallback knows it, and nil on the SDK route.
	schema *catalog.Type
}

// locate finds the resource: by the id given, else by CloudFormation's, else by its name.
func (f *finding) locate() (sighting, error) {
	id, given := f.stack.given[f.row.Key]
	if from := f.stack.source.Resource(f.LogicalID); !given && from.Type == f.Type {
		id = from.ID
	}
	if !f.form.Listed {
		return f.fallBack(id)
	}
	find := f.byName
	if id != "" {
		find = func() (resource.Result, error) { return f.byID(id, !given) }
	}
	live, err := find()
	return sighting{Result: live, route: events.SDK}, err
}

// fallBack reads a type that has no form of its own through Cloud Control.
func (f *finding) fallBack(id string) (sighting, error) {
	s := f.stack
	t := s.world.Type(s.id.Region, f.Type)
	unsupported := &miss{events.ImportUnsupported, "Cloud Control cannot read this type", ""}
	if f.form = t.Import(); t.Known && !t.CloudControl && !s.world.Leniency().AnyType {
		return sighting{}, f.onlyInWrapper(unsupported.reason)
	} else if id == "" {
		return sighting{}, f.notFound("its type is only found by id")
	}
	whole, err := t.CloudControlID(catalog.Instance{ID: id, Properties: t.WithImplied(f.props)}, s.app.Account, s.id.Region)
	if err != nil {
		return sighting{}, &miss{events.ImportFailed, fmt.Sprintf("%q is part of an identifier, and the template does not supply just the rest", id), f.pass(f.form.Form)}
	}
	live, err := s.world.Read(s.id, f.LogicalID, f.probe(whole, events.CloudControl))
	if errors.Is(lookup.Cause(err), resource.ErrUnreadable) {
		return sighting{}, unsupported
	}
	return sighting{live, events.CloudControl, t}, f.explain(whole, err)
}

// probe is a record by which to ask about the resource.
func (f *finding) probe(id string, route events.Route) *state.Record {
	return &state.Record{PhysicalID: id, Type: f.Type, ProvisionedBy: route, Properties: value.MapObject(f.props, func(leaf any) any {
		if !value.Known(leaf) {
			return nil
		}
		return leaf
	})}
}

// call asks a question that is not a provider's Read, and keeps secrets out of the answer.
func (f *finding) call(id string, method lookup.Method) (resource.Result, error) {
	s := f.stack
	request := s.world.Request(s.id, f.LogicalID, f.probe(id, events.SDK))
	request.Now = time.Now()
	return s.world.Call(s.ctx, method, request, false)
}

// direct reports whether the type's own service is asked, and not Cloud Control.
func (f *finding) direct() bool {
	_, traits := f.stack.world.Provider(f.probe("", events.SDK))
	return traits.Stepwise || traits.RunsUserCode || provider.Readers[f.Type] != nil
}

func (f *finding) unknown(properties []string) bool {
	return slices.ContainsFunc(properties, func(property string) bool { return !value.Known(f.props[property]) })
}

func (f *finding) accept(id string) string {
	return f.form.Accept(catalog.Instance{ID: id, Properties: f.props}, f.stack.world.Cloud.In(f.stack.id.Region).ARN)
}

func (f *finding) byID(given string, fromCloudFormation bool) (resource.Result, error) {
	in := catalog.Instance{ID: given, Properties: f.props}
	if reason := f.form.Declines(in); reason != "" {
		return resource.Result{}, f.notFound("%s", reason)
	}
	id := f.accept(given)
	derives := id == "" && f.form.Derives(fromCloudFormation)
	if derives {
		id = f.form.Derive(f.props)
	}
	switch {
	case id == "" && derives && !value.Known(f.props), f.form.ScopedID && f.unknown(f.form.Scope):
		return resource.Result{}, f.blocked()
	case id == "":
		return resource.Result{}, &miss{events.ImportFailed, f.quoted(given) + " is not of the form " + f.form.Form, f.pass(f.form.Suggests(in))}
	}
	live, err := f.read(id)
	// Without all its properties, a resource may be looked for in the wrong place.
	isAbsent := cloud.Missing(lookup.Cause(err)) && (f.form.Whole || value.Known(f.props))
	if err != nil && f.form.Unverified && !isAbsent {
		return f.unverified(id, err), nil
	}
	return live, f.explain(id, err)
}

func (f *finding) unverified(id string, err error) resource.Result {
	f.warn(fault.ImportUnverified, "Check the id. If it is wrong, import again with --force "+flag(f.row.Key, f.form.Form)+".",
		"it is recorded without having been read: %s", brief(err))
	return resource.Result{ID: id}
}

// read reads the resource of an accepted id, and gives the id to store.
func (f *finding) read(id string) (live resource.Result, err error) {
	s := f.stack
	switch reader := provider.Readers[f.Type]; {
	case reader != nil:
		return f.call(id, reader.Read)
	case f.direct():
		live, err = s.world.Read(s.id, f.LogicalID, f.probe(id, events.SDK))
		if errors.Is(lookup.Cause(err), resource.ErrUnreadable) {
			return resource.Result{ID: id}, nil
		}
		live.ID = cmp.Or(live.ID, id)
		return live, err
	}
	identifier := id
	if parts := strings.Split(id, "|"); len(parts) == len(f.form.Parts) {
		if identifier, err = f.identifierOf(parts); err != nil {
			return live, err
		}
	}
	if live, err = s.world.Read(s.id, f.LogicalID, f.probe(identifier, events.SDK)); err != nil {
		return live, err
	}
	read := catalog.Instance{ID: id, Properties: live.Properties, Attributes: live.Attributes}
	if f.form.Declines(read) != "" {
		return live, resource.ErrNotFound
	}
	live.ID = f.form.StoredID(read)
	return live, nil
}

// explain turns the error of a read into a row's outcome.
func (f *finding) explain(id string, err error) error {
	cause := lookup.Cause(err)
	switch {
	case err == nil:
		return nil
	case cloud.Missing(cause):
		return f.notFound("%s does not exist, or is being deleted", f.quoted(id))
	case !fault.Is(cause, fault.ResourceUnaddressable):
		if !f.form.Secret {
			f.knownID = id
		}
		return err
	case f.form.Mismatch != "" && value.Known(f.props):
		return f.notFound("%s", f.form.Mismatch)
	}
	next := fault.List(lookup.Shown(err), "")[0].Next
	if strings.Contains(next, "--resource") { // that advice is about a damaged record
		next = f.pass(f.form.Form)
	}
	return &miss{events.ImportFailed, brief(err), next}
}
