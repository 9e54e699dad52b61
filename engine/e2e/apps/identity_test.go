package apps

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	stackARNs   = "arn:aws:cloudformation:us-east-1:" + sandbox.Account + ":stack/"
	uuidPattern = `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`
)

func piece(index int, separator, expression string) string {
	return fmt.Sprintf(`{"Fn::Select": [%d, {"Fn::Split": [%q, %s]}]}`, index, separator, expression)
}

// matches checks the live value of a probe against a pattern, and gives it.
func matches(r *rig.Rig, id, pattern string) string {
	r.T.Helper()
	got := live(r, rig.Region, id)
	if !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
		r.T.Errorf("/%s holds %q, want %s", id, got, pattern)
	}
	return got
}

func TestAStackIdLastsForOneLifeOfOneStack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	blue, green := probe("Blue", ref("AWS::StackId")), probe("Green", piece(2, "/", ref("AWS::StackId")))
	r.Deploy(rig.App(stack("Blue", blue), stack("Green", green)))
	first := matches(r, "Blue", stackARNs+"Blue/"+uuidPattern)
	if strings.HasSuffix(first, matches(r, "Green", uuidPattern)) {
		t.Errorf("two stacks share the UUID of %s", first)
	}
	grown := rig.App(stack("Blue", blue, probe("Later", ref("AWS::StackId"))))
	r.Deploy(grown)
	holds(r, map[string]string{"Blue": first, "Later": first})
	unchanged(r, grown, events.Request{})

	r.Destroy(grown)
	r.Deploy(grown)
	if matches(r, "Blue", stackARNs+"Blue/"+uuidPattern) == first {
		t.Errorf("the stack's second life has the id of its first, %s", first)
	}
}

func TestANestedStackHasANameOfItsOwnWhichItsParentReads(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(rig.Stack{
		Name: "App", Template: template(nested("Child", ""), probe("Row", ref("Child")), probe("Parsed", piece(1, "/", ref("Child")))),
		Nested: map[string]string{
			"Child.json": template(nested("Deep", ""), probe("Name", ref("AWS::StackName")), probe("Id", ref("AWS::StackId"))),
			"Deep.json":  template(probe("DeepName", ref("AWS::StackName"))),
		},
	})
	r.Succeeded(upload(r, app, events.Request{}))
	name := matches(r, "Name", `App-Child-[0-9A-Z]{12}`)
	matches(r, "DeepName", name+`-Deep-[0-9A-Z]{12}`)
	holds(r, map[string]string{"Parsed": name, "Row": matches(r, "Id", stackARNs+name+"/"+uuidPattern)})
	unchanged(r, app, events.Request{})
}

func TestACustomResourceIsSentTheIdThatItsTemplateSees(t *testing.T) {
	t.Parallel()
	h := &handler{serve: echo}
	r := rig.New(t, h.option)
	app := rig.App(withHandler("App", `"Name": "one"`, probe("Id", ref("AWS::StackId"))))
	r.Deploy(app)
	id, created := matches(r, "Id", stackARNs+"App/"+uuidPattern), h.expect(t, "Create")[0]
	r.Destroy(app)
	if deleted := h.expect(t, "Delete one")[0]; created.StackID != id || deleted.StackID != id {
		t.Errorf("the handler was sent %s and %s, want %s", created.StackID, deleted.StackID, id)
	}
}

func TestWhatAFailedFirstDeployLeavesKeepsItsStackId(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]events.Request{"retained by the rollback": {}, "not rolled back": {NoRollback: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			app := func(last string) fstest.MapFS {
				kept := func(id string) member { return probe(id, ref("AWS::StackId"), `"DeletionPolicy": "Retain"`) }
				return rig.App(rig.Stack{
					Name:     "App",
					Template: template(kept("Outer"), nested("Child", ""), probe("Last", last, `"DependsOn": ["Outer", "Child"]`)),
					Nested:   map[string]string{"Child.json": template(kept("Inner"))},
				})
			}
			// The attribute is unknown to the plan, so only the last create finds that it has no such part.
			r.Failed(r.Direct(app(piece(9, "/", getAtt("Outer", "Value"))), request), "INVALID_TEMPLATE")
			outer, inner := matches(r, "Outer", stackARNs+".*"), matches(r, "Inner", stackARNs+".*")
			r.Deploy(app(ref("Child")))
			holds(r, map[string]string{"Outer": outer, "Inner": inner, "Last": inner})
		})
	}
}

// The fixture's state was written by the first release, which recorded no identity.
func TestAStackWithoutAnIdentityKeepsItsForms(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	load(r, "testdata/without-identity/bucket")
	app := fstest.MapFS{}
	for _, file := range []string{"manifest.json", "App.template.json", "Child.json"} {
		app[file] = &fstest.MapFile{Data: rig.Must(os.ReadFile("testdata/without-identity/app/" + file))}
	}
	unchanged(r, app, events.Request{})

	add := func(file string, members ...member) {
		var added value.Object
		rig.Must(0, value.Decode([]byte(template(members...)), &added))
		rig.Edit(app, file, func(document value.Object) {
			for id, declared := range added["Resources"].(value.Object) {
				document["Resources"].(value.Object)[id] = declared
			}
		})
	}
	add("App.template.json", probe("NewId", ref("AWS::StackId")))
	add("Child.json", probe("NewName", ref("AWS::StackName")), nested("Added", ""))
	app["Added.json"] = &fstest.MapFile{Data: []byte(template(probe("AddedName", ref("AWS::StackName"))))}
	r.Deploy(app)
	holds(r, map[string]string{"NewId": stackARNs + "App/cdkd", "NewName": "App~Child"})
	matches(r, "AddedName", `App-Child-Added-[0-9A-Z]{12}`)
	unchanged(r, app, events.Request{})
}

func TestTheCDKCanParseAGeneratedSecretName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	inARN := piece(6, ":", ref("Secret"))
	r.Deploy(rig.App(stack("my-app", resource("Secret", "AWS::SecretsManager::Secret", `"GenerateSecretString": {}`),
		probe("Name", `{"Fn::Join": ["-", [`+piece(0, "-", inARN)+`, `+piece(1, "-", inARN)+`]]}`))))
	secrets := rig.Must(cloud.Client(r.Cloud, secretsmanager.NewFromConfig).ListSecrets(t.Context(), &secretsmanager.ListSecretsInput{}))
	holds(r, map[string]string{"Name": *secrets.SecretList[0].Name})
}

func TestAnExportMayHaveTheNameOfAnotherOutput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source := func(public string) rig.Stack {
		return stack("Source", queue("Queue"), output("Endpoint", quoted("private")), export("Shared", "Endpoint", quoted(public)))
	}
	reader := stack("Reader", probe("Imported", imported("Endpoint")), probe("Read", outputOf("Source", "Endpoint")))
	r.Deploy(rig.App(source("public")))
	r.Deploy(rig.App(reader))
	holds(r, map[string]string{"Imported": "public", "Read": "private"})

	both := rig.App(source("moved"), reader)
	r.Deploy(both)
	holds(r, map[string]string{"Imported": "moved", "Read": "private"})
	unchanged(r, both, events.Request{})
	refused(r, rig.App(stack("Source", queue("Queue"), output("Endpoint", quoted("private")))), events.Request{}, "EXPORT_IN_USE", "Reader")
}
