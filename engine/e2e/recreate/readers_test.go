package recreate

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// key stands for a resource whose id AWS assigns.
var key = Resource("Key", "SecretsManager::Secret", `"SecretString": "s"`)

func volumeOf(keyID string, attributes ...string) string {
	return Resource("Volume", "EC2::Volume", `"AvailabilityZone": "us-east-1a", "Size": 1, "KmsKeyId": `+keyID, attributes...)
}

func volume(attributes ...string) string { return volumeOf(Ref("Key"), attributes...) }

// query is a stateless resource that holds a value in a create-only property.
func query(logicalID, text string) string {
	return Resource(logicalID, "Athena::NamedQuery", `"Database": "d", "QueryString": `+text)
}

// R70, R71, D29
func TestReadersFollowANewIDInTheSameRun(t *testing.T) {
	s := New(t)
	all := []string{key, Parameter("Updated", Ref("Key")), query("First", Ref("Key")), query("Second", Ref("First")), Parameter("Last", Ref("Second"))}
	s.Up(all...)
	old := s.State("App").Resources
	run := s.With(Forced(ToCC("Key")), all...)
	Is(s, "the id stayed", s.Of("Key").PhysicalID == old["Key"].PhysicalID, false)
	s.Ran(run, "Updated", "update sdk")
	Is(s, "the updated reader", s.Holds("Updated", "Value"), s.Of("Key").PhysicalID)
	for reader, read := range map[string]string{"First": "Key", "Second": "First"} {
		Is(s, reader+"'s row", s.Row(run, reader).Replacement, events.IfIDChanges)
		Is(s, reader, s.Holds(reader, "QueryString"), s.Of(read).PhysicalID)
		Is(s, "the old "+reader+" exists", s.Exists(old[reader]), false)
	}
	Is(s, "the end of the chain", s.Holds("Last", "Value"), s.Of("Second").PhysicalID)
	s.Whole(all...)
}

// R28, R71, R72
func TestAStatefulReaderAnywhereInTheChainIsGuarded(t *testing.T) {
	s := New(t)
	chain := func(attributes ...string) []string {
		return []string{bucket(""), query("First", Ref("Bucket")), volumeOf(Ref("First"), attributes...)}
	}
	s.Up(chain()...)
	s.Refused(ToCC("Bucket"), chain(), blocked, "Volume", "KmsKeyId", force)
	old := s.Of("Volume")
	s.Ran(s.With(ToCC("Bucket"), chain(retain)...), "Volume", "create cc-api, retain")
	Is(s, "the retained volume exists", s.Exists(old), true)
	s.Ran(s.With(Forced(ToSDK("Bucket")), chain()...), "Volume", "create cc-api, delete cc-api")
	Is(s, "the volume's key", s.Holds("Volume", "KmsKeyId"), s.Of("First").PhysicalID)
}

// R73, R74
func TestReadersOfAnIDThatStaysAreLeftAlone(t *testing.T) {
	s := New(t)
	all := []string{Role("Role"), Function(`"FunctionName": "named"`), volumeOf(Ref("Fn")), query("ByARN", Att("Fn", "Arn"))}
	s.Up(all...)
	run := s.With(ToCC("Fn"), all...)
	Is(s, "the row of a reader by Ref", s.Row(run, "Volume").LogicalID, "")
	Is(s, "the row of an attribute's reader", s.Row(run, "ByARN").Replacement, events.IfIDChanges)
	Is(s, "operations", len(run.Operations), 2)
	s.Whole(all...)
}

func TestAGeneratedNameIsOnlyKeptIfItStillFits(t *testing.T) {
	s := New(t)
	queue := func(props string) []string {
		return []string{Resource("Queue", "SQS::Queue", props), Parameter("URL", Ref("Queue"))}
	}
	s.Up(queue("")...)
	s.With(ToCC("Queue"), queue(`"FifoQueue": true`)...)
	Is(s, "the reader has a FIFO queue's URL", strings.HasSuffix(s.Holds("URL", "Value"), ".fifo"), true)
	s.Whole(queue(`"FifoQueue": true`)...)
}

// echo hosts a custom resource handler that answers with its property In as the attribute Out.
func echo(o *local.Options) {
	handler := lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
		return "echo", map[string]any{"Out": e.ResourceProperties["In"]}, nil
	}))
	o.Sandbox.Functions = func(string) http.Handler { return sandbox.Function(handler.Invoke) }
}

// R75
func TestAStatefulReaderBehindACustomResourceIsBlockedMidDeploy(t *testing.T) {
	s := New(t, echo)
	all := []string{
		bucket(""), Role("Role"), Function(), volumeOf(Att("Echo", "Out")),
		`"Echo": {"Type": "Custom::Echo", "Properties": {"ServiceToken": ` + Att("Fn", "Arn") + `, "In": ` + Ref("Bucket") + `}}`,
	}
	s.Up(all...)
	old := s.Of("Volume")
	run := s.Try(ToCC("Bucket"), all...)
	s.Says(s.Failed(run, blocked), "Volume", force)
	Is(s, "the reader's row", s.Row(run, "Volume").Replacement, events.MayBeReplaced)
	Is(s, "the target's route", s.Of("Bucket").ProvisionedBy, events.CloudControl)
	Is(s, "the volume exists", s.Exists(old), true)
	s.With(Forced(ToSDK("Bucket")), all...)
	Is(s, "the volume's key", s.Holds("Volume", "KmsKeyId"), s.Of("Bucket").PhysicalID)
}

func exporting(consumers ...rig.Stack) []rig.Stack {
	return append(consumers, rig.Stack{Name: "App", Template: template(`"Outputs": {"Name": {"Value": `+Ref("Bucket")+`, "Export": {"Name": "bucket"}}},`, bucket(""))})
}

const imported = `{"Fn::ImportValue": "bucket"}`

// R75
func TestChainsThroughNestedAndOtherStacksAreGuardedInThePlan(t *testing.T) {
	t.Parallel()
	for stack, app := range map[string][]rig.Stack{
		"App~Inner": {{Name: "App", Template: template("", bucket(""), nestedRow(`"In": `+Ref("Bucket"))),
			Nested: map[string]string{"inner.json": template(`"Parameters": {"In": {"Type": "String"}},`, volumeOf(Ref("In")))}}},
		"Consumer": exporting(rig.Stack{Name: "Consumer", Template: template("", volumeOf(imported))}),
	} {
		t.Run(stack, func(t *testing.T) {
			s := New(t)
			s.Succeeded(s.Send(plain, rig.App(app...)))
			Is(s, "the refused stack", s.Failed(s.Send(ToCC("Bucket"), rig.App(app...)), blocked).Stack, stack)
			Is(s, "changes", len(s.Changes()), 0)
			s.Succeeded(s.Send(Forced(ToCC("Bucket")), rig.App(app...)))
			live, _ := s.Live(s.Record(stack, "Volume"))
			Is(s, "the volume's key", live["KmsKeyId"], any(s.Of("Bucket").PhysicalID))
		})
	}
}

// R89, R90, R91
func TestConsumersOutsideTheRunAreNamedAndKeepTheOldValue(t *testing.T) {
	s := New(t)
	app := rig.App(exporting(
		rig.Stack{Name: "Importer", Template: template("", Parameter("P", imported))},
		rig.Stack{Name: "Reader", Template: template("", Parameter("P", `{"Fn::GetStackOutput": {"StackName": "App", "OutputName": "Name"}}`))},
		rig.Stack{Name: "Stranger", Template: template("", topic())})...)
	held := func(stack string) any {
		live, _ := s.Live(s.Record(stack, "P"))
		return live["Value"]
	}
	s.Succeeded(s.Send(plain, app))
	old := s.Of("Bucket").PhysicalID
	run := s.Succeeded(s.Send(events.Request{Stacks: []string{"App"}, RecreateViaCcAPI: []string{"Bucket"}}, app))
	s.Warned(run, "RECREATE_HAS_CONSUMERS", "deploy: Importer, Reader Deploy", "leaves")
	Is(s, "the importer's value", held("Importer"), any(old))

	run = s.Succeeded(s.Send(ToSDK("Bucket"), app))
	Is(s, "warnings with all stacks in the run", len(Coded(run.Warnings, "RECREATE_HAS_CONSUMERS")), 0)
	Is(s, "the importer's value", held("Importer"), any(s.Of("Bucket").PhysicalID))
	Is(s, "the reader's value", held("Reader"), any(s.Of("Bucket").PhysicalID))

	rig.Must(s.Cloud.S3().PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: &s.Store.Bucket, Key: new("cdkd/Stranger/us-east-1/state.json"), Body: strings.NewReader("{damaged"),
	}))
	run = s.Succeeded(s.Send(events.Request{Stacks: []string{"App"}, RecreateViaCcAPI: []string{"Bucket"}}, app))
	s.Warned(run, "RECREATE_HAS_CONSUMERS", "Importer, Reader")
	s.Warned(run, "STATE_SKIPPED", "cannot be read")
}
