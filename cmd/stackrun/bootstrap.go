package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
)

// bootstrapFlags say whom an account is to trust.
type bootstrapFlags struct {
	trusting engine.Trusting
	untrust  []string
	asJSON   bool
}

func (c *cli) bootstrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bootstrap",
		Short: "Prepare an account for direct runs, or for deploys from another account",
		Long: `Create the state bucket, the lock table, and the region's asset bucket and image repository,
where they are missing. Run it once for each region that you deploy to. Repeating it does no harm.

With --trust, also create the two roles through which another account deploys to this one.
Run it with this account's credentials; once is enough for all regions. Run it again to
change the policies or the principals. Whoever administers a trusted account can use its roles.`,
		Example: `  stackrun bootstrap --region eu-west-1
  stackrun bootstrap --trust 111122223333 --deploy-policy arn:aws:iam::aws:policy/AdministratorAccess
  stackrun bootstrap --untrust 111122223333`,
		Args: cobra.NoArgs,
	}
	var flags bootstrapFlags
	f := cmd.Flags()
	f.BoolVar(&flags.asJSON, "json", false, "print the names as JSON")
	f.StringArrayVar(&flags.trusting.Accounts, "trust", nil, "let the `account` with this id deploy here; repeatable")
	f.StringArrayVar(&flags.trusting.DeployPolicies, "deploy-policy", nil,
		"`ARN` of a managed policy that says what it may do; repeatable, and replaces the earlier ones")
	f.StringSliceVar(&flags.trusting.Principals, "trust-principal", nil,
		"admit only its roles and users whose ARN fits one of these `patterns`; repeatable (default as before, at first all)")
	f.StringArrayVar(&flags.untrust, "untrust", nil, "delete the roles of this trusted `account`, and keep the state; repeatable")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if c.target.pipeline != "" {
			return usage(cmd, "bootstrap prepares direct runs; a pipeline is installed with `sam deploy --guided`")
		}
		if err := flags.check(cmd); err != nil {
			return err
		}
		config, err := c.target.config(cmd.Context())
		switch {
		case err != nil:
			return err
		case len(flags.untrust) > 0:
			return c.untrust(cmd.Context(), config, flags)
		case len(flags.trusting.Accounts) > 0:
			return c.trust(cmd.Context(), config, flags)
		}
		return c.bootstrap(cmd.Context(), config, flags)
	}
	return cmd
}

func (f bootstrapFlags) check(cmd *cobra.Command) error {
	trusts, hasPolicies := len(f.trusting.Accounts) > 0, len(f.trusting.DeployPolicies) > 0
	switch {
	case cmd.Flags().Changed("trust-principal") && len(f.trusting.Principals) == 0: // a script's unset variable must not admit everybody
		return usage(cmd, "--trust-principal is empty")
	case trusts && len(f.untrust) > 0:
		return usage(cmd, "--trust and --untrust exclude each other")
	case trusts && !hasPolicies:
		return usage(cmd, "--trust needs --deploy-policy, which says what that account may do here")
	case !trusts && hasPolicies:
		return usage(cmd, "--deploy-policy needs --trust")
	case !trusts && len(f.trusting.Principals) > 0:
		return usage(cmd, "--trust-principal needs --trust")
	}
	return nil
}

func (c *cli) bootstrap(ctx context.Context, config engine.Config, flags bootstrapFlags) error {
	made, err := engine.Bootstrap(ctx, config)
	if err != nil {
		return err
	} else if flags.asJSON {
		return c.out.JSON(made)
	}
	c.showStorage(made)
	c.out.Linef("Ready to deploy to %s.", config.AWS.Region)
	return nil
}

func (c *cli) showStorage(made engine.Bootstrapped) {
	c.out.Table([][]string{
		{"State bucket", made.StateBucket}, {"Lock table", made.LockTable}, {"Asset bucket", made.AssetBucket},
		{"Image repository", cmp.Or(made.ImageRepository, "none, as ECR refused these credentials")},
	})
	if made.CdkdBucket != "" {
		c.out.Linef("This account also has cdkd's state bucket. To go on with its stacks, bootstrap and deploy with --state-bucket %s.", made.CdkdBucket)
	}
}

func (c *cli) trust(ctx context.Context, config engine.Config, flags bootstrapFlags) error {
	made, err := engine.Trust(ctx, config, flags.trusting)
	if err != nil {
		return err
	} else if flags.asJSON {
		return c.out.JSON(made)
	}
	c.showStorage(made.Bootstrapped)
	for _, trusted := range made.Accounts {
		c.out.Linef("")
		c.out.Table([][]string{
			{"Trusted account", trusted.Account},
			{"Open to", cmp.Or(strings.Join(trusted.Principals, ", "), "every role and user that it allows to assume these roles")},
			{"State role", trusted.StateRole},
			{"Deploy role", trusted.DeployRole},
			{"Deploy policies", strings.Join(trusted.DeployPolicies, ", ")},
		})
	}
	c.out.Linef("")
	c.out.Linef("Ready for deploys to every region. IAM may take some seconds to apply a change.")
	return nil
}

func (c *cli) untrust(ctx context.Context, config engine.Config, flags bootstrapFlags) error {
	deleted, err := engine.Untrust(ctx, config, flags.untrust...)
	if err != nil {
		return err
	} else if flags.asJSON {
		return c.out.JSON(struct{ DeletedRoles []string }{append([]string{}, deleted...)})
	}
	if len(deleted) == 0 {
		c.out.Linef("This account has no roles for %s. Nothing was changed.", strings.Join(flags.untrust, " or "))
		return nil
	}
	for _, role := range deleted {
		c.out.Linef("Deleted the role %s.", role)
	}
	c.out.Linef("Stacks and their state stay, and direct runs in this account go on with them.")
	return nil
}
