package notify

import (
	"context"
	"errors"
	"log/slog"

	"github.com/stackrun/stackrun/engine/internal/publish"
	"github.com/stackrun/stackrun/engine/internal/revert"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Digest tells of a night: on its report page, by events and metrics, and unless it was quiet in one Slack message.
// A repeat adds nothing.
func (n *Notifier) Digest(ctx context.Context, run *events.Run) error {
	night := slack.Night{Run: run, ScrubSpeaks: scrubSpeaks(run.Scrubbed)}
	if run.Drift != nil {
		if err := n.writeReport(ctx, run, nil); err != nil {
			slog.WarnContext(ctx, "the night's report page was not written", "run", run.ID, "error", err)
		} else {
			night.Link = n.reportLink(run.ID)
		}
	}
	publish.New(n.inst).Night(ctx, run)
	if quiet := !night.ScrubSpeaks && !run.Drift.HasNews(); quiet || !n.HasSlack() {
		return nil
	}
	return n.postNight(ctx, night)
}

func scrubSpeaks(results []events.ScrubResult) bool {
	_, exitCode := scrub.Verdict(results, true)
	return exitCode != 0 || scrub.Repairable(results)
}

// postNight notes the message only once it is posted: one twice is better than none.
func (n *Notifier) postNight(ctx context.Context, night slack.Night) error {
	id := night.Run.ID
	client, err := n.slackClient(ctx)
	if err != nil {
		return err
	}
	if night.Reverts, err = revert.Offer(ctx, n.inst, night.Run); err != nil {
		return err
	}
	if posted, err := n.messageOrRightToPost(ctx, id); err != nil || posted != (slack.Message{}) {
		return err
	}
	message, err := client.Digest(ctx, night)
	if err != nil {
		return errors.Join(err, n.inst.Store.GiveUpPosting(ctx, id))
	}
	if err := n.inst.Store.KeepMessage(ctx, id, value.JSON(message), n.inst.Now()); err != nil {
		slog.WarnContext(ctx, "the night's message was not noted", "run", id, "error", err) // an error would have it posted again
	}
	return nil
}
