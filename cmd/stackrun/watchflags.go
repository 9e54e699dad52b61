package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// watchFlags are those of the CDK CLI's watch, which its deploy has too.
type watchFlags struct {
	hotswap, hotswapFallback bool
	logs, noLogs             bool
}

func (w *watchFlags) add(f *pflag.FlagSet) {
	f.BoolVar(&w.noLogs, "no-logs", false, "while watching, do not stream the logs of the stacks' functions")
	f.BoolVar(&w.logs, "logs", true, "")
	f.BoolVar(&w.hotswap, "hotswap", false, "accepted as in the CDK CLI, as is --hotswap-fallback; the deploy is an ordinary one")
	f.BoolVar(&w.hotswapFallback, "hotswap-fallback", false, "")
	f.Bool("no-hotswap", false, "")
	for _, name := range []string{"logs", "hotswap-fallback", "no-hotswap"} {
		f.Lookup(name).Hidden = true
	}
}

// singleDeployFlags make sense for one deploy, and not for each of many.
var singleDeployFlags = []string{
	"dry-run", "json", "detach", "app-name",
	"wave", "bake", "alarm", "rollback-trigger-alarm-arns", "monitoring-time-minutes",
	"move", "override-file", "additional-stack-name",
	"recreate-via-cc-api", "recreate-via-sdk-provider", "recreate-via-cloudformation",
}

func (c *cli) checkWatchFlags(cmd *cobra.Command) error {
	if c.target.pipeline != "" {
		return problem("USAGE_ERROR", "Watch a development stack directly or with --local, and use `stackrun deploy --pipeline` for a finished change.",
			"a watch does not go through a pipeline, which might approve a half-written change that loses data")
	}
	for _, name := range singleDeployFlags {
		if cmd.Flags().Changed(name) {
			return usage(cmd, "--%s is for a single deploy, and not for a watch", name)
		}
	}
	return nil
}

// watchPatterns gives the lists under "watch" in cdk.json. Only a watch reads them, so a mistake there stops nothing else.
func (s settings) watchPatterns() (include, exclude []string, err error) {
	var watch struct{ Include, Exclude json.RawMessage }
	if len(s.Watch) > 0 && json.Unmarshal(s.Watch, &watch) != nil {
		return nil, nil, problem("INVALID_SETTINGS", "Correct the file.", `cdk.json: "watch" must be an object, such as {"include": ["src/**"]}`)
	}
	include, badInclude := oneOrMany("include", watch.Include)
	exclude, badExclude := oneOrMany("exclude", watch.Exclude)
	return include, exclude, errors.Join(badInclude, badExclude)
}

func oneOrMany(key string, raw json.RawMessage) (patterns []string, err error) {
	if len(raw) == 0 || json.Unmarshal(raw, &patterns) == nil {
		return patterns, nil
	}
	var one string
	if json.Unmarshal(raw, &one) != nil {
		return nil, problem("INVALID_SETTINGS", "Correct the file.", `cdk.json: %q under "watch" must be a string or a list of strings`, key)
	}
	return []string{one}, nil
}
