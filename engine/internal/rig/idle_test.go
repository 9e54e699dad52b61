package rig

import (
	"context"
	"testing"
	"time"

	"github.com/aws/smithy-go/middleware"
)

func TestACarefulClockSkipsOnlyBetweenCalls(t *testing.T) {
	clock, stack := &Clock{careful: true}, middleware.NewStack("call", func() any { return nil })
	Must(0, clock.holdDuringCalls(stack))
	var alarm <-chan time.Time
	start := clock.Now()
	call := middleware.HandlerFunc(func(context.Context, any) (any, middleware.Metadata, error) {
		alarm = clock.After(30 * time.Minute)
		select {
		case <-alarm:
			t.Error("time skipped during a call")
		case <-time.After(50 * time.Millisecond):
		}
		return nil, middleware.Metadata{}, nil
	})
	if _, _, err := stack.HandleMiddleware(t.Context(), nil, call); err != nil || t.Failed() {
		t.Fatal(err)
	}
	if waited := (<-alarm).Sub(start); waited < 30*time.Minute {
		t.Errorf("the alarm rang after %v", waited)
	}
}
