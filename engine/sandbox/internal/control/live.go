package control

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	maxPolls  = 200
	pollPause = 10 * time.Millisecond
)

func (h *handler) request(in catalog.Instance) resource.Request {
	token, now := strings.ReplaceAll(uuid.NewString(), "-", ""), time.Now()
	return resource.Request{
		Cloud: h.cloud, Stack: "sandbox", LogicalID: h.kind() + token[:12], Type: h.Name, Token: token, Started: now, Now: now,
		ID: in.ID, Properties: h.sendable(in.Properties), Attributes: in.Attributes,
	}
}

// sendable leaves out the properties that the provider does not know at all. Of the others,
// it sends what it can.
func (h *handler) sendable(props value.Object) value.Object {
	return value.Without(props, slices.DeleteFunc(h.provider.Gaps(props), func(key string) bool {
		return len(h.provider.Gaps(value.Object{key: value.Unknown{}})) == 0
	})...)
}

// await calls a provider's method until it is done. An emulator needs no time, so the
// provider's clock runs ahead of ours.
func (h *handler) await(method func(context.Context, resource.Request) (resource.Result, error), r resource.Request) (catalog.Instance, error) {
	attributes := value.Object{}
	maps.Copy(attributes, r.Attributes)
	r.Attributes = attributes
	for range maxPolls {
		result, err := method(h.ctx, r)
		r.ID = cmp.Or(result.ID, r.ID)
		maps.Copy(r.Attributes, result.Attributes)
		if err != nil || result.Handle == "" {
			return catalog.Instance{ID: r.ID, Attributes: r.Attributes}, err
		}
		time.Sleep(pollPause)
		r.Handle, r.Now = result.Handle, r.Now.Add(max(result.RetryAfter, time.Second))
	}
	return catalog.Instance{ID: r.ID, Attributes: r.Attributes}, h.failure("NotStabilized", r.ID, "did not stabilize")
}

func (h *handler) createLive(props value.Object) (identifier string, err error) {
	probe := h.request(catalog.Instance{Properties: props})
	if holder, err := h.provider.Probe(h.ctx, probe); err == nil && holder.Foreign && !h.overwrites {
		return "", h.failure("AlreadyExists", holder.ID, "already exists")
	}
	request := h.request(catalog.Instance{Properties: props})
	request.Generated = true // so that it gets no owner's tag
	made, err := h.await(h.provider.Create, request)
	if made.Properties = props; err == nil {
		err = h.importDefinition(made)
	}
	if err != nil {
		if made.ID != "" {
			_, undo := h.await(h.provider.Delete, h.request(made))
			err = errors.Join(err, cloud.IgnoreMissing(undo))
		}
		return "", err
	}
	if identifier, err = h.CloudControlID(made, h.cloud.Account, h.cloud.Region); err != nil {
		return "", err
	}
	h.store.put(h.shelf(), record{Instance: made, identifier: identifier})
	return identifier, nil
}

// readLive gives what the backend holds, with what only the record does: the gaps and the
// write-only properties. Without a record, the identifier has to say where to look.
func (h *handler) readLive(identifier string, r record, recorded bool) (record, error) {
	addressing := value.Object{}
	if parts := strings.Split(identifier, "|"); len(parts) == len(h.Identifier) {
		for i, field := range h.Identifier {
			addressing[field] = parts[i]
		}
	}
	if !recorded {
		r = record{identifier: identifier, Instance: catalog.Instance{ID: h.StoredID(identifier), Properties: without(addressing, h.ReadOnly)}}
	}
	live, err := h.provider.Read(h.ctx, h.request(r.Instance))
	switch {
	case errors.Is(err, resource.ErrUnreadable):
		return r, nil
	case cloud.Missing(err):
		h.store.drop(h.shelf(), identifier)
		return r, h.failure("NotFound", identifier, "was not found")
	case err != nil:
		return r, err
	}
	kept := append(h.provider.Gaps(r.Properties), h.Identifier...)
	for _, path := range h.WriteOnly {
		kept = append(kept, path[0])
	}
	props := h.Coerce(value.MapObject(live.Properties, func(leaf any) any { return leaf }))
	for _, key := range kept {
		if v := r.Properties[key]; v != nil {
			props = value.With(props, v, key)
		}
	}
	maps.Copy(addressing, r.Attributes)
	maps.Copy(addressing, live.Attributes)
	r.Properties, r.Attributes = props, addressing
	return r, nil
}

func (h *handler) updateLive(r record, props value.Object) error {
	request := h.request(r.Instance)
	request.Previous, request.Properties = request.Properties, h.sendable(props)
	updated, err := h.await(h.provider.Update, request)
	if err == nil {
		updated.Properties = props
		h.store.put(h.shelf(), record{Instance: updated, identifier: r.identifier})
		err = h.importDefinition(updated)
	}
	return err
}

// importDefinition sends a REST API's OpenAPI document. Of all gaps, only this one makes
// things that other resources need: a deployment is refused without methods.
func (h *handler) importDefinition(api catalog.Instance) error {
	body := api.Properties["Body"]
	if api.Properties["BodyS3Location"] != nil { // an asset or a custom resource writes it, and a rehearsal has neither
		body = `{"openapi": "3.0.1", "info": {"title": "placeholder", "version": "1"},
			"paths": {"/placeholder": {"get": {"x-amazon-apigateway-integration": {"type": "http_proxy", "httpMethod": "GET", "uri": "https://sandbox.invalid"}}}}}`
	}
	if h.Name != "AWS::ApiGateway::RestApi" || body == nil {
		return nil
	}
	text, ok := body.(string)
	if !ok {
		text = value.JSON(body)
	}
	_, err := cloud.Client(h.cloud, apigateway.NewFromConfig).PutRestApi(h.ctx, &apigateway.PutRestApiInput{RestApiId: &api.ID, Body: []byte(text), Mode: "overwrite"})
	return err
}
