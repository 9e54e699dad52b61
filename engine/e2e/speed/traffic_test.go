package speed_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// exporters has n independent stacks, each with one parameter and five exports.
func exporters(n int) fs.FS {
	stacks := make([]rig.Stack, n)
	for i := range stacks {
		outputs := make([]string, 5)
		for j := range outputs {
			outputs[j] = fmt.Sprintf(`"O%d": {"Value": {"Ref": "P"}, "Export": {"Name": "e%d-%d"}}`, j, i, j)
		}
		stacks[i] = rig.Stack{Name: fmt.Sprint("S", i), Template: `{"Outputs": {` + strings.Join(outputs, ",") + `},
			"Resources": {"P": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "v"}}}}`}
	}
	return rig.App(stacks...)
}

type countingWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.bytes.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

type host func(*rig.Rig, fs.FS, events.Request) *events.Run

var hosts = []struct {
	name string
	run  host
}{
	{"direct", (*rig.Rig).Direct},
	{"pipeline", func(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
		return r.Await(r.Upload(app, request))
	}},
}

var phases = []struct {
	name    string
	request events.Request
}{{"deploy", events.Request{}}, {"unchanged", events.Request{}}, {"destroy", events.Request{Command: events.Destroy}}}

// traffic gives the bytes in the bodies of all requests and answers, for each phase in the life of n stacks.
func traffic(t testing.TB, run host, n int) []float64 {
	r, app := rig.New(t), exporters(n)
	var bytes atomic.Int64
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		bytes.Add(int64(len(c.Body)))
		return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) { next.ServeHTTP(countingWriter{w, &bytes}, in) })
	})
	var moved []float64
	for _, phase := range phases {
		if record := r.Succeeded(run(r, app, phase.request)); len(record.Warnings) > 0 {
			t.Errorf("%s warns of %+v", phase.name, record.Warnings)
		}
		moved = append(moved, float64(bytes.Swap(0)))
	}
	return moved
}

func TestTrafficGrowsLinearlyWithTheNumberOfStacks(t *testing.T) {
	t.Parallel()
	const few, factor, slack = 8, 5, 1.3
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			small, large := traffic(t, h.run, few), traffic(t, h.run, few*factor)
			for i, phase := range phases {
				if large[i] > small[i]*factor*slack {
					t.Errorf("%s moves %.0f bytes for %d stacks, and %.0f for %d", phase.name, small[i], few, large[i], few*factor)
				}
			}
		})
	}
}

func BenchmarkTraffic(b *testing.B) {
	for _, h := range hosts {
		for _, n := range []int{20, 200} {
			b.Run(fmt.Sprintf("%s/%d", h.name, n), func(b *testing.B) {
				for b.Loop() {
					for i, moved := range traffic(b, h.run, n) {
						b.ReportMetric(moved/1e6, phases[i].name+"-MB")
					}
				}
			})
		}
	}
}
