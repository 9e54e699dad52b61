package drift

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const queue = `"Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": 5, "VisibilityTimeout": "40",
	"Tags": [{"Key": "z", "Value": "1"}, {"Key": "a", "Value": "2"}]}}`

func examine(r *rig.Rig) events.StackDrift {
	return rig.Must(r.Engine.Drift(r.T.Context(), events.Request{All: true}))[0]
}

func set(r *rig.Rig, attribute, to string) {
	rig.Must(cloud.Client(r.Cloud, sqs.NewFromConfig).SetQueueAttributes(r.T.Context(), &sqs.SetQueueAttributesInput{
		QueueUrl: &r.Record("App", "Jobs").PhysicalID, Attributes: map[string]string{attribute: to},
	}))
}

func live(r *rig.Rig, key string) string {
	props, _ := r.Live(r.Record("App", "Jobs"))
	text, _ := value.Text(props[key])
	return text
}

// D58
func TestFreshDeploysHaveNoDrift(t *testing.T) {
	for _, name := range []string{"wide", "chain", "serverless"} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			r.Deploy(rig.Workload(name))
			for range 2 { // against the template's properties, then against a baseline from AWS
				if d := examine(r); len(d.Drifted)+len(d.Unknown) > 0 || d.InSync == 0 {
					t.Errorf("got %s", rig.Must(json.Marshal(d)))
				}
				r.Succeeded(r.Direct(nil, events.Request{Command: events.StateRefreshObserved}))
			}
		})
	}
}

// D58, D59
func TestRevertPutsBackDeclaredValuesAndDefaults(t *testing.T) {
	r := rig.New(t)
	r.Deploy(rig.Resources(queue))
	set(r, "DelaySeconds", "9")
	set(r, "MessageRetentionPeriod", "600") // the template does not mention it
	d := examine(r)
	if len(d.Drifted) != 1 || len(d.Drifted[0].Properties) != 2 || d.Drifted[0].Properties[0].Path != "DelaySeconds" {
		t.Fatalf("got %+v, want DelaySeconds and MessageRetentionPeriod", d)
	}
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Drift, Revert: true}))
	if delay, period := live(r, "DelaySeconds"), live(r, "MessageRetentionPeriod"); delay != "5" || period != "345600" {
		t.Errorf("DelaySeconds is %s and MessageRetentionPeriod %s, want 5 and the default", delay, period)
	}
	r.Calls()
	if r.Deploy(rig.Resources(queue)); len(r.Changes()) > 0 || len(examine(r).Drifted) > 0 {
		t.Error("the stack is not back as it was")
	}
}

// D33, D59
func TestABaselineCoversUndeclaredKeysUntilAnUpdate(t *testing.T) {
	r := rig.New(t)
	r.Deploy(rig.Resources(queue))
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateRefreshObserved}))
	before := live(r, "MessageRetentionPeriod")
	set(r, "MessageRetentionPeriod", "600")
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Drift, Revert: true}))
	if record := r.Record("App", "Jobs"); live(r, "MessageRetentionPeriod") != before || record.Properties["MessageRetentionPeriod"] != nil || record.Observed == nil {
		t.Errorf("AWS has %s, want %s, and the record is %+v", live(r, "MessageRetentionPeriod"), before, record)
	}
	r.Deploy(rig.Resources(strings.Replace(queue, "5", "6", 1)))
	if r.Record("App", "Jobs").Observed != nil {
		t.Error("an update kept the old baseline")
	}
}

// D59
func TestAcceptChangesStateAndNotAWS(t *testing.T) {
	r := rig.New(t)
	r.Deploy(rig.Resources(queue))
	set(r, "DelaySeconds", "9")
	r.Calls()
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Drift, Accept: true}))
	if changes := r.Changes(); len(changes) > 0 || len(examine(r).Drifted) > 0 || !value.Alike(r.Record("App", "Jobs").Properties["DelaySeconds"], "9") {
		t.Errorf("accept called %v and left %+v", changes, r.Record("App", "Jobs"))
	}
}

// D58, D79
func TestAResourceThatIsGoneIsDriftThatAcceptForgets(t *testing.T) {
	r := rig.New(t)
	r.Deploy(rig.Resources(queue))
	rig.Must(cloud.Client(r.Cloud, sqs.NewFromConfig).DeleteQueue(t.Context(), &sqs.DeleteQueueInput{QueueUrl: &r.Record("App", "Jobs").PhysicalID}))
	if d := examine(r); len(d.Drifted) != 1 || !d.Drifted[0].Gone {
		t.Fatalf("got %+v", d)
	}
	if run := r.Direct(nil, events.Request{Command: events.Drift}); run.ExitCode != 1 {
		t.Errorf("finding drift exits %d, want 1", run.ExitCode)
	}
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Drift, Accept: true}))
	if r.Deploy(rig.Resources(queue)); live(r, "DelaySeconds") != "5" {
		t.Error("the next deploy did not create it")
	}
}

// D58
func TestATypeThatCannotBeReadIsUnknown(t *testing.T) {
	r := rig.New(t, rig.Simulate)
	r.Deploy(rig.Resources(queue, `"Seed": {"Type": "Custom::Seed", "Properties": {"ServiceToken": "arn:aws:lambda:us-east-1:123456789012:function:seed"}}`))
	if d := examine(r); d.InSync != 1 || len(d.Unknown) != 1 || d.Unknown[0].LogicalID != "Seed" {
		t.Errorf("got %+v", d)
	}
}

// D22, D58
func TestDriftNeitherShowsNorStoresASecret(t *testing.T) {
	r := rig.New(t)
	secrets := cloud.Client(r.Cloud, secretsmanager.NewFromConfig)
	rig.Must(secrets.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new("first-password")}))
	r.Deploy(rig.Resources(`"Copy": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "copy", "Type": "String", "Description": "old", "Value": "{{resolve:secretsmanager:db}}"}}`))
	rig.Must(secrets.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: new("db"), SecretString: new("second-password")}))
	rig.Must(cloud.Client(r.Cloud, ssm.NewFromConfig).PutParameter(t.Context(), &ssm.PutParameterInput{
		Name: new("copy"), Type: "String", Value: new("first-password"), Description: new("new"), Overwrite: new(true),
	}))
	d := examine(r)
	if len(d.Drifted) != 1 || slices.ContainsFunc(d.Drifted[0].Properties, func(c events.PropertyChange) bool { return c.Path != "Description" }) {
		t.Errorf("got %+v, want only Description", d)
	}
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateRefreshObserved}))
	for _, key := range rig.Must(r.Store.List(t.Context(), "", "")) {
		if strings.Contains(string(rig.Must(r.Store.Get(t.Context(), key)).Data), "-password") {
			t.Errorf("%s holds the secret", key)
		}
	}
}
