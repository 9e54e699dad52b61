package speed_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// saved is the serverless workload as it is synthesized after an edit of one function's code.
func saved(edit int) fstest.MapFS {
	app, code := rig.Workload("serverless"), fmt.Sprintf("exports.handler = async () => %d;", edit)
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(code)))
	app["asset."+hash+"/index.js"] = &fstest.MapFile{Data: []byte(code)}
	rig.Edit(app, "Serverless.assets.json", func(manifest value.Object) {
		manifest["files"].(value.Object)[hash] = value.Object{
			"source": value.Object{"path": "asset." + hash, "packaging": "zip"},
			"destinations": value.Object{"d": value.Object{
				"bucketName": "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}", "objectKey": hash + ".zip",
			}},
		}
	})
	rig.Edit(app, "Serverless.template.json", func(template value.Object) {
		value.Get(template, "Resources", "ApiFnE0725F78", "Properties", "Code").(value.Object)["S3Key"] = hash + ".zip"
	})
	return app
}

// A trip is calls that are under way together. Each is given by words that its service, operation, path or body has.
type trip []string

// survey is the first trip of a deploy.
var survey = trip{
	"GetItem stack#cdkd", "GET us-east-1/state.json", "GET Serverless/state.json", "GET lock.json",
	"GET rollback-journal.json", "GET pending.json", "GET cdkd-bootstrap",
}

// incidental are the calls that nothing waits for, or that a slow machine brings about.
var incidental = trip{"stackrun/runs/", "PUT /journal/", "UpdateItem :until", "GetItem (assets)", "GetItem run#"}

func fits(c sandbox.Call) func(words string) bool {
	name := c.Service + " " + c.Operation + " " + c.Path
	return func(words string) bool {
		return !slices.ContainsFunc(strings.Fields(words), func(word string) bool {
			inBody := !strings.Contains(word, "/") && bytes.Contains(c.Body, []byte(word))
			return !strings.Contains(name, word) && !inBody
		})
	}
}

// inTrips answers no call of a trip until all have been sent, so a run that makes one wait for another fails.
// So does one that makes a call which no trip has.
func inTrips(t *testing.T, r *rig.Rig, run func(), trips ...trip) {
	t.Helper()
	var mu sync.Mutex
	awaited, complete := make([]trip, len(trips)), make([]chan struct{}, len(trips))
	for i := range trips {
		awaited[i], complete[i] = slices.Clone(trips[i]), make(chan struct{})
	}
	arrive := func(c sandbox.Call) (number int) {
		mu.Lock()
		defer mu.Unlock()
		for i := range awaited {
			if at := slices.IndexFunc(awaited[i], fits(c)); at >= 0 {
				if awaited[i] = slices.Delete(awaited[i], at, at+1); len(awaited[i]) == 0 {
					close(complete[i])
				}
				return i
			}
		}
		return -1
	}
	stuck := make(chan struct{})
	defer time.AfterFunc(time.Minute, func() {
		mu.Lock()
		defer mu.Unlock()
		t.Errorf("the run stands still, and has yet to send %q", awaited)
		close(stuck)
	}).Stop()
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if number := arrive(c); number >= 0 {
			select {
			case <-complete[number]:
			case <-stuck:
			}
		} else if !slices.ContainsFunc(incidental, fits(c)) {
			t.Errorf("no trip has %s %s %s %.200s", c.Service, c.Operation, c.Path, c.Body)
		}
		return next
	})
	run()
	r.Intercept(nil)
	if unsent := slices.Concat(awaited...); len(unsent) > 0 {
		t.Errorf("the run did not send %q", unsent)
	}
}

func TestAChangeOfCodeTakesEightRoundTripsOnAnEngineThatHasMadeOne(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(saved(0))
	r.Deploy(saved(1))
	inTrips(t, r, func() { r.Deploy(saved(2)) },
		survey,
		trip{
			"UpdateItem if_not_exists(#journal", "GetItem (assets)", "GET freezes.json",
			"GET us-east-1/state.json", "GET Serverless/state.json", "GET lock.json",
		},
		trip{
			"PUT /journal/ /00000000.json", "PUT /stackrun-assets-", "HEAD /stackrun-assets-", "HEAD /templates.json", "UpdateItem :mark",
			"GET us-east-1/state.json", "GET Serverless/state.json", "GET /vault.json", "GET /vault.json",
		},
		trip{`PUT /journal/ "intent"`, "UpdateItem #begun", "GET versions"},
		trip{"lambda PUT /code"},
		trip{`PUT /journal/ "outputs"`},
		trip{"PUT us-east-1/state.json"},
		trip{"UpdateItem :closed", "PUT /templates.json", "GET /exports.json"},
	)
}

func TestADeployWithNoChangeTakesTwoRoundTrips(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(saved(0))
	inTrips(t, r, func() { r.Deploy(saved(0)) },
		survey,
		trip{"UpdateItem :mark", "HEAD /templates.json", "GET /exports.json", "GET us-east-1/state.json", "GET Serverless/state.json"},
	)
}

// BenchmarkCodeChange is the deploy that follows a save under `stackrun watch`, with 50 ms added to each call.
func BenchmarkCodeChange(b *testing.B) {
	r, edit := rig.New(b, rig.RealTime), 1
	r.Deploy(saved(0))
	r.Deploy(saved(edit))
	r.Calls()
	r.Intercept(func(_ sandbox.Call, next http.Handler) http.Handler {
		time.Sleep(50 * time.Millisecond)
		return next
	})
	for b.Loop() {
		b.StopTimer()
		edit++
		app := saved(edit)
		b.StartTimer()
		r.Deploy(app)
	}
	b.ReportMetric(float64(len(r.Calls()))/float64(b.N), "calls/op")
}
