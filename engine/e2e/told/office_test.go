// Package told tests how a team hears of runs and nights: by events, metrics and Slack.
package told

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// office is a pipeline whose events and metrics are kept.
type office struct {
	*rig.Rig
	slack       *slacktest.Server
	slackSecret string

	mu      sync.Mutex
	entries []entry
	log     bytes.Buffer
	// around, if set, comes between the state machine and each handler.
	around func(handler string, payload []byte, call func() ([]byte, error)) ([]byte, error)
	// refuse, if set, gives the code with which the bus fails an entry, or none.
	refuse func(entry) string
}

type entry struct{ Source, DetailType, Detail string }

func newOffice(t *testing.T, options ...rig.Option) *office {
	t.Parallel()
	o := new(office)
	o.Rig = rig.New(t, append(options, func(options *local.Options) {
		options.Engine.Metrics = slog.New(slog.NewJSONHandler(o, nil))
		options.Wrap = func(next local.Invoke) local.Invoke {
			return func(ctx context.Context, handler string, payload []byte) ([]byte, error) {
				o.mu.Lock()
				around := o.around
				o.mu.Unlock()
				if around == nil {
					return next(ctx, handler, payload)
				}
				return around(handler, payload, func() ([]byte, error) { return next(ctx, handler, payload) })
			}
		}
	})...)
	o.Intercept(o.bus)
	return o
}

func withSlack(t *testing.T) *office {
	name := "slack-" + rig.Unique()
	o := newOffice(t, func(o *local.Options) { o.Engine.SlackSecret = name })
	o.slack, o.slackSecret = slacktest.New(), name
	o.secret(name, o.slack.Secret())
	t.Cleanup(func() {
		equal(t, "what Slack refused", o.slack.Refused(), nil)
		o.slack.Close()
	})
	return o
}

func (o *office) secret(name, text string) {
	in := &secretsmanager.CreateSecretInput{Name: &name, SecretString: &text}
	rig.Must(cloud.Client(o.Cloud, secretsmanager.NewFromConfig).CreateSecret(o.T.Context(), in))
}

func (o *office) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.Write(line)
}

func (o *office) set(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

// bus keeps the entries that are taken, and holds each call to the limits of PutEvents.
func (o *office) bus(call sandbox.Call, next http.Handler) http.Handler {
	if call.Operation != "PutEvents" {
		return next
	}
	var in struct{ Entries []entry }
	rig.Must(0, json.Unmarshal(call.Body, &in))
	var out struct {
		Entries          []map[string]string
		FailedEntryCount int
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	size := 0
	for _, e := range in.Entries {
		size += len(e.Source + e.DetailType + e.Detail)
		result := map[string]string{}
		if o.refuse != nil {
			result["ErrorCode"] = o.refuse(e)
		}
		if out.Entries = append(out.Entries, result); result["ErrorCode"] == "" {
			o.entries = append(o.entries, e)
		} else {
			out.FailedEntryCount++
		}
	}
	if len(in.Entries) > 10 || size > 256_000 {
		o.T.Errorf("a call has %d entries, of %d bytes", len(in.Entries), size)
	}
	if out.FailedEntryCount == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(out) })
}

// published gives the details of one type, oldest first.
func published[Detail any](o *office, detailType string) (all []Detail) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range o.entries {
		if e.Source == "stackrun" && e.DetailType == detailType {
			var detail Detail
			rig.Must(0, json.Unmarshal([]byte(e.Detail), &detail))
			all = append(all, detail)
		}
	}
	return all
}

// outcomes gives the status in each event about a run's end, by run.
func (o *office) outcomes() map[string][]events.Status {
	all := map[string][]events.Status{}
	for _, detail := range published[events.RunEnded](o, "Run Ended") {
		all[detail.Run] = append(all[detail.Run], detail.Status)
	}
	return all
}

// metrics reads the log as CloudWatch does, and sums up each metric under its name and its dimensions' values.
func (o *office) metrics() map[string]float64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	sums := map[string]float64{}
	for line := range bytes.Lines(o.log.Bytes()) {
		var members map[string]any
		var root struct {
			AWS struct {
				Timestamp         int64
				CloudWatchMetrics []struct {
					Namespace  string
					Dimensions [][]string
					Metrics    []struct{ Name string }
				}
			} `json:"_aws"`
		}
		rig.Must(0, json.Unmarshal(line, &members))
		rig.Must(0, json.Unmarshal(line, &root))
		for _, d := range root.AWS.CloudWatchMetrics {
			if d.Namespace != "stackrun/stackrun" || root.AWS.Timestamp == 0 || len(d.Dimensions) != 1 || d.Dimensions[0] == nil {
				o.T.Errorf("CloudWatch would not count %s", line)
			}
			for _, m := range d.Metrics {
				key := m.Name
				for _, dimension := range slices.Concat(d.Dimensions...) {
					key += " " + members[dimension].(string)
				}
				sums[key] += members[m.Name].(float64)
			}
		}
	}
	return sums
}

// said is all that has left the pipeline by events, metrics and Slack.
func (o *office) said() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	all := []string{o.log.String()}
	for _, e := range o.entries {
		all = append(all, e.Detail)
	}
	if o.slack != nil {
		for _, m := range o.slack.Messages() {
			all = append(all, m.Text, m.JSON)
		}
	}
	return strings.Join(all, "\n")
}

func (o *office) eventually(what string, done func() bool) {
	o.T.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			o.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing, or out of order, in:\n%s", part, text)
			return
		}
	}
}
