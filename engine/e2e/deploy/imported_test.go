package deploy

import (
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/events"
)

// reimport deploys App, forgets it, and imports its resources under another template.
func reimport(s scene.Scene, made events.Request, as []string, request events.Request, template ...string) *events.Run {
	s.T.Helper()
	s.With(made, as...)
	request.Command, request.Resource = events.Import, events.Pairs{}
	for logicalID, r := range s.State("App").Resources {
		request.Resource[logicalID] = r.PhysicalID
	}
	s.Succeeded(s.Direct(nil, events.Request{Command: events.StateOrphan, Stacks: events.List{"App"}}))
	return s.Succeeded(s.Direct(rig.Resources(template...), request))
}

func changedPaths(row events.Change) []string {
	var paths []string
	for _, change := range row.Properties {
		paths = append(paths, change.Path)
	}
	return paths
}

// G6
func TestWhatAnImportFindsDifferentIsPlannedAndMended(t *testing.T) {
	s := scene.New(t)
	both := func(queue, stream string) []string {
		return []string{scene.Resource("Jobs", "SQS::Queue", queue), scene.Resource("Stream", "Kinesis::Stream", stream)}
	}
	template := both(`"VisibilityTimeout": 60, "DelaySeconds": "5", "Tags": [{"Key": "own", "Value": "new"}]`, `"RetentionPeriodHours": 48`)
	wanted := events.Request{Tags: events.Pairs{"team": "b"}}
	run := reimport(s, events.Request{Tags: events.Pairs{"team": "a", "foreign": "1"}},
		both(`"VisibilityTimeout": 30, "DelaySeconds": 5, "MaximumMessageSize": 2048, "Tags": [{"Key": "own", "Value": "old"}]`, `"RetentionPeriodHours": 24`),
		wanted, template...)
	s.Warned(run, "IMPORT_DIFFERS", "VisibilityTimeout")

	run = s.With(wanted, template...)
	if got := changedPaths(s.Row(run, "Jobs")); !slices.Equal(got, []string{"Tags", "VisibilityTimeout"}) {
		t.Errorf("the queue's row has %v", got)
	}
	scene.Is(s, "the timeout", s.Holds("Jobs", "VisibilityTimeout"), "60")
	scene.Is(s, "what the template leaves out", s.Holds("Jobs", "MaximumMessageSize"), "2048")
	scene.Is(s, "the retention", s.Holds("Stream", "RetentionPeriodHours"), "48")
	hasTags(s, "App", "Jobs", tags{"own": "new", "team": "b", "foreign": "1"})
	changesNothing(s, wanted, rig.Resources(template...))
}

func TestAnImportThatMatchesPlansNothing(t *testing.T) {
	s, request := scene.New(t), events.Request{Tags: events.Pairs{"team": "a"}}
	rotate(s, "first-password")
	template := []string{jobs, scene.Role("Role"), scene.Function(), passwordCopy,
		scene.Resource("Db", "RDS::DBCluster", `"Engine": "aurora-mysql", "MasterUserPassword": "write-only"`)}
	scene.Is(s, "differences", warnings(reimport(s, request, template, request, template...), "IMPORT_DIFFERS"), 0)
	changesNothing(s, request, rig.Resources(template...))
}

func TestACreateOnlyDifferenceIsShownAndReplacesNothing(t *testing.T) {
	s := scene.New(t)
	named := func(name string) string { return scene.Resource("Jobs", "SQS::Queue", `"QueueName": "`+name+`"`) }
	reimport(s, events.Request{}, []string{named("real")}, events.Request{}, named("written"))
	s.Warned(changesNothing(s, events.Request{}, rig.Resources(named("written"))), "IMPORT_DIFFERS", "QueueName")
}

// G3
func TestMendingAnImportedRoleKeepsThePoliciesOfOtherResources(t *testing.T) {
	s := scene.New(t)
	const document = `"PolicyDocument": {"Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]}`
	withPolicies := func(policies string) string { return scene.Role("Role", `"Policies": [`+policies+`]`) }
	template := withPolicies(`{"PolicyName": "ours", ` + document + `}`)
	reimport(s, events.Request{}, []string{withPolicies(`{"PolicyName": "theirs", ` + document + `}`)}, events.Request{}, template)
	s.Up(template)
	calls := s.Changes()
	if !slices.Contains(calls, "iam PutRolePolicy") || slices.Contains(calls, "iam DeleteRolePolicy") {
		t.Errorf("the deploy made the calls %v", calls)
	}
}
