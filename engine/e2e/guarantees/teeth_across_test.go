package guarantees

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

type tampering = func(sandbox.Call, http.Handler) http.Handler

func inTarget(tamper tampering) tampering {
	return func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Account != target {
			return next
		}
		return tamper(c, next)
	}
}

var accessKey = regexp.MustCompile(`<AccessKeyId>[^<]*`)

// stayHome has the sandbox give the home account's credentials for the target's deploy role.
func stayHome(c sandbox.Call, next http.Handler) http.Handler {
	if c.Operation != "AssumeRole" || !bytes.Contains(c.Body, []byte(trust.DeployRole(home))) {
		return next
	}
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		_, _ = out.Write(accessKey.ReplaceAll(answer.Body.Bytes(), []byte("<AccessKeyId>"+home)))
	})
}

// hideFailures takes the errors out of each lane's report.
func hideFailures(c sandbox.Call, next http.Handler) http.Handler {
	if !c.Mutating || !strings.Contains(c.Path, runsFolder) || !strings.Contains(c.Path, "/lanes/") {
		return next
	}
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var report object
		rig.Must(0, value.Decode(c.Body, &report))
		delete(report, "errors")
		r.Body = io.NopCloser(strings.NewReader(value.JSON(report)))
		next.ServeHTTP(out, r)
	})
}

// ignoreTakeover leaves a run that has lost its leases no way to notice.
func ignoreTakeover(c sandbox.Call, next http.Handler) http.Handler {
	if isRenewal := c.Operation == "UpdateItem" && bytes.Contains(c.Body, []byte("#writer = :run")); isRenewal {
		return reply(http.StatusOK, "{}")
	}
	return stripFence(c, next)
}

func (w *world) wantBreach(want string) {
	w.T.Helper()
	if violations := w.verdict(); !slices.ContainsFunc(violations, func(v string) bool { return strings.HasPrefix(v, want) }) {
		w.T.Errorf("the model saw %q, want %q", violations, want)
	}
}

// G1, G2, G3, G5, G6: each round passes as it is, and fails once a safeguard is taken away from outside.
func TestTheModelNoticesAMissingSafeguardAcrossAccounts(t *testing.T) {
	t.Parallel()
	failsAtHome := app{"Wrong": {Kind: queue, Stack: producer, Broken: true, Spared: target}}
	const create = changing + "apigateway"
	for _, c := range []struct {
		safeguard string
		round     round
		tamper    tampering
		want      string
	}{
		{"intent", round{App: twoAPIs, Waves: targetFirst, Faults: []fault{{Kind: killed, On: create}}}, inTarget(swallowIntents), "G1: the cloud has"},
		{"role", round{App: twoAPIs, Waves: targetFirst}, stayHome, "G3: something of account " + target},
		{"report", round{App: failsAtHome, Waves: homeFirst}, hideFailures, "G2: the later wave"},
		{"lease", round{App: twoAPIs, Waves: targetFirst, Faults: []fault{{Kind: oustedFromInside, On: create}}}, inTarget(ignoreTakeover), "G5"},
	} {
		t.Run(c.safeguard, func(t *testing.T) {
			t.Parallel()
			s := story{Approval: engine.ApproveNever, Across: true}
			whole, tampered := s.newWorld(t), s.newWorld(t)
			defer whole.close()
			defer tampered.close()
			c.round.play(whole)
			whole.report("with the safeguard")
			tampered.tamper = c.tamper
			c.round.play(tampered)
			tampered.wantBreach(c.want)
		})
	}
}

// G3, G4, G6
func TestTheModelNoticesWhatIsWrongInAnAccountAtRest(t *testing.T) {
	t.Parallel()
	w := newWorldAcross(t)
	defer w.close()
	w.deployEverywhere(atHome, small)
	w.searchStores()
	w.report("")

	there := w.in(target)
	rig.Must(there.Store.Put(w.ctx, "stray", []byte(there.secret+stamp(home))))
	w.searchStores()
	w.wantBreach("G4: stray")
	w.wantBreach("G3: something of account " + home)

	w.Succeeded(w.runFrom(inside, rollout{app: small.with(replace, "Api")}, plain))
	w.checkReader()
	w.wantBreach("G6: the run succeeded, and the reader")
}
