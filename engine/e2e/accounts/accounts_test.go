package accounts

import (
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const bucket = `"Files": {"Type": "AWS::S3::Bucket"}`

func TestOneRunDeploysNamesakesToTheirOwnAccountsAndDestroysThem(t *testing.T) {
	for name, carryOut := range map[string]func(*rig.Rig, fs.FS, events.Request) *events.Run{
		"direct": (*rig.Rig).Direct,
		"upload": func(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
			return r.Await(r.Upload(app, request))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			there := r.Trust(prod)
			rig.Must(cloud.Client(there.Cloud, iam.NewFromConfig).CreateAccountAlias(t.Context(), &iam.CreateAccountAliasInput{AccountAlias: new("shop-prod")}))
			install(r, unattended+bothAccounts)
			app := rig.App(stack("Dev", "App", home, "dev", bucket), stack("Prod", "App", prod, "prod", bucket))

			run := r.Succeeded(carryOut(r, app, events.Request{}))
			wantSetting(r, "App", "dev")
			wantSetting(there, "App", "prod")
			if want := []events.Account{{ID: home}, {ID: prod, Alias: "shop-prod"}}; !slices.Equal(run.Accounts, want) {
				t.Errorf("the run names %v", run.Accounts)
			}
			for _, in := range []*rig.Rig{r, there} {
				if _, exists := in.Live(in.Record("App", "Files")); !exists {
					t.Errorf("%s has no bucket of its own", in.Account)
				}
				created := func(s events.StackResult) bool { return s.Account == in.Account && s.Created == 2 }
				if !slices.ContainsFunc(run.Stacks, created) {
					t.Errorf("%s is not among %+v", in.Account, run.Stacks)
				}
				wantFree(in, "App")
			}
			if records := rig.Must(there.Store.Runs(t.Context(), 0)); len(records) > 0 {
				t.Errorf("the target has the run's record: %+v", records[0])
			}

			r.Calls()
			r.Succeeded(carryOut(r, app, events.Request{}))
			there.Succeeded(there.Direct(app, events.Request{Stacks: events.List{"Prod/App"}}))
			if changes := r.Changes(); len(changes) > 0 {
				t.Errorf("deploying again, from either account, made %v", changes)
			}

			r.Succeeded(carryOut(r, app, events.Request{Command: events.Destroy}))
			for _, in := range []*rig.Rig{r, there} {
				wantSetting(in, "App", "")
				if in.State("App") != nil {
					t.Errorf("%s still has state", in.Account)
				}
			}
		})
	}
}

func TestAnAccountThatCannotBeUsedRefusesTheRunBeforeAnyChange(t *testing.T) {
	untrust := func(r *rig.Rig) {
		rig.Must(installation.Untrust(r.T.Context(), installation.Config{AWS: r.Trust(prod).Cloud.Config, Clock: r.Clock}, home))
	}
	const command = "stackrun bootstrap --trust " + home
	for name, c := range map[string]struct {
		prepare        func(*rig.Rig)
		policy, advice string
		request        events.Request
	}{
		"never prepared":      {func(*rig.Rig) {}, bothAccounts, command, events.Request{}},
		"has left":            {untrust, bothAccounts, command, events.Request{}},
		"in a later wave":     {func(*rig.Rig) {}, bothAccounts, command, events.Request{Waves: wavesOf("Dev/*", "Prod/*")}},
		"not the app's":       {func(r *rig.Rig) { r.Trust(prod) }, "", "`apps`", events.Request{}},
		"named by the upload": {func(r *rig.Rig) { r.Trust(prod) }, "", "`apps`", events.Request{Command: events.StateDestroy, Account: events.List{prod}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			c.prepare(r)
			install(r, unattended+c.policy)
			r.Calls()
			problem := r.Failed(r.Await(r.Upload(stages("1"), c.request)), "ACCOUNT_MISMATCH")
			if problem.Account != prod || !strings.Contains(problem.Next, c.advice) {
				t.Errorf("got %v", &problem)
			}
			if changes := r.Changes(); len(changes) > 0 {
				t.Errorf("it made %v", changes)
			}
		})
	}
}

func TestAnAppThatIsListedForOneAccountMayNotUseThePipelinesOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	install(r, unattended+"apps: [{name: app, accounts: \""+prod+"\"}]")
	r.Failed(r.Await(r.Upload(rig.App(stack("", "App", "", "1")), events.Request{})), "ACCOUNT_MISMATCH")
	wantSetting(r, "App", "")
}

