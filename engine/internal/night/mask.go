package night

import (
	"encoding/json"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// withoutText masks every string in the values of findings. Nothing tells a secret from other text if someone typed it into
// the console or an older tool left it in state, and a night's findings are stored and sent on unseen.
func withoutText(rows []events.ResourceDrift) []events.ResourceDrift {
	rows = slices.Clone(rows)
	for i := range rows {
		r := &rows[i]
		r.Properties, r.Differences, r.Members = maskedChanges(r.Properties), maskedChanges(r.Differences), slices.Clone(r.Members)
		for n := range r.Members {
			r.Members[n].Properties = maskedJSON(r.Members[n].Properties)
		}
	}
	return rows
}

func maskedChanges(changes []events.PropertyChange) []events.PropertyChange {
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Old, changes[i].New = maskedJSON(c.Old), maskedJSON(c.New)
	}
	return changes
}

func maskedJSON(raw json.RawMessage) json.RawMessage {
	var v any
	if value.Decode(raw, &v) != nil { // there is none
		return nil
	}
	return json.RawMessage(value.JSON(masked(v)))
}

func masked(v any) any {
	switch v := v.(type) {
	case string:
		return value.Mask
	case []any:
		for i := range v {
			v[i] = masked(v[i])
		}
	case value.Object:
		for key := range v {
			v[key] = masked(v[key])
		}
	}
	return v
}
