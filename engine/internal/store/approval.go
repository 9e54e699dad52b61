package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/stackrun/stackrun/events"
)

// Control is a run's item in the lock table: what people have asked of it.
type Control struct {
	Token   string `dynamodbav:"token"` // the task token of the wait for approval
	Digest  string `dynamodbav:"digest"`
	Round   int    `dynamodbav:"round"`
	Expires int64  `dynamodbav:"expires"` // epoch milliseconds
	// Verdict is the first answer to the plan with Digest: a Verdict as JSON.
	Verdict   string `dynamodbav:"verdict"`
	Cancelled string `dynamodbav:"cancelled"` // by whom
	Message   string `dynamodbav:"message"`   // the run's Slack message
}

// Verdict ends a wait for approval.
type Verdict struct {
	events.Decision
	// Outcome ends the run. It is empty for an approval.
	Outcome events.Status `json:"outcome,omitempty"`
	// Proof is set for an answer that was given with AWS credentials.
	Proof *Proof `json:"proof,omitempty"`
}

// Proof is the headers of a signed GetCallerIdentity request. They are good for that one request, for minutes.
type Proof struct {
	Authorization string `json:"authorization"`
	Date          string `json:"date"`
	Token         string `json:"token,omitempty"` // of a session, and useless without its secret key
}

// Answer is the stored verdict, or nil.
func (c Control) Answer() *Verdict {
	v := new(Verdict)
	if json.Unmarshal([]byte(c.Verdict), v) != nil {
		return nil
	}
	return v
}

// controlLife outlasts the longest wait for approval and the run after it.
const controlLife = 90 * 24 * time.Hour

func controlKey(run string) string { return "run#" + run }

// Control reads a run's item.
func (s *Store) Control(ctx context.Context, run string) (c Control, err error) {
	err = s.readItem(ctx, controlKey(run), &c)
	return c, err
}

// Await opens the wait for an answer to one plan. Repeated for the same round, it only
// replaces the token, so an answer that came in between stands.
func (s *Store) Await(ctx context.Context, run string, wait Control) (c Control, err error) {
	values := map[string]any{":token": wait.Token, ":round": wait.Round}
	sameRound, err := s.updateIf(ctx, controlKey(run), change{
		set: "#token = :token", condition: "#round = :round", values: values,
	}, &c)
	if sameRound || err != nil {
		return c, err
	}
	values[":digest"] = wait.Digest
	values[":expires"] = wait.Expires
	values[":ttl"] = time.UnixMilli(wait.Expires).Add(controlLife).Unix()
	err = s.update(ctx, controlKey(run), change{
		set:    "#token = :token, #round = :round, #digest = :digest, #expires = :expires, #ttl = :ttl",
		remove: "#verdict",
		values: values,
	}, &c)
	return c, err
}

// Decide stores a verdict if it is the first, in time, and on the plan that waits.
// It gives the item as it is now.
func (s *Store) Decide(ctx context.Context, run string, v Verdict) (c Control, first bool, err error) {
	text, err := json.Marshal(v)
	if err != nil {
		return c, false, err
	}
	first, err = s.updateIf(ctx, controlKey(run), change{
		set: "#verdict = :verdict", condition: "#digest = :digest AND #expires > :now AND attribute_not_exists(#verdict)",
		values: map[string]any{":verdict": string(text), ":digest": v.Digest, ":now": v.At.UnixMilli()},
	}, &c)
	if !first && err == nil {
		c, err = s.Control(ctx, run)
	}
	return c, first || c.Verdict == string(text), err // a retried call meets its own write
}

// Cancel asks a run to stop.
func (s *Store) Cancel(ctx context.Context, run, by string, now time.Time) (c Control, err error) {
	err = s.update(ctx, controlKey(run), change{
		set: "#cancelled = :by, #ttl = :ttl", values: map[string]any{":by": by, ":ttl": now.Add(controlLife).Unix()},
	}, &c)
	return c, err
}

// KeepMessage remembers a run's Slack message.
func (s *Store) KeepMessage(ctx context.Context, run, message string, now time.Time) error {
	return s.update(ctx, controlKey(run), change{
		set: "#message = :message, #ttl = :ttl", values: map[string]any{":message": message, ":ttl": now.Add(controlLife).Unix()},
	}, nil)
}
