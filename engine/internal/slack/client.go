// Package slack shows each run as one Slack message, and turns clicks on its buttons into
// decisions. It keeps no state and calls no AWS service.
package slack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	api "github.com/slack-go/slack"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// patience bounds a post with its retries: no run waits long for Slack.
const patience = 10 * time.Second

// Client speaks for one Slack app in one channel. It is safe for concurrent use.
type Client struct {
	config Config
	http   *http.Client
	api    *api.Client
	cli    commandLine
}

// New makes a client. It calls nothing yet.
func New(config Config) *Client {
	c := &Client{config: config, http: &http.Client{}, cli: commandLine(config.Pipeline)}
	base := strings.TrimSuffix(cmp.Or(config.APIURL, api.APIURL), "/") + "/"
	// Only a rate limit is retried: after any other failure the message may have been posted.
	c.api = api.New(config.BotToken, api.OptionAPIURL(base), api.OptionHTTPClient(c.http),
		api.OptionRetryConfig(api.RetryConfig{MaxRetries: 2, RetryAfterDuration: time.Second}))
	return c
}

// Message locates a run's message. The zero value means that none is posted yet.
type Message struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	// Alerted is the last wave of whose wait for approval people were notified.
	Alerted int `json:"alerted,omitempty"`
}

// Show makes the run's message say where the run stands: it updates the message at
// previous, or posts one if there is none or it was deleted. The plan may be nil and the
// link to the report empty. With an error it returns previous, so the result can always be stored.
func (c *Client) Show(ctx context.Context, previous Message, run *events.Run, plan *events.Plan, link string) (Message, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	v := newView(run, plan, link, c.config.hasApprovers())
	v.cli = c.cli
	options := content(v.notification(), v.blocks())
	if previous != (Message{}) {
		_, _, _, err := c.api.UpdateMessageContext(ctx, previous.Channel, previous.TS, options...)
		if err == nil {
			return c.alert(ctx, previous, v)
		}
		if errorCode(err) != "message_not_found" {
			return previous, failure("update the run's message", err)
		}
	}
	channel, ts, err := c.api.PostMessageContext(ctx, c.config.Channel, options...)
	if err != nil {
		return previous, failure("post the run's message", err)
	}
	return Message{channel, ts, v.laterWaveThatWaits()}, nil
}

// alert notifies the channel, once, that a later wave waits. An edit notifies nobody, so this is a reply in the
// message's thread that is also sent to the channel. The buttons stay in the message.
func (c *Client) alert(ctx context.Context, message Message, v view) (Message, error) {
	wave := v.laterWaveThatWaits()
	if wave <= message.Alerted {
		return message, nil
	}
	text := v.headline() + "\nThe plan is in the first message of this thread."
	options := append(content(v.notification(), []api.Block{section(text)}), api.MsgOptionTS(message.TS), api.MsgOptionBroadcast())
	if _, _, err := c.api.PostMessageContext(ctx, message.Channel, options...); err != nil {
		return message, failure("say that a wave waits", err)
	}
	message.Alerted = wave
	return message, nil
}

// content turns off everything that Slack would read into the text. An unfurled link
// would also have Slack fetch the report.
func content(notification string, blocks []api.Block) []api.MsgOption {
	return []api.MsgOption{
		api.MsgOptionText(notification, false), api.MsgOptionBlocks(blocks...), api.MsgOptionParse(false),
		api.MsgOptionDisableMarkdown(), api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl(),
	}
}

func errorCode(err error) string {
	var refusal api.SlackErrorResponse
	errors.As(err, &refusal)
	return refusal.Err
}

const (
	checkToken = "Put the app's current bot token in the Slack secret."
	checkRoom  = "Check the channel id in the Slack secret, and invite the app to that channel."
)

var remedies = map[string]string{
	"invalid_auth": checkToken, "token_revoked": checkToken, "token_expired": checkToken, "account_inactive": checkToken,
	"channel_not_found": checkRoom, "not_in_channel": checkRoom, "is_archived": checkRoom,
	"missing_scope":   "Give the app the scopes in its manifest, and install it again.",
	"no_such_subteam": "Check approverGroups in the Slack secret.",
}

func failure(what string, err error) error {
	if err == nil {
		return nil
	}
	// A response URL lets its holder post, so no URL is quoted.
	if transport := (*url.Error)(nil); errors.As(err, &transport) {
		err = transport.Err
	}
	next := cmp.Or(remedies[errorCode(err)], "Runs go on without Slack: use stackrun runs list and stackrun approve.")
	return fault.New(fault.SlackFailed, next, "could not %s in Slack: %v", what, err)
}
