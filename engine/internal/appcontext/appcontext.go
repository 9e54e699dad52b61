// Package appcontext answers the context lookups of a CDK app, from AWS or with stand-ins, and keeps the answers in
// cdk.context.json. Values have the shapes that the CDK CLI gives them, as the two share that file.
//
// Only the CLI links it: a pipeline never runs an app.
package appcontext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// Reach gives a session that may read an account's region. An empty account or region is the caller's.
type Reach func(ctx context.Context, account, region string) (*cloud.Session, error)

// query has the props that all lookups share.
type query struct {
	Account, Region             string
	DummyValue                  json.RawMessage
	IgnoreErrorOnMissingContext bool
}

func (q query) hasDummy() bool { return q.DummyValue != nil }

// absent is the error of a thing that does not exist, which the app may have asked to be spared.
type absent struct{ error }

// provider answers one kind of lookup. Its results are encoded as JSON.
type provider struct {
	find    func(context.Context, *cloud.Session, json.RawMessage) (any, error)
	standIn func(json.RawMessage) (any, error)
}

// serve makes a provider of functions that take the props as Q and give a V.
func serve[Q, V any](find func(context.Context, *cloud.Session, Q) (V, error), standIn func(Q) V) provider {
	return provider{
		find: func(ctx context.Context, s *cloud.Session, props json.RawMessage) (any, error) {
			q, err := decodeProps[Q](props)
			if err != nil {
				return nil, err
			}
			return find(ctx, s, q)
		},
		standIn: func(props json.RawMessage) (any, error) {
			q, err := decodeProps[Q](props)
			if err != nil {
				return nil, err
			}
			return standIn(q), nil
		},
	}
}

func decodeProps[Q any](props json.RawMessage) (q Q, err error) {
	if err := json.Unmarshal(props, &q); err != nil {
		return q, fmt.Errorf("its props are malformed: %w", err)
	}
	return q, nil
}

var providers = map[string]provider{
	"availability-zones":                  serve(findZones, standInZones),
	"endpoint-service-availability-zones": serve(findEndpointZones, standInEndpointZones),
	"ami":                                 serve(findImage, standInImage),
	"security-group":                      serve(findSecurityGroup, standInSecurityGroup),
	"vpc-provider":                        serve(findVPC, standInVPC),
	"hosted-zone":                         serve(findHostedZone, standInHostedZone),
	"ssm":                                 serve(findParameter, standInParameter),
	"key-provider":                        serve(findKey, standInKey),
	"load-balancer":                       serve(findBalancer, standInBalancer),
	"load-balancer-listener":              serve(findListener, standInListener),
	"cc-api-provider":                     serve(findResources, standInResources),
}

func unknownProvider(name string) error {
	return fmt.Errorf("stackrun has no context provider %q, and loads no plugin; put the value into %s", name, File)
}

// Find asks AWS.
func Find(ctx context.Context, reach Reach, l assembly.Lookup) (json.RawMessage, error) {
	p, known := providers[l.Provider]
	if !known {
		return nil, unknownProvider(l.Provider)
	}
	q, err := decodeProps[query](l.Props)
	if err != nil {
		return nil, err
	}
	session, err := reach(ctx, q.Account, q.Region)
	if err != nil {
		return nil, err
	}
	found, err := p.find(ctx, session, l.Props)
	if _, isAbsent := errors.AsType[absent](err); isAbsent && q.IgnoreErrorOnMissingContext && q.hasDummy() {
		return q.DummyValue, nil
	}
	if err != nil {
		return nil, err
	}
	return encode(found)
}

// StandIn makes an answer up. A plugin's is the app's own dummy value.
func StandIn(l assembly.Lookup) (json.RawMessage, error) {
	p, known := providers[l.Provider]
	if !known {
		if q, _ := decodeProps[query](l.Props); q.hasDummy() { // malformed props have none
			return q.DummyValue, nil
		}
		return nil, unknownProvider(l.Provider)
	}
	made, err := p.standIn(l.Props)
	if err != nil {
		return nil, err
	}
	return encode(made)
}

// Failure is the value by which an app learns that a lookup has failed. Neither CLI saves such a value.
func Failure(l assembly.Lookup, reason string) json.RawMessage {
	failure, _ := encode(map[string]any{"$providerError": l.Failure(reason), "$dontSaveContext": true}) // it always encodes
	return failure
}

// only gives the one thing that a search has found. What is its plural name.
func only[T any](found []T, what string) (one T, err error) {
	switch len(found) {
	case 0:
		return one, fmt.Errorf("no %s match, and exactly one must", what)
	case 1:
		return found[0], nil
	}
	return one, fmt.Errorf("%d %s match, and exactly one must; narrow the search", len(found), what)
}

// paginator is one of the SDK's.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// gather reads all pages, also past an empty one.
func gather[Page, Options, T any](ctx context.Context, pages paginator[Page, Options], items func(Page) []T) ([]T, error) {
	var all []T
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// list is never null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }
