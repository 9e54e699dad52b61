package accounts

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const (
	nightOwn, nightDev, nightProd = sandbox.Account, "222222222222", "333333333333"

	nightRef = "{{resolve:secretsmanager:db}}"
	// nightSecret is followed by the account's id, so only an account's own secret matches its state.
	nightSecret = "correct-horse-"
)

// nightRig is a pipeline with Slack, whose accounts each have a secret named db.
type nightRig struct {
	*rig.Rig
	slack *slacktest.Server
	in    map[string]*rig.Rig
}

func newNightRig(t *testing.T, others []string, options ...rig.Option) *nightRig {
	t.Parallel()
	withSlack := func(o *local.Options) { o.Engine.SlackSecret = "slack" }
	n := &nightRig{Rig: rig.New(t, append(options, withSlack)...), slack: slacktest.New()}
	t.Cleanup(n.slack.Close)
	n.in = map[string]*rig.Rig{nightOwn: n.Rig}
	for _, account := range others {
		n.in[account] = n.Trust(account)
	}
	for account := range n.in {
		n.putSecret(account, "db", nightSecret+account)
	}
	n.putSecret(nightOwn, "slack", n.slack.Secret())
	n.allow(append([]string{nightOwn}, others...)...)
	return n
}

func (n *nightRig) putSecret(account, name, text string) {
	client := cloud.Client(n.in[account].Cloud, secretsmanager.NewFromConfig)
	rig.Must(client.CreateSecret(n.T.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &text}))
}

func (n *nightRig) allow(accounts ...string) {
	text := "{preset: never, apps: [{name: app, accounts: " + value.JSON(accounts) + "}]}"
	rig.Must(0, n.Engine.InstallPolicy(n.T.Context(), "policy.yaml", []byte(text)))
}

func nightID(stack string) state.ID { return state.ID{Name: stack, Region: rig.Region} }

func nightApp(names ...string) fstest.MapFS {
	var stacks []rig.Stack
	for _, name := range names {
		row := `{"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "` + nightRef + `"}}`
		stacks = append(stacks, rig.Stack{Name: name, Template: `{"Resources": {"R": ` + row + `}}`})
	}
	return rig.App(stacks...)
}

// leak deploys stacks in an account, and puts its secret in their state.
func (n *nightRig) leak(account string, stacks ...string) {
	n.in[account].Deploy(nightApp(stacks...))
	for _, stack := range stacks {
		n.expose(account, stack)
	}
}

func (n *nightRig) stateFile(account, stack string) []byte {
	files := n.in[account].Store
	return rig.Must(files.Get(n.T.Context(), files.StateKey(nightID(stack)))).Data
}

func (n *nightRig) expose(account, stack string) {
	files, exposed := n.in[account].Store, bytes.ReplaceAll(n.stateFile(account, stack), []byte(nightRef), []byte(nightSecret+account))
	rig.Must(files.Put(n.T.Context(), files.StateKey(nightID(stack)), exposed))
}

// holds checks that a stack's state in its account's bucket has either the reference or the secret, and not the other.
func (n *nightRig) holds(account, stack, want string) {
	n.T.Helper()
	file := string(n.stateFile(account, stack))
	if !strings.Contains(file, want) || strings.Contains(file, nightRef) == strings.Contains(file, nightSecret) {
		n.T.Errorf("%s in %s should have %s: %s", stack, account, want, file)
	}
}

// sweep runs a night that must end with an exit status and, if any are given, these results as "account/stack: verdict".
func (n *nightRig) sweep(mode events.NightMode, status int, want ...string) *events.Run {
	n.T.Helper()
	n.Calls()
	run := rig.Must(n.Night(n.T.Context(), mode))
	if got := nightVerdicts(run); run.ExitCode != status || len(want) > 0 && !slices.Equal(got, want) {
		n.T.Fatalf("the night ended with %d and %q, want %d and %q: %+v", run.ExitCode, got, status, want, run.Errors)
	}
	if shown := value.JSON(run) + fmt.Sprint(n.slack.Messages()); strings.Contains(shown, nightSecret) || len(n.slack.Refused()) > 0 {
		n.T.Errorf("a secret is shown, or Slack refused %v: %s", n.slack.Refused(), shown)
	}
	return run
}

func nightVerdicts(run *events.Run) []string {
	var all []string
	for _, r := range run.Scrubbed {
		verdict := "clean"
		switch {
		case r.Refusal != nil:
			verdict = r.Refusal.Code
		case !r.Clean():
			verdict = string(r.Findings[0].Kind)
		case len(r.Findings) > 0:
			verdict = "repaired"
		}
		all = append(all, r.Account+"/"+r.Stack+": "+verdict)
	}
	return all
}

