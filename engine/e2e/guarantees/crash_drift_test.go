package guarantees

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// playRevert kills a run that mends drift after its nth mutating call, and gives the run's number of such calls.
func playRevert(t *testing.T, request events.Request, n int, then sequel) (writes int) {
	w := newWorld(t)
	defer w.close()
	a := app{
		"Api": {Kind: api, Stack: producer}, "Jobs": {Kind: named, Stack: producer}, "Mail": {Kind: queue, Stack: nested},
		"Note": {Kind: parameter, Stack: producer, Reads: "Api"},
	}
	w.succeed(w.run(a.assembly(), plain))
	queues, mail := cloud.Client(w.Cloud, sqs.NewFromConfig), &w.Record(nested, "Mail").PhysicalID
	rig.Must(queues.TagQueue(w.ctx, &sqs.TagQueueInput{QueueUrl: mail, Tags: map[string]string{"mark": "by hand"}}))
	rig.Must(queues.SetQueueAttributes(w.ctx, &sqs.SetQueueAttributesInput{QueueUrl: mail, Attributes: map[string]string{
		"Policy": `{"Id": "by hand", "Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:*", "Resource": "*"}]}`,
	}}))
	rig.Must(queues.DeleteQueue(w.ctx, &sqs.DeleteQueueInput{QueueUrl: &w.Record(producer, "Jobs").PhysicalID}))
	if request.RevertDrift { // only the template can put an API's short id into a text
		rig.Must(cloud.Client(w.Cloud, apigatewayv2.NewFromConfig).DeleteApi(w.ctx, &apigatewayv2.DeleteApiInput{ApiId: &w.Record(producer, "Api").PhysicalID}))
	}

	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.run(a.assembly(), request)
	writes = w.script.writes
	w.arm()
	w.clock.skip(3 * time.Minute)
	if then == same {
		run = w.run(a.assembly(), request)
	}
	if w.succeed(run) {
		w.matches(a)
	}
	if !w.settled() {
		w.violate("G1: the run left a lease or a journal")
	}
	w.report("killed after " + w.script.last)
	return writes
}

// G1, G4, G5, G6
func TestAKilledRevertIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]events.Request{"drift": {Command: events.Drift, Revert: true}, "deploy": {RevertDrift: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			writes := playRevert(t, request, 1<<30, retried)
			points := []int{writes / 2, writes * 2 / 3}
			if rig.Soak {
				points = nil
				for n := range writes + 2 {
					points = append(points, n)
				}
			}
			for _, then := range []sequel{retried, same} {
				for _, n := range points {
					t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) { playRevert(t, request, n, then) })
				}
			}
		})
	}
}
