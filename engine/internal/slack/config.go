package slack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// Config is the content of the installation's Slack secret.
type Config struct {
	BotToken      string
	SigningSecret string
	Workspace     string
	Channel       string
	// With no approver in either list, nobody can decide from Slack.
	ApproverUsers  []string
	ApproverGroups []string
	APIURL         string // empty for Slack's own

	// Pipeline is the name that commands in messages get. It is no part of the secret.
	Pipeline string
}

// Format keeps the credentials out of logs, whatever the verb.
func (c Config) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "Slack workspace %s, channel %s", c.Workspace, c.Channel)
}

func (c Config) hasApprovers() bool { return len(c.ApproverUsers)+len(c.ApproverGroups) > 0 }

// secretKeys describes each key. Names can be changed and taken over, so only ids are accepted.
var secretKeys = map[string]struct {
	valid    func(string) bool
	want     string
	optional bool
	list     bool
}{
	"botToken":       {valid: matches(`^xoxb-[\w-]+$`), want: "the app's bot token, which starts with xoxb-"},
	"signingSecret":  {valid: matches(`^[\w-]{16,}$`), want: "the app's signing secret"},
	"workspace":      {valid: matches(`^T[A-Z0-9]+$`), want: "a workspace id such as T0123ABCD"},
	"channel":        {valid: matches(`^[CG][A-Z0-9]+$`), want: "a channel id such as C0123ABCD"},
	"approverUsers":  {valid: matches(`^[UW][A-Z0-9]+$`), want: "a list of member ids such as U0123ABCD", optional: true, list: true},
	"approverGroups": {valid: matches(`^S[A-Z0-9]+$`), want: "a list of user group ids such as S0123ABCD", optional: true, list: true},
	"apiUrl":         {valid: private, want: "an https URL, or http on a loopback address", optional: true},
}

func matches(pattern string) func(string) bool { return regexp.MustCompile(pattern).MatchString }

// private reports whether a token sent to the address stays unreadable on the way.
func private(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && net.ParseIP(u.Hostname()).IsLoopback())
}

// quotable tells a misspelt key from a credential pasted in a key's place.
var quotable = matches(`^[A-Za-z_ ]{1,24}$`)

// ParseConfig reads the secret's JSON, and reports every fault in it without quoting a
// value. A list may be one string with commas, as the Secrets Manager console saves it.
func ParseConfig(secret []byte) (Config, error) {
	var problems []error
	refuse := func(format string, args ...any) {
		problems = append(problems, fault.New(fault.SlackConfigInvalid, "Correct the secret; docs/slack.md lists its keys.", format, args...))
	}
	var raw map[string]json.RawMessage
	if json.Unmarshal(bytes.TrimPrefix(secret, []byte("\uFEFF")), &raw) != nil {
		refuse("the Slack secret is not a JSON object")
		return Config{}, problems[0]
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		if _, known := secretKeys[key]; known {
			continue
		}
		if !quotable(key) {
			key = "***"
		}
		refuse("the Slack secret has the unknown key %q", key)
	}
	values := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(secretKeys)) {
		rule := secretKeys[key]
		var list events.List
		readable := raw[key] == nil || json.Unmarshal(raw[key], &list) == nil
		items := strings.FieldsFunc(strings.Join(list, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		switch {
		case !readable || len(items) > 1 && !rule.list || slices.ContainsFunc(items, func(s string) bool { return !rule.valid(s) }):
			refuse("%s in the Slack secret must be %s", key, rule.want)
		case len(items) == 0 && !rule.optional:
			refuse("the Slack secret lacks %s: %s", key, rule.want)
		case len(items) > 0:
			values[key] = items
		}
	}
	if len(problems) > 0 {
		return Config{}, errors.Join(problems...)
	}
	one := func(key string) string { return strings.Join(values[key], "") }
	return Config{
		BotToken: one("botToken"), SigningSecret: one("signingSecret"), Workspace: one("workspace"), Channel: one("channel"),
		ApproverUsers: values["approverUsers"], ApproverGroups: values["approverGroups"], APIURL: one("apiUrl"),
	}, nil
}
