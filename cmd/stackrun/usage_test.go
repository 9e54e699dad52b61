package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, commands(child)...)
	}
	return all
}

func TestEveryCommandHasHelpAndIsInTheManual(t *testing.T) {
	u := newUser(t)
	u.write("cdk.json", "{broken")
	manual := string(must(os.ReadFile("../../docs/cli.md")))
	for _, cmd := range commands(new(cli).root()) {
		words := strings.Fields(cmd.CommandPath())[1:]
		p := u.run(0, append(words, "--help")...).says("Usage:\n  " + cmd.CommandPath())
		equal(t, cmd.CommandPath()+" on standard error", p.stderr.String(), "")
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Usage == "" && !f.Hidden {
				t.Errorf("%s --%s is not described", cmd.CommandPath(), f.Name)
			}
		})
		if name := strings.Join(words, " "); !strings.HasPrefix(name, "completion ") && !strings.Contains(manual, "`"+name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestTheExamplesInHelpAndDocsUseRealFlags(t *testing.T) {
	text := string(must(os.ReadFile("../../docs/cli.md"))) + string(must(os.ReadFile("../../examples/github-actions.yml")))
	text += string(must(os.ReadFile("../../docs/approval.md"))) + string(must(os.ReadFile("../../docs/watch.md")))
	for _, cmd := range commands(new(cli).root()) {
		text += "\n" + cmd.Example
	}
	lines := regexp.MustCompile(`(?m)^ *(?:run: )?stackrun ([a-z].*)$`).FindAllStringSubmatch(text, -1)
	if len(lines) < 20 {
		t.Fatalf("found only %d examples", len(lines))
	}
	for _, line := range lines {
		cmd, args, err := new(cli).root().Find(strings.Fields(line[1]))
		if err != nil || !cmd.HasParent() || cmd.ParseFlags(args) != nil {
			t.Errorf("stackrun %s is no valid command", line[1])
		}
	}
}

func TestFlagsKeepCdkdsNames(t *testing.T) {
	// D75
	const common, assembly, timeouts = "state-bucket state-prefix profile region role-arn verbose y/yes ", "a/app output c/context ", " resource-warn-after resource-timeout"
	for name, flags := range map[string]string{
		"deploy": assembly + `all e/exclusively dry-run no-rollback skip-assets concurrency stack-concurrency asset-publish-concurrency no-wait full-wait
			prefer-sdk-route pin-cc-api recreate-via-cc-api recreate-via-sdk-provider force-stateful-recreation replace allow-unsupported-types allow-unaddressed
			strict-getatt skip-final-snapshot strict ignore-errors use-cdk-bootstrap-assets no-cfn-fallback no-aggressive-vpc-parallel allow-unsupported-properties` + timeouts,
		"diff":            assembly + "all recursive fail json pin-cc-api prefer-sdk-route no-cfn-fallback",
		"destroy":         assembly + "all f/force remove-protection skip-final-snapshot purge-events allow-unsupported-types" + timeouts,
		"import":          assembly + "resource resource-mapping resource-mapping-inline record-resource-mapping auto force dry-run migrate-from-cloudformation",
		"scrub":           assembly + "all dry-run fail purge-history",
		"drift":           "all json accept revert dry-run stack-region",
		"rollback":        "force orphan revert-failed skip-final-snapshot stack-region",
		"state list":      "long tree json",
		"state show":      "show-nested json stack-region",
		"state resources": "json stack-region",
		"state info":      "json",
	} {
		cmd, _, _ := new(cli).root().Find(strings.Fields(name))
		for _, flag := range strings.Fields(common + flags) {
			short, long, both := strings.Cut(flag, "/")
			if !both {
				short, long = "", flag
			}
			if f := cmd.Flag(long); f == nil || both && f.Shorthand != short {
				t.Errorf("%s lacks %s", name, flag)
			}
		}
	}
}

func TestMistakesAreRefusedBeforeAnythingElse(t *testing.T) {
	// D78. This user has no region, so whatever got as far as connecting would complain of that.
	u := newUser(t).app("App", greeting)
	for line, complaint := range map[string]string{
		"deplyo":                                       "did you mean deploy",
		"state lst":                                    "did you mean list",
		"help deplyo":                                  "did you mean deploy",
		"deploy --nope":                                "--nope",
		"deploy --concurrency many":                    "many",
		"deploy --lock-timeout 5":                      "such as 10m",
		"deploy --no-wait --full-wait":                 "exclude each other",
		"deploy --local --pipeline p":                  "exclude each other",
		"deploy --profile=":                            "--profile is empty",
		"deploy --app-name shop":                       "needs --pipeline",
		"approve":                                      "approve <run>",
		"diff --format yaml":                           "text, markdown or json",
		"runs list --local":                            "stackrun local",
		"runs show --json --html":                      "exclude each other",
		"demo --profile prod":                          "takes no --profile",
		"local --approval sometimes":                   "always, never, destructive or file",
		"bootstrap --pipeline p":                       "sam deploy",
		"deploy --require-approval always":             "never, any-change or broadening",
		"deploy --require-approval never --pipeline p": "policy decides",
		"deploy --detach":                              "needs --pipeline",
		"deploy --detach --pipeline p -O out.json":     "--outputs-file",
		"drift --detach --pipeline p":                  "--accept or --revert",
		"policy chek":                                  "did you mean check",
		"policy install":                               "install <file>",
		"freeze App":                                   "--reason",
		"unfreeze App --all":                           "takes no patterns",
		"watch":                                        "already synthesized",
		"watch --pipeline p":                           "does not go through a pipeline",
		"deploy --watch --dry-run":                     "--dry-run is for a single deploy",
		"watch --wave App":                             "--wave is for a single deploy",
		"watch --require-approval always":              "never, any-change or broadening",
		"logs":                                         "logs <function>",
		"logs Fn --since yesterday":                    "30s, 2h or 7d",
		"logs Fn --local":                              "stackrun local",
		"rollback One Two":                             "wrong number of arguments",
		"deploy --recreate-via-cc-api A,B":             "repeat the flag",
	} {
		equal(t, line+" on standard output", u.run(1, strings.Fields(line)...).says("USAGE_ERROR", complaint).stdout.String(), "")
	}
}

func TestVersionAndCompletion(t *testing.T) {
	u := newUser(t)
	equal(t, "the flag", u.run(0, "--version").says("stackrun version ").stdout.String(), u.run(0, "version").stdout.String())
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		u.run(0, "completion", shell).says("__complete")
	}
	u.run(0, "__complete", "diff", "--format", "").says("markdown")
}
