package control

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// handler serves one call about one type in one region.
type handler struct {
	*catalog.Type
	ctx      context.Context
	store    *Store
	cloud    *cloud.Session
	provider resource.Provider // nil if the resource is only a model
	// overwrites lets a create take the place of what exists.
	overwrites bool
}

func (h *handler) shelf() shelf { return shelfOf(h.cloud.Region, h.Name) }

// identifier accepts both forms: the parts joined, and a JSON object of them.
func (h *handler) identifier(given string) string {
	var fields value.Object
	if value.Decode([]byte(given), &fields) != nil || fields == nil {
		return given
	}
	return h.identify(fields)
}

func (h *handler) identify(model value.Object) string {
	parts := make([]string, len(h.Identifier))
	for i, field := range h.Identifier {
		parts[i], _ = value.Text(value.Get(model, strings.Split(field, ".")...))
	}
	return strings.Join(parts, "|")
}

func (h *handler) failure(code, identifier, what string) error {
	return failure{code, fmt.Sprintf("Resource of type '%s' with identifier '%s' %s.", h.Name, identifier, what)}
}

func (h *handler) create(desired string) (identifier string, err error) {
	var props value.Object
	if err := value.Decode([]byte(desired), &props); err != nil || props == nil {
		return "", refuse("ValidationException", "The desired state is not a JSON object")
	}
	return h.createFrom(props)
}

func (h *handler) createFrom(props value.Object) (identifier string, err error) {
	if err := h.validate(props); err != nil {
		return "", err
	}
	if name := h.GenerateName("sandbox", h.kind(), strings.ToLower(rand.Text()[:12]), props); name != "" {
		props = value.With(props, name, h.NamePath()...)
	}
	if h.provider != nil {
		return h.createLive(props)
	}
	props = h.WithImplied(props)
	r := record{Instance: catalog.Instance{Properties: props, Attributes: h.invent(props)}, incarnation: rand.Text()}
	r.identifier = h.identify(model(r))
	if _, taken := h.store.get(h.shelf(), r.identifier); taken && !h.overwrites && !h.isRegionalSetting(props) {
		return r.identifier, h.failure("AlreadyExists", r.identifier, "already exists")
	}
	if h.UniqueName() && !slices.Contains(h.Identifier, strings.Join(h.NamePath(), ".")) {
		for _, other := range h.store.all(h.shelf()) {
			if h.Collides(props, other.Properties) {
				return "", h.failure("AlreadyExists", other.identifier, "already exists")
			}
		}
	}
	h.store.put(h.shelf(), r)
	return r.identifier, nil
}

// isRegionalSetting reports whether a region has just one such resource, which each create overwrites.
func (h *handler) isRegionalSetting(props value.Object) bool {
	return slices.ContainsFunc(h.Things(h.cloud.Region, catalog.Instance{Properties: props}), func(thing catalog.Thing) bool {
		return thing.Overwritten && thing.Sharing == catalog.Anywhere
	})
}

func (h *handler) validate(props value.Object) error {
	for _, key := range h.Required {
		if props[key] == nil && h.CloudControl {
			return refuse("ValidationException", "Model validation failed (#: required key [%s] not found)", key)
		}
	}
	return nil
}

func (h *handler) read(identifier string) (record, error) {
	r, found := h.store.get(h.shelf(), identifier)
	if h.provider != nil {
		return h.readLive(identifier, r, found)
	}
	if !found {
		return r, h.failure("NotFound", identifier, "was not found")
	}
	return r, nil
}

// visible is what a reader gets: all but the write-only properties.
func (h *handler) visible(r record) value.Object { return without(model(r), h.WriteOnly) }

func (h *handler) describe(r record) value.Object {
	return value.Object{"Identifier": r.identifier, "Properties": string(wire.Marshal(h.visible(r)))}
}

// list knows the resources that Cloud Control has created or updated.
func (h *handler) list(filter string) ([]value.Object, error) {
	var wanted value.Object
	if err := value.Decode([]byte(filter), &wanted); filter != "" && err != nil {
		return nil, refuse("ValidationException", "The resource model is not a JSON object")
	}
	records, descriptions := h.store.all(h.shelf()), []value.Object{}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.identifier, b.identifier) })
	for _, r := range records {
		live, err := h.read(r.identifier)
		if err != nil && errorCode(err) != "NotFound" {
			return nil, err
		}
		if err == nil && !slices.ContainsFunc(value.Keys(wanted), func(key string) bool { return !value.Alike(wanted[key], model(live)[key]) }) {
			descriptions = append(descriptions, h.describe(live))
		}
	}
	return descriptions, nil
}

