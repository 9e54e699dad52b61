package plan

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

func TestAResolvedStepMustFitItsPlan(t *testing.T) {
	const exceeded, collides, losesData = "PLAN_EXCEEDED", "NAMED_REPLACEMENT_COLLISION", "STATEFUL_REPLACE_BLOCKED"
	var (
		recordOnly = Step{}
		creates    = Step{NewRoute: events.SDK}
		updates    = Step{Route: events.SDK}
		fallsBack  = Step{Route: events.SDK, NewRoute: events.SDK}
		replaces   = Step{Route: events.SDK, NewRoute: events.SDK, Replacement: events.MayBeReplaced}
		forced     = Step{NewRoute: events.SDK, Replacement: events.Replaced, Forced: true}
		typeFirst  = Step{NewRoute: events.SDK, Replacement: events.Replaced, DeleteFirst: true}
		recreates  = Step{NewRoute: events.CloudControl, Replacement: events.Recreated}
		resumes    = Step{NewRoute: events.SDK, Part: state.Pending}
	)
	for _, c := range []struct {
		name                 string
		step                 Step
		current, want        string
		incomplete, rejected bool
		request              events.Request
		move                 Move // or the code of the refusal
	}{
		{name: "a create", step: creates, want: queue, move: MoveCreate},
		{name: "a create that was not planned", step: updates, want: queue, move: exceeded},
		{name: "nothing differs", step: updates, current: queue, want: queue, move: MoveRecord},
		{name: "an update", step: updates, current: queue, want: slowQueue, move: MoveUpdate},
		{name: "an update that was not planned", step: recordOnly, current: queue, want: slowQueue, move: exceeded},
		{name: "an incomplete record", step: updates, current: queue, want: queue, incomplete: true, move: MoveUpdate},
		{name: "no replacement unless planned", step: fallsBack, current: topicA, want: topicB, move: MoveUpdate},
		{name: "a replacement", step: replaces, current: topicA, want: topicB, move: MoveCreate},
		{
			name: "a replacement without a route",
			step: Step{Replacement: events.Replaced}, current: topicA, want: topicB, move: exceeded,
		},
		{name: "a replacement that is not needed", step: replaces, current: queue, want: slowQueue, move: MoveUpdate},
		{name: "a forced replacement", step: forced, current: topic, want: topic, move: MoveCreate},
		{name: "data", step: replaces, current: tableA, want: tableB, move: losesData},
		{name: "data, forced", step: replaces, current: tableA, want: tableB, request: withForce, move: MoveCreate},
		{name: "data, retained", step: replaces, current: tableA, want: tableB + retained, move: MoveCreate},
		{name: "the same name", step: replaces, current: roleA, want: movedRoleA, move: collides},
		{
			name: "the same name with --replace",
			step: replaces, current: roleA, want: movedRoleA, request: withReplace, move: MoveDelete,
		},
		{
			name: "the same name, retained",
			step: typeFirst, current: roleA, want: movedRoleA + retained, request: withReplace, move: collides,
		},
		{name: "a new name with --replace", step: replaces, current: topicA, want: topicB, request: withReplace, move: MoveCreate},
		{name: "the type deletes first", step: typeFirst, current: topicA, want: topicB, move: MoveDelete},
		{name: "a recreate was examined", step: recreates, current: bucketA, want: bucketA, move: MoveDelete},
		{name: "a retained recreate", step: recreates, current: topic, want: topic + retained, move: MoveCreate},
		{name: "a rejected update", step: fallsBack, current: topic, want: topic, rejected: true, move: MoveDelete},
		{name: "a rejected update of data", step: fallsBack, current: tableA, want: tableA, rejected: true, move: losesData},
		{name: "a resumed create is updated", step: resumes, current: queue, want: slowQueue, move: MoveUpdate},
		{name: "a resumed create was never in use", step: resumes, current: tableA, want: tableB, move: MoveDelete},
	} {
		r := Resolved{Want: declared(c.want), Rejected: c.rejected}
		if c.current != "" {
			r.Current = declared(c.current)
			r.Current.Own.Incomplete = c.incomplete
			r.Diff = Compare(r.Current, r.Want.Properties, r.Want.Facts)
		}
		got, err := c.step.Fit(r, c.request)
		if err != nil {
			got = Move(fault.List(err, "uncoded")[0].Code)
		}
		if got != c.move {
			t.Errorf("%s: got %s, want %s", c.name, got, c.move)
		}
	}
}
