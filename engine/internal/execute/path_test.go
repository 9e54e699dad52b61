package execute

import (
	"slices"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/plan"
)

func TestASlowStepOutranksALongChainOfQuickOnes(t *testing.T) {
	steps := []plan.Step{
		{Key: "first"}, {Key: "second", After: []int{0}}, {Key: "third", After: []int{1}},
		{Key: "role"}, {Key: "function", After: []int{0, 3}},
	}
	got := pathTimes(steps, func(step *plan.Step) time.Duration {
		if step.Key == "role" {
			return 50
		}
		return 1
	})
	if want := []time.Duration{3, 2, 1, 51, 1}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}
