package guarantees

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// G5, G6
func TestARunThatEndsBetweenAnothersReadsOfStateAndLeaseIsNoticed(t *testing.T) {
	s := scene.New(t)
	s.Up(scene.Parameter("P", `"ours"`))
	var stateHeld, leaseHeld atomic.Bool
	overtaken := make(chan struct{})
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(c.Path, rig.Region+"/state.json") && !stateHeld.Swap(true):
				answer := httptest.NewRecorder()
				next.ServeHTTP(answer, r)
				for !leaseHeld.Load() && r.Context().Err() == nil {
					time.Sleep(time.Millisecond)
				}
				s.Deploy(rig.Resources(scene.Parameter("P", `"theirs"`)))
				close(overtaken)
				maps.Copy(w.Header(), answer.Header())
				_, _ = w.Write(answer.Body.Bytes())
				return
			case scene.Match("GetItem", "stack#")(c) && !leaseHeld.Swap(true):
				<-overtaken
			}
			next.ServeHTTP(w, r)
		})
	})
	s.Deploy(rig.Resources(scene.Parameter("P", `"ours"`)))
	scene.Is(s, "the parameter", s.Holds("P", "Value"), "ours")
}

// G5
func TestADeleteOfStateThatRacesAnotherWriterSaysSo(t *testing.T) {
	s := scene.New(t)
	app := rig.Resources(scene.Parameter("P", `"ours"`))
	s.Deploy(app)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if scene.Match("s3 DELETE")(c) && strings.HasSuffix(c.Path, "/state.json") {
			return failure(c, http.StatusConflict, "ConditionalRequestConflict")
		}
		return next
	})
	s.Says(s.Failed(s.Direct(app, events.Request{Command: events.Destroy}), "STATE_ERROR"), "another writer")
}
