package main

import (
	"testing"

	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

// withStray gives a user whose app describes a parameter that exists, and that no state records.
func withStray(t *testing.T) *user {
	u := newUser(t).withCloud().app("App", greeting)
	u.run(0, "deploy")
	u.run(0, "state", "orphan", "App", "--yes")
	return u
}

func TestImportRecordsAMappingAndReadsItBack(t *testing.T) {
	// I4, I5, I11, I12, I13, I14, I15
	u := withStray(t)
	const mapping = "{\n  \"Greeting\": \"/greeting\"\n}\n"
	u.run(0, "import", "--dry-run", "--record-resource-mapping", "dry.json").says("✓ Greeting (AWS::SSM::Parameter) /greeting", "1 imported.", "dry run")
	u.run(1, "import", "--record-resource-mapping", "asked.json").says("CONFIRMATION_REQUIRED")
	equal(t, "the mappings", u.read("dry.json")+u.read("asked.json"), mapping+mapping)
	u.run(2, "import", "--yes", "--resource-mapping", "dry.json", "--resource", "Greeting=/a=b:1").says("✗ Greeting", "--resource Greeting=/a=b.")
	u.run(1, "state", "show", "App").says("STACK_NOT_FOUND")

	u.write("windows.json", "\ufeff{\r\n\"Greeting\": \" /greeting \"\r\n}\r\n")
	u.run(0, "import", "App", "--yes", "--resource-mapping", "windows.json").says("1 imported")
	equal(t, "the id", printed[engine.StackState](u.run(0, "state", "show", "App", "--json")).Resources[0].PhysicalID, "/greeting")
	u.run(1, "import", "--yes", "--resource-mapping-inline", mapping).says("STATE_EXISTS", "--force")
	u.run(0, "import", "--yes", "--force", "--resource-mapping-inline", `{"Greeting": "/other"}`, "--resource", "'Greeting=/greeting'")
	u.run(0, "diff", "--fail").says("No changes")
}

func TestImportRefusesFlagsThatMakeNoSense(t *testing.T) {
	// I4, I5, I20
	u := newUser(t).withCloud().app("App", greeting)
	for want, args := range map[string][]string{
		"exclude each other":           {"--resource-mapping", "a.json", "--resource-mapping-inline", "{}"},
		"--dry-run exclude each other": {"--migrate-from-cloudformation", "--dry-run"},
		"LogicalId=id":                 {"--resource", "Greeting"},
		"two ids":                      {"--resource", "Greeting=a", "--resource", "Greeting=b"},
		"a.json":                       {"--resource-mapping", "a.json"},
		"is empty":                     {"--resource-mapping-inline", "{}"},
		"not valid JSON":               {"--resource-mapping-inline", ""},
		"no folder":                    {"--record-resource-mapping", "none/a.json"},
		"one stack":                    {"App", "Other"},
		`no resource ["Typo"]`:         {"--resource", "Typo=a"},
		"no stack Old":                 {"App", "--migrate-from-cloudformation", "Old"},
	} {
		u.run(1, append([]string{"import", "--yes"}, args...)...).says(want)
	}
}

func TestTheSourceStackMayFollowItsFlag(t *testing.T) {
	// I20
	for want, args := range map[string][]string{
		"App from ":     {"--from", "App"},
		"App from Old":  {"App", "--from", "Old"},
		"New from Old":  {"--from", "Old", "New"},
		"Late from Old": {"--from=Old", "Late"},
	} {
		f := pflag.NewFlagSet("import", pflag.ContinueOnError)
		source := &sourceFlag{Migration: new(events.Migration), flags: f}
		f.VarPF(source, "from", "", "").NoOptDefVal = ownName
		must(0, f.Parse(args))
		stacks := source.claim(f.Args())
		equal(t, "the stacks", len(stacks), 1)
		equal(t, "the reading", stacks[0]+" from "+source.Stack, want)
	}
}

func TestTheHintAboutAMappingThatWasNotSavedLeadsOn(t *testing.T) {
	u := withStray(t)
	u.run(1, "import", "--yes", "--record-resource-mapping", ".").says("MAPPING_NOT_SAVED", "--dry-run --force")
	u.run(0, "import", "--dry-run", "--force", "--record-resource-mapping", "ids.json")
	equal(t, "the mapping", u.read("ids.json"), "{\n  \"Greeting\": \"/greeting\"\n}\n")
}
