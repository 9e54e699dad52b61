package engine

import (
	"context"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// Trusting says which accounts may deploy to the caller's, and what they may do there.
type Trusting struct {
	Accounts []string
	// DeployPolicies are the ARNs of all the managed policies that each account's deploy role is to have.
	DeployPolicies []string
	// Principals are patterns for the ARNs of the only roles and users that may use the trust. An account that none
	// of them names keeps the patterns that it has, and is trusted as a whole if it has none.
	Principals []string
}

// Trusted names what a target has for the accounts that deploy to it.
type Trusted struct {
	Bootstrapped
	Accounts []TrustedAccount
}

// TrustedAccount is one account's access to a target.
type TrustedAccount struct {
	Account        string
	StateRole      string // its ARN
	DeployRole     string // its ARN
	DeployPolicies []string
	Principals     []string // empty if the whole account is trusted
}

// Trust does what Bootstrap does, and lets other accounts deploy to the caller's. It can be repeated, also with
// other policies or principals. Accounts that it does not name stay as they are.
func Trust(ctx context.Context, config Config, trusting Trusting) (Trusted, error) {
	wishes, err := trusting.byAccount()
	if err != nil {
		return Trusted{}, err
	}
	made, err := installation.Trust(ctx, config.settings(), wishes...)
	trusted := Trusted{Bootstrapped: Bootstrapped(made.Bootstrapped)}
	for _, g := range made.Grants {
		trusted.Accounts = append(trusted.Accounts, TrustedAccount{
			Account: g.Trusted, DeployPolicies: g.DeployPolicies, Principals: append([]string{}, g.Principals...),
			StateRole:  trust.RoleARN(g.Partition, g.Target, trust.StateRole(g.Trusted)),
			DeployRole: trust.RoleARN(g.Partition, g.Target, trust.DeployRole(g.Trusted)),
		})
	}
	return trusted, err
}

func (t Trusting) byAccount() (wishes []installation.Trusting, err error) {
	principals := map[string][]string{}
	for _, pattern := range t.Principals {
		account := trust.AccountOf(pattern)
		if !slices.Contains(t.Accounts, account) {
			return nil, fault.New(fault.UsageError, "A pattern looks like arn:aws:iam::<trusted account>:role/deployer-*.",
				"%q names none of the accounts to trust", pattern)
		}
		principals[account] = append(principals[account], pattern)
	}
	for _, account := range slices.Compact(slices.Sorted(slices.Values(t.Accounts))) {
		wishes = append(wishes, installation.Trusting{Account: account, DeployPolicies: t.DeployPolicies, Principals: principals[account]})
	}
	return wishes, nil
}

// Untrust deletes the roles that Trust made for some accounts, and gives the names of those that were there.
// State and resources stay, and direct runs in the caller's account go on with them.
func Untrust(ctx context.Context, config Config, accounts ...string) (deleted []string, err error) {
	return installation.Untrust(ctx, config.settings(), accounts...)
}
