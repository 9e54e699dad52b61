package accounts

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

var devThenProd = events.Request{Waves: wavesOf("Dev/*", "Prod/*")}

func promoting(t *testing.T, policy string) (r, there *rig.Rig) {
	t.Parallel()
	r = rig.New(t)
	there = r.Trust(prod)
	install(r, policy)
	return r, there
}

func wantWaves(t *testing.T, run *events.Run, want ...events.Status) {
	t.Helper()
	var got []events.Status
	for _, w := range run.Waves {
		got = append(got, w.Status)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the waves are %q, want %q", got, want)
	}
}

func TestAWaveAsksWhenItsTurnComesAndNoLockIsHeldMeanwhile(t *testing.T) {
	r, there := promoting(t, prodAsks+bothAccounts)
	id := r.Upload(stages("1"), devThenProd)
	run := waiting(r, id)
	wantWaves(t, run, events.Succeeded, "")
	if len(run.Stacks) != 1 || run.Stacks[0].Created != 1 || run.Wave != 2 {
		t.Errorf("at wave %d, the earlier one shows as %+v", run.Wave, run.Stacks)
	}
	wantSetting(r, "App", "1")
	wantSetting(there, "App", "")
	wantFree(r, "App")
	wantFree(there, "App")

	answer(r, id, true)
	run = ended(r, id, events.Succeeded)
	wantWaves(t, run, events.Succeeded, events.Succeeded)
	wantSetting(there, "App", "1")
	if len(run.Stacks) != 2 || len(run.Operations) != 2 || run.Operations[1].Wave != 2 || run.Operations[1].Account != prod {
		t.Errorf("the record has %+v and %+v", run.Stacks, run.Operations)
	}
}

func TestEachWaveOfADirectRunIsPlannedAgainstWhatTheOneBeforeLeft(t *testing.T) {
	r, there := promoting(t, unattended)
	r.Trust(third)
	var plans []*events.Plan
	request := events.Request{All: true, Waves: wavesOf("C", "B", "A")}
	job := engine.Job{FS: chain("first"), Request: request, Planned: func(p *events.Plan) { plans = append(plans, p) }}
	wantWaves(t, r.Succeeded(rig.Must(local.Run(t.Context(), r.Engine, job))), events.Succeeded, events.Succeeded, events.Succeeded)
	url := there.Record("C", "Queue").PhysicalID
	if len(plans) != 3 || !strings.Contains(value.JSON(plans[1].Stacks), url) {
		t.Errorf("the second of %d plans does not know %s", len(plans), url)
	}
	wantSetting(r, "A", url)
}

func TestWavesWorkWithinOneAccountAndPassOverOneWithNoChange(t *testing.T) {
	r, _ := promoting(t, unattended)
	app := func(second string) fs.FS { return rig.App(stack("", "A", "", "1"), stack("", "B", "", second)) }
	for _, text := range []string{"1", "2"} {
		run := ended(r, r.Upload(app(text), events.Request{Waves: wavesOf("A", "B")}), events.Succeeded)
		wantWaves(t, run, events.Succeeded, events.Succeeded)
		wantSetting(r, "B", text)
		if len(run.Accounts) > 0 || len(run.Stacks) != 2 {
			t.Errorf("the record has %v and %+v", run.Accounts, run.Stacks)
		}
	}
}

func TestAWaveThatFailsStopsTheRun(t *testing.T) {
	r, there := promoting(t, unattended+bothAccounts)
	r.Intercept(refusing(home, "PutParameter"))
	wantWaves(t, ended(r, r.Upload(stages("1"), devThenProd), events.Failed), events.Failed, "")
	wantSetting(there, "App", "")
}

func TestAWaveThatIsRejectedOrCancelledLeavesTheEarlierOnes(t *testing.T) {
	for want, stop := range map[events.Status]func(*rig.Rig, string){
		events.Rejected:  func(r *rig.Rig, id string) { answer(r, id, false) },
		events.Cancelled: func(r *rig.Rig, id string) { rig.Must(0, r.Engine.Cancel(r.T.Context(), id)) },
	} {
		t.Run(string(want), func(t *testing.T) {
			r, there := promoting(t, prodAsks+bothAccounts)
			id := r.Upload(stages("1"), devThenProd)
			waiting(r, id)
			stop(r, id)
			run := ended(r, id, want)
			wantWaves(t, run, events.Succeeded, want)
			wantSetting(r, "App", "1")
			wantSetting(there, "App", "")
			if len(run.Stacks) != 1 {
				t.Errorf("the record has %+v", run.Stacks)
			}
		})
	}
}