func (n *nightRig) digestSays(texts ...string) {
	n.T.Helper()
	all := n.slack.Messages()
	if len(all) == 0 || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all[len(all)-1].String(), text) }) {
		n.T.Errorf("Slack has %v, want %q in the last", all, texts)
	}
}

// deny has AWS refuse some calls.
func (n *nightRig) deny(matches func(sandbox.Call) bool) { n.fail("AccessDenied", matches) }

func (n *nightRig) fail(code string, matches func(sandbox.Call) bool) {
	n.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if !matches(c) {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			body := "<Error><Code>" + code + "</Code><Message>not now</Message></Error>"
			if c.Service == "dynamodb" || c.Service == "secretsmanager" {
				body = `{"__type": "` + code + `Exception", "message": "not now"}`
			}
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, body)
		})
	})
}

func TestANightAuditsAndRepairsEachAccountInItsOwnBucket(t *testing.T) {
	n := newNightRig(t, []string{nightDev, nightProd})
	for account := range n.in {
		n.leak(account, "Api")
	}

	run := n.sweep(events.Audit, 1, nightOwn+"/Api: state", nightDev+"/Api: state", nightProd+"/Api: state")
	for _, c := range n.Calls() {
		tells := c.Account == nightOwn && (c.Operation == "PutEvents" || c.Service == "dynamodb" && strings.Contains(string(c.Body), `"run#`+run.ID+`"`))
		if c.Mutating && !tells && c.Service != "sts" && !strings.HasPrefix(c.Path, "/"+n.Store.Bucket+"/stackrun/runs/") {
			t.Errorf("the audit called %s %s %s in %s", c.Service, c.Operation, c.Path, c.Account)
		}
	}
	if want := []events.Account{{ID: nightOwn}, {ID: nightDev}, {ID: nightProd}}; !slices.Equal(run.Accounts, want) {
		t.Errorf("the run has the accounts %v", run.Accounts)
	}
	n.digestSays("Plaintext may remain (3)", nightDev, nightProd)

	n.sweep(events.Repair, 0, nightOwn+"/Api: repaired", nightDev+"/Api: repaired", nightProd+"/Api: repaired")
	for _, c := range n.Calls() {
		if bytes.Contains(c.Body, []byte("stackrun-deploy-")) && !bytes.Contains(c.Body, []byte("ReadOnlyAccess")) {
			t.Errorf("a session of a deploy role may write: %s", c.Body)
		}
	}
	for account, in := range n.in {
		n.holds(account, "Api", nightRef)
		if lease := rig.Must(in.Store.Lease(t.Context(), nightID("Api"))); lease.Busy() {
			t.Errorf("%s has the lease %+v", account, lease)
		}
		if kept := rig.Must(in.Store.List(t.Context(), store.RunKey(run.ID, ""), "")); (len(kept) > 0) != (account == nightOwn) {
			t.Errorf("%s has %q of the night's files", account, kept)
		}
	}
	n.sweep(events.Audit, 0, nightOwn+"/Api: clean", nightDev+"/Api: clean", nightProd+"/Api: clean")
}

func TestANightExaminesAnUploadThatReadsAcrossAccounts(t *testing.T) {
	n := newNightRig(t, []string{nightDev, nightProd})
	app := rig.App(
		reader("A", nightOwn, output(nightDev, "B", "Publish")),
		reader("B", nightDev, output(nightProd, "C", "Publish")),
		producer(nightProd, "queue"), stack("", "Db", nightProd, nightRef))
	n.Succeeded(n.Await(n.Upload(app, events.Request{})))
	n.expose(nightProd, "Db")
	n.sweep(events.Repair, 0, nightOwn+"/A: clean", nightDev+"/B: clean", nightProd+"/C: clean", nightProd+"/Db: repaired")
	n.holds(nightProd, "Db", nightRef)
}

func TestANightRespectsALeaseOnlyInItsOwnAccount(t *testing.T) {
	// G5
	n := newNightRig(t, []string{nightDev})
	n.leak(nightOwn, "Api")
	n.leak(nightDev, "Api")
	until := n.Clock.Now().Add(24 * time.Hour)
	if _, taken, err := n.in[nightDev].Store.Acquire(t.Context(), nightID("Api"), store.Holder{Run: "long"}, until, store.Lease{}); !taken {
		t.Fatal(err)
	}
	n.sweep(events.Repair, 2, nightOwn+"/Api: repaired", nightDev+"/Api: SCRUB_STACK_BUSY")
	n.holds(nightOwn, "Api", nightRef)
	n.holds(nightDev, "Api", nightSecret)
}

