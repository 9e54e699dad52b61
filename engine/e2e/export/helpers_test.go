// Package export tests handing stacks to the sandbox's CloudFormation.
package export

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

var (
	exporting  = events.Request{Command: events.Export}
	checking   = events.Request{Command: events.Export, DryRun: true}
	abandoning = events.Request{Command: events.Export, ExportOptions: events.ExportOptions{Abandon: true}}

	queue = scene.Resource("Queue", "SQS::Queue", "")
)

const thing = `"Thing": {"Type": "Custom::Thing", "Properties": {"ServiceToken": {"Fn::GetAtt": ["Fn", "Arn"]}}}`

// template has these resources, after some other sections that end in a comma.
func template(sections string, resources ...string) string {
	return `{` + sections + `"Resources": {` + strings.Join(resources, ",") + `}}`
}

func nestedRow(logicalID, parameters string) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "%[1]s.json"},
		"Properties": {"TemplateURL": "https://s3.amazonaws.com/assets/%[1]s.json", "Parameters": {%s}}}`, logicalID, parameters)
}

func formation(s scene.Scene) *cloudformation.Client {
	return cloud.Client(s.Cloud, cloudformation.NewFromConfig)
}

// held gives the physical id of each resource of a CloudFormation stack.
func held(s scene.Scene, stack string) map[string]string {
	ids := map[string]string{}
	in := &cloudformation.ListStackResourcesInput{StackName: &stack}
	for pages := cloudformation.NewListStackResourcesPaginator(formation(s), in); pages.HasMorePages(); {
		for _, r := range rig.Must(pages.NextPage(s.T.Context())).StackResourceSummaries {
			ids[*r.LogicalResourceId] = aws.ToString(r.PhysicalResourceId)
		}
	}
	return ids
}

func states(s scene.Scene) []*state.Stack { return rig.Must(s.Store.States(s.T.Context(), rig.Region)) }

// hasLeft expects that no state is left, and that CloudFormation has the very resources that these stacks had.
func hasLeft(s scene.Scene, before []*state.Stack) {
	s.T.Helper()
	scene.Is(s, "state files", len(states(s)), 0)
	for _, was := range before {
		ids := held(s, was.Identity().StackName(was.ID()))
		for logicalID, record := range was.Resources {
			_, exists := s.Live(record)
			if ids[logicalID] == "" || !exists && !record.Facts().Nested {
				s.T.Errorf("%s of %s: CloudFormation has %q, and its existence is %v", logicalID, was.Name, ids[logicalID], exists)
			}
			if facts := record.Facts(); facts.Importable() && !facts.Nested {
				scene.Is(s, logicalID, any(ids[logicalID]), record.Ref())
			}
		}
	}
}

// carriesOn expects that the CDK finds nothing to change, but for where a nested template lies.
func carriesOn(s scene.Scene, app fs.FS) {
	s.T.Helper()
	for _, c := range s.CDKDiff(app) {
		onlyURL := slices.Equal(c.Changed, []string{"TemplateURL"}) || len(c.Changed) == 0
		if c.Type != "AWS::CloudFormation::Stack" || c.Action != "Modify" || !onlyURL {
			s.T.Errorf("cdk diff shows %+v", c)
		}
	}
	if err := s.CDKDeploy(app); err != nil {
		s.T.Errorf("cdk deploy: %v", err)
	}
}

// leaves deploys an app, exports it by upload, and has the CDK deploy it.
func leaves(s scene.Scene, app fstest.MapFS) *events.Run {
	s.T.Helper()
	s.Succeeded(s.Send(events.Request{}, app))
	before := states(s)
	run := s.Succeeded(s.Send(exporting, app))
	carriesOn(s, app)
	hasLeft(s, before)
	return run
}

// isBlocked expects a run that has refused with the status for that, and changed nothing.
func isBlocked(s scene.Scene, run *events.Run, code string, words ...string) {
	s.T.Helper()
	s.Says(s.Failed(run, code), words...)
	scene.Is(s, "exit status", run.ExitCode, 2)
	scene.Is(s, "changes", fmt.Sprint(s.Changes()), "[]")
}
