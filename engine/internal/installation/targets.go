package installation

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// A target is another account that trusts the installation's own. Its Installation has that account's store and
// roles, so whatever works on stacks need not know whose they are. What belongs to a run stays with Home.

// Home is the installation whose credentials reach this one: itself, unless it is a target's.
func (i *Installation) Home() *Installation { return cmp.Or(i.home, i) }

// Reach finds out whether an account trusts this one and is prepared, and gives its installation.
// An empty id stands for the own account.
func (i *Installation) Reach(ctx context.Context, id string) (*Installation, error) {
	home := i.Home()
	if id == "" || id == home.Account {
		return home, nil
	}
	if !trust.IsAccountID(id) {
		return nil, fault.New(fault.AccountMismatch, "Correct it.", "an account's id is 12 digits, not %q", id)
	}
	target := home.newTarget(plan.Site{Account: events.Account{ID: id}})
	err := store.All(
		func() error { return target.findStore(ctx) },
		func() (err error) { target.Site.Alias, err = target.Alias(ctx); return })
	if err != nil {
		return nil, home.unreachable(id, err)
	}
	home.targets.Store(target.Site, target)
	return target, nil
}

// At gives the installation of a site that Reach has found, in this process or another. It makes no call.
func (i *Installation) At(site plan.Site) *Installation {
	home := i.Home()
	if site.StateBucket == "" {
		return home
	}
	if known, found := home.targets.Load(site); found {
		return known.(*Installation)
	}
	target := home.newTarget(site)
	target.Store = &store.Store{Cloud: target.Own.In(site.BucketRegion), Bucket: site.StateBucket, Prefix: target.StatePrefix}
	known, _ := home.targets.LoadOrStore(site, target)
	return known.(*Installation)
}

// ReadOnlyIn is a planner's session in the own account, or in one that trusts it. It needs no store.
func (i *Installation) ReadOnlyIn(ctx context.Context, id string) (*cloud.Session, error) {
	home := i.Home()
	if id == "" || id == home.Account {
		return home.planning, nil
	}
	if !trust.IsAccountID(id) {
		return nil, fault.New(fault.AccountMismatch, "Correct it.", "an account's id is 12 digits, not %q", id)
	}
	session := home.newTarget(plan.Site{Account: events.Account{ID: id}}).planning
	if _, err := session.Config.Credentials.Retrieve(ctx); err != nil {
		return nil, home.unreachable(id, err)
	}
	return session, nil
}

// stateSessionLeft is the least that remains of a session of the state role. It signs the URL to which a custom
// resource's handler answers, which ends with the session, and a chained role gets no more than an hour.
const stateSessionLeft = 55 * time.Minute

func (i *Installation) newTarget(site plan.Site) *Installation {
	target := &Installation{Config: i.Config, Caller: i.Caller, Site: site, home: i, sandbox: i.sandbox}
	target.schemas = &lookup.Schemas{Now: i.Clock.Now}
	target.Account, target.StateBucket, target.VaultKey = site.ID, site.StateBucket, ""
	target.DeployRole = trust.RoleARN(i.Own.Partition, site.ID, trust.DeployRole(i.Account))
	target.Own = target.assume(trust.RoleARN(i.Own.Partition, site.ID, trust.StateRole(i.Account)), stateSessionLeft, named)
	target.startDeploySessions()
	return target
}

// findStore opens the state bucket that the state role names.
func (i *Installation) findStore(ctx context.Context) error {
	name := trust.StateRole(i.home.Account)
	out, err := cloud.Client(i.Own, iam.NewFromConfig).GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return err
	}
	for _, tag := range out.Role.Tags {
		if aws.ToString(tag.Key) == trust.BucketTag {
			i.StateBucket = aws.ToString(tag.Value)
		}
	}
	if i.StateBucket == "" {
		return fault.New(fault.StateBucketMissing, "", "its role %s has no tag %s", name, trust.BucketTag)
	}
	if err := i.OpenStore(ctx); err != nil {
		return err
	}
	i.Site.StateBucket, i.Site.BucketRegion, i.Site.RoleID = i.StateBucket, i.Store.Cloud.Region, aws.ToString(out.Role.RoleId)
	return nil
}

// Alias is the account's, or is empty if it has none or does not tell. It fails if the deploy role cannot be assumed.
func (i *Installation) Alias(ctx context.Context) (string, error) {
	if _, err := i.planning.Config.Credentials.Retrieve(ctx); err != nil {
		return "", err
	}
	out, err := cloud.Client(i.planning, iam.NewFromConfig).ListAccountAliases(ctx, &iam.ListAccountAliasesInput{})
	switch {
	case retry.MayHelp(err): // the alias is part of what a person approves, so it must not come and go
		return "", err
	case err != nil || len(out.AccountAliases) == 0:
		return "", nil
	}
	return out.AccountAliases[0], nil
}

// unreachable names the command that fixes an account, unless a retry may.
func (i *Installation) unreachable(id string, err error) error {
	if retry.MayHelp(err) {
		return err
	}
	problem := fault.New(fault.AccountMismatch,
		"With credentials for "+id+", run `"+trust.Command(i.Account)+"`. If it has, check that the caller may assume its roles. "+
			"Or select other stacks.",
		"it is not prepared, or does not trust account %s: %s", i.Account, fault.List(err, fault.AWSError)[0].Message)
	problem.Account = id
	return problem
}

// Outputs reads those of one of the account's stacks. It gives nil for a stack without state.
func (i *Installation) Outputs(ctx context.Context, id state.ID) (value.Object, error) {
	stack, err := i.Store.State(ctx, id)
	if stack == nil || err != nil {
		return nil, err
	}
	return stack.Outputs, nil
}