func TestANightReportsAnAccountThatItCannotReachAndGoesOn(t *testing.T) {
	// G6
	const unprepared = "444444444444"
	n := newNightRig(t, []string{nightDev, nightProd})
	n.leak(nightDev, "Api")
	n.leak(nightProd, "Api")
	n.allow(nightDev, nightProd, unprepared)
	rig.Must(installation.Untrust(t.Context(), installation.Config{AWS: n.in[nightDev].Cloud.Config, Clock: n.Clock}, nightOwn))

	run := n.sweep(events.Repair, 2, nightDev+"/: ACCOUNT_MISMATCH", unprepared+"/: ACCOUNT_MISMATCH", nightProd+"/Api: repaired")
	if why := n.Failed(run, "ACCOUNT_MISMATCH"); why.Account != nightDev || !strings.Contains(why.Next, "bootstrap --trust "+nightOwn) {
		t.Errorf("the error is %+v", why)
	}
	n.digestSays("not examined", nightDev, unprepared)
	n.holds(nightDev, "Api", nightSecret)
	n.holds(nightProd, "Api", nightRef)

	n.allow(nightProd)
	n.deny(func(c sandbox.Call) bool { return c.Account == nightProd && c.Operation == "Scan" })
	n.sweep(events.Audit, 2, nightProd+"/: AWS_ERROR")
}

func TestANightKeepsWhatItRepairedInAnAccountThatThenShutsItOut(t *testing.T) {
	n := newNightRig(t, []string{nightDev, nightProd})
	n.leak(nightDev, "A", "B")
	n.leak(nightProd, "A")
	var written, shut atomic.Bool
	n.deny(func(c sandbox.Call) bool {
		switch {
		case c.Account != nightDev:
			return false
		case c.Mutating && strings.HasSuffix(c.Path, "/state.json"):
			written.Store(true)
		case c.Service == "dynamodb" && written.Load(): // the release of the first stack's lease
			shut.Store(true)
		}
		return shut.Load()
	})
	n.sweep(events.Repair, 2, nightDev+"/A: repaired", nightDev+"/B: AWS_ERROR", nightProd+"/A: repaired")
	n.holds(nightDev, "A", nightRef)
	n.holds(nightDev, "B", nightSecret)
	n.holds(nightProd, "A", nightRef)
	n.digestSays("not examined", nightDev)

	n.Intercept(nil)
	n.Clock.Advance(time.Hour)
	n.sweep(events.Repair, 0, nightDev+"/A: clean", nightDev+"/B: repaired", nightProd+"/A: clean")
}

func TestANightCallsNothingCleanInAnAccountThatFailsAfterItWasListed(t *testing.T) {
	var listed atomic.Bool
	n := newNightRig(t, []string{nightDev, nightProd}, func(o *local.Options) {
		o.Wrap = func(next local.Invoke) local.Invoke {
			return func(ctx context.Context, handler string, payload []byte) ([]byte, error) {
				listed.Store(!bytes.Contains(payload, []byte(events.NightList)))
				return next(ctx, handler, payload)
			}
		}
	})
	n.leak(nightDev, "Api")
	n.in[nightProd].Deploy(nightApp("Api"))
	inDevOnceListed := func(c sandbox.Call) bool { return listed.Load() && c.Account == nightDev }
	n.deny(inDevOnceListed)
	n.sweep(events.Repair, 2, nightDev+"/Api: AWS_ERROR", nightProd+"/Api: clean")

	n.fail("OperationAborted", inDevOnceListed) // which may pass, and which the SDK does not repeat in real time
	if run := n.sweep(events.Repair, 2, nightDev+"/Api: AWS_ERROR", nightProd+"/Api: clean"); run.Ended.Sub(run.Started) < 15*time.Minute {
		t.Errorf("it gave up after %s", run.Ended.Sub(run.Started))
	}

	n.deny(func(c sandbox.Call) bool { return c.Account == nightDev && c.Service == "secretsmanager" })
	n.sweep(events.Repair, 1, nightDev+"/Api: unchecked", nightProd+"/Api: clean")
	n.holds(nightDev, "Api", nightSecret)
}

func TestANightThatCannotReadThePolicySaysSoAndSweepsItsOwnAccount(t *testing.T) {
	n := newNightRig(t, []string{nightDev})
	n.leak(nightOwn, "Api")
	n.deny(func(c sandbox.Call) bool { return strings.Contains(c.Path, "/stackrun/policy/") })
	n.Failed(n.sweep(events.Repair, 2, "/: POLICY_UNREADABLE", "/Api: repaired"), "POLICY_UNREADABLE")
	n.digestSays("POLICY_UNREADABLE", "no other account")
	n.holds(nightOwn, "Api", nightRef)
}

