package mend

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func TestAcceptEndsInSyncAndTheNextDeploySetsBackOnlyProperties(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(service())
	tamper(r)
	r.Calls()
	if r.Succeeded(r.Direct(nil, accept)); len(r.Changes()) > 0 {
		t.Error("it changed something in AWS")
	}
	wantDrifted(r)
	r.Deploy(service())
	wantFunction(r, 3, map[string]string{"STAGE": "live"})
	wantPolicies(r, "declared")
	if wantDrifted(r); !hasPolicy(r) {
		t.Error("the deploy removed an accepted member")
	}
	openQueue(r, "sqs:*")
	wantDrifted(r, "Jobs")
}

func TestAcceptStoresTagsInTheTemplatesShapeAndWithoutTheStacks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.Resources(`"Note": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "v", "Tags": {"own": "1"}}}`)
	r.Succeeded(r.Direct(app, events.Request{Tags: events.Pairs{"stage": "live", "team": "a"}}))
	client := cloud.Client(r.Cloud, ssm.NewFromConfig)
	rig.Must(client.AddTagsToResource(t.Context(), &ssm.AddTagsToResourceInput{
		ResourceType: "Parameter", ResourceId: id(r, "Note"), Tags: []types.Tag{{Key: new("extra"), Value: new("2")}},
	}))
	rig.Must(client.RemoveTagsFromResource(t.Context(), &ssm.RemoveTagsFromResourceInput{ResourceType: "Parameter", ResourceId: id(r, "Note"), TagKeys: []string{"team"}}))
	r.Succeeded(r.Direct(nil, accept))
	if got := value.JSON(r.Record("App", "Note").Properties["Tags"]); got != `{"extra":"2","own":"1"}` {
		t.Errorf("state has the tags %s", got)
	}
	wantDrifted(r)
}
