package kit

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// AttachedPolicy is a type that fills the one policy slot of other resources, its targets.
// It overwrites whatever the slot held.
type AttachedPolicy[P any] struct {
	Split func(P) (targets []string, policy Document)
	Join  func(targets []string, policy Document) P
	// Identify gives the id, which is some or all of the targets joined by commas.
	Identify func(targets []string) resource.Result
	// Get gives "" for an empty slot, and Put takes it to restore the default.
	Get func(ctx context.Context, s *cloud.Session, target string) (Document, error)
	Put func(ctx context.Context, s *cloud.Session, target string, policy Document) error
	// TooEarly, if set, reports that Put was refused only because a change to the target has yet to apply.
	TooEarly func(resource.Request, error) bool
}

// Provider adapts the policy to the contract.
func (a AttachedPolicy[P]) Provider() resource.Provider {
	return Spec[P]{Create: a.apply, Update: a.apply, Delete: a.remove, Read: a.read, Find: a.find}.Upserting(a.occupants)
}

func policyOf(target string) string { return "the policy of " + target }

func (a AttachedPolicy[P]) occupants(ctx context.Context, c *Call[P]) (resource.Result, error) {
	targets, _ := a.Split(c.New)
	targets = slices.DeleteFunc(targets, func(target string) bool { return target == "" }) // not known yet
	policies := make([]Document, len(targets))
	var reads errgroup.Group
	for i, target := range targets {
		reads.Go(func() (err error) {
			policies[i], err = a.Get(ctx, c.Cloud, target)
			return cloud.IgnoreMissing(err)
		})
	}
	err := reads.Wait()
	found := resource.Result{Occupants: map[string]string{}}
	for i, target := range targets {
		found.Occupants[policyOf(target)] = string(policies[i])
	}
	return found, err
}

func (a AttachedPolicy[P]) apply(ctx context.Context, c *Call[P]) (resource.Result, error) {
	targets, policy := a.Split(c.New)
	if len(targets) == 0 || policy == "" {
		return resource.Result{}, resource.Invalid("%s needs a PolicyDocument and something to attach it to", c.Type)
	}
	var done resource.Result
	for _, target := range targets {
		err := a.Put(ctx, c.Cloud, target, policy)
		if err != nil && a.TooEarly != nil && a.TooEarly(c.Request, err) {
			done.Handle, done.RetryAfter = "awaiting the target", time.Second
			return done, nil
		}
		if err != nil {
			return done, err
		}
		done = a.Identify(targets)
	}
	old, _ := a.Split(c.Old)
	dropped := slices.DeleteFunc(old, func(target string) bool { return slices.Contains(targets, target) })
	return done, cloud.IgnoreMissing(a.clear(ctx, c, dropped))
}

func (a AttachedPolicy[P]) clear(ctx context.Context, c *Call[P], targets []string) error {
	return RemoveEach(targets, func(target string) error {
		return a.Put(ctx, c.Cloud, target, Document(c.Displaced[policyOf(target)]))
	})
}

// recorded prefers the properties, as the id may name only the first target.
func (a AttachedPolicy[P]) recorded(c *Call[P]) []string {
	if targets, _ := a.Split(c.New); len(targets) > 0 && !slices.Contains(targets, "") && !slices.Contains(targets, value.Mask) {
		return targets
	}
	return strings.Split(c.ID, ",")
}

func (a AttachedPolicy[P]) remove(ctx context.Context, c *Call[P]) (resource.Result, error) {
	return resource.Result{}, a.clear(ctx, c, a.recorded(c))
}

func (a AttachedPolicy[P]) read(ctx context.Context, c *Call[P]) (resource.Result, error) {
	var holders []string
	var policy Document
	_, declared := a.Split(c.New)
	for _, target := range a.recorded(c) {
		live, err := a.Get(ctx, c.Cloud, target)
		if cloud.IgnoreMissing(err) != nil {
			return resource.Result{}, err
		}
		switch {
		case live == "":
		case c.Audit: // any copy that was changed stands for all, so that the change is shown
			holders = append(holders, target)
			if policy == "" || !SamePolicy(live, declared) {
				policy = live
			}
		case policy == "" || SamePolicy(live, policy):
			holders, policy = append(holders, target), live
		}
	}
	if policy == "" {
		return resource.Result{}, resource.ErrNotFound
	}
	return Observed(a.Identify(a.recorded(c)), a.Join(holders, policy)), nil
}

// Note adds a target's policy, if it has one, to the survey of that target as a member of this type.
func (a AttachedPolicy[P]) Note(s *Survey, typ, target string, policy Document) {
	if targets := []string{target}; policy != "" {
		s.Found(typ, a.Identify(targets).ID, a.Join(targets, policy))
	}
}

// find looks at the first target, which a create writes first. Should AWS have reworded
// the policy beyond recognition, the create is repeated, which does no harm.
func (a AttachedPolicy[P]) find(ctx context.Context, c *Call[P]) (resource.Result, error) {
	targets, policy := a.Split(c.New)
	if c.Probe || len(targets) == 0 {
		return resource.Result{}, resource.ErrNotFound
	}
	live, err := a.Get(ctx, c.Cloud, targets[0])
	if err != nil {
		return resource.Result{}, err
	}
	if live == "" || !SamePolicy(live, policy) {
		return resource.Result{}, resource.ErrNotFound
	}
	return a.Identify(targets), nil
}

// SamePolicy reports whether two policies have the same statements, however AWS has reworded them.
func SamePolicy(a, b Document) bool {
	statements := func(d Document) any { return canonical(value.Get(d.Value(), "Statement")) }
	return value.Alike(statements(a), statements(b))
}

var accountRoot = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):root$`)

// canonical undoes what AWS does to a stored policy: it unwraps lists of one, reorders others,
// and writes an account as the ARN of its root.
func canonical(v any) any {
	switch v := v.(type) {
	case string:
		return accountRoot.ReplaceAllString(v, "$1")
	case value.Object:
		if len(v) == 1 && canonical(v["AWS"]) == "*" {
			return "*"
		}
		o := value.Object{}
		for key, item := range v {
			o[key] = canonical(item)
		}
		return o
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = canonical(item)
		}
		if len(list) == 1 {
			return list[0]
		}
		slices.SortFunc(list, func(x, y any) int { return strings.Compare(value.JSON(x), value.JSON(y)) })
		return list
	}
	return v
}
