package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/events"
)

// This file has the flags that cdkd's scripts pass, where stackrun has the behaviour under another name or always.

// alwaysSo has, by command, the flags that ask for what stackrun does anyway.
var alwaysSo = map[string][]string{
	"deploy":  {"no-update-policy", "no-capture-observed-state", "no-auto-asset-storage", "no-prefix-user-supplied-names"},
	"diff":    {"no-update-policy"},
	"destroy": {"exclusively"},
}

// acceptCdkdFlags adds them to the commands below root.
func acceptCdkdFlags(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		f := cmd.Flags()
		for _, name := range alwaysSo[cmd.Name()] {
			f.BoolP(name, map[string]string{"exclusively": "e"}[name], false, "")
			f.Lookup(name).Hidden = true
		}
		if slices.Contains([]string{"deploy", "watch", "diff", "destroy"}, cmd.Name()) {
			addStackFlag(cmd)
		}
		if cmd.Name() == "diff" {
			addFailFlags(cmd)
		}
	}
}

// before has a command do something first.
func before(cmd *cobra.Command, first func(*cobra.Command) error) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := first(cmd); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

func addStackFlag(cmd *cobra.Command) {
	named, run := cmd.Flags().StringArray("stack", nil, ""), cmd.RunE
	cmd.Flags().Lookup("stack").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(*named, "") {
			return usage(cmd, "--stack is empty")
		}
		return run(cmd, append(args, *named...))
	}
}

func addFailFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	kind := f.String("fail-on", "", "the `kind` of change for which to exit 1: any-change, the same as --fail; destructive; or never")
	noFail := f.Bool("no-fail", false, "")
	f.Lookup("no-fail").Hidden = true
	before(cmd, func(cmd *cobra.Command) error {
		switch given := f.Changed("fail-on"); {
		case f.Changed("fail") && (given || *noFail) || given && *noFail:
			return usage(cmd, "--fail, --no-fail and --fail-on exclude each other")
		case approvalLevel(*kind) == anyChange:
			return f.Set("fail", "true")
		case given && approvalLevel(*kind) != never && approvalLevel(*kind) != destructive:
			return usage(cmd, "--fail-on is any-change, destructive or never, not %q", *kind)
		}
		return nil
	})
}

// addTagFlag adds the CDK CLI's --tags, which cdkd has too.
func (j *job) addTagFlag(f *pflag.FlagSet) {
	f.FuncP("tags", "t", "a stack tag as `Key=Value`, in the place of all that the app gives its stacks; repeatable", func(pair string) error {
		key, text, _ := strings.Cut(pair, "=")
		if key == "" || text == "" {
			return errors.New("a tag is Key=Value, and neither may be empty")
		}
		if j.Request.Tags == nil {
			j.Request.Tags = events.Pairs{}
		}
		j.Request.Tags[key] = text
		return nil
	})
}

// addPreviousParametersFlag adds the CDK CLI's flag, which is on by default there.
func (j *job) addPreviousParametersFlag(f *pflag.FlagSet) {
	f.BoolVar(&j.Request.PreviousParameters, "previous-parameters", false, "keep the last deploy's value of each parameter that is not given")
}

// destroysSomething reports whether a stack's plan deletes, retains or may replace a resource that exists.
func destroysSomething(s events.StackPlan) bool {
	return slices.ContainsFunc(s.Changes, func(c events.Change) bool {
		return c.ChangeType == events.Delete || c.Replacement != "" && c.Replacement != events.Restored
	})
}
