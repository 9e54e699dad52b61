package trust

import (
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

var (
	policyARN        = regexp.MustCompile(`^arn:([a-z-]+):iam::([0-9]{12}|aws):policy/[A-Za-z0-9+=,.@_/-]+$`)
	principalPattern = regexp.MustCompile(`^arn:([a-z-]+):iam::([0-9]{12}):(\*|(role|user)/[A-Za-z0-9+=,.@_/*?-]+)$`)
)

// CheckAccount refuses an id that a target cannot trust.
func CheckAccount(target, trusted string) error {
	switch {
	case !IsAccountID(trusted):
		return fault.New(fault.UsageError, "", "an account's id is 12 digits, not %q", trusted)
	case trusted == target:
		return fault.New(fault.UsageError, "Use credentials for the account that is deployed to, and name the one that deploys.",
			"these credentials are for %s itself, and an account needs no trust to deploy its own stacks", target)
	}
	return nil
}

// Check refuses a grant that IAM would refuse halfway, or that would admit nobody.
func (g Grant) Check() error {
	if err := CheckAccount(g.Target, g.Trusted); err != nil {
		return err
	}
	if len(g.DeployPolicies) == 0 {
		return fault.New(fault.UsageError, "Pass --deploy-policy with the ARN of a managed policy.",
			"nothing says what account %s may do here", g.Trusted)
	}
	for _, policy := range g.DeployPolicies {
		if err := g.checkPolicy(policy); err != nil {
			return err
		}
	}
	for _, pattern := range g.Principals {
		if parts := principalPattern.FindStringSubmatch(pattern); parts == nil || parts[1] != g.Partition || parts[2] != g.Trusted {
			return fault.New(fault.UsageError, "Name a role and not its session, as in "+RoleARN(g.Partition, g.Trusted, "deployer-*")+".",
				"%q is no pattern for roles or users of account %s", pattern, g.Trusted)
		}
	}
	return nil
}

func (g Grant) checkPolicy(policy string) error {
	parts := policyARN.FindStringSubmatch(policy)
	if parts == nil {
		return fault.New(fault.UsageError, "One looks like "+g.arn("iam", "", "aws", "policy/PowerUserAccess")+".",
			"%q is not the ARN of a managed policy", policy)
	}
	partition, owner := parts[1], parts[2]
	if partition != g.Partition || owner != "aws" && owner != g.Target {
		return fault.New(fault.UsageError, "", "a role in %s can have only that account's policies and AWS's, not %s", g.Target, policy)
	}
	return nil
}

// AccountOf is the account in an ARN or a pattern for ARNs, or empty.
func AccountOf(pattern string) string {
	parsed, _ := arn.Parse(pattern) // what is no ARN has no account
	return parsed.AccountID
}
