package guarantees

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// playGC kills a gc after its nth mutating call, and gives the run's number of such calls.
func playGC(t *testing.T, n int, then sequel) (writes int) {
	w := newWorld(t)
	defer w.close()
	w.tamper = func(c sandbox.Call, next http.Handler) http.Handler { return asOnTheWire(w.dateByClock(c, next)) }
	a, request := app{"Note": {Kind: parameter, Stack: producer}}, events.Request{Command: events.GC}
	assets := &store.Store{Cloud: w.Cloud, Bucket: w.Store.OwnAssetBucket(rig.Region)}
	publish := func(digit string) string {
		key := strings.Repeat(digit, 64) + ".zip"
		rig.Must(assets.Put(w.ctx, key, []byte(digit), func(in *s3.PutObjectInput) {
			in.Metadata = map[string]string{store.PublisherMetadata: "app=", store.ChecksumMetadata: digit}
		}))
		return key
	}
	used := publish("1")
	publish("2")
	rig.Must(w.Store.Put(w.ctx, "other/S/us-east-1/state.json", []byte(`{"version": 9, "resources": {}, "outputs": {"Key": "`+used+`"}}`)))
	w.succeed(w.run(a.assembly(), request))
	w.clock.skip(31 * 24 * time.Hour)
	recent := publish("3")

	kill := then.kill(mutating, n)
	w.arm(kill)
	run := w.run(a.assembly(), request)
	writes = w.script.writes
	w.arm()
	w.clock.skip(3 * time.Minute)
	if then == another && w.succeed(w.run(a.assembly(), events.Request{SkipAssets: true})) { // which would wait for a live gc
		w.matches(a)
	}
	if then != retried {
		run = w.run(a.assembly(), request)
	}
	w.succeed(run)
	if left := rig.Must(assets.List(w.ctx, "", "")); !slices.Equal(left, []string{used, recent}) {
		w.violate("G3: the bucket has %q, and the run says %+v", left, run.Garbage)
	}
	if deleted := run.Garbage[0].Deleted.Count; then == retried && deleted != 1 {
		w.violate("G6: the run says that it deleted %d files", deleted)
	}
	w.report("killed after " + w.script.last)
	return writes
}

// G1, G3, G6
func TestAKilledGCDeletesOnlyWhatIsDueAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	writes := playGC(t, 1<<30, retried)
	for _, then := range []sequel{retried, same, another} {
		for n := range writes {
			if rig.Soak || n == writes/2 {
				t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) { playGC(t, n, then) })
			}
		}
	}
}

// asOnTheWire spells headers as an HTTP client would receive them. Otherwise the SDK misses an object's metadata.
func asOnTheWire(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		for name, values := range answer.Header() {
			out.Header()[http.CanonicalHeaderKey(name)] = values
		}
		out.WriteHeader(answer.Code)
		_, _ = out.Write(answer.Body.Bytes())
	})
}
