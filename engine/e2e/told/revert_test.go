package told

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const button = "Plan a revert"

func queueStack(name string) rig.Stack {
	return rig.Stack{Name: name, Template: `{"Resources": {` + queue + `}}`}
}

func (o *office) deploy(app string, stacks ...rig.Stack) {
	o.T.Helper()
	o.Succeeded(o.Await(o.Put(app+"/cdk.out.zip", rig.Zip(o.T, rig.App(stacks...), events.Request{}))))
}

// tamper changes a stack's queue by hand, and gives what a night would make of that.
func tamper(r *rig.Rig, app, stack string) events.NightStack {
	in := &sqs.SetQueueAttributesInput{QueueUrl: &r.Record(stack, "Jobs").PhysicalID, Attributes: map[string]string{"VisibilityTimeout": "99"}}
	rig.Must(cloud.Client(r.Cloud, sqs.NewFromConfig).SetQueueAttributes(r.T.Context(), in))
	return newlyDrifted(app, stack, changed("Jobs", "VisibilityTimeout", "99"))
}

func timeouts(r *rig.Rig, stacks ...string) (all []string) {
	for _, stack := range stacks {
		live, _ := r.Live(r.Record(stack, "Jobs"))
		text, _ := value.Text(live["VisibilityTimeout"])
		all = append(all, text)
	}
	return all
}

func (o *office) lastMessage() slacktest.Message {
	all := o.slack.Messages()
	return all[len(all)-1]
}

// offer has a night offer to revert some stacks, and gives its message.
func (o *office) offer(stacks ...events.NightStack) slacktest.Message {
	rig.Must(0, o.digest(o.madeUp(events.DriftAsk, stacks...)))
	return o.lastMessage()
}

// send delivers a click as a function URL does.
func (o *office) send(click slacktest.Click) int {
	header, body := click.Sign()
	request := lambdaevents.LambdaFunctionURLRequest{Headers: map[string]string{}, Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true}
	for name := range header {
		request.Headers[strings.ToLower(name)] = header.Get(name)
	}
	var response lambdaevents.LambdaFunctionURLResponse
	rig.Must(0, json.Unmarshal(rig.Must(o.Invoke(o.T.Context(), "slack", rig.Must(json.Marshal(request)))), &response))
	return response.StatusCode
}

// press clicks until the reply has a text. On a busy machine a click may run out of time, and is then repeated as its reply asks.
func (o *office) press(m slacktest.Message, user, reply string, changes ...func(*slacktest.Click)) {
	o.T.Helper()
	before := len(o.slack.Replies())
	o.eventually("the reply "+reply, func() bool {
		click := rig.Must(o.slack.Click(m, button, user))
		for _, change := range changes {
			change(&click)
		}
		equal(o.T, "the click's status", o.send(click), http.StatusOK)
		return slices.ContainsFunc(o.slack.Replies()[before:], func(r slacktest.Reply) bool { return strings.Contains(r.String(), reply) })
	})
}

func (o *office) reverts() map[string][]*events.Run {
	byApp := map[string][]*events.Run{}
	for _, run := range rig.Must(o.Store.Runs(o.T.Context(), 0)) {
		if run.Revert != nil {
			byApp[run.App] = append(byApp[run.App], run)
		}
	}
	return byApp
}

// revertOf gives an app's revert once it waits for approval, or has ended.
func (o *office) revertOf(app string) *events.Run {
	o.T.Helper()
	o.eventually("the revert of "+app, func() bool { return len(o.reverts()[app]) > 0 })
	return o.Await(o.reverts()[app][0].ID, events.AwaitingApproval)
}

func (o *office) approve(run *events.Run) {
	rig.Must(0, o.Engine.Decide(o.T.Context(), run.ID, events.Decision{Approved: true}))
}

// trigger delivers the event of a click, and gives the ids of the runs that it stands for.
func (o *office) trigger(night string) (ids []string) {
	event := `{"detail-type": "Revert Requested", "detail": {"run": "` + night + `", "by": "whoever"}}`
	rig.Must(0, json.Unmarshal(rig.Must(o.Invoke(o.T.Context(), "trigger", []byte(event))), &ids))
	return ids
}

