package stepfunctions

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestAnAuditComparesAStoredDefinitionOrSaysThatItCannot(t *testing.T) {
	e := providertest.New(t)
	upload(e)
	m := e.Create(Providers, machineType, `{`+named+`, "DefinitionS3Location": {"Bucket": "${name}", "Key": "a.json"}, "DefinitionSubstitutions": {"word": "a"}}`)
	if found := m.Drift(m.Properties); found.Drifted() || len(found.NotCompared) > 0 {
		t.Errorf("got %+v, want all compared and in sync", found)
	}
	api := client(&call{Request: m.Request})
	e.Check(kit.Err(api.UpdateStateMachine(e.Ctx, &sfn.UpdateStateMachineInput{StateMachineArn: &m.ID, Definition: new(passing("by hand"))})))
	if found := m.Drift(m.Properties); !slices.Contains(found.Keys, "DefinitionString") {
		t.Errorf("after a change by hand, the drift is in %q", found.Keys)
	}
	e.Stub("GetObject", resource.ErrNotFound)
	if found := m.Drift(m.Properties); found.Drifted() || len(found.NotCompared) != 1 {
		t.Errorf("without the file: got %+v, want it not compared", found)
	}
}

func TestOnlyWhatWasChangedDiffersInADefinitionWithPlaceholders(t *testing.T) {
	e := providertest.New(t)
	m := e.Create(Providers, machineType, `{`+named+`, "Definition": `+passing("${word}")+`, "DefinitionSubstitutions": {"word": "a"}}`)
	declared := m.Properties
	e.Check(m.Update(value.JSON(value.With(declared, "by hand", "Definition", "Comment"))))
	if found := m.Drift(declared); len(found.Differences) != 1 || !slices.Equal(found.Differences[0].Path, []string{"Definition", "Comment"}) {
		t.Errorf("got %+v, want only the comment", found.Differences)
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	machine := providertest.Recorded[sfn.DescribeStateMachineOutput](t, "sfn", "test_sfn_untag_resource")
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: machineType, ID: *machine.StateMachineArn,
		Declared: value.JSON(value.Object{
			"RoleArn": machine.RoleArn, "DefinitionString": " " + *machine.Definition, "Tags": []any{value.Object{"Key": "test", "Value": "test-value"}},
		}),
		Answers: map[string]any{"DescribeStateMachine": machine, "ListTagsForResource": providertest.Recorded[sfn.ListTagsForResourceOutput](t, "sfn", "test_sfn_tag_resource")},
		Otherwise: map[string]string{
			"Tags": "", "TracingConfiguration": `{"Enabled": true}`, "LoggingConfiguration": `{"Level": "ALL"}`, "DefinitionString": value.JSON(passing("a")),
		},
	})
}
