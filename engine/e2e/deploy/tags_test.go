package deploy

import (
	"io/fs"
	"maps"
	"os"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

type tags = map[string]string

// tagged has a resource on each route, one that takes no tags, and one in a nested stack.
func tagged(stackTags tags, more ...string) fs.FS {
	resources := jobs + "," + scene.Resource("Stream", "Kinesis::Stream", `"Tags": [{"Key": "team", "Value": "own"}]`) + "," +
		scene.Resource("Group", "IAM::Group", "") + "," +
		scene.Resource("Child", "CloudFormation::Stack", `"TemplateURL": "x"`, `"Metadata": {"aws:asset:path": "child.json"}`)
	for _, resource := range more {
		resources += "," + resource
	}
	return rig.App(rig.Stack{
		Name: "App", Template: `{"Resources": {` + resources + `}}`, Properties: value.Object{"tags": stackTags},
		Nested: map[string]string{"child.json": `{"Resources": {` + mail + `}}`},
	})
}

func hasTags(s scene.Scene, stack, logicalID string, want tags) {
	s.T.Helper()
	live, _ := s.Live(s.Record(stack, logicalID))
	got := catalog.TagsIn(live["Tags"])
	if delete(got, "stackrun:create"); !maps.Equal(got, want) {
		s.T.Errorf("%s of %s has the tags %v, want %v", logicalID, stack, got, want)
	}
}

func allHaveTags(s scene.Scene, want tags) {
	s.T.Helper()
	hasTags(s, "App", "Jobs", want)
	hasTags(s, "App~Child", "Mail", want)
	withOwn := tags{}
	maps.Copy(withOwn, want)
	withOwn["team"] = "own"
	hasTags(s, "App", "Stream", withOwn)
}

func changesNothing(s scene.Scene, request events.Request, app fs.FS) *events.Run {
	s.T.Helper()
	run := s.Succeeded(s.Send(request, app))
	if changes := s.Changes(); len(changes)+len(run.Operations) > 0 {
		s.T.Errorf("the run made the calls %v in %+v", changes, run.Operations)
	}
	return run
}

func warnings(run *events.Run, code string) int { return len(scene.Coded(run.Warnings, code)) }

func TestStackTagsAreAddedChangedAndRemovedOnEveryRoute(t *testing.T) {
	s := scene.New(t)
	s.Deploy(tagged(nil))
	for _, next := range []tags{{"team": "a", "cost": "1"}, {"team": "b", "cost": "2"}, {"team": "b"}, {}} {
		run := s.Succeeded(s.Send(events.Request{}, tagged(next)))
		allHaveTags(s, next)
		row := s.Row(run, "Jobs")
		if len(row.Properties) != 1 || row.Properties[0].Path != "Tags" || row.Replacement != "" || row.Conditional {
			t.Errorf("for %v, the queue's row is %+v", next, row)
		}
		s.Ran(run, "Group", "")
		changesNothing(s, events.Request{}, tagged(next))
	}
	s.Succeeded(s.Direct(tagged(tags{"app": "x"}), events.Request{Tags: events.Pairs{"flag": "y"}}))
	allHaveTags(s, tags{"flag": "y"})
}

func TestStackTagsAreRolledBack(t *testing.T) {
	s := scene.New(t)
	before, after := tags{"team": "a", "old": "1"}, tags{"team": "b", "new": "1"}
	s.Deploy(tagged(before))
	run := s.Send(events.Request{}, tagged(after, scene.Broken("Jobs", "Stream", "Child")))
	s.Ran(run, "Jobs", "update sdk, undo update sdk")
	allHaveTags(s, before)
	changesNothing(s, events.Request{}, tagged(before))
}

// G1
func TestTagsOfAKilledUpdateAreRemovedByTheNextDeploy(t *testing.T) {
	s := scene.New(t)
	s.Deploy(tagged(tags{"team": "a"}))
	killAfter(s, "TagQueue", tagged(tags{"team": "a", "new": "1"}))
	s.Deploy(tagged(tags{"team": "a"}))
	allHaveTags(s, tags{"team": "a"})
}

func TestARejectedChangeOfTagsReplacesNothing(t *testing.T) {
	s := scene.New(t)
	s.Deploy(tagged(nil))
	s.Deny("NotUpdatableException", scene.Match("UpdateResource"))
	run := s.Send(events.Request{Replace: true, ForceStatefulRecreation: true}, tagged(tags{"cost": "1"}))
	s.Ran(run, "Stream", "update cc-api failed")
}

func TestStaleTagsOfAnEarlierReleaseWaitForRefreshTags(t *testing.T) {
	s := scene.New(t)
	stale, wanted := tags{"cost": "1"}, tags{"cost": "2"}
	s.Deploy(tagged(stale))
	s.Rewrite(func(stack *state.Stack) { stack.Own.Inputs = nil })
	scene.Is(s, "warnings in step", warnings(changesNothing(s, events.Request{}, tagged(stale)), "TAGS_STALE"), 0)
	s.Warned(changesNothing(s, events.Request{}, tagged(wanted)), "TAGS_STALE", "--refresh-tags")

	// Another change does not set them off.
	topic := scene.Resource("Topic", "SNS::Topic", "")
	s.Ran(s.Deploy(tagged(wanted, topic)), "Jobs", "")
	s.Warned(changesNothing(s, events.Request{}, tagged(wanted, topic)), "TAGS_STALE")
	allHaveTags(s, stale)

	s.Succeeded(s.Send(events.Request{RefreshTags: true}, tagged(wanted, topic)))
	allHaveTags(s, wanted)
	s.Deploy(tagged(tags{"cost": "3"}, topic))
	allHaveTags(s, tags{"cost": "3"})
}

func TestAChangeOfTagsAfterTheUpgradeIsSent(t *testing.T) {
	s, topic := scene.New(t), scene.Resource("Topic", "SNS::Topic", "")
	s.Deploy(tagged(tags{"cost": "1"}))
	s.Rewrite(func(stack *state.Stack) { stack.Own.Inputs = nil })
	s.Deploy(tagged(tags{"cost": "1"}, topic))
	s.Deploy(tagged(tags{"cost": "2"}, topic))
	allHaveTags(s, tags{"cost": "2"})
}

func TestARealAppIsRetaggedInPlace(t *testing.T) {
	orders := func(version string) fs.FS { return os.DirFS(rig.Outside(t, "workloads", "orders", version)) }
	base, retagged := orders("base"), orders("retagged")
	s := scene.New(t, rig.Simulate)
	s.Deploy(base)
	run := s.Deploy(retagged)
	for _, op := range run.Operations {
		if op.Action != "update" || catalog.Lookup(op.ResourceType).Custom {
			t.Errorf("%s had the operation %s", op.LogicalID, op.Action)
		}
	}
	if len(run.Operations) == 0 {
		t.Error("nothing was updated")
	}
	changesNothing(s, events.Request{}, retagged)
}
