package ships

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

var zipSpellings = []string{".zip", ".ziP", ".zIp", ".zIP", ".Zip", ".ZiP", ".ZIp", ".ZIP"}

func TestAnArchiveStartsARunInAnyLetterCase(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, extension := range zipSpellings {
		r.Succeeded(r.Await(r.Put("app/BUILD"+extension, rig.Zip(t, rig.Resources(extra), events.Request{}))))
	}
	// The form is that of "Ends with (ignore case)" among EventBridge's comparison operators.
	pattern := all[rule](loadTemplate(), "AWS::Events::Rule")["UploadRule"].EventPattern
	if !bytes.Contains(pattern, []byte(`"key":[{"suffix":{"equals-ignore-case":".zip"}}]`)) {
		t.Errorf("the rule's pattern is %s", pattern)
	}
}

// hideUploads has S3 deny that an upload exists whenever hide says so.
func hideUploads(r *rig.Rig, hide func() bool) {
	r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Mutating || !strings.HasPrefix(call.Path, "/"+local.Inbox+"/") || !hide() {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		})
	})
}

func TestAnUploadDeploysThoughS3SometimesMissesIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var reads atomic.Int32
	hideUploads(r, func() bool { return reads.Add(1)%3 != 0 })
	run := r.Succeeded(r.Await(r.Upload(rig.Resources(extra), events.Request{})))
	equal(t, "resources created", run.Stacks[0].Created, 1)
}

func TestAnUploadThatS3NeverFindsFailsTheTrigger(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	upload := *r.Succeeded(r.Await(r.Upload(rig.Resources(extra), events.Request{}))).Upload

	overwritten := upload
	overwritten.Version, overwritten.ETag = "", "of-an-earlier-object"
	if id, err := r.Engine.Trigger(t.Context(), overwritten, "ci"); id != "" || err != nil {
		t.Errorf("an overwritten upload gave %q, %v; want it left to the later one's event", id, err)
	}
	hideUploads(r, func() bool { return true })
	if _, err := r.Engine.Trigger(t.Context(), upload, "ci"); !fault.Is(err, "UPLOAD_GONE") {
		t.Errorf("got %v, want an error, so that the event is not lost", err)
	}
}

// tourManyLanes deploys more unrelated stacks than a new account can work on at once.
func tourManyLanes(in *installation, request events.Request) {
	stacks := make([]rig.Stack, 6)
	for i := range stacks {
		stacks[i] = rig.Stack{Name: fmt.Sprint("Lane", i), Template: `{"Resources": {` + extra + `}}`}
	}
	in.carryOut(rig.App(stacks...), request)
}

func TestLanesLeaveRoomWithinTheAccountsLimitOnFunctions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ limit, asked, want int }{{10, 0, 4}, {2, 0, 1}, {1000, 0, 20}, {10, 6, 6}} {
		in := install(t)
		in.functionLimit = c.limit
		var last events.Payload
		in.rewrite = func(handler string, payload []byte) []byte {
			if handler == "finish" {
				rig.Must(0, json.Unmarshal(payload, &last))
			}
			return payload
		}
		tourManyLanes(in, events.Request{StackConcurrency: c.asked})
		equal(t, fmt.Sprintf("lanes at once for %+v", c), last.Concurrency, c.want)
	}
}

func TestTheSlackURLIsCappedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{"0": "", "5": "5"} {
		functions := all[struct{ ReservedConcurrentExecutions string }](loadTemplate("SlackConcurrency", given), "AWS::Serverless::Function")
		equal(t, "the cap for "+given, functions["SlackFunction"].ReservedConcurrentExecutions, want)
	}
}
