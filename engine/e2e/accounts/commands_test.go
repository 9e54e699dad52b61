package accounts

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

func overwrite(in *rig.Rig, name, text string) {
	change := &ssm.PutParameterInput{Name: new("/" + name), Value: &text, Type: "String", Overwrite: new(true)}
	rig.Must(cloud.Client(in.Cloud, ssm.NewFromConfig).PutParameter(in.T.Context(), change))
}

// deployed is a pipeline whose app has deployed an assembly.
func deployed(t *testing.T, app fs.FS) (r, there *rig.Rig) {
	t.Parallel()
	r = rig.New(t)
	there = r.Trust(prod)
	install(r, unattended+bothAccounts)
	ended(r, r.Upload(app, events.Request{}), events.Succeeded)
	return r, there
}

func TestADiffCoversAllAccountsAndAllWaves(t *testing.T) {
	r, there := deployed(t, stages("1"))
	request := events.Request{All: true, Waves: wavesOf("Dev/*", "Prod/*")}
	review := rig.Must(r.Engine.Preview(t.Context(), engine.Job{FS: stages("2"), Request: request}))
	var changed []string
	for _, s := range review.Stacks {
		if len(s.Changes) == 1 {
			changed = append(changed, s.Account)
		}
	}
	if !slices.Equal(changed, []string{home, prod}) {
		t.Errorf("it shows changes in %v", changed)
	}
	wantSetting(there, "App", "1")
}

func TestDriftIsFoundAndRevertedInTheRightAccount(t *testing.T) {
	r, there := deployed(t, stages("1"))
	overwrite(there, "App", "by hand")
	reports := rig.Must(r.Engine.Drift(t.Context(), events.Request{All: true, Account: events.List{home, prod}}))
	if len(reports) != 2 || len(reports[0].Drifted) != 0 || len(reports[1].Drifted) != 1 || reports[1].Account != prod {
		t.Errorf("got %+v", reports)
	}
	ended(r, r.Upload(stages("1"), events.Request{Command: events.Drift, Revert: true}), events.Succeeded)
	wantSetting(there, "App", "1")
}

func TestARollbackFindsItsStackInTheAppsAccounts(t *testing.T) {
	app := func(text string, more ...string) fs.FS {
		return rig.App(stack("", "Near", home, text), stack("", "Far", prod, text, more...))
	}
	r, there := deployed(t, app("1"))
	r.Intercept(refusing(prod, "CreateQueue"))
	ended(r, r.Upload(app("2", `"Jobs": {"Type": "AWS::SQS::Queue", "DependsOn": "Setting"}`), events.Request{NoRollback: true}), events.Failed)
	wantSetting(there, "Far", "2")
	r.Intercept(nil)
	ended(r, r.Upload(app("2"), events.Request{Command: events.Rollback, Stacks: events.List{"Far"}}), events.Succeeded)
	wantSetting(there, "Far", "1")
	wantSetting(r, "Near", "2")
}

func TestANameThatTwoAccountsHaveNeedsItsAccount(t *testing.T) {
	r, there := deployed(t, stages("1"))
	request := events.Request{Command: events.StateDestroy, Stacks: events.List{"App"}}
	r.Failed(r.Await(r.Upload(stages("1"), request)), "STACK_AMBIGUOUS")
	request.Account = events.List{prod}
	ended(r, r.Upload(stages("1"), request), events.Succeeded)
	wantSetting(there, "App", "")
	wantSetting(r, "App", "1")
}

func TestAStackIsOrphanedAndImportedInAnotherAccount(t *testing.T) {
	r, there := deployed(t, stages("1"))
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateOrphan, Stacks: events.List{"App"}, Account: events.List{prod}}))
	if there.State("App") != nil || r.State("App") == nil {
		t.Fatal("the wrong account's stack was orphaned")
	}
	r.Failed(r.Direct(stages("1"), events.Request{Command: events.Import}), "STACK_NOT_SELECTED")
	ended(r, r.Upload(stages("1"), events.Request{Command: events.Import, Stacks: events.List{"Prod/App"}}), events.Succeeded)
	if id := there.Record("App", "Setting").PhysicalID; id != "/App" {
		t.Errorf("it recorded %q", id)
	}
}

