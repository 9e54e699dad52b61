package recordings

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
)

// rejection is a template that AWS refused.
type rejection struct {
	deployment
	Scenario string
	// AWSMessage is empty if CloudFormation accepted the template, and a resource then failed.
	AWSMessage string
}

func TestWhatCloudFormationRefusedIsRefused(t *testing.T) {
	rejections := read[[]rejection](t, "rejections.json")
	var names []string
	for _, r := range rejections {
		names = append(names, r.Scenario)
	}
	ledger := newLedger(t, "rejections", names)
	for _, rejected := range rejections {
		t.Run(rejected.Scenario, func(t *testing.T) {
			t.Parallel()
			r, found := rig.New(t), differences{}
			_, err := rejected.deploy(r, "Refused")
			t.Logf("AWS: %s\nstackrun: %v", rejected.AWSMessage, err)
			if changes := r.Changes(); err == nil {
				found.add("accepted", "AWS said %q", rejected.AWSMessage)
			} else if rejected.AWSMessage != "" && len(changes) > 0 {
				found.add("late", "it was refused only after %v: %v", changes, err)
			}
			ledger.judge(t, rejected.Scenario, found)
		})
	}
}
