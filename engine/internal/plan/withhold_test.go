package plan

import (
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func TestAChangeOfOwnerShowsNothingOfAStackThatIsWithheld(t *testing.T) {
	withheld, own := state.ID{Name: "Theirs", Region: "r"}, state.ID{Name: "Ours", Region: "r"}
	from := func(id state.ID) events.Change {
		return events.Change{ChangeType: events.Move, MovedFrom: events.Location{Stack: id.Name, LogicalID: "It"}}
	}
	for name, c := range map[string]struct {
		in      state.ID
		row     events.Change
		edits   []state.Edit
		refused bool
	}{
		"a move out of it":         {in: own, row: from(withheld.Child("Kid")), refused: true},
		"a move between others":    {in: own, row: from(own)},
		"a record written into it": {in: own, edits: []state.Edit{state.Put(withheld, state.Resources, "It", &state.Record{})}, refused: true},
		"its export":               {in: withheld, row: events.Change{ChangeType: events.HandOver}, refused: true},
		"a forgotten resource":     {in: withheld, row: events.Change{ChangeType: events.Forget, PhysicalID: "its-id", Note: "import its-id"}},
	} {
		p := Plan{
			Lanes:  []Lane{{Steps: []Step{{Action: Edit, Stack: c.in, Edits: c.edits}}}},
			Review: events.Plan{Stacks: []events.StackPlan{{Stack: c.in.Name, Region: c.in.Region, Changes: []events.Change{c.row}}}},
		}
		if err := p.Withhold([]state.ID{withheld}); fault.Is(err, fault.StackUnclaimed) != c.refused || strings.Contains(value.JSON(p), "its-id") {
			t.Errorf("%s: %v, with the plan %s", name, err, value.JSON(p))
		}
	}
}
