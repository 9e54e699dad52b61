package tail

import (
	"context"
	"maps"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
)

const (
	// lateness is how long after its own time an event may arrive and still be shown. Each scan reads that far back.
	lateness = 2 * time.Minute
	// pageSize is AWS's default and its maximum. Emulators default to less.
	pageSize = 10_000
)

// cursor is how far a log group has been read. A scan is one query, from its first page to its last.
type cursor struct {
	// from is where the next scan begins, in milliseconds. Events from then on may come again, so shown has them.
	from  int64
	shown map[eventKey]int64

	// These belong to the scan that is under way.
	token     *string
	scanFrom  int64
	scanBegan time.Time
}

type eventKey struct{ stream, id string }

func newCursor(since time.Time) *cursor {
	return &cursor{from: max(since.UnixMilli(), 0), shown: map[eventKey]int64{}}
}

// midScan reports whether more pages are to come. A page may be empty, and still not be the last.
func (c *cursor) midScan() bool { return c.token != nil }

// read gets the next page of a group, and gives what is new in it from these functions.
func (c *cursor) read(ctx context.Context, session *cloud.Session, writers []function) ([]Event, error) {
	if !c.midScan() {
		c.scanFrom = c.from
	}
	in, now := writers[0].group, time.Now()
	page, err := cloud.Client(session.In(in.region), cloudwatchlogs.NewFromConfig).FilterLogEvents(ctx, &cloudwatchlogs.FilterLogEventsInput{
		LogGroupName: &in.logGroup, StartTime: new(c.scanFrom), NextToken: c.token, Limit: new(int32(pageSize)),
	})
	if err != nil {
		c.token = nil // it may have expired, and a new scan repeats nothing
		return nil, err
	}
	if atAWS, known := awsmiddleware.GetServerTime(page.ResultMetadata); known { // this machine's clock may be ahead
		now = atAWS
	}
	return c.take(page.Events, page.NextToken, now, writers), nil
}

// take moves past a page, whose events are in the order of their times.
func (c *cursor) take(page []types.FilteredLogEvent, next *string, now time.Time, writers []function) (fresh []Event) {
	if !c.midScan() {
		c.scanBegan = now
	}
	reached := c.from
	for _, e := range page {
		key, at := eventKey{aws.ToString(e.LogStreamName), aws.ToString(e.EventId)}, aws.ToInt64(e.Timestamp)
		reached = max(reached, at)
		if _, repeated := c.shown[key]; repeated {
			continue
		}
		for _, f := range writers {
			if f.wrote(key.stream) {
				c.shown[key] = at
				fresh = append(fresh, f.event(time.UnixMilli(at), key.stream, aws.ToString(e.Message)))
				break
			}
		}
	}
	complete := c.scanBegan.Add(-lateness).UnixMilli() // all before this had arrived when the scan began
	if isLast := aws.ToString(next) == "" || *next == aws.ToString(c.token); isLast {
		next, reached = nil, complete
	}
	c.token, c.from = next, max(c.from, min(reached, complete))
	maps.DeleteFunc(c.shown, func(_ eventKey, at int64) bool { return at < c.from })
	return fresh
}