// G2
func TestOneApprovalCoversAllAccountsAndRulesMatchOnEach(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	there := r.Trust(prod)
	install(r, prodAsks+bothAccounts)
	ended(r, r.Upload(stages("1"), events.Request{Account: events.List{home}}), events.Succeeded)

	r.Calls()
	id := r.Upload(stages("2"), events.Request{})
	run := waiting(r, id)
	if reasons := run.Gate.Reasons; len(reasons) != 1 || !slices.Equal(reasons[0].Accounts, []string{prod}) {
		t.Errorf("it asks because of %+v", reasons)
	}
	if changes := r.Changes(); len(changes) > 0 {
		t.Errorf("before the approval it made %v", changes)
	}
	answer(r, id, true)
	if run := ended(r, id, events.Succeeded); len(run.Decisions) != 1 {
		t.Errorf("the decisions are %+v", run.Decisions)
	}
	wantSetting(r, "App", "2")
	wantSetting(there, "App", "2")
}

// output is a read as the CDK writes it: with a role that only CloudFormation may assume, and no dependency in the manifest.
func output(account, stack, role string) string {
	return fmt.Sprintf(`{"Fn::GetStackOutput": {"StackName": %q, "OutputName": "Url", "Region": "us-east-1",
		"RoleArn": {"Fn::Join": ["", ["arn:", {"Ref": "AWS::Partition"}, ":iam::%s:role/%s"]]}}}`, stack, account, role)
}

// producer is the stack C.
func producer(account, queue string) rig.Stack {
	return rig.Stack{Name: "C", Account: account, Template: `{
		"Resources": {"Queue": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "` + queue + `"}}},
		"Outputs": {"Url": {"Value": {"Ref": "Queue"}, "Export": {"Name": "url"}}}}`}
}

func reader(name, account, expression string) rig.Stack {
	return rig.Stack{Name: name, Account: account, Template: `{
		"Resources": {"Setting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/` + name + `", "Type": "String", "Value": ` + expression + `}}},
		"Outputs": {"Url": {"Value": {"Fn::GetAtt": ["Setting", "Value"]}}}}`}
}

func chain(queue string) fs.FS {
	return rig.App(reader("A", home, output(third, "B", "Publish")), reader("B", third, output(prod, "C", "Publish")), producer(prod, queue))
}

func TestAnOutputCrossesAccountsWithinOneRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	there, _ := r.Trust(prod), r.Trust(third)
	install(r, unattended+anywhere)
	for _, queue := range []string{"first", "second"} {
		ended(r, r.Upload(chain(queue), events.Request{}), events.Succeeded)
		wantSetting(r, "A", there.Record("C", "Queue").PhysicalID)
	}
	r.Calls()
	ended(r, r.Upload(chain("second"), events.Request{Stacks: events.List{"A"}}), events.Succeeded)
	if changes := r.Changes(); len(changes) > 0 {
		t.Errorf("a reader by itself made %v", changes)
	}

	r.Destroy(chain("second"))
	var order []string
	for _, call := range r.Calls() {
		if call.Mutating && strings.HasPrefix(call.Operation, "Delete") && (call.Service == "ssm" || call.Service == "sqs") {
			order = append(order, call.Account)
		}
	}
	if !slices.Equal(order, []string{home, third, prod}) {
		t.Errorf("the deletes went to %v, and not to readers first", order)
	}
}

func TestAReaderIsLeftAloneWhenItsProducerFails(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, between := r.Trust(prod), r.Trust(third)
	r.Intercept(refusing(prod, "CreateQueue"))
	if problem := r.Failed(r.Direct(chain("first"), events.Request{}), "STACK_NOT_BEGUN"); problem.Account == prod {
		t.Errorf("got %v", &problem)
	}
	wantSetting(between, "B", "")
	wantFree(between, "B")
	wantFree(r, "A")
}

func TestWhatDoesNotCrossAccounts(t *testing.T) {
	for name, c := range map[string]struct {
		app  fs.FS
		code string
	}{
		"an export":    {rig.App(reader("A", home, `{"Fn::ImportValue": "url"}`), producer(prod, "q")), "EXPORT_NOT_FOUND"},
		"our own role": {rig.App(reader("A", home, output(prod, "C", trust.StateRole(home))), producer(prod, "q")), "INVALID_TEMPLATE"},
		"a cycle": {
			rig.App(reader("A", home, output(prod, "B", "R")), reader("B", prod, output(home, "C", "R")), producer(home, "q")),
			"DEPENDENCY_ERROR",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Trust(prod)
			r.Calls()
			r.Failed(r.Direct(c.app, events.Request{}), c.code)
			if changes := r.Changes(); len(changes) > 0 {
				t.Errorf("it made %v", changes)
			}
		})
	}
}

func TestAnAppReadsNothingOfAnAccountThatItMayNotDeployTo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Trust(prod).Deploy(rig.App(producer(prod, "private")))
	app := rig.App(reader("A", home, output(prod, "C", "Publish")), producer(prod, "private"))
	r.Failed(r.Await(r.Upload(app, events.Request{Stacks: events.List{"A"}})), "OUTPUT_NOT_FOUND")
	wantSetting(r, "A", "")
}

