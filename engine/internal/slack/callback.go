package slack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	api "github.com/slack-go/slack"
	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

const (
	approveAction = "approve"
	rejectAction  = "reject"
	revertAction  = "revert"
	// Slack waits three seconds for an answer. The look-up of groups gets one, and so does the reply.
	callTime = time.Second
	// revertTime leaves the reply its second. A click on revert that is cut short can be repeated.
	revertTime = 1800 * time.Millisecond
)

// Click is a verified answer from a listed approver.
type Click struct {
	Run      string
	Digest   string // shortened; see Matches
	Approved bool
	Revert   bool   // it is on a night's button, and has no digest
	User     string // the member id
	Name     string // the member's handle, which they can change
	Message  Message
}

// By names the approver for the audit trail.
func (c Click) By() string { return report.Spaced(" ", c.Name, "(Slack "+c.User+")") }

// Matches reports whether the click was on the plan with this digest.
func (c Click) Matches(digest string) bool { return c.Digest != "" && c.Digest == ShortDigest(digest) }

// ShortDigest is the part of a plan's digest that a message shows and its buttons carry.
func ShortDigest(digest string) string {
	digest = digest[strings.LastIndex(digest, ":")+1:]
	return digest[:min(len(digest), 16)]
}

// Decide records a click, and should take under a second. It refuses with an
// *events.Problem, whose Message and Next the clicker is told; any other error is kept from them.
//
// A signed request verifies again for five minutes, so Decide must refuse a run that no
// longer waits, and a click that does not match the waiting plan.
type Decide func(context.Context, Click) error

// Callback answers a request to the app's interactivity URL. The body is the bytes that
// Slack sent, after any base64 decoding. The status is the whole HTTP answer, with or
// without an error; the error says, for the log, why the click changed nothing.
// The message is left as it is: call Show once the run has moved.
func (c *Client) Callback(ctx context.Context, header http.Header, body []byte, decide Decide) (status int, err error) {
	if err := c.verify(header, body); err != nil {
		return http.StatusUnauthorized, fault.New(fault.SlackSignatureInvalid, "If it did come from Slack, check signingSecret in the Slack secret.",
			"a request was not signed by the Slack app in the last five minutes")
	}
	form, err := url.ParseQuery(string(body))
	if form.Has("ssl_check") {
		return http.StatusOK, nil
	}
	var payload api.InteractionCallback
	if err == nil {
		err = json.Unmarshal([]byte(form.Get("payload")), &payload)
	}
	click, ok := readClick(&payload)
	if err != nil || !ok {
		return http.StatusBadRequest, fault.New(fault.SlackRequestInvalid, "", "the request is not a click on one of stackrun's buttons")
	}
	if click.Revert {
		return http.StatusOK, c.takeRevert(ctx, &payload, click, decide)
	}
	if err = c.authorize(ctx, payload.Team.ID, click.User, "`stackrun approve RUN` or `stackrun reject RUN`."); err == nil {
		err = decide(ctx, click)
	}
	if err != nil {
		err = errors.Join(err, c.tell(ctx, payload.ResponseURL, click, err))
	}
	return http.StatusOK, err
}

// takeRevert always replies, as the night's message does not change.
func (c *Client) takeRevert(ctx context.Context, payload *api.InteractionCallback, click Click, decide Decide) error {
	deciding, cancel := context.WithTimeout(ctx, revertTime)
	defer cancel()
	err := c.authorize(deciding, payload.Team.ID, click.User, "`stackrun drift --revert`.")
	if err == nil {
		err = decide(deciding, click)
	}
	if err != nil {
		return errors.Join(err, c.tell(ctx, payload.ResponseURL, click, err))
	}
	return c.reply(ctx, payload.ResponseURL, "stackrun is planning the revert.",
		"A revert is being planned for each app. Each asks for approval in this channel, unless nothing is left to revert.")
}

func (c *Client) verify(header http.Header, body []byte) error {
	// A function URL gives header names in lower case.
	canonical := http.Header{}
	for name, values := range header {
		canonical[http.CanonicalHeaderKey(name)] = values
	}
	verifier, err := api.NewSecretsVerifier(canonical, c.config.SigningSecret)
	if err != nil {
		return err
	}
	_, _ = verifier.Write(body) // a hash takes any bytes
	return verifier.Ensure()
}