func TestClicksStartOneRunForEachAppThatWaitsThoughThePolicyNeverAsks(t *testing.T) {
	o := withSlack(t)
	o.deploy("shop", queueStack("Shop"), queueStack("Till"), queueStack("Older"))
	o.deploy("zoo", queueStack("Zoo"))
	o.Deploy(rig.App(queueStack("Plain")))
	older := tamper(o.Rig, "shop", "Older")
	older.New = nil
	message := o.offer(tamper(o.Rig, "shop", "Shop"), tamper(o.Rig, "shop", "Till"), older, tamper(o.Rig, "zoo", "Zoo"), tamper(o.Rig, "", "Plain"))
	contains(t, message.Button(button).Confirm.Text.Text, "2 apps")

	var clicks sync.WaitGroup
	for range 3 {
		clicks.Go(func() { o.send(rig.Must(o.slack.Click(message, button, slacktest.Approver))) })
	}
	clicks.Wait()
	o.press(message, slacktest.Approver, "already started")
	o.Clock.Advance(time.Minute)
	o.press(message, slacktest.GroupMember, "already started by approver")
	shop, zoo := o.revertOf("shop"), o.revertOf("zoo")
	for _, run := range []*events.Run{shop, zoo} {
		equal(t, run.App, []any{run.Status, run.StartedBy, strings.HasSuffix(run.ID, "-"+run.App)},
			[]any{events.AwaitingApproval, "approver (Slack U0APPROVER)", true})
	}
	equal(t, "before any approval", timeouts(o.Rig, "Shop", "Zoo"), []string{"99", "99"})

	var asking slacktest.Message
	o.eventually("the revert's own message", func() bool {
		all := o.slack.Messages()
		i := slices.IndexFunc(all, func(m slacktest.Message) bool { return strings.Contains(m.JSON, shop.ID) && m.Button("Approve") != nil })
		asking = all[max(i, 0)]
		return i >= 0
	})
	contains(t, asking.String(), "Started by `approver (Slack U0APPROVER)`", "always asks")
	o.send(rig.Must(o.slack.Click(asking, "Approve", slacktest.Approver)))
	rig.Must(0, o.Engine.Decide(t.Context(), zoo.ID, events.Decision{}))
	o.Succeeded(o.Await(shop.ID))
	o.Await(zoo.ID)
	equal(t, "afterwards", timeouts(o.Rig, "Shop", "Till", "Older", "Zoo", "Plain"), []string{"30", "30", "99", "99", "99"})

	equal(t, "the runs of a repeated event", o.trigger(shop.Revert.Night), []string{shop.ID, zoo.ID})
	all := o.reverts()
	equal(t, "runs", []any{len(all), len(all["shop"]), len(all["zoo"]), all["zoo"][0].Status}, []any{2, 1, 1, events.Rejected})
	equal(t, "its outcome", o.outcomes()[shop.ID], []events.Status{events.Succeeded})
}

func TestOnlyAnApproversSignedClickOnAStoredOfferStartsARevert(t *testing.T) {
	o := withSlack(t)
	o.deploy("shop", queueStack("Shop"))
	drifted := tamper(o.Rig, "shop", "Shop")
	reported := o.madeUp(events.DriftReport, drifted)
	rig.Must(0, o.digest(reported))
	message := o.offer(drifted)
	night := message.Button(button).Value

	for name, change := range map[string]func(*slacktest.Click){
		"another secret": func(c *slacktest.Click) { c.Secret = "not-the-signing-secret" },
		"an old click":   func(c *slacktest.Click) { c.At = c.At.Add(-time.Hour) },
	} {
		click := rig.Must(o.slack.Click(message, button, slacktest.Approver))
		change(&click)
		equal(t, name, o.send(click), http.StatusUnauthorized)
	}
	o.press(message, slacktest.Bystander, "is not an approver")
	o.press(message, slacktest.Approver, "takes no answers from workspace", func(c *slacktest.Click) { c.Workspace = "T0OTHER" })
	for _, other := range []string{reported.ID, "no-such-run"} {
		o.press(message, slacktest.Approver, "offers no revert", func(c *slacktest.Click) { c.Value = other })
	}
	equal(t, "the runs of an event without a click", o.trigger(night), []string{})
	equal(t, "requests and runs", len(published[events.RevertRequested](o, "Revert Requested"))+len(o.reverts()), 0)
}

func TestAClickIsAnsweredWhileAWSHangsAndCanBeRepeated(t *testing.T) {
	o := withSlack(t)
	o.deploy("shop", queueStack("Shop"))
	message := o.offer(tamper(o.Rig, "shop", "Shop"))
	answered := make(chan struct{})
	o.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "PutEvents" {
			return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answered })
		}
		return next
	})
	o.press(message, slacktest.Approver, "Click again")
	close(answered)
	equal(t, "runs", len(o.reverts()), 0)
	o.Intercept(o.bus)
	o.press(message, slacktest.Approver, "revert")
	equal(t, "after another click", o.revertOf("shop").Status, events.AwaitingApproval)
}

