package installation

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// roleKeeper makes, changes and deletes a target's roles. It goes only by what IAM holds, so it can be cut off at
// any call and started again.
type roleKeeper struct {
	api   *iam.Client
	clock Clock
}

func (i *Installation) roles() roleKeeper {
	return roleKeeper{cloud.Client(i.Own, iam.NewFromConfig), i.Clock}
}

// foundRole is a role that `stackrun bootstrap` made.
type foundRole struct {
	name        string
	tags        map[string]string
	trustPolicy string
}

// findBoth gives those of a trusted account's two roles that exist.
func (k roleKeeper) findBoth(ctx context.Context, trusted string) (found []foundRole, err error) {
	for _, name := range []string{trust.StateRole(trusted), trust.DeployRole(trusted)} {
		role, err := k.find(ctx, name)
		if cloud.Missing(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, role)
	}
	return found, nil
}

// findBothEvenIfNew looks again for a role that does not show, since to miss one would leave an account trusted.
func (k roleKeeper) findBothEvenIfNew(ctx context.Context, trusted string) (found []foundRole, err error) {
	err = k.patiently(ctx, doubtLag, func() (err error) {
		found, err = k.findBoth(ctx, trusted)
		if err == nil && len(found) < 2 {
			return resource.ErrNotFound
		}
		return err
	})
	return found, cloud.IgnoreMissing(err)
}

// find refuses a role that something else made.
func (k roleKeeper) find(ctx context.Context, name string) (foundRole, error) {
	out, err := k.api.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return foundRole{}, fmt.Errorf("looking at the role %s: %w", name, err)
	}
	role := foundRole{name: name, tags: map[string]string{}, trustPolicy: policyText(out.Role.AssumeRolePolicyDocument)}
	for _, tag := range out.Role.Tags {
		role.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	switch maker := role.tags[trust.MakerTag]; {
	case maker == trust.ByTemplate || role.tags["aws:cloudformation:stack-id"] != "":
		return role, fault.New(fault.TrustRoleTaken, "Update or delete its stack or stack set instead.", "CloudFormation manages the role %s", name)
	case maker != trust.ByCommand:
		return role, fault.New(fault.TrustRoleTaken, "Delete the role if nothing needs it.",
			"`stackrun bootstrap` did not make the role %s: it lacks the tag %s=%s", name, trust.MakerTag, trust.ByCommand)
	}
	return role, nil
}

// policyText undoes IAM's URL encoding.
func policyText(encoded *string) string {
	text, err := url.PathUnescape(aws.ToString(encoded))
	if err != nil {
		return aws.ToString(encoded)
	}
	return text
}

// ensure writes only what differs. The inline policy precedes the attached ones, since it limits them.
func (k roleKeeper) ensure(ctx context.Context, want trust.Role) error {
	return k.patiently(ctx, roleLag, func() error {
		if err := k.ensureRole(ctx, want); err != nil {
			return err
		}
		if err := k.ensureInline(ctx, want); err != nil {
			return err
		}
		if err := k.attachOnly(ctx, want.Name, want.Attached); err != nil {
			return err
		}
		return k.deleteInlineBut(ctx, want.Name, trust.PolicyName)
	})
}

// remove is ensure in reverse, so that the attached policies are never without their limits.
func (k roleKeeper) remove(ctx context.Context, name string) error {
	err := k.patiently(ctx, roleLag, func() error {
		if err := k.attachOnly(ctx, name, nil); err != nil {
			return err
		}
		if err := k.deleteInlineBut(ctx, name, ""); err != nil {
			return err
		}
		_, err := k.api.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
		return err
	})
	return cloud.IgnoreMissing(err)
}

func (k roleKeeper) ensureRole(ctx context.Context, want trust.Role) error {
	have, err := k.find(ctx, want.Name)
	if cloud.Missing(err) {
		_, err = k.api.CreateRole(ctx, &iam.CreateRoleInput{
			RoleName: &want.Name, Description: &want.Description,
			AssumeRolePolicyDocument: new(want.Trust.JSON()), Tags: tagsBeyond(nil, want.Tags),
		})
		return err
	}
	if err == nil && !want.Trust.Is(have.trustPolicy) {
		_, err = k.api.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &want.Name, PolicyDocument: new(want.Trust.JSON())})
	}
	if missing := tagsBeyond(have.tags, want.Tags); err == nil && len(missing) > 0 {
		_, err = k.api.TagRole(ctx, &iam.TagRoleInput{RoleName: &want.Name, Tags: missing})
	}
	return err
}

func tagsBeyond(have, want map[string]string) (tags []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if have[key] != want[key] {
			tags = append(tags, types.Tag{Key: &key, Value: new(want[key])})
		}
	}
	return tags
}

func (k roleKeeper) ensureInline(ctx context.Context, want trust.Role) error {
	have, err := k.api.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &want.Name, PolicyName: new(trust.PolicyName)})
	if cloud.IgnoreMissing(err) != nil {
		return err
	}
	if err == nil && want.Inline.Is(policyText(have.PolicyDocument)) {
		return nil
	}
	_, err = k.api.PutRolePolicy(ctx, &iam.PutRolePolicyInput{
		RoleName: &want.Name, PolicyName: new(trust.PolicyName), PolicyDocument: new(want.Inline.JSON()),
	})
	return err
}

// attachOnly detaches first: a role may have only a few policies, and one that is cut off here has too little, not too much.
func (k roleKeeper) attachOnly(ctx context.Context, role string, want []string) error {
	var have []string
	for pages := iam.NewListAttachedRolePoliciesPaginator(k.api, &iam.ListAttachedRolePoliciesInput{RoleName: &role}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, policy := range page.AttachedPolicies {
			have = append(have, aws.ToString(policy.PolicyArn))
		}
	}
	for _, policy := range without(have, want) {
		_, err := k.api.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: &policy})
		if cloud.IgnoreMissing(err) != nil {
			return err
		}
	}
	for _, policy := range without(want, have) {
		if _, err := k.api.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &role, PolicyArn: &policy}); err != nil {
			return err
		}
	}
	return nil
}

func (k roleKeeper) deleteInlineBut(ctx context.Context, role, kept string) error {
	var have []string
	for pages := iam.NewListRolePoliciesPaginator(k.api, &iam.ListRolePoliciesInput{RoleName: &role}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		have = append(have, page.PolicyNames...)
	}
	for _, name := range without(have, []string{kept}) {
		_, err := k.api.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &role, PolicyName: &name})
		if cloud.IgnoreMissing(err) != nil {
			return err
		}
	}
	return nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(text string) bool { return slices.Contains(some, text) })
}

const (
	// roleLag is how long IAM may take to show a change to a role.
	roleLag = time.Minute
	// doubtLag is how long something that may well not exist is looked for, in case it was made a moment ago.
	doubtLag = 7 * time.Second
)

// patiently repeats work while IAM lags: it misses what is new, then finds its name taken, or still sees a policy that is gone.
func (k roleKeeper) patiently(ctx context.Context, lag time.Duration, work func() error) error {
	lagging := []cloud.Class{cloud.NotFound, cloud.Exists, cloud.Transient}
	for deadline := k.clock.Now().Add(lag); ; {
		err := work()
		if !slices.Contains(lagging, cloud.Classify(err)) || k.clock.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-k.clock.After(time.Second):
		}
	}
}