func readClick(p *api.InteractionCallback) (Click, bool) {
	if p.Type != api.InteractionTypeBlockActions || len(p.ActionCallback.BlockActions) != 1 || p.ActionCallback.BlockActions[0] == nil {
		return Click{}, false
	}
	action := p.ActionCallback.BlockActions[0]
	run, digest, _ := strings.Cut(action.Value, " ")
	click := Click{
		Run: run, Digest: digest, Approved: action.ActionID == approveAction, Revert: action.ActionID == revertAction,
		User: p.User.ID, Name: p.User.Name, Message: Message{Channel: p.Container.ChannelID, TS: p.Container.MessageTs},
	}
	isAnswer := digest != "" && (click.Approved || action.ActionID == rejectAction)
	return click, isRunID(run) && click.User != "" && (isAnswer || click.Revert)
}

// isRunID holds a run id to what an execution's name allows, as callers put it in keys.
var isRunID = matches(`^[\w-]{1,80}$`)

// authorize asks Slack about groups at every click, so that leaving one takes effect at once.
func (c *Client) authorize(ctx context.Context, workspace, user, instead string) error {
	code, next := fault.SlackNotAnApprover, "Ask an approver, or use "+instead
	switch {
	case workspace == "" || workspace != c.config.Workspace:
		return fault.New(code, next, "This pipeline takes no answers from workspace %s.", workspace)
	case !c.config.hasApprovers():
		return fault.New(code, "Use "+instead, "This pipeline has no Slack approvers.")
	case slices.Contains(c.config.ApproverUsers, user):
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	type answer struct {
		members []string
		err     error
	}
	answers := make(chan answer, len(c.config.ApproverGroups))
	for _, group := range c.config.ApproverGroups {
		go func() {
			members, err := c.api.GetUserGroupMembersContext(ctx, group)
			answers <- answer{members, failure("read approver group "+group, err)}
		}()
	}
	var refusal error = fault.New(code, next, "Member %s is not an approver for this pipeline.", user)
	for range c.config.ApproverGroups {
		switch a := <-answers; {
		case a.err != nil:
			refusal = a.err
		case slices.Contains(a.members, user):
			return nil
		}
	}
	return refusal
}

// Among gives those of some members' and groups' ids that stand for a member.
func (c *Client) Among(ctx context.Context, user string, ids []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	standsFor := make([]bool, len(ids))
	var lookups errgroup.Group
	for i, id := range ids {
		if isGroup := strings.HasPrefix(id, "S"); !isGroup {
			standsFor[i] = id == user
			continue
		}
		lookups.Go(func() error {
			members, err := c.api.GetUserGroupMembersContext(ctx, id)
			standsFor[i] = slices.Contains(members, user)
			return failure("read approver group "+id, err)
		})
	}
	err := lookups.Wait()
	var found []string
	for i, id := range ids {
		if standsFor[i] {
			found = append(found, id)
		}
	}
	if len(found) > 0 {
		return found, nil // a group that could not be read only asks again
	}
	return nil, err
}

// tell gives the reason to the clicker alone.
func (c *Client) tell(ctx context.Context, responseURL string, click Click, reason error) error {
	text := "stackrun could not confirm your answer. Check " + c.cli.command("runs show "+click.Run) +
		" and try again if the run still waits."
	if click.Revert {
		text = "stackrun could not confirm your click. Click again: no revert is started twice."
	}
	if refusal := (*events.Problem)(nil); errors.As(reason, &refusal) {
		text = report.Spaced(" ", "Your click changed nothing:", prose(strings.TrimSuffix(refusal.Message, ".")+".", 500),
			prose(c.cli.inHint(refusal.Next), 300))
	}
	return c.reply(ctx, responseURL, "stackrun did not take your answer.", text)
}

func (c *Client) reply(ctx context.Context, responseURL, notification, text string) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return failure("answer the click", api.PostWebhookCustomHTTPContext(ctx, responseURL, c.http, &api.WebhookMessage{
		ResponseType: api.ResponseTypeEphemeral, Text: notification, Blocks: &api.Blocks{BlockSet: []api.Block{section(text)}},
	}))
}