func TestANightWithoutAnotherAccountNamesNoneAndOnlyReadsThePolicy(t *testing.T) {
	n := newNightRig(t, nil)
	n.Deploy(nightApp("Api"))
	run, policyReads := n.sweep(events.Audit, 0, "/Api: clean"), 0
	for _, c := range n.Calls() {
		if c.Service == "sts" || c.Service == "iam" {
			t.Errorf("it called %s %s", c.Service, c.Operation)
		}
		if strings.Contains(c.Path, "/stackrun/policy/") {
			policyReads++
		}
	}
	if policyReads != 1 || run.Accounts != nil {
		t.Errorf("it read the policy %d times, and names %v", policyReads, run.Accounts)
	}
}

func TestANightGoesOnFromTheFilesOfEachVersion(t *testing.T) {
	const stacks = `"stacks":[{"name":"A","region":"us-east-1"},{"name":"B","region":"us-east-1"}]`
	const head = `"mode":"repair","execution":"e","started":"2026-01-01T03:00:00Z"`
	n := newNightRig(t, []string{nightDev})
	for i, stored := range []struct{ account, named, agenda, progress string }{
		{
			nightOwn, "", `{` + head + `,"lanes":[[{"name":"app",` + stacks + `}]]}`,
			`{"done":[{"name":"A","region":"us-east-1"}],"results":[{"stack":"A","region":"us-east-1","app":"app"}]}`,
		},
		{
			nightDev, nightDev, `{"version":2,` + head + `,"accounts":[{"id":"222222222222"}],"lanes":[[{"name":"app",` + stacks +
				`,"site":{"id":"222222222222","stateBucket":"stackrun-state-222222222222","bucketRegion":"us-east-1"}}]]}`,
			`{"done":[{"name":"A","region":"us-east-1","account":"222222222222"}],` +
				`"results":[{"stack":"A","region":"us-east-1","app":"app","account":"222222222222"}]}`,
		},
	} {
		id := fmt.Sprint("20260101-030000-night-000", i)
		n.leak(stored.account, "A", "B")
		rig.Must(n.Store.Put(t.Context(), store.RunKey(id, "night.json"), []byte(stored.agenda)))
		rig.Must(n.Store.Put(t.Context(), store.RunKey(id, "night/0.json"), []byte(stored.progress)))
		for _, step := range []events.NightStep{events.NightScrub, events.NightDigest} {
			rig.Must(n.Engine.Night(t.Context(), events.Night{Step: step, Run: id}))
		}
		got := nightVerdicts(rig.Must(n.Store.Run(t.Context(), id)))
		if !slices.Equal(got, []string{stored.named + "/A: clean", stored.named + "/B: repaired"}) {
			t.Errorf("version %d gives %q", i+1, got)
		}
		n.holds(stored.account, "A", nightSecret) // it counts as done
		n.holds(stored.account, "B", nightRef)
	}
}

func TestANightOfFiftyAccountsStaysInsideTheLimits(t *testing.T) {
	var accounts []string
	for i := range 50 {
		accounts = append(accounts, fmt.Sprint(500000000000+i))
	}
	// Each slice does one stack, which is the most history that a night can make.
	n := newNightRig(t, accounts, func(o *local.Options) { o.Engine.Slice = time.Nanosecond })
	sources := rig.Must(scrub.Open(&plan.App{Assembly: rig.Must(assembly.OpenFS(nightApp("A", "B", "C", "D"))), Region: rig.Region}))
	for _, account := range accounts {
		files := n.in[account].Store
		for id, source := range sources {
			row := value.Object{"physicalId": "p", "resourceType": "AWS::SSM::Parameter", "properties": value.Object{"Value": nightSecret + account}}
			file := value.Object{"version": 9, "stackName": id.Name, "region": id.Region, "resources": value.Object{"R": row}, "outputs": value.Object{}}
			rig.Must(files.Put(t.Context(), files.StateKey(id), []byte(value.JSON(file))))
			rig.Must(files.Put(t.Context(), files.TemplatesKey(id), source.Encode()))
			rig.Must(files.Claim(t.Context(), id, "app-"+id.Name))
		}
	}

	run := n.sweep(events.Repair, 0)
	execution := n.States.Execution(run.Execution)
	t.Logf("%d events, largest payload %d bytes, %d calls", execution.Events(), execution.LargestPayload(), len(n.Calls()))
	if execution.Events() > 2500 || execution.LargestPayload() > 11000 || len(run.Accounts) != 51 {
		t.Errorf("the night is too large, or has the accounts %v", run.Accounts)
	}
	for _, account := range accounts {
		for id := range sources {
			n.holds(account, id.Name, nightRef)
		}
	}
	n.digestSays("Scrubbed (200)")
}
