package slack_test

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/events"
)

func TestTheCommandsInAHintReachThePipeline(t *testing.T) {
	f := setUp(t, func(c *slack.Config) { c.Pipeline = "prod" })
	run := reporttest.Run(events.Failed)
	run.Errors = []events.Problem{{Message: "it broke", Next: "Run `stackrun rollback App` or `stackrun bootstrap`."}}
	reporttest.Contains(t, f.showLinked(run, nil, "").String(),
		"stackrun rollback App --pipeline prod", "stackrun bootstrapˋ", "stackrun runs show "+run.ID+" --pipeline prod")
}
