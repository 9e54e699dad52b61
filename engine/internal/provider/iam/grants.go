package iam

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
)

// grants is the policies that a role, user or group declares for itself.
type grants struct {
	ManagedPolicyArns []string
	Policies          []inlinePolicy
}

type inlinePolicy struct {
	PolicyName     string
	PolicyDocument kit.Document
}

func (g grants) declares(name string) bool {
	return slices.ContainsFunc(g.Policies, func(p inlinePolicy) bool { return strings.EqualFold(p.PolicyName, name) })
}

// grant moves the principal's policies from old to desired.
func (p principal) grant(ctx context.Context, old, desired grants, resend bool) error {
	err := relink(old.ManagedPolicyArns, desired.ManagedPolicyArns, resend,
		func(arn string) error { return p.attach(ctx, arn) },
		func(arn string) error { return p.detach(ctx, arn) })
	if err != nil {
		return err
	}
	return relink(old.Policies, desired.Policies, resend,
		func(in inlinePolicy) error { return p.put(ctx, in.PolicyName, in.PolicyDocument) },
		func(in inlinePolicy) error {
			if desired.declares(in.PolicyName) {
				return nil
			}
			return p.drop(ctx, in.PolicyName)
		})
}

// granted reads the principal's policies. Except for an audit, it leaves out what a policy resource of
// the stack may have put there: inline and customer-managed policies that are not declared.
func (p principal) granted(ctx context.Context, declared grants, audit bool) (grants, error) {
	arns, err := p.attached(ctx)
	if err != nil {
		return grants{}, err
	}
	names := pluck(declared.Policies, func(in inlinePolicy) *string { return &in.PolicyName })
	if audit {
		all, err := p.inline(ctx)
		if err != nil {
			return grants{}, err
		}
		names = shown(names, all, audit)
	} else {
		arns = slices.DeleteFunc(arns, func(arn string) bool {
			return !strings.Contains(arn, ":iam::aws:policy/") && !slices.Contains(declared.ManagedPolicyArns, arn)
		})
	}
	live := grants{ManagedPolicyArns: arns}
	for _, name := range names {
		doc, err := p.get(ctx, name)
		if err != nil {
			return grants{}, err
		}
		if doc != "" {
			live.Policies = append(live.Policies, inlinePolicy{name, doc})
		}
	}
	return live, nil
}

// strip takes all policies off the principal, as IAM demands before a delete.
func (p principal) strip(ctx context.Context, declared grants) (warnings []string, err error) {
	var arns, names []string
	var lists errgroup.Group
	lists.Go(func() (err error) { arns, err = p.attached(ctx); return })
	lists.Go(func() (err error) { names, err = p.inline(ctx); return })
	if err := lists.Wait(); err != nil {
		return nil, err
	}
	warnings = undeclared(arns, declared.ManagedPolicyArns, "managed policy %q was detached from the "+string(p.kind))
	for _, name := range names {
		if !declared.declares(name) {
			warnings = append(warnings, fmt.Sprintf("inline policy %q was deleted with the %s", name, p.kind))
		}
	}
	if err := unlink(arns, func(arn string) error { return p.detach(ctx, arn) }); err != nil {
		return warnings, err
	}
	return warnings, unlink(names, func(name string) error { return p.drop(ctx, name) })
}
