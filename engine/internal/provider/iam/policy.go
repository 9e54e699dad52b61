package iam

import (
	"context"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// policy is an inline policy, of which each holder has its own copy.
type policy struct {
	holders
	inlinePolicy
}

func policyResult(name string) resource.Result {
	return resource.Result{ID: name, Attributes: value.Object{"Id": name, "PolicyName": name}}
}

func createPolicy(ctx context.Context, c *kit.Call[policy]) (result resource.Result, err error) {
	all := c.New.principals(c.Cloud)
	if len(all) == 0 {
		return result, resource.Invalid("an inline policy needs at least one of Roles, Users and Groups")
	}
	for _, p := range all {
		if err := p.put(ctx, c.New.PolicyName, c.New.PolicyDocument); err != nil {
			return result, err
		}
		result = policyResult(c.New.PolicyName)
	}
	return result, nil
}

// storedName is the name that the holders know the recorded policy by. That is its id,
// unless the record was imported under the opaque id that CloudFormation gave it.
func storedName(ctx context.Context, r resource.Request, recorded policy) (string, error) {
	if recorded.PolicyName == "" || recorded.PolicyName == r.ID || r.Attributes["PolicyName"] == r.ID {
		return r.ID, nil
	}
	for _, p := range recorded.principals(r.Cloud) {
		if doc, err := p.get(ctx, r.ID); err != nil || doc != "" {
			return r.ID, err
		}
	}
	return recorded.PolicyName, nil
}

// placement is one holder's copy of a policy.
type placement struct {
	principal
	policy string
}

func placements(s *cloud.Session, h holders, name string) []placement {
	var all []placement
	for _, p := range h.principals(s) {
		all = append(all, placement{p, name})
	}
	return all
}

func updatePolicy(ctx context.Context, c *kit.Call[policy]) (resource.Result, error) {
	was, err := storedName(ctx, c.Request, c.Old)
	if err != nil {
		return resource.Result{}, err
	}
	name := was
	if c.Previous != nil && c.New.PolicyName != "" && !strings.EqualFold(c.New.PolicyName, c.Old.PolicyName) {
		name = c.New.PolicyName
	}
	old, desired := placements(c.Cloud, c.Old.holders, was), placements(c.Cloud, c.New.holders, name)
	for _, p := range desired {
		if c.Previous != nil && !slices.Contains(old, p) {
			if err := checkVacant(ctx, c, p); err != nil {
				return resource.Result{}, err
			}
		}
	}
	err = relink(old, desired, c.Resend || c.Changed("PolicyDocument"),
		func(p placement) error { return p.put(ctx, p.policy, c.New.PolicyDocument) },
		func(p placement) error { return p.drop(ctx, p.policy) })
	if err != nil {
		return resource.Result{}, err
	}
	return policyResult(name), nil
}

// checkVacant refuses to overwrite a policy that no earlier attempt can have written.
func checkVacant(ctx context.Context, c *kit.Call[policy], p placement) error {
	doc, err := p.get(ctx, p.policy)
	if err != nil || doc == "" || sameDocument(doc, c.New.PolicyDocument) || sameDocument(doc, c.Old.PolicyDocument) {
		return err
	}
	return fault.New(fault.NameTaken, "Choose another PolicyName, or remove that policy.",
		"%s %s already has an inline policy named %s that is not this one", p.kind, p.name, p.policy)
}

func deletePolicy(ctx context.Context, c *kit.Call[policy]) (resource.Result, error) {
	if err := kit.Bind(c.Properties, new(holders)); err != nil {
		return resource.Result{}, resource.Unaddressable("the record of inline policy %s does not say who holds it", c.ID)
	}
	name, err := storedName(ctx, c.Request, c.New)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, kit.RemoveEach(c.New.principals(c.Cloud), func(p principal) error { return p.drop(ctx, name) })
}

// livePolicy gathers the copies. If any differs from the declared document, it shows that one.
func livePolicy(ctx context.Context, c *kit.Call[policy], name string) (policy, error) {
	live := policy{inlinePolicy: inlinePolicy{PolicyName: name}}
	for _, p := range c.New.principals(c.Cloud) {
		doc, err := p.get(ctx, name)
		if err != nil {
			return live, err
		}
		if doc == "" {
			continue
		}
		live.add(p)
		if live.PolicyDocument == "" || !sameDocument(doc, c.New.PolicyDocument) {
			live.PolicyDocument = doc
		}
	}
	if live.PolicyDocument == "" {
		return live, resource.ErrNotFound
	}
	return live, nil
}

func readPolicy(ctx context.Context, c *kit.Call[policy]) (resource.Result, error) {
	name, err := storedName(ctx, c.Request, c.New)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := livePolicy(ctx, c, name)
	result := policyResult(name)
	result.Properties = kit.Unbind(live)
	return result, err
}

func findPolicy(ctx context.Context, c *kit.Call[policy]) (resource.Result, error) {
	live, err := livePolicy(ctx, c, c.New.PolicyName)
	if err != nil {
		return resource.Result{}, err
	}
	result := policyResult(live.PolicyName)
	result.Foreign = c.Probe || !c.Generated && !sameDocument(live.PolicyDocument, c.New.PolicyDocument)
	return result, nil
}
