package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/events"
)

func (c *cli) policyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "policy", Short: "Check, install and show a pipeline's approval rules"}
	cmd.AddCommand(c.policyCheckCommand(), c.policyInstallCommand(), c.policyShowCommand())
	return cmd
}

// readPolicy reads little more than a policy may have, so that a wrong file is refused quickly.
func readPolicy(name string) ([]byte, error) {
	const enough = 1 << 20
	file, err := os.Open(name)
	var text []byte
	if err == nil {
		defer file.Close() //nolint:errcheck // it is only read
		text, err = io.ReadAll(io.LimitReader(file, enough))
	}
	if err != nil {
		return nil, problem("UNREADABLE_FILE", "Check the file's name, and that you may read it.", "%v", err)
	}
	return text, nil
}

func (c *cli) policyCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [stack...]",
		Short: "Show what a policy would decide for an app, and why",
		Long: `Plan a deploy of an app, and show which rule decides each part of it. Nothing is changed.
It exits 1 if the deploy would be denied. With --local, every stack counts as new.`,
		Example:     "  stackrun policy check --all --file policy.yaml --local\n  stackrun policy check --all --pipeline stackrun",
		Annotations: map[string]string{namesAnApp: "yes"},
	}
	j := c.newJob(cmd, events.Deploy).withApp(cmd)
	f := cmd.Flags()
	j.addPlanFlags(f)
	file := f.String("file", "", "the policy `file` (default the policy in effect)")
	f.StringVar(&j.appName, "app-name", "", "the `name` that the app is uploaded as (default this folder's name)")
	f.BoolVar(&j.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, stacks []string) (err error) {
		var text []byte
		if f.Changed("file") {
			if text, err = readPolicy(*file); err != nil {
				return err
			}
		}
		s, err := c.prepare(cmd, j, stacks)
		if err != nil {
			return err
		}
		gate, err := s.CheckPolicy(cmd.Context(), j.Job, j.uploadName(), *file, text)
		if err != nil {
			return err
		}
		if j.json {
			err = c.out.JSON(gate)
		} else {
			c.showGate(gate)
		}
		if err == nil && gate.Effect == events.Deny {
			return exitFailed
		}
		return err
	}
	return cmd
}

func (c *cli) showGate(gate *events.Gate) {
	verdicts := map[events.Effect]string{events.Allow: "go ahead unattended", events.Ask: "wait for approval", events.Deny: "be denied"}
	c.out.Headingf("This deploy would %s.", verdicts[gate.Effect])
	for _, reason := range gate.Reasons {
		c.out.Linef("  %-5s  %s", reason.Effect, reason)
		if len(reason.Examples) > 0 && reason.Effect != events.Allow {
			c.out.Linef("         such as %s", strings.Join(reason.Examples, ", "))
		}
	}
	if len(gate.Reasons) == 0 {
		c.out.Linef("It changes nothing.")
	}
}

func (c *cli) policyInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "install <file>",
		Short:   "Check a policy file, and put it into effect",
		Long:    "Store a policy file in the state bucket. It applies to each upload that plans from now on.\nNeither uploaders nor approvers may do this.",
		Example: "  stackrun policy install policy.yaml --pipeline stackrun",
		Args:    cobra.ExactArgs(1),
		RunE: c.connected(func(ctx context.Context, s session, args []string) error {
			text, err := readPolicy(args[0])
			if err != nil {
				return err
			}
			if err := s.InstallPolicy(ctx, args[0], text); err != nil {
				return err
			}
			c.out.Linef("Installed %s for the pipeline of s3://%s/%s/.", args[0], s.Location().StateBucket, s.Location().StatePrefix)
			return nil
		}),
	}
}

func (c *cli) policyShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show",
		Short: "Print the policy in effect, and the freezes",
		Args:  cobra.NoArgs,
		RunE: c.connected(func(ctx context.Context, s session, _ []string) error {
			text, preset, err := s.Policy(ctx)
			switch {
			case err != nil:
				return err
			case text != nil:
				for line := range strings.Lines(string(text)) {
					c.out.Linef("%s", strings.TrimRight(line, "\r\n"))
				}
			case s.pipeline == nil:
				c.log.Linef("No policy file is installed. Pass --pipeline to see the pipeline's preset.")
			default:
				c.log.Linef("No policy file is installed, so the pipeline's ApprovalPolicy applies: %s.", preset)
			}
			freezes, err := s.Freezes(ctx)
			c.showFreezes(freezes)
			return err
		}),
	}
}
