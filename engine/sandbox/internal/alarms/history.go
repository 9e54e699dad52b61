package alarms

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// change is an entry of the history, which outlives its alarm.
type change struct {
	id
	kind     kind
	from, to state
}

const stateUpdate = "StateUpdate"

// describeHistory knows only changes of state, and gives them on one page.
func (s *Service) describeHistory(r *wire.Request) *wire.Response {
	items := []value.Object{}
	for _, c := range s.history {
		if c.answers(r) {
			items = append(items, c.item())
		}
	}
	if r.Field("ScanBy") != "TimestampAscending" {
		slices.Reverse(items)
	}
	return wire.Reply(value.Object{"AlarmHistoryItems": items})
}

func (c change) answers(r *wire.Request) bool {
	allows := func(field, text string) bool { return r.Field(field) == "" || r.Field(field) == text }
	start, _ := r.Fields()["StartDate"].(float64)
	end, ends := r.Fields()["EndDate"].(float64)
	at := seconds(c.to.since)
	inTime := at >= start && (!ends || at <= end)
	return inTime && c.region == r.Region && asksFor(r, c.kind) && allows("AlarmName", c.name) && allows("HistoryItemType", stateUpdate)
}

func (c change) item() value.Object {
	data := value.Object{
		"version":  "1.0",
		"oldState": value.Object{"stateValue": c.from.value, "stateReason": c.from.reason},
		"newState": value.Object{"stateValue": c.to.value, "stateReason": c.to.reason},
	}
	return value.Object{
		"AlarmName": c.name, "AlarmType": c.kind.name, "HistoryItemType": stateUpdate, "Timestamp": seconds(c.to.since),
		"HistorySummary": "Alarm updated from " + c.from.value + " to " + c.to.value, "HistoryData": string(wire.Marshal(data)),
	}
}
