package apps

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	password    = "correct-horse-battery"
	passwordRef = "{{resolve:secretsmanager:peer/db:SecretString:password}}"
	multiChild  = "Consumer~ChildNestedStackChildNestedStackResourceC40294CA"
)

func putPassword(r *rig.Rig, text string) {
	putSecret(r, rig.Region, "peer/db", value.JSON(value.Object{"password": text}))
}

func multiValues(r *rig.Rig, secret string) map[string]string {
	return map[string]string{
		"multi/ProducerSecret": secret, "multi/ConsumerSecret": "postgres://u:" + secret + "@db", "multi/FromChildSecret": secret,
		"multi/ChildImported": secret, "multi/ChildDirect": secret, "multi/ChildOwn": secret,
		"multi/ConsumerQueue": attribute(r, "Producer", "Queue4A7E3555", "Arn"), "multi/ConsumerAuto": attribute(r, "Producer", "Queue4A7E3555", "QueueName"),
		"multi/FromChildTopic": r.Record(multiChild, "TopicBFC7AF6E").PhysicalID,
	}
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// D22, D28, D50, T17
func TestASecretCrossesStacksAsAReferenceAndReachesAWSAsItsValue(t *testing.T) {
	t.Parallel()
	w := new(witness)
	r, app := rig.New(t, w.option), rig.Workload("multi")
	putPassword(r, password)
	for range 2 {
		run := r.Succeeded(upload(r, app, events.Request{}))
		holds(r, multiValues(r, password))
		if shown := value.JSON(run); strings.Contains(shown, password) || !strings.Contains(shown, passwordRef) {
			t.Errorf("the run shows %s", shown)
		}
	}
	if vaults := w.sawNo(r, password); vaults > 0 {
		t.Error("a secret that can be fetched again is in a vault")
	}

	putPassword(r, "rotated-"+password)
	unchanged(r, app, events.Request{})
	if slices.ContainsFunc(r.Calls(), func(c sandbox.Call) bool { return c.Operation == "GetSecretValue" }) {
		t.Error("the diff fetched a secret")
	}

	// An update of a reader sends the value again, and never the reference that state holds.
	for file, ids := range map[string][]string{"Consumer.template.json": {"ConsumerSecret", "FromChildSecret"}, "ConsumerChild9E1FB606.nested.template.json": {"ChildImported"}} {
		rig.Edit(app, file, func(template value.Object) {
			for _, id := range ids {
				template["Resources"] = value.With(template["Resources"].(value.Object), "changed", id, "Properties", "Description")
			}
		})
	}
	r.Succeeded(upload(r, app, events.Request{}))
	holds(r, map[string]string{
		"multi/ConsumerSecret": "postgres://u:rotated-" + password + "@db", "multi/FromChildSecret": "rotated-" + password,
		"multi/ChildImported": "rotated-" + password, "multi/ChildOwn": password,
	})
	r.Succeeded(upload(r, app, events.Request{Command: events.Destroy}))
	if w.sawNo(r, password); len(stateNames(r)) > 0 {
		t.Errorf("the destroy left %v", stateNames(r))
	}
}

// D21, D22, D28, T17
func TestEachKindOfSecretSurvivesEachFunctionAndBoundary(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]struct {
		source, parameter string
		vaults            int
	}{
		"secretsmanager": {quoted(passwordRef), "unused", 0},
		"ssm-secure":     {quoted("{{resolve:ssm-secure:/secure:1}}"), "unused", 0},
		"ssm":            {quoted("{{resolve:ssm:/secure}}"), "unused", 0},
		"NoEcho":         {ref("Password"), password, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := new(witness)
			r := rig.New(t, w.option)
			putPassword(r, password)
			putParameter(r, rig.Region, "/secure", password, ssmtypes.ParameterTypeSecureString)
			consumer := stack("Consumer",
				nested("Child", `"Plain": `+imported("secret")),
				probe("Joined", `{"Fn::Join": [":", ["user", `+imported("secret")+`]]}`),
				probe("Subbed", `{"Fn::Sub": ["<${S}>", {"S": `+outputOf("Producer", "Secret")+`}]}`),
				probe("Exported", imported("encoded")),
				probe("Returned", getAtt("Child", "Outputs.Back")))
			consumer.Nested = map[string]string{"Child.json": template(
				parameter("Plain", `"Type": "String"`), probe("Encoded", `{"Fn::Base64": {"Fn::Sub": "pw=${Plain}"}}`), output("Back", ref("Plain")))}
			app := rig.App(consumer, stack("Producer",
				parameter("Password", `"Type": "String", "NoEcho": true`), probe("Direct", kind.source),
				export("Secret", "secret", kind.source), export("Encoded", "encoded", `{"Fn::Base64": `+kind.source+`}`)))
			request := events.Request{Parameters: events.Pairs{"Password": kind.parameter}}

			shown := value.JSON(preview(r, app, request)) + value.JSON(r.Succeeded(upload(r, app, request)))
			holds(r, map[string]string{
				"Direct": password, "Joined": "user:" + password, "Subbed": "<" + password + ">", "Returned": password,
				"Exported": encoded(password), "Encoded": encoded("pw=" + password),
			})
			unchanged(r, app, request)
			for _, form := range []string{password, encoded(password), encoded("pw=" + password)} {
				if vaults := w.sawNo(r, form); form == password && vaults != kind.vaults || strings.Contains(shown, form) {
					t.Errorf("%d vaults hold %q, want %d, and the user saw %s", vaults, form, kind.vaults, shown)
				}
			}
			r.Destroy(app)
			if w.sawNo(r, password) > 0 {
				t.Error("a vault outlived its stack")
			}
		})
	}
}

