package notify

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/events"
)

// These go by real time, as the limit on a call to Slack does.
const (
	// postingTime outlasts that limit. Only the right of a handler that died lasts so long.
	postingTime  = 15 * time.Second
	postingPause = 200 * time.Millisecond
)

// showInSlack posts a run's message, or updates it.
func (n *Notifier) showInSlack(ctx context.Context, run *events.Run, review *events.Plan) error {
	if !n.HasSlack() {
		return nil
	}
	client, err := n.slackClient(ctx)
	if err != nil {
		return err
	}
	previous, err := n.messageOrRightToPost(ctx, run.ID)
	if err != nil {
		return err
	}
	message, err := client.Show(ctx, previous, run, review, n.reportLink(run.ID))
	if err != nil && previous == (slack.Message{}) {
		return errors.Join(err, n.inst.Store.GiveUpPosting(ctx, run.ID))
	}
	if err != nil || message == previous {
		return err
	}
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return n.inst.Store.KeepMessage(ctx, run.ID, string(text), n.inst.Now())
}

// messageOrRightToPost gives a run's message, or none if the caller is the one to post it. An answer can move a run on
// while its first message is on its way, so this waits for that.
func (n *Notifier) messageOrRightToPost(ctx context.Context, run string) (message slack.Message, err error) {
	for {
		mayPost, err := n.inst.Store.BeginPosting(ctx, run, time.Now(), postingTime)
		if mayPost || err != nil {
			return message, err
		}
		control, err := n.inst.Store.Control(ctx, run)
		if err != nil {
			return message, err
		}
		if control.Message != "" {
			err := json.Unmarshal([]byte(control.Message), &message)
			return message, err
		}
		select {
		case <-ctx.Done():
			return message, ctx.Err()
		case <-time.After(postingPause):
		}
	}
}
