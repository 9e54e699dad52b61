// Package notify tells people of runs, on a report page and in Slack, and takes their clicks.
package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/revert"
	"github.com/stackrun/stackrun/engine/internal/slack"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// settingsLife bounds how long a removed approver can still approve.
const settingsLife = time.Minute

// Notifier speaks for one installation. It is safe for concurrent use.
type Notifier struct {
	inst *installation.Installation

	mu      sync.Mutex
	client  *slack.Client
	fetched time.Time
}

// New makes no call.
func New(inst *installation.Installation) *Notifier { return &Notifier{inst: inst} }

// HasSlack reports whether the installation is connected to Slack.
func (n *Notifier) HasSlack() bool { return n.inst.SlackSecret != "" }

func (n *Notifier) slackClient(ctx context.Context) (*slack.Client, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.client != nil && n.inst.Now().Sub(n.fetched) < settingsLife {
		return n.client, nil
	}
	secrets := cloud.Client(n.inst.Own, secretsmanager.NewFromConfig)
	out, err := secrets.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &n.inst.SlackSecret})
	if err != nil {
		return nil, fmt.Errorf("reading Slack's settings: %w", err)
	}
	config, err := slack.ParseConfig([]byte(aws.ToString(out.SecretString)))
	if err != nil {
		return nil, err
	}
	config.Pipeline = n.inst.PipelineName()
	n.client, n.fetched = slack.New(config), n.inst.Now()
	return n.client, nil
}

// Announce writes a run's report page, and shows the run in Slack. The plan may be nil.
func (n *Notifier) Announce(ctx context.Context, run *events.Run, review *events.Plan) error {
	shown, unread := n.planToShow(ctx, run, review)
	return errors.Join(unread, store.All(
		func() error { return n.writeReport(ctx, run, shown) },
		func() error { return n.showInSlack(ctx, run, shown) }))
}

func reportKey(run string) string { return store.RunKey(run, "report.html") }

func (n *Notifier) writeReport(ctx context.Context, run *events.Run, review *events.Plan) error {
	var page bytes.Buffer
	if err := report.HTML(&page, run, review); err != nil {
		return err
	}
	asHTML := func(in *s3.PutObjectInput) { in.ContentType = new("text/html; charset=utf-8") }
	_, err := n.inst.Store.Put(ctx, reportKey(run.ID), page.Bytes(), asHTML)
	return err
}

// consoles has the host of each partition's console.
var consoles = map[string]string{
	"aws":        "console.aws.amazon.com",
	"aws-cn":     "console.amazonaws.cn",
	"aws-us-gov": "console.amazonaws-us-gov.com",
}

// reportLink leads to the page in the S3 console, so that IAM decides who reads it. A signed
// URL would be a credential in a chat, and would die with the handler's session.
func (n *Notifier) reportLink(run string) string {
	host, ok := consoles[n.inst.Own.Partition]
	if !ok {
		return ""
	}
	query := url.Values{"region": {n.inst.Store.Cloud.Region}, "prefix": {reportKey(run)}}
	return "https://" + host + "/s3/object/" + n.inst.Store.Bucket + "?" + query.Encode()
}

// Decide records a click. It may ask the workspace about the member.
type Decide func(ctx context.Context, workspace *slack.Client, click slack.Click) error

// Callback checks a request from Slack, gives a click on Approve or Reject to decide, and answers with an HTTP status.
func (n *Notifier) Callback(ctx context.Context, header http.Header, body []byte, decide Decide) int {
	if !n.HasSlack() {
		return http.StatusNotFound
	}
	status := http.StatusServiceUnavailable
	client, err := n.slackClient(ctx)
	if err == nil {
		status, err = client.Callback(ctx, header, body, func(ctx context.Context, click slack.Click) error {
			if click.Revert {
				return revert.Request(ctx, n.inst, click.Run, click.By())
			}
			return decide(ctx, client, click)
		})
	}
	if err != nil {
		slog.WarnContext(ctx, "a click changed nothing", "status", status, "error", err)
	}
	return status
}
