package deploy

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestAnApprovalWhileTheFirstMessageIsOnItsWayLeavesOneMessage(t *testing.T) {
	o := newOffice(t, engine.ApproveAlways)
	// The first handler is held between posting and noting that it has, until the next one comes for the message.
	var held atomic.Bool
	posted, met := make(chan struct{}), make(chan struct{})
	meet := sync.OnceFunc(func() { close(met) })
	defer meet()
	o.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Operation != "UpdateItem" || !bytes.Contains(call.Body, []byte("#message")) {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			isLater := held.Load()
			if bytes.Contains(call.Body, []byte(":message")) && !held.Swap(true) {
				close(posted)
				<-met
			}
			next.ServeHTTP(w, r)
			if isLater {
				meet()
			}
		})
	})
	id := o.Upload(rig.Resources(`"Jobs": {"Type": "AWS::SQS::Queue"}`), events.Request{})
	<-posted
	approve(o.Rig, id)
	ended(o.Rig, id, events.Succeeded)
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		all := o.slack.Messages()
		if len(all) != 1 || time.Since(start) > time.Minute {
			t.Fatalf("the channel has %v", all)
		}
		if strings.Contains(all[0].Text, "succeeded") && all[0].Button("Approve") == nil {
			return
		}
	}
}

func TestAMessageNamesItsPipelineAndShowsTheUploadersClaimAsText(t *testing.T) {
	o := newOffice(t, engine.ApproveAlways)
	origin := events.Origin{Commit: "0a1b2c", Branch: "<!channel>", CILink: "https://me:DUMMY@ci.example.com/7"}
	id := o.Upload(rig.Resources(`"Jobs": {"Type": "AWS::SQS::Queue"}`), events.Request{Origin: origin})
	text := o.asked(0).String()
	for _, want := range []string{
		"`stackrun approve " + id + " --pipeline stackrun`",
		"Uploader's claim: `commit 0a1b2c, branch &lt;!channel&gt;, CI https://ci.example.com/7`",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}