// G2
func TestTheApprovalOfOneWaveDoesNotCountForTheNext(t *testing.T) {
	r, there := promoting(t, "preset: always\n"+bothAccounts)
	id := r.Upload(stages("1"), devThenProd)
	first := waiting(r, id).Digest
	answer(r, id, true)
	for waiting(r, id).Wave < 2 {
		time.Sleep(time.Millisecond)
	}
	if err := r.Engine.Decide(t.Context(), id, events.Decision{Approved: true, Digest: first}); !fault.Is(err, fault.PlanChanged) {
		t.Errorf("approving the first wave's plan again gave %v", err)
	}
	wantSetting(there, "App", "")
	answer(r, id, true)
	if run := ended(r, id, events.Succeeded); len(run.Decisions) != 2 || run.Waves[0].Digest != first {
		t.Errorf("the record has %+v and %+v", run.Decisions, run.Waves)
	}
}

// G2, G6
func TestAnsweringTheTaskTokenByHandDoesNotSkipAWave(t *testing.T) {
	r, there := promoting(t, "preset: never\nrules: [{name: dev, accounts: \""+home+"\", then: ask}]\n"+bothAccounts)
	id := r.Upload(stages("1"), devThenProd)
	forged := events.Payload{Run: id, Digest: waiting(r, id).Digest, Wave: 1, Next: events.NextFinish}
	in := &sfn.SendTaskSuccessInput{TaskToken: new(rig.Must(r.Store.Control(t.Context(), id)).Token), Output: new(value.JSON(forged))}
	rig.Must(cloud.Client(r.Cloud, sfn.NewFromConfig).SendTaskSuccess(t.Context(), in))
	ended(r, id, events.Failed)
	wantSetting(there, "App", "")
}

// G5
func TestANewerUploadSupersedesAWaveOnlyOnceItHasComeAsFar(t *testing.T) {
	r, there := promoting(t, prodAsks+bothAccounts)
	older := r.Upload(stages("1"), devThenProd)
	waiting(r, older)

	r.Intercept(refusing(home, "CreateQueue"))
	ended(r, r.Upload(stages("2", `"Jobs": {"Type": "AWS::SQS::Queue"}`), devThenProd), events.Failed)
	if run := rig.Must(r.Store.Run(t.Context(), older)); run.Status != events.AwaitingApproval {
		t.Fatalf("an upload that failed in Dev left the older one %s", run.Status)
	}

	newer := r.Upload(stages("3"), devThenProd)
	waiting(r, newer)
	wantWaves(t, ended(r, older, events.Superseded), events.Succeeded, events.Superseded)
	answer(r, newer, true)
	ended(r, newer, events.Succeeded)
	wantSetting(there, "App", "3")
}

func TestAnInstallationRequiresAnAppsWaves(t *testing.T) {
	r, there := promoting(t, prodAsks+`apps: [{name: app, accounts: ["`+home+`", "`+prod+`"], waves: [{accounts: "`+home+`"}, Prod/*]}]`)
	r.Failed(r.Await(r.Upload(stages("1"), events.Request{Waves: wavesOf("Prod/*", "Dev/*")})), "WAVES_REQUIRED")
	r.Failed(r.Await(r.Upload(stages("1"), events.Request{Stacks: events.List{"Prod/*"}})), "WAVES_INVALID")
	wantSetting(r, "App", "")
	wantWaves(t, waiting(r, r.Upload(stages("1"), events.Request{})), events.Succeeded, "")
	wantSetting(there, "App", "")
}

func TestWavesThatDoNotFitTheAppAreRefusedBeforeAnyChange(t *testing.T) {
	r, _ := promoting(t, unattended)
	r.Trust(third)
	r.Calls()
	for want, waves := range map[string][]events.Wave{
		`"D" of wave 4 matches no`:            wavesOf("C", "B", "A", "D"),
		`"444444444444" of wave 1 matches no`: {{Accounts: events.List{prod, third, home, "444444444444"}}},
		"A is in no wave":                     wavesOf("C", "B"),
		"C is in wave 1 and in wave 2":        wavesOf("C", "*"),
		"B of wave 1 depends on C of wave 2":  wavesOf("B", "C", "A"),
	} {
		if problem := r.Failed(r.Direct(chain("q"), events.Request{Waves: waves}), "WAVES_INVALID"); !strings.Contains(problem.Message, want) {
			t.Errorf("got %q, want %q", problem.Message, want)
		}
	}
	if changes := r.Changes(); len(changes) > 0 {
		t.Errorf("it made %v", changes)
	}
}
