package deploy

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// D34
func TestASlowCreateWarnsAndThenFails(t *testing.T) {
	const typ = "AWS::EC2::TransitGateway"
	for name, c := range map[string]struct {
		takes        time.Duration
		request      events.Request
		warns, fails string
	}{
		"quick":              {takes: 2 * time.Minute},
		"slow":               {takes: 10 * time.Minute, warns: "5m"},
		"too slow":           {takes: 3 * time.Hour, warns: "5m", fails: "2h5m"},
		"warned early":       {takes: 2 * time.Minute, request: events.Request{ResourceWarnAfter: events.List{"30s"}}, warns: "30s"},
		"its type may":       {takes: 10 * time.Minute, request: events.Request{ResourceTimeout: events.List{typ + "=1h", "1m"}}, warns: "5m"},
		"only another's may": {takes: 10 * time.Minute, request: events.Request{ResourceTimeout: events.List{"AWS::SQS::Queue=1h", "1m"}}, fails: "1m"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			began := sync.OnceValue(s.Clock.Now)
			s.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
				if call.Operation != "GetResourceRequestStatus" || !s.Clock.Now().Before(began().Add(c.takes)) {
					return next
				}
				return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					_, _ = w.Write([]byte(`{"ProgressEvent": {"OperationStatus": "IN_PROGRESS"}}`))
				})
			})
			c.request.NoRollback = true
			run := s.Try(c.request, `"Gateway": {"Type": "`+typ+`"}`)
			if c.fails != "" {
				s.Says(s.Failed(run, "RESOURCE_TIMEOUT"), c.fails)
			} else {
				s.Succeeded(run)
				scene.Is(s, "the gateway exists", s.Exists(s.Of("Gateway")), true)
			}
			if c.warns != "" {
				s.Warned(run, "RESOURCE_SLOW", c.warns)
			} else {
				scene.Is(s, "warnings of slowness", len(scene.Coded(run.Warnings, "RESOURCE_SLOW")), 0)
			}
		})
	}
}
