package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine/synthesis"
	"github.com/stackrun/stackrun/events"
)

// app is the flags that say where a cloud assembly comes from.
type app struct {
	source    string
	output    string
	context   []string
	noLookups bool
	// skipBundling spares the app building assets that the command does not use.
	skipBundling bool
	// ignoreValidation has the app only write its validation report, and not fail for it.
	ignoreValidation bool

	command bool // source is a command; known after resolve
	values  events.Pairs
	// standIns are the keys of the lookups whose answers were made up; known after synthesis.
	standIns []string
}

func (a *app) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVarP(&a.source, "app", "a", "", "the `app`: a command that synthesizes it, or an assembly's folder or zip (default from cdk.json)")
	f.StringVarP(&a.output, "output", "o", "", "`folder` to synthesize into (default cdk.out)")
	f.StringArrayVarP(&a.context, "context", "c", nil, "a context value for the app, as `key=value`; repeatable")
	f.BoolVar(&a.noLookups, "no-lookups", false, "ask AWS for no context; refuse a stack that needs what cdk.context.json lacks")
	_ = cmd.MarkFlagDirname("output") // the flag exists
}

// resolve finds out what the app is, before any call to AWS.
func (a *app) resolve(cmd *cobra.Command) (err error) {
	if a.values, err = events.ParsePairs(a.context); err != nil {
		return usage(cmd, "--context: %v", err)
	}
	if a.source == "" {
		settings, err := readSettings()
		if err != nil {
			return err
		} else if a.source = settings.App; strings.TrimSpace(a.source) == "" {
			return problem("APP_MISSING", "Run this in a folder whose cdk.json has an \"app\", or pass --app, such as --app cdk.out.", "there is no app")
		}
	}
	info, err := os.Stat(a.source)
	switch extension := strings.ToLower(filepath.Ext(a.source)); {
	case err == nil && (info.IsDir() || extension == ".zip"):
		if len(a.context) > 0 || a.output != "" {
			return usage(cmd, "%s is already synthesized, so --context and --output would have no effect", a.source)
		}
		return nil
	case err == nil && extension == ".json":
		return problem("APP_MISSING", "Pass the folder that cdk synth wrote, such as --app cdk.out.", "%s is neither an assembly nor a command", a.source)
	case err == nil && (extension == ".yaml" || extension == ".yml"):
		return problem("APP_MISSING", "Pass the folder that cdk synth wrote, such as --app cdk.out.", "%s is a YAML template, not an assembly", a.source)
	case err == nil && extension == ".js" && (info.Mode()&0o111 == 0 || runtime.GOOS == "windows"):
		a.source = "node " + quoted(a.source)
	case err == nil && strings.Contains(a.source, " "):
		a.source = quoted(a.source)
	case err != nil && !strings.ContainsAny(a.source, " \t;&|=$"):
		if _, err := exec.LookPath(a.source); err != nil {
			return problem("APP_MISSING", "Check --app, or run cdk synth first.", "there is no folder, archive or command %q", a.source)
		}
	}
	a.command = true
	return nil
}

func quoted(path string) string {
	if runtime.GOOS == "windows" {
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// assembly gives the folder or archive of the app's assembly, after running the app as the CDK
// CLI would. The account may be empty.
func (c *cli) assembly(ctx context.Context, a *app, account, region string) (string, error) {
	if !a.command {
		return a.source, nil
	}
	settings, err := readSettings()
	if err != nil {
		return "", err
	}
	output := cmp.Or(a.output, settings.Output, "cdk.out")
	if err := os.MkdirAll(output, 0o777); err != nil {
		return "", problem("UNWRITABLE_FILE", "Choose another folder with --output.", "%v", err)
	}
	env := append(os.Environ(), "CDK_OUTDIR="+output)
	for name, text := range map[string]string{"CDK_DEFAULT_ACCOUNT": account, "CDK_DEFAULT_REGION": region, "AWS_PROFILE": cmp.Or(c.target.profile, settings.Profile)} {
		if text != "" {
			env = append(env, name+"="+text)
		}
	}
	build := settings.Build
	run := func(ctx context.Context, answers map[string]json.RawMessage) error {
		values := a.contextOver(settings)
		maps.Copy(values, answers)
		c.log.Linef("Synthesizing into %s", output)
		err := a.run(ctx, build, env, values)
		build = "" // an answer changes no source
		return err
	}
	a.standIns, err = synthesis.Run(ctx, synthesis.Options{
		App: run, Dir: output, AWS: c.target.aws, NoLookups: a.noLookups || !settings.Lookups, StandIns: c.target.local, Say: c.log.Linef,
	})
	return output, err
}

// run synthesizes once, after the build command if there is one.
func (a *app) run(ctx context.Context, build string, env []string, appContext map[string]json.RawMessage) error {
	values, err := json.Marshal(appContext)
	if err != nil {
		return err
	}
	const longestVariable = 30_000 // Windows allows 32,767 characters, Linux 128 KiB
	if len(values) > longestVariable {
		file, err := os.CreateTemp("", "stackrun-context-*.json")
		if err == nil {
			defer os.Remove(file.Name()) //nolint:errcheck // it is a temporary file
			_, err = file.Write(values)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return problem("UNWRITABLE_FILE", "Set TMPDIR to a folder that you may write to.", "%v", err)
		}
		env, values = append(env, "CONTEXT_OVERFLOW_LOCATION_ENV="+file.Name()), []byte("{}")
	}
	env = append(env, "CDK_CONTEXT_JSON="+string(values))
	if build != "" {
		if err := shell(ctx, build, env); err != nil {
			return problem("SYNTH_FAILED", "Its own output is above.", "the \"build\" command of cdk.json failed: %v", err)
		}
	}
	if err := shell(ctx, a.source, env); err != nil {
		return problem("SYNTH_FAILED", "Its own output is above.", "the app's command failed: %v", err)
	}
	return nil
}

// contextOver adds the command line's context, and the keys that the CDK CLI sets itself.
func (a *app) contextOver(s settings) map[string]json.RawMessage {
	values := maps.Clone(s.Context)
	for key, text := range a.values {
		values[key], _ = json.Marshal(text) // a string always encodes
	}
	for key, on := range map[string]bool{
		"aws:cdk:enable-path-metadata": s.PathMetadata, "aws:cdk:enable-asset-metadata": s.AssetMetadata,
		"aws:cdk:version-reporting": s.VersionReporting, "aws:cdk:disable-asset-staging": !s.Staging,
	} {
		if on {
			values[key] = json.RawMessage("true")
		}
	}
	if a.ignoreValidation {
		values["@aws-cdk/core:failSynthOnValidationErrors"] = json.RawMessage("false")
	}
	if values["aws:cdk:bundling-stacks"] = json.RawMessage(`["**"]`); a.skipBundling {
		values["aws:cdk:bundling-stacks"] = json.RawMessage("[]")
	}
	return values
}

// shell runs a command line. All its output is logged, so that ours stays fit for scripts.
func shell(ctx context.Context, line string, env []string) error {
	cmd := shellCommand(ctx, line)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stderr, os.Stderr
	return cmd.Run()
}