// G3
func TestAStackIsNotDestroyedUnderAProtectedReaderInAnotherAccount(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	there := r.Trust(prod)
	protected := reader("A", home, output(prod, "C", "Publish"))
	protected.Properties = value.Object{"terminationProtection": true}
	app := rig.App(protected, producer(prod, "q"))
	r.Deploy(app)
	r.Failed(r.Direct(app, events.Request{Command: events.Destroy}), "STACK_HAS_PROTECTED_DEPENDENTS")
	if _, exists := there.Live(there.Record("C", "Queue")); !exists {
		t.Error("the queue is gone")
	}
}

// G5
func TestARunInsideAnAccountAndThePipelineExcludeEachOther(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.RealTime)
	there := r.Trust(prod)
	install(r, unattended+bothAccounts)
	reached, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Account == prod && call.Operation == "PutParameter" {
			once.Do(func() { close(reached); <-release })
		}
		return next
	})
	id := r.Upload(stages("upload"), events.Request{})
	<-reached
	inside := events.Request{Account: events.List{prod}, LockTimeout: "0s"}
	if problem := there.Failed(there.Direct(stages("inside"), inside), "LOCK_ERROR"); !strings.Contains(problem.Message, id) {
		t.Errorf("got %v", &problem)
	}
	close(release)
	ended(r, id, events.Succeeded)
	there.Succeeded(there.Direct(stages("inside"), inside))
	wantSetting(there, "App", "inside")
}

// G1
func TestTheSilentLeaseOfAnotherAccountsPipelineLastsAWhileAndThenExpires(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	there := r.Trust(prod)
	holder := store.Holder{Run: "silent", Execution: "arn:aws:states:us-east-1:" + home + ":execution:stackrun:silent"}
	for name, c := range map[string]struct {
		expired time.Duration
		want    events.Status
	}{"Waiting": {lease.ForeignGrace / 2, events.Failed}, "Dead": {lease.ForeignGrace * 2, events.Succeeded}} {
		_, _, err := there.Store.Acquire(t.Context(), state.ID{Name: name, Region: rig.Region}, holder, r.Clock.Now().Add(-c.expired), store.Lease{})
		rig.Must(0, err)
		if run := there.Direct(rig.App(stack("", name, prod, "1")), events.Request{LockTimeout: "0s"}); run.Status != c.want {
			t.Errorf("%s: it ended as %s with %+v", name, run.Status, run.Errors)
		}
	}
}

func TestARunOutlastsItsSessions(t *testing.T) {
	t.Parallel()
	r := rig.New(t, func(o *local.Options) { o.Sandbox.SessionLife = time.Minute })
	there := r.Trust(prod)
	install(r, prodAsks+bothAccounts)
	id := r.Upload(stages("1"), events.Request{})
	waiting(r, id)
	r.ExpireSessions()
	answer(r, id, true)
	ended(r, id, events.Succeeded)
	wantSetting(there, "App", "1")
}

func TestAnAccountThatLeavesDuringARunHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	there := r.Trust(prod)
	install(r, unattended+bothAccounts)
	var once sync.Once
	r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Account == prod && call.Operation == "PutParameter" {
			once.Do(func() {
				rig.Must(installation.Untrust(t.Context(), installation.Config{AWS: there.Cloud.Config, Clock: r.Clock}, home))
			})
		}
		return next
	})
	run := ended(r, r.Upload(stages("1"), events.Request{}), events.Failed)
	if slices.ContainsFunc(run.Errors, func(p events.Problem) bool { return p.Account != prod }) {
		t.Errorf("the errors are %+v", run.Errors)
	}
	wantSetting(r, "App", "1")
	wantFree(r, "App")

	rig.Must(there.Engine.ForceUnlock(t.Context(), "App", ""))
	there.Succeeded(there.Direct(stages("2"), events.Request{Account: events.List{prod}}))
	wantSetting(there, "App", "2")
}

func TestAStackWaitsForAnotherAccountAlsoThroughOneThatDoesNotChange(t *testing.T) {
	r, _ := promoting(t, unattended)
	r.Trust(third)
	app := func(text string) fs.FS {
		a, b := stack("", "A", home, text), stack("", "B", third, "1")
		a.Needs, b.Needs = []string{"B"}, []string{"C"}
		return rig.App(a, b, stack("", "C", prod, text))
	}
	r.Deploy(app("1"))
	r.Intercept(refusing(prod, "PutParameter"))
	r.Failed(r.Direct(app("2"), events.Request{}), "STACK_NOT_BEGUN")
	wantSetting(r, "A", "1")
}
