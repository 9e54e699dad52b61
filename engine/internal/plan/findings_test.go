package plan

import (
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

func TestFindingsSayWhereAndLeaveTheDigestAlone(t *testing.T) {
	w := &world{states: state.Tree{}}
	w.deployed(synth(t, role+other+asOld(topicA)))
	p := must(w.plan(synth(t, movedRole), events.Request{}, false))

	want := []events.PlanFinding{
		{Kind: events.ChangesAccess, Stack: "App", Resource: "R"},
		{Kind: events.ReplacesResource, Stack: "App", Resource: "R", Type: "AWS::IAM::Role"},
		{Kind: events.DeletesResource, Stack: "App", Resource: "Old", Type: "AWS::SNS::Topic"},
		{Kind: events.DeletesResource, Stack: "App", Resource: "Other", Type: "AWS::SNS::Topic"},
	}
	if !slices.Equal(p.Review.Findings, want) {
		t.Errorf("got %v, want %v", p.Review.Findings, want)
	}
	if len(p.Review.Destructive) != 3 {
		t.Errorf("want one sentence for each kind, got %q", p.Review.Destructive)
	}
	with := p.Sum()
	p.Review.Findings = nil
	if p.Sum() != with {
		t.Error("a plan that was approved before findings existed would lose its approval")
	}
}
