package speed_test

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const stacksPerAccount = 4

// fleet has some accounts with four stacks each. With a hub, the first stack of each reads one in the first account.
func fleet(accounts []string, hub bool) fs.FS {
	var stacks []rig.Stack
	for i, account := range accounts {
		for j := range stacksPerAccount {
			setting := `"v"`
			if hub && i > 0 && j == 0 {
				setting = `{"Fn::GetStackOutput": {"StackName": "S0", "OutputName": "Name", "RoleArn": "arn:aws:iam::` + accounts[0] + `:role/Publish"}}`
			}
			stacks = append(stacks, rig.Stack{
				Stage: fmt.Sprint("A", i), Name: fmt.Sprint("S", j), Account: account,
				Template: `{"Outputs": {"Name": {"Value": {"Ref": "P"}}},
					"Resources": {"P": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": ` + setting + `}}}}`,
			})
		}
	}
	return rig.App(stacks...)
}

// cost is what one upload takes.
type cost struct{ calls, events, payload float64 }

var fleetShapes = []struct {
	name  string
	hub   bool
	waves int
}{{"flat", false, 0}, {"hub", true, 0}, {"waves", true, 5}}

// fleetCosts uploads a fleet of n other accounts, for each phase in its life.
func fleetCosts(t testing.TB, n int, hub bool, waves int) []cost {
	r := rig.New(t)
	accounts, inWaves := make([]string, n), make([]events.Wave, waves)
	for i := range accounts {
		accounts[i] = fmt.Sprint(200_000_000_000 + i)
		r.Trust(accounts[i])
		if waves > 0 {
			wave := &inWaves[i*waves/n]
			wave.Accounts = append(wave.Accounts, accounts[i])
		}
	}
	policy := "preset: never\napps: [{name: app, accounts: " + value.JSON(accounts) + "}]"
	rig.Must(0, r.Engine.InstallPolicy(t.Context(), "policy.yaml", []byte(policy)))
	var costs []cost
	for _, phase := range phases {
		request := phase.request
		if request.Command == "" {
			request.Waves = inWaves
		}
		r.Calls()
		run := r.Succeeded(r.Await(r.Upload(fleet(accounts, hub), request)))
		if len(run.Accounts) != n {
			t.Errorf("%s covers %d accounts", phase.name, len(run.Accounts))
		}
		execution := r.States.Execution(run.Execution)
		costs = append(costs, cost{float64(len(r.Calls())), float64(execution.Events()), float64(execution.LargestPayload())})
	}
	return costs
}

func TestCallsAndHistoryGrowLinearlyWithTheNumberOfAccounts(t *testing.T) {
	t.Parallel()
	const few, factor, slack = 3, 4, 1.2
	small, large := fleetCosts(t, few, true, 0), fleetCosts(t, few*factor, true, 0)
	for i, phase := range phases {
		if large[i].calls > small[i].calls*factor*slack || large[i].events > small[i].events*factor*slack {
			t.Errorf("%s takes %+v for %d accounts, and %+v for %d", phase.name, small[i], few, large[i], few*factor)
		}
	}
}

func TestARunInItsOwnAccountAssumesNoRoleAndAsksForNoAlias(t *testing.T) {
	t.Parallel()
	for _, h := range hosts {
		r := rig.New(t)
		r.Succeeded(h.run(r, fleet([]string{sandbox.Account}, false), events.Request{}))
		for _, c := range r.Calls() {
			if c.Service == "sts" || c.Service == "iam" {
				t.Errorf("%s: it called %s", h.name, c.Operation)
			}
		}
	}
}

// The interpreter fails a run that passes Step Functions' limits on history or payloads.
func BenchmarkAccounts(b *testing.B) {
	for _, shape := range fleetShapes {
		for _, n := range []int{10, 50} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				for b.Loop() {
					costs := fleetCosts(b, n, shape.hub, shape.waves)
					for i, c := range costs {
						b.ReportMetric(c.calls, phases[i].name+"-calls")
					}
					b.ReportMetric(costs[0].events, "events")
					b.ReportMetric(costs[0].payload/1e3, "payload-kB")
				}
			})
		}
	}
}
