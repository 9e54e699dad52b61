package refactor

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// undecided leaves a move of Old.Jobs to New prepared in both journals. It gives the key that its decision has.
func undecided(r *rig.Rig) (key string) {
	r.T.Helper()
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if !strings.Contains(c.Path, "/moves/") {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		})
	})
	defer r.Intercept(nil)
	run := r.Direct(rig.App(stack("New", queue("Jobs", 1)), stack("Old", queue("Mail", 2))), refactoring())
	if run.Status != events.Failed {
		r.T.Fatalf("the run ended as %s", run.Status)
	}
	return r.Store.StackKey(id("New"), "moves/"+run.ID+".json")
}

func settle(r *rig.Rig, name string) *events.Run {
	return r.Direct(nil, events.Request{Command: events.Rollback, Stacks: []string{name}})
}

// G1
func TestStacksThatAreSettledApartFollowOneDecision(t *testing.T) {
	t.Parallel()
	for _, order := range [][]string{{"Old", "New"}, {"New", "Old"}} {
		for name, moves := range map[string]map[string]string{"undecided": nil, "committed": {"Old.Jobs": "New.Jobs"}} {
			t.Run(name+"/"+order[0], func(t *testing.T) {
				t.Parallel()
				r := rig.New(t)
				r.Deploy(rig.App(stack("Old", queue("Jobs", 1), queue("Mail", 2)), stack("New", queue("Spare", 3))))
				before, key := places(r), undecided(r)
				if moves != nil {
					rig.Must(r.Store.Put(t.Context(), key, rig.Must(os.ReadFile("testdata/committed-v1.json"))))
				}
				r.Succeeded(settle(r, order[0]))
				if !rig.Must(r.Store.Lease(t.Context(), id(order[1]))).Busy() {
					t.Fatalf("%s was settled too", order[1])
				}
				if rig.Must(r.Store.Get(t.Context(), key)).ETag == "" {
					t.Fatal("the move can still be committed")
				}
				r.Succeeded(settle(r, order[1]))
				movedSince(r, before, moves)
			})
		}
	}
}

func TestADecisionThatCannotBeReadIsNotGuessed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(stack("Old", queue("Jobs", 1), queue("Mail", 2))))
	key := undecided(r)
	for _, content := range []string{`{"version": 2, "committed": true}`, `{}`, `{"vers`} {
		rig.Must(r.Store.Put(t.Context(), key, []byte(content)))
		r.Failed(settle(r, "Old"), "STATE_ERROR")
	}
}
