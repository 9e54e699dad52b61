package report

import (
	"fmt"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// Bakes says, for each wave of a plan that bakes, what it waits for.
func Bakes(plan *events.Plan) []string {
	lines := make([]string, len(plan.Bakes))
	for i, bake := range plan.Bakes {
		lines[i] = "no alarm is watched"
		if len(bake.Alarms) > 0 {
			lines[i] = "rolled back by " + strings.Join(bake.Alarms, ", ")
		}
		if bake.Duration == "" {
			lines[i] = "one look before the deletes; " + lines[i]
		} else {
			lines[i] = bake.Duration + " before the deletes; " + lines[i]
		}
		if coversAllWaves := plan.Wave == 0; coversAllWaves {
			lines[i] = fmt.Sprintf("wave %d, %s", bake.Wave, lines[i])
		}
	}
	return lines
}