// D28, T17
func TestANoEchoValueIsComparedAndResentFromTheVault(t *testing.T) {
	t.Parallel()
	w := new(witness)
	r := rig.New(t, w.option)
	producer := stack("Producer", parameter("Password", `"Type": "String", "NoEcho": true`), probe("Own", ref("Password")), export("Secret", "secret", ref("Password")))
	with := func(text string) events.Request { return events.Request{Parameters: events.Pairs{"Password": text}} }
	r.Succeeded(r.Direct(rig.App(producer), with(password)))
	if got := r.Record("Producer", "Own").Properties["Value"]; got != value.Mask {
		t.Errorf("state holds %v", got)
	}

	// A later run that is not told the value gets it from the producer's vault.
	consumer := stack("Consumer", probe("Read", imported("secret")))
	r.Deploy(rig.App(consumer))
	holds(r, map[string]string{"Own": password, "Read": password})

	app := rig.App(producer, consumer)
	change := preview(r, app, with("second-"+password)).Stacks[0].Changes[0].Properties[0]
	if string(change.Old) != `"***"` || string(change.New) != `"***"` {
		t.Errorf("the diff shows %s", value.JSON(change))
	}
	r.Succeeded(upload(r, app, with("second-"+password)))
	holds(r, map[string]string{"Own": "second-" + password, "Read": "second-" + password})

	rig.Must(0, r.Store.Purge(t.Context(), r.Store.StackKey(state.ID{Name: "Producer", Region: rig.Region}, "vault.json")))
	refused(r, rig.App(stack("Late", probe("Late", imported("secret")))), events.Request{}, "MASKED_VALUE", "secret")
	putParameter(r, rig.Region, "/Own", "tampered", ssmtypes.ParameterTypeString)
	r.Succeeded(r.Direct(app, with("second-"+password)))
	holds(r, map[string]string{"Own": "second-" + password})
	w.sawNo(r, password)
}

// D17, D21
func TestASecretIsFetchedInTheRegionOfTheStackThatNamedIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, region := range []string{rig.Region, "eu-west-1"} {
		putSecret(r, region, "db-secret", "secret-of-"+region)
		putParameter(r, region, "/secure", "parameter-of-"+region, ssmtypes.ParameterTypeSecureString)
	}
	producer := stack("Producer", queue("Queue"), output("Both", quoted("{{resolve:secretsmanager:db-secret}} {{resolve:ssm:/secure}}")))
	producer.Region = "eu-west-1"
	app := rig.App(producer, stack("Consumer",
		probe("Far", outputOf("Producer", "Both", `"Region": "eu-west-1"`)), probe("Near", quoted("{{resolve:secretsmanager:db-secret}}"))))
	r.Deploy(app)
	holds(r, map[string]string{"Far": "secret-of-eu-west-1 parameter-of-eu-west-1", "Near": "secret-of-" + rig.Region})
	unchanged(r, app, events.Request{})
}

// D21
func TestASecretThatTheRunChangesIsFetchedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(text string) rig.Stack {
		read := quoted("{{resolve:secretsmanager:shared}} " + text)
		return stack("App",
			probe("Before", read),
			resource("Secret", "AWS::SecretsManager::Secret", `"Name": "shared", "SecretString": `+quoted(text), `"DependsOn": "Before"`),
			probe("After", read, `"DependsOn": "Secret"`))
	}
	r.Deploy(rig.App(stack("App", resource("Secret", "AWS::SecretsManager::Secret", `"Name": "shared", "SecretString": "first"`))))
	r.Deploy(rig.App(app("second")))
	holds(r, map[string]string{"Before": "first second", "After": "second second"})
}

// D21, D22
func TestASecretThatCannotBeFetchedFailsItsReaderByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	putPassword(r, password)
	for _, reference := range []string{"{{resolve:secretsmanager:absent}}", "{{resolve:secretsmanager:peer/db:SecretString:absent}}"} {
		run := r.Direct(rig.App(stack("App", probe("Reader", quoted(reference)))), events.Request{})
		if p := r.Failed(run, "SECRET_UNRESOLVED"); p.Resource != "Reader" || !strings.Contains(p.Message, reference) || strings.Contains(value.JSON(run), password) {
			t.Errorf("it failed with %+v", run.Errors)
		}
		holds(r, map[string]string{"Reader": absent})
	}
}
