package imports

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// In these tests the sandbox's own CloudFormation deploys the app.

func TestAnAppThatTheCDKDeployedIsMigratedWithItsResources(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	child := `{"Parameters": {"Name": {"Type": "String"}}, "Resources": {` + member("Fact", "SSM::Parameter", `"Type": "String", "Value": {"Ref": "Name"}`) + "}}"
	app := rig.App(rig.Stack{Name: "App", Nested: map[string]string{"child.json": child}, Template: template(member("Queue", "SQS::Queue", ""),
		`"Child": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "child.json"}, "Properties": {
			"TemplateURL": "https://s3.amazonaws.com/assets/child.json", "Parameters": {"Name": {"Fn::GetAtt": ["Queue", "QueueName"]}}}}`)})
	same(t, "changes before the deploy", len(r.CDKDiff(app)), 2)
	rig.Must(0, r.CDKDeploy(app))
	same(t, "changes after the deploy", r.CDKDiff(app), nil)
	app["child.json"].Data = []byte(strings.Replace(child, `"Type": "String", "Value"`, `"Name": "fact", "Type": "String", "Value"`, 1))
	same(t, "a rename in the nested stack", fmt.Sprint(r.CDKDiff(app)[1:]), "[{App Child/Fact AWS::SSM::Parameter Modify True [Name]}]")
	rig.Must(0, r.CDKDeploy(app))
	r.Failed(r.Direct(app, events.Request{}), "STACK_IN_CLOUDFORMATION")

	r.Succeeded(imported(r, app, migrate).Run)
	if s := r.CloudFormationStack("App"); s != nil {
		t.Errorf("CloudFormation's stack is still there, as %s", s.StackStatus)
	}
	for _, record := range []*state.Record{r.Record("App", "Queue"), r.Record("App~Child", "Fact")} {
		if _, exists := r.Live(record); !exists {
			t.Errorf("%s is gone", record.PhysicalID)
		}
	}
	same(t, "a deploy's plan", planned(r, app, events.Request{}), nil)
}

func TestAFirstDeployAsksCloudFormationOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(member("Queue", "SQS::Queue", "")))
	var asked []string
	for _, c := range r.Calls() {
		if c.Service == "cloudformation" {
			asked = append(asked, c.Operation)
		}
	}
	same(t, "calls", asked, []string{"DescribeStacks"})
}

// A seeded sample runs, or all with STACKRUN_SOAK=1. A few apps of the whole corpus need what no sandbox has.
func TestRealAppsAreDeployedByCloudFormationWithNothingLeftToChange(t *testing.T) {
	t.Parallel()
	folders := rig.Corpus(t, 4)
	var failed atomic.Int64
	t.Cleanup(func() {
		if failed.Load()*100 > int64(len(folders))*5 {
			t.Errorf("%d of %d apps could not be created, which is over 5%%", failed.Load(), len(folders))
		}
	})
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			r, app := rig.New(t, rig.Simulate), os.DirFS(folder)
			if err := r.CDKDeploy(app); err != nil {
				failed.Add(1)
				t.Logf("it was not created: %v", err)
				return
			}
			same(t, "changes", r.CDKDiff(app), nil)
		})
	}
}
