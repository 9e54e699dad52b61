package publish

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/smithy-go"
	"github.com/cenkalti/backoff/v5"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const (
	entriesPerCall = 10
	// detailSize keeps a full call under 256 KB. PutEvents takes more by now, but a target such as SNS does not.
	detailSize = 24_000
	tries      = 5
)

// event is one entry. Its detail is one of the types in package events.
type event struct {
	detailType string
	detail     any
}

type entry = types.PutEventsRequestEntry

// send makes one call at a time, which stays far below the lowest quota of a region. It counts the events that
// EventBridge did not take, and gives the first reason.
func (p Publisher) send(ctx context.Context, all []event) (lost int, first error) {
	entries := make([]entry, len(all))
	for i, e := range all {
		entries[i] = entry{
			Source: new(events.Source), DetailType: &e.detailType, Detail: new(value.JSON(e.detail)), Resources: []string{p.inst.StateMachine},
		}
	}
	for batch := range slices.Chunk(entries, entriesPerCall) {
		failed, err := p.sendBatch(ctx, batch)
		lost, first = lost+failed, cmp.Or(first, err)
	}
	return lost, first
}

func (p Publisher) sendBatch(ctx context.Context, batch []entry) (lost int, refusal error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 200 * time.Millisecond
	pauses.Multiplier = 2
	for try := 1; ; try++ {
		answer := p.put(ctx, batch)
		lost, refusal, batch = lost+answer.refused, cmp.Or(refusal, answer.refusal), answer.again
		if len(batch) == 0 || try == tries {
			return lost + len(batch), cmp.Or(refusal, answer.delay)
		}
		select {
		case <-ctx.Done():
			return lost + len(batch), cmp.Or(refusal, answer.delay)
		case <-p.inst.Clock.After(pauses.NextBackOff()):
		}
	}
}

// answer sorts the entries of a call that were not taken.
type answer struct {
	again   []entry // worth another try, because of delay
	delay   error
	refused int // for good, because of refusal
	refusal error
}

// passing has the codes of an entry's failure that a retry may cure.
var passing = []string{"ThrottlingException", "InternalFailure", "InternalException"}

// put looks at each entry's result, as PutEvents succeeds also when it takes none.
func (p Publisher) put(ctx context.Context, batch []entry) (a answer) {
	out, err := cloud.Client(p.inst.Own, eventbridge.NewFromConfig).PutEvents(ctx, &eventbridge.PutEventsInput{Entries: batch})
	switch {
	case retry.MayHelp(err):
		return answer{again: batch, delay: err}
	case err != nil:
		return answer{refused: len(batch), refusal: err}
	}
	for i, result := range out.Entries[:min(len(out.Entries), len(batch))] {
		code := aws.ToString(result.ErrorCode)
		failure := &smithy.GenericAPIError{Code: code, Message: "EventBridge did not take an event"}
		switch {
		case slices.Contains(passing, code):
			a.again, a.delay = append(a.again, batch[i]), failure
		case code != "":
			a.refused, a.refusal = a.refused+1, failure
		}
	}
	return a
}
