// Package accounts tests runs that span several accounts, and runs that go in waves.
package accounts

import (
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// The pipeline is in home, which is also where Dev is.
const (
	home  = sandbox.Account
	prod  = "222222222222"
	third = "333333333333"
)

// stack has a parameter /<name> with a value, and any more resources.
func stack(stage, name, account, value string, more ...string) rig.Stack {
	parameter := fmt.Sprintf(`"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/%s", "Type": "String", "Value": %q}}`, name, value)
	return rig.Stack{
		Stage: stage, Name: name, Account: account,
		Template: `{"Resources": {` + strings.Join(append([]string{parameter}, more...), ",") + `}}`,
	}
}

// stages is an app whose stack has one name in both accounts.
func stages(value string, more ...string) fs.FS {
	return rig.App(stack("Dev", "App", home, value, more...), stack("Prod", "App", prod, value, more...))
}

func wavesOf(patterns ...string) []events.Wave {
	waves := make([]events.Wave, len(patterns))
	for i, pattern := range patterns {
		waves[i].Stacks = events.List{pattern}
	}
	return waves
}

// setting is what the account holds for a stack's parameter, or is empty.
func setting(in *rig.Rig, name string) string {
	out, err := cloud.Client(in.Cloud, ssm.NewFromConfig).GetParameter(in.T.Context(), &ssm.GetParameterInput{Name: new("/" + name)})
	if cloud.Missing(err) {
		return ""
	}
	return *rig.Must(out, err).Parameter.Value
}

func wantSetting(in *rig.Rig, name, want string) {
	in.T.Helper()
	if got := setting(in, name); got != want {
		in.T.Errorf("/%s in %s is %q, want %q", name, in.Account, got, want)
	}
}

// wantFree fails the test if a stack's lease is held, or its journal open.
func wantFree(in *rig.Rig, name string) {
	in.T.Helper()
	if item := rig.Must(in.Store.Lease(in.T.Context(), state.ID{Name: name, Region: rig.Region})); item.Busy() {
		in.T.Errorf("%s in %s is busy: %+v", name, in.Account, item)
	}
}

// anywhere lets the app deploy to all three accounts.
const anywhere = `
apps:
  - {name: app, accounts: ["123456789012", "222222222222", "333333333333"]}
`

// bothAccounts lets it deploy to home and prod.
const bothAccounts = `
apps:
  - {name: app, accounts: ["123456789012", "222222222222"]}
`

const (
	unattended = "preset: never\n"
	prodAsks   = "preset: never\nrules:\n  - {name: production, accounts: [\"222222222222\"], then: ask}\n"
)

func install(r *rig.Rig, policy string) {
	rig.Must(0, r.Engine.InstallPolicy(r.T.Context(), "policy.yaml", []byte(policy)))
}

func waiting(r *rig.Rig, id string) *events.Run {
	r.T.Helper()
	run := r.Await(id, events.AwaitingApproval)
	if run.Status != events.AwaitingApproval {
		r.T.Fatalf("the run ended as %s: %+v", run.Status, run.Errors)
	}
	return run
}

func answer(r *rig.Rig, id string, approved bool) {
	r.T.Helper()
	if err := r.Engine.Decide(r.T.Context(), id, events.Decision{Approved: approved}); err != nil {
		r.T.Fatal(err)
	}
}

func ended(r *rig.Rig, id string, want events.Status) *events.Run {
	r.T.Helper()
	run := r.Await(id)
	if run.Status != want {
		r.T.Fatalf("the run ended as %s, want %s: %+v", run.Status, want, run.Errors)
	}
	return run
}

// refusing has an account refuse each call of an operation.
func refusing(account, operation string) func(sandbox.Call, http.Handler) http.Handler {
	return func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Account != account || call.Operation != operation {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"__type": "ValidationException", "message": "not here"}`, http.StatusBadRequest)
		})
	}
}