func (h *handler) update(identifier, patch string) error {
	r, err := h.read(identifier)
	if err != nil && errorCode(err) == "NotFound" {
		return refuse("ResourceNotFoundException", "%v", err)
	} else if err != nil {
		return err
	}
	props, err := h.patched(r, patch)
	if err != nil {
		return err
	}
	if h.provider != nil {
		return h.updateLive(r, props)
	}
	r.Properties = props
	h.store.put(h.shelf(), r)
	return nil
}

// patched applies a patch to what a reader sees, as AWS does: a write-only property that
// it does not add again is lost, unless that is create-only too.
func (h *handler) patched(r record, document string) (value.Object, error) {
	patch, err := jsonpatch.DecodePatch([]byte(document))
	if err != nil {
		return nil, refuse("ValidationException", "The patch document is not valid: %v", err)
	}
	// A provider's Read omits some of what AWS's handlers would report.
	options := jsonpatch.NewApplyOptions()
	options.AllowMissingPathOnRemove, options.EnsurePathExistsOnAdd = h.provider != nil, h.provider != nil
	before := h.visible(r)
	var after value.Object
	result, err := patch.ApplyWithOptions(wire.Marshal(before), options)
	if err != nil || value.Decode(result, &after) != nil {
		return nil, refuse("ValidationException", "The patch does not apply to the resource: %v", err)
	}
	for _, path := range h.CreateOnly {
		if !value.Alike(at(before, path), at(after, path)) {
			return nil, refuse("NotUpdatableException", "Invalid patch update: createOnlyProperties [/properties/%s] cannot be updated", strings.Join(path, "/"))
		}
	}
	for _, path := range h.ReadOnly {
		if len(path) == 1 && !value.Equal(before[path[0]], after[path[0]]) {
			return nil, refuse("ValidationException", "Invalid patch update: readOnlyProperties [/properties/%s] cannot be updated", path[0])
		}
	}
	changed := value.ChangedKeys(before, after)
	for _, path := range h.WriteOnly {
		if !slices.ContainsFunc(h.CreateOnly, func(p []string) bool { return len(p) <= len(path) && slices.Equal(p, path[:len(p)]) }) &&
			at(r.Properties, path) != nil {
			changed = append(changed, path[0])
		}
	}
	props, writable := value.Object{}, without(after, h.ReadOnly)
	maps.Copy(props, r.Properties)
	for _, key := range changed {
		if props[key] = writable[key]; props[key] == nil {
			delete(props, key)
		}
	}
	return props, nil
}

func (h *handler) remove(identifier string) error {
	r, err := h.read(identifier)
	if err == nil && h.provider != nil {
		_, err = h.await(h.provider.Delete, h.request(r.Instance))
	}
	if err == nil {
		h.forget(identifier)
	}
	return err
}

// forget drops a deleted resource's model, and those of the resources that AWS deletes with it.
func (h *handler) forget(identifier string) {
	h.store.drop(h.shelf(), identifier)
	if h.Name == "AWS::ApiGateway::RestApi" {
		h.store.Cascade(h.shelf().region, "ApiGateway", "RestApiId", identifier)
	}
}

func (h *handler) kind() string { return h.Name[strings.LastIndex(h.Name, ":")+1:] }

// model is the properties, with the attributes wherever they have no value.
func model(r record) value.Object {
	out := value.Object{}
	maps.Copy(out, r.Properties)
	for _, name := range value.Keys(r.Attributes) {
		if path := strings.Split(name, "."); value.Get(out, path...) == nil {
			out = value.With(out, value.Unhide(r.Attributes[name]), path...)
		}
	}
	return out
}

// at is the value at a path, in which "*" gathers from each item of a list.
func at(v any, path []string) any {
	if len(path) == 0 {
		return v
	}
	if path[0] != "*" {
		return at(value.Get(v, path[0]), path[1:])
	}
	var found []any
	items, _ := v.([]any)
	for _, item := range items {
		if inner := at(item, path[1:]); inner != nil {
			found = append(found, inner)
		}
	}
	if found == nil {
		return nil
	}
	return found
}

// without is a copy of o that lacks the paths.
func without(o value.Object, paths [][]string) value.Object {
	out := value.MapObject(o, func(leaf any) any { return leaf })
	for _, path := range paths {
		erase(out, path)
	}
	return out
}

func erase(v any, path []string) {
	switch v := v.(type) {
	case value.Object:
		if len(path) == 1 {
			delete(v, path[0])
		} else {
			erase(v[path[0]], path[1:])
		}
	case []any:
		for _, item := range v {
			if path[0] == "*" && len(path) > 1 {
				erase(item, path[1:])
			}
		}
	}
}
