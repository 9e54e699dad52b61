package guarantees

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

func writesJournal(c sandbox.Call) bool {
	return c.Mutating && strings.Contains(c.Path, "/journal/") && !strings.Contains(c.Path, "checkpoint")
}

func swallowIntents(c sandbox.Call, next http.Handler) http.Handler {
	if !writesJournal(c) {
		return next
	}
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var batch object
		rig.Must(0, value.Decode(c.Body, &batch))
		entries, _ := batch["entries"].([]any)
		for _, entry := range entries {
			delete(entry.(object), "intent")
		}
		r.Body = io.NopCloser(strings.NewReader(value.JSON(batch)))
		next.ServeHTTP(out, r)
	})
}

func stripFence(c sandbox.Call, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if writesJournal(c) {
			r.Header.Del("If-None-Match")
		}
		next.ServeHTTP(out, r)
	})
}

func hideTakenName(c sandbox.Call, next http.Handler) http.Handler {
	if c.Operation == "GetQueueUrl" && bytes.Contains(c.Body, []byte("Jobs-0")) {
		return failure(c, http.StatusBadRequest, "QueueDoesNotExist")
	}
	return next
}

// forgetReservations has each stack believe that it was first, and AWS slow to show the name.
func forgetReservations(c sandbox.Call, next http.Handler) http.Handler {
	if c.Operation == "UpdateItem" && bytes.Contains(c.Body, []byte("thing#")) {
		return reply(http.StatusOK, "{}")
	}
	return hideTakenName(c, next)
}

func hideTheirPolicy(c sandbox.Call, next http.Handler) http.Handler {
	if c.Operation == "GetQueueAttributes" && bytes.Contains(c.Body, []byte(theirName(0))) {
		return reply(http.StatusOK, "{}")
	}
	return next
}

func hideSubscriptions(c sandbox.Call, next http.Handler) http.Handler {
	if c.Operation == "ListSubscriptionsByTopic" {
		return failure(c, http.StatusNotFound, "NotFound")
	}
	return next
}

// G1, G3, G5: each story passes as it is, and fails once a safeguard is taken away from outside.
func TestTheModelNoticesAMissingSafeguard(t *testing.T) {
	t.Parallel()
	apis := app{"Api": {Kind: api, Stack: producer}}
	for _, c := range []struct {
		safeguard string
		round     round
		tamper    func(sandbox.Call, http.Handler) http.Handler
		want      string
	}{
		{"intent", round{App: apis, Faults: []fault{{Kind: killed, On: changing + "apigateway"}}}, swallowIntents, "G1"},
		{"fence", round{App: apis, Faults: []fault{
			{Kind: paused, On: changing + "apigateway"}, {Kind: woken, On: changing + "apigateway"},
		}}, stripFence, "G5"},
		{"name check", round{App: app{"Jobs": {Kind: named, Stack: producer}}, Squat: "Jobs-0"}, hideTakenName, "G3"},
		{"reservation", round{App: app{"Jobs": {Kind: named, Stack: producer}}, Rival: "Jobs-0"}, forgetReservations, "G3: both"},
		{"read of a policy", round{App: app{}.withGuest(guestPolicy, 0), Guest: guest}, hideTheirPolicy, "G3"},
		{"read of subscriptions", round{App: app{}.withGuest(guestSubscription, 0), Guest: guest}, hideSubscriptions, "G3"},
	} {
		t.Run(c.safeguard, func(t *testing.T) {
			t.Parallel()
			s := story{Approval: engine.ApproveNever, Rounds: []round{c.round}, Last: apis}
			whole, tampered := s.newWorld(t), s.newWorld(t)
			defer whole.close()
			defer tampered.close()
			s.play(whole)
			whole.report("with the safeguard")
			tampered.tamper = c.tamper
			s.play(tampered)
			if violations := tampered.verdict(); !slices.ContainsFunc(violations, func(v string) bool { return strings.HasPrefix(v, c.want) }) {
				t.Errorf("without the safeguard, the model saw %v, want a breach of %s", violations, c.want)
			}
		})
	}
}

// G2
func TestTheModelExpectsWhatIsRetainedToStay(t *testing.T) {
	t.Parallel()
	first := app{"Kept": {Kind: queue, Stack: producer, Retained: true}, "Plain": {Kind: queue, Stack: producer, Reads: "Kept"}}
	s := story{Approval: engine.ApproveNever, Rounds: []round{{App: first, Request: plain}}, Last: first.with(rename, "Kept", "Plain")}
	w := s.newWorld(t)
	defer w.close()
	s.play(w)
	w.report("")

	left := w.inventory()
	if len(left) != 2 {
		t.Fatalf("the destroy left %v, want the retained queue of each logical id", left)
	}
	for id := range left {
		rig.Must(cloud.Client(w.Cloud, sqs.NewFromConfig).DeleteQueue(w.ctx, &sqs.DeleteQueueInput{QueueUrl: &id.id}))
	}
	w.agree()
	if violations := w.verdict(); len(violations) != 2 {
		t.Errorf("with both queues gone, the model saw %v", violations)
	}
}

func TestShrinkingReplaysAStoryAndKeepsWhatBreaksTheGuarantee(t *testing.T) {
	t.Parallel()
	// The last deploy of a story must succeed, so a part that AWS refuses breaks a guarantee at every play.
	last := app{"Fine": {Kind: queue, Stack: producer}, "Wrong": {Kind: queue, Stack: producer, Broken: true}}
	s := story{Approval: engine.ApproveNever, Rounds: []round{{App: last, Request: plain}}, Last: last}
	small := s.shrunk(t, "G1: a run that nothing disturbed failed")
	if len(small.Rounds) > 0 || !slices.Equal(small.parts(), []string{"Wrong"}) {
		t.Errorf("it shrank to %s", value.JSON(small))
	}
}

// G2, G6
func TestTheModelExpectsAnAttachmentToOutlastItsRenameOrMove(t *testing.T) {
	t.Parallel()
	first := app{"Jobs": {Kind: named, Stack: producer}, "News": {Kind: topic, Stack: consumer}}
	renamed := first.with(renameAttachment, "Jobs", "News")
	w := newWorld(t)
	defer w.close()
	for _, a := range []app{first, renamed, renamed.with(moveInline, "News"), first} {
		round{App: a, Request: plain}.play(w)
	}
	w.report("")

	rig.Must(cloud.Client(w.Cloud, sqs.NewFromConfig).SetQueueAttributes(w.ctx, &sqs.SetQueueAttributesInput{
		QueueUrl: new(queueURL("Jobs-0")), Attributes: map[string]string{"Policy": ""},
	}))
	subscription := w.Record(consumer, "NewsAlso").PhysicalID
	rig.Must(cloud.Client(w.Cloud, sns.NewFromConfig).Unsubscribe(w.ctx, &sns.UnsubscribeInput{SubscriptionArn: &subscription}))
	w.withinPlans()
	if violations := w.verdict(); len(violations) != 2 {
		t.Errorf("with the policy and the subscription gone, the model saw %v", violations)
	}
}
