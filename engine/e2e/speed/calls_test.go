package speed_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
)

func TestADeployWithNoChangeTakesNoLeaseAndLeavesStateAndResourcesAlone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"wide", "serverless", "chain"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, app := rig.New(t), rig.Workload(name)
			r.Deploy(app)
			r.Calls()
			run := r.Deploy(app)
			for _, c := range r.Calls() {
				record := strings.Contains(c.Path, "/runs/"+run.ID+"/")
				mark := c.Service == "dynamodb" && bytes.Contains(c.Body, []byte(":mark")) && !bytes.Contains(c.Body, []byte("#owner"))
				if !r.Own(c) || c.Mutating && !record && !mark {
					t.Errorf("it called %s %s %s", c.Service, c.Operation, c.Body)
				}
			}
		})
	}
}

func TestAFirstDeployReadsNothingBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Workload("chain"))
	calls := map[string]int{}
	for _, c := range r.Calls() {
		if !r.Own(c) {
			calls[c.Operation]++
		}
	}
	if len(calls) != 3 || calls["DescribeStacks"] != 1 || calls["PutParameter"] != 30 || calls["CreateQueue"] != 58 {
		t.Errorf("30 parameters and 58 queues took %v", calls)
	}
}

func BenchmarkCalls(b *testing.B) {
	for _, h := range hosts {
		b.Run(h.name, func(b *testing.B) {
			for b.Loop() {
				r := rig.New(b)
				for _, phase := range phases {
					r.Succeeded(h.run(r, exporters(4), phase.request))
					b.ReportMetric(float64(len(r.Calls())), phase.name+"-calls")
				}
			}
		})
	}
}
