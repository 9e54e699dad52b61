package local

import (
	"encoding/json"
	"net/http"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// busEvent is what the trigger reads of an event from EventBridge.
type busEvent struct {
	DetailType string          `json:"detail-type"`
	Detail     json.RawMessage `json:"detail"`
}

type intercept = func(sandbox.Call, http.Handler) http.Handler

// withRevertRule stands in for the template's RevertRule, behind another intercept, which may be nil.
// As on AWS, the sender of an event does not wait for the trigger.
func withRevertRule(outer intercept, trigger func(event []byte)) intercept {
	return func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Service == "events" && call.Operation == "PutEvents" && call.Account == sandbox.Account {
			bus := next
			next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				bus.ServeHTTP(w, r)
				for _, event := range revertRequests(call.Body) {
					go trigger(event)
				}
			})
		}
		if outer == nil {
			return next
		}
		return outer(call, next)
	}
}

func revertRequests(putEvents []byte) (found [][]byte) {
	var in struct {
		Entries []struct{ Source, DetailType, Detail string }
	}
	_ = json.Unmarshal(putEvents, &in) // the bus has refused what cannot be read
	for _, entry := range in.Entries {
		if entry.Source != events.Source || entry.DetailType != events.RevertRequestedType {
			continue
		}
		if event, err := json.Marshal(busEvent{entry.DetailType, json.RawMessage(entry.Detail)}); err == nil {
			found = append(found, event)
		}
	}
	return found
}
