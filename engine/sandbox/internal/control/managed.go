package control

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Managed is a resource as the sandbox's CloudFormation holds it. Its Properties include a generated name.
type Managed struct {
	catalog.Instance
	Identifier string
}

// Manager works on the resources of one type in one region, also where Cloud Control does not serve the type.
type Manager struct {
	service *Service
	handler *handler
}

// Manage gives the manager of a bundled type.
func (s *Service) Manage(ctx context.Context, region, typ string) Manager {
	return Manager{s, &handler{ctx: ctx, Type: catalog.Lookup(typ), store: &s.Store, cloud: s.Cloud.In(region), provider: s.Providers[typ]}}
}

func managed(r record) Managed {
	if r.ID == "" {
		r.ID = r.identifier
	}
	return Managed{r.Instance, r.identifier}
}

// Create makes a resource. Unless it may overwrite, it fails where another holds the place.
func (m Manager) Create(stack, logicalID string, props value.Object, overwrite bool) (Managed, error) {
	m.service.work.Lock()
	defer m.service.work.Unlock()
	h := m.handler
	props = h.Coerce(props)
	if name := h.GenerateName(stack, logicalID, rand.Text()[:12], props); name != "" {
		props = value.With(props, name, h.NamePath()...)
	}
	if h.overwrites = overwrite; !overwrite {
		if err := h.checkVacant(props); err != nil {
			return Managed{}, err
		}
	}
	identifier, err := h.createFrom(props)
	if err != nil {
		return Managed{}, err
	}
	r, _ := h.store.get(h.shelf(), identifier)
	return managed(r), nil
}

// checkVacant looks where a create would not fail by itself.
func (h *handler) checkVacant(props value.Object) error {
	if h.provider == nil {
		for _, other := range h.store.all(h.shelf()) {
			if h.Collides(props, other.Properties) {
				return h.failure("AlreadyExists", other.identifier, "already exists")
			}
		}
	}
	upserter, upserts := h.provider.(resource.Upserter)
	if !upserts {
		return nil
	}
	found, err := upserter.Occupants(h.ctx, h.request(catalog.Instance{Properties: props}))
	for _, place := range value.Keys(found.Occupants) {
		if found.Occupants[place] != "" {
			return failure{"AlreadyExists", place + " already exists"}
		}
	}
	return cloud.IgnoreMissing(err)
}

// Read finds a resource by Cloud Control's identifier.
func (m Manager) Read(identifier string) (Managed, error) {
	m.service.work.Lock()
	defer m.service.work.Unlock()
	r, err := m.handler.read(identifier)
	return managed(r), err
}

// All gives the resources that were made here or through Cloud Control, as they were last written.
func (m Manager) All() (all []Managed) {
	for _, r := range m.handler.store.all(m.handler.shelf()) {
		all = append(all, managed(r))
	}
	return all
}

// Update takes a resource from its Properties to these. A name that they leave out stays.
func (m Manager) Update(was Managed, props value.Object) (Managed, error) {
	m.service.work.Lock()
	defer m.service.work.Unlock()
	h := m.handler
	props = h.Coerce(props)
	if path := h.NamePath(); path != nil && value.Get(props, path...) == nil && value.Get(was.Properties, path...) != nil {
		props = value.With(props, value.Get(was.Properties, path...), path...)
	}
	if h.provider != nil {
		err := h.updateLive(record{Instance: was.Instance, identifier: was.Identifier}, props)
		r, _ := h.store.get(h.shelf(), was.Identifier)
		return managed(r), err
	}
	r, err := h.read(was.Identifier)
	if err != nil {
		return was, err
	}
	kept := value.Without(r.Properties, slices.Collect(maps.Keys(was.Properties))...)
	r.Properties = value.Object{}
	maps.Copy(r.Properties, kept)
	maps.Copy(r.Properties, h.WithImplied(props))
	h.store.put(h.shelf(), r)
	return managed(r), nil
}

// Delete removes a resource. One that is gone already counts as deleted.
func (m Manager) Delete(was Managed) error {
	m.service.work.Lock()
	defer m.service.work.Unlock()
	h := m.handler
	if h.provider != nil {
		if _, err := h.await(h.provider.Delete, h.request(was.Instance)); cloud.IgnoreMissing(err) != nil {
			return err
		}
	}
	h.forget(was.Identifier)
	return nil
}
