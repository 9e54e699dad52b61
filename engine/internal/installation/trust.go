package installation

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// Trusting says what another account may do in this one. engine.Trusting describes each field.
type Trusting struct {
	Account        string
	DeployPolicies []string
	Principals     []string
}

// Trusted is what a target has after Trust.
type Trusted struct {
	Bootstrapped
	Grants []trust.Grant
}

// Trust does what Bootstrap does, and leaves each account's two roles as described, whatever they were before.
// It looks for every reason to refuse before it changes anything.
func Trust(ctx context.Context, config Config, accounts ...Trusting) (Trusted, error) {
	inst, err := Connect(ctx, config)
	if err != nil {
		return Trusted{}, err
	}
	var made Trusted
	for _, account := range accounts {
		grant, err := inst.grantFor(ctx, account)
		if err != nil {
			return Trusted{}, err
		}
		made.Grants = append(made.Grants, grant)
	}
	made.Bootstrapped, err = retry.UntilFound(ctx, inst.Clock, func() (Bootstrapped, error) { return inst.bootstrap(ctx) })
	if err != nil {
		return Trusted{}, err
	}
	for _, grant := range made.Grants {
		state, deploy := grant.Roles()
		for _, role := range []trust.Role{state, deploy} {
			if err := inst.roles().ensure(ctx, role); err != nil {
				return Trusted{}, fmt.Errorf("setting up the role %s: %w", role.Name, err)
			}
		}
	}
	return made, nil
}

// grantFor holds a wish against what the account has. It changes nothing.
func (i *Installation) grantFor(ctx context.Context, wish Trusting) (trust.Grant, error) {
	grant := trust.Grant{
		Partition: i.Own.Partition, Target: i.Account, Trusted: wish.Account,
		StateBucket: i.StateBucket, LockTable: store.Table(i.StateBucket),
		DeployPolicies: sortedSet(wish.DeployPolicies), Principals: sortedSet(wish.Principals),
	}
	if err := grant.Check(); err != nil {
		return grant, err
	}
	existing, err := i.roles().findBoth(ctx, wish.Account)
	if err != nil {
		return grant, err
	}
	for _, role := range existing {
		// With another bucket, the next run would take every stack for new.
		if bucket := role.tags[trust.BucketTag]; bucket != "" && bucket != grant.StateBucket {
			return grant, fault.New(fault.UsageError, "Pass that as --state-bucket. To move the state, run --untrust first.",
				"account %s keeps its stacks' state in %s, not in %s", wish.Account, bucket, grant.StateBucket)
		}
		if len(grant.Principals) == 0 { // a forgotten flag must not admit everybody
			grant.Principals = trust.PrincipalsIn(role.trustPolicy)
		}
	}
	return grant, store.Each(grant.DeployPolicies, func(_ int, policy string) error { return i.checkPolicyExists(ctx, policy) })
}

func (i *Installation) checkPolicyExists(ctx context.Context, policy string) error {
	err := i.roles().patiently(ctx, doubtLag, func() error {
		_, err := i.roles().api.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &policy})
		return err
	})
	if cloud.Missing(err) {
		return fault.New(fault.UsageError, "", "account %s has no policy %s", i.Account, policy)
	}
	return err
}

// Untrust deletes the roles of each account, and gives the names of those that it found. State stays.
func Untrust(ctx context.Context, config Config, accounts ...string) (deleted []string, err error) {
	inst, err := Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	var doomed []foundRole
	for _, account := range sortedSet(accounts) {
		if err := trust.CheckAccount(inst.Account, account); err != nil {
			return nil, err
		}
		existing, err := inst.roles().findBothEvenIfNew(ctx, account)
		if err != nil {
			return nil, err
		}
		doomed = append(doomed, existing...)
	}
	for _, role := range doomed {
		if err := inst.roles().remove(ctx, role.name); err != nil {
			return deleted, fmt.Errorf("deleting the role %s: %w", role.name, err)
		}
		deleted = append(deleted, role.name)
	}
	return deleted, nil
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