func TestAResourceIsRecreatedInTheOneAccountThatHasIt(t *testing.T) {
	app := rig.App(stack("Dev", "App", home, "1"), stack("Prod", "App", prod, "1", `"Alerts": {"Type": "AWS::SNS::Topic"}`))
	r, there := deployed(t, app)
	r.Failed(r.Direct(app, events.Request{RecreateViaCcAPI: events.List{"Misspelt"}}), "RECREATE_TARGETS_INVALID")
	ended(r, r.Upload(app, events.Request{RecreateViaCcAPI: events.List{"Alerts"}}), events.Succeeded)
	record := there.Record("App", "Alerts")
	if _, exists := there.Live(record); !exists || record.ProvisionedBy != events.CloudControl {
		t.Errorf("it is on %s, and exists: %v", record.ProvisionedBy, exists)
	}
}

// G4
func TestAScrubRepairsEachAccountAndReportsOneThatItCannotReach(t *testing.T) {
	t.Parallel()
	const reference, plaintext = "{{resolve:secretsmanager:db}}", "dummy-plaintext-of-prod"
	r := rig.New(t)
	there := r.Trust(prod)
	install(r, unattended+anywhere)
	secret := &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new(plaintext)}
	rig.Must(cloud.Client(there.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), secret))
	stacks := []rig.Stack{stack("Dev", "App", home, "1"), stack("Prod", "App", prod, reference)}
	ended(r, r.Upload(rig.App(stacks...), events.Request{}), events.Succeeded)
	key := there.Store.StateKey(state.ID{Name: "App", Region: rig.Region})
	stored := func() string { return string(rig.Must(there.Store.Get(t.Context(), key)).Data) }
	rig.Must(there.Store.Put(t.Context(), key, []byte(strings.ReplaceAll(stored(), reference, plaintext))))

	run := r.Await(r.Upload(rig.App(append(stacks, stack("Test", "App", third, "1"))...), events.Request{Command: events.Scrub}))
	if strings.Contains(stored(), plaintext) {
		t.Error("the plaintext is still in state")
	}
	got := map[string]string{}
	for _, result := range run.Scrubbed {
		got[result.Account] += fmt.Sprint(len(result.Findings) > 0, result.Refusal != nil)
	}
	if want := map[string]string{home: "false false", prod: "true false", third: "false true"}; !maps.Equal(got, want) || run.ExitCode == 0 {
		t.Errorf("found and refused: %v, with exit code %d", got, run.ExitCode)
	}
}

// G4
func TestAScrubRepairsAStackThatReadsAnotherAccount(t *testing.T) {
	t.Parallel()
	const reference, plaintext = "{{resolve:secretsmanager:db}}", "dummy-plaintext-of-home"
	r := rig.New(t)
	r.Trust(prod)
	secret := &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new(plaintext)}
	rig.Must(cloud.Client(r.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), secret))
	app := rig.App(reader("A", home, `{"Fn::Join": [" ", ["`+reference+`", `+output(prod, "C", "Publish")+`]]}`), producer(prod, "q"))
	r.Deploy(app)
	key := r.Store.StateKey(state.ID{Name: "A", Region: rig.Region})
	stored := func() string { return string(rig.Must(r.Store.Get(t.Context(), key)).Data) }
	rig.Must(r.Store.Put(t.Context(), key, []byte(strings.ReplaceAll(stored(), reference, plaintext))))
	r.Succeeded(r.Direct(app, events.Request{Command: events.Scrub, Stacks: events.List{"A"}}))
	if strings.Contains(stored(), plaintext) {
		t.Error("the plaintext is still in state")
	}
}