func TestARevertKeepsToFreezesAndToWhatItsAppStillOwns(t *testing.T) {
	o := withSlack(t)
	o.deploy("shop", queueStack("Shop"), queueStack("Till"))
	message := o.offer(tamper(o.Rig, "shop", "Shop"), tamper(o.Rig, "shop", "Till"))
	o.Succeeded(o.Await(o.Put("shop/a.zip", rig.Zip(t, rig.App(), events.Request{Command: events.StateDestroy, Stacks: events.List{"Till"}}))))
	o.deploy("zoo", queueStack("Till"))
	tamper(o.Rig, "zoo", "Till")
	rig.Must(0, o.Engine.Freeze(t.Context(), events.Freeze{App: "shop", Reason: "the sale"}))

	o.press(message, slacktest.Approver, "revert")
	run := o.revertOf("shop")
	o.approve(run)
	contains(t, o.Await(run.ID, events.Queued).Waiting, "the sale")
	equal(t, "while it is frozen", timeouts(o.Rig, "Shop"), []string{"99"})
	rig.Must(o.Engine.Unfreeze(t.Context(), nil))
	run = o.Succeeded(o.Await(run.ID))
	equal(t, "afterwards", timeouts(o.Rig, "Shop", "Till"), []string{"30", "99"})
	equal(t, "the stack that it skipped", scene.Coded(run.Warnings, "REVERT_STACK_SKIPPED")[0].Stack, "Till")
}

func TestARevertKeepsToItsAppsAccountsAndToThePolicy(t *testing.T) {
	const prod = "222222222222"
	o := withSlack(t)
	there := o.Trust(prod)
	install := func(policy string) {
		rig.Must(0, o.Engine.InstallPolicy(t.Context(), "policy.yaml", []byte("preset: never\n"+policy)))
	}
	accounts := "apps:\n  - {name: %s, accounts: ['" + sandbox.Account + "', '" + prod + "']}\n"
	shop, zoo := strings.Replace(accounts, "%s", "shop", 1), strings.Replace(accounts, "apps:\n  - {name: %s", "  - {name: zoo", 1)
	install(shop + zoo)
	inProd := func(name string) rig.Stack { s := queueStack(name); s.Account = prod; return s }
	o.deploy("shop", queueStack("Shop"))
	o.deploy("shop", inProd("Shop"))
	o.deploy("zoo", inProd("Zoo"))
	o.deploy("farm", queueStack("Farm"))
	tamper(o.Rig, "shop", "Shop") // after the night
	found := []events.NightStack{tamper(there, "shop", "Shop"), tamper(there, "zoo", "Zoo"), tamper(o.Rig, "farm", "Farm")}
	found[0].Account, found[1].Account = prod, prod
	message := o.offer(found...)
	install(shop + "rules:\n  - {name: hands off, apps: [farm], then: deny}\n")

	o.press(message, slacktest.Approver, "revert")
	o.Failed(o.revertOf("zoo"), "ACCOUNT_MISMATCH")
	o.Failed(o.revertOf("farm"), "POLICY_DENIED")
	run := o.revertOf("shop")
	o.approve(run)
	o.Succeeded(o.Await(run.ID))
	equal(t, "in each account", [][]string{timeouts(there, "Shop", "Zoo"), timeouts(o.Rig, "Shop", "Farm")}, [][]string{{"30", "99"}, {"99", "99"}})
}

func TestAnOfferAndAClickOfVersion1StillStartTheirRun(t *testing.T) {
	const night = "20261201-030000-night-3f9a"
	o := newOffice(t)
	o.deploy("shop", queueStack("Shop"))
	tamper(o.Rig, "shop", "Shop")
	for name, fixture := range map[string]string{"revert.json": "offer-v1.json", "clicks/revert.json": "click-v1.json"} {
		rig.Must(o.Store.Put(t.Context(), store.RunKey(night, name), rig.Must(os.ReadFile("testdata/"+fixture))))
	}
	o.trigger(night)
	run := o.revertOf("shop")
	equal(t, "the run", []any{run.Status, run.StartedBy}, []any{events.AwaitingApproval, "approver (Slack U0APPROVER)"})
}
