package accounts

import (
	"os"
	"strings"
	"testing"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func TestOneUploadTakesACompanysAppThroughDevAndAfterAClickThroughProd(t *testing.T) {
	t.Parallel()
	promoteShop(t)
}

func TestOnMotoOneUploadTakesACompanysAppThroughDevAndAfterAClickThroughProd(t *testing.T) {
	promoteShop(t, rig.OnMoto(t))
}

func promoteShop(t *testing.T, options ...rig.Option) {
	shop, slackSecret := os.DirFS(rig.Outside(t, "workloads", "shop", "two-accounts")), "slack-"+rig.Unique()
	r := rig.New(t, append(options, rig.Simulate, func(o *local.Options) { o.Engine.SlackSecret = slackSecret })...)
	there, workspace := r.Trust(prod), slacktest.New()
	defer workspace.Close()
	settings := &secretsmanager.CreateSecretInput{Name: &slackSecret, SecretString: new(workspace.Secret())}
	rig.Must(cloud.Client(r.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(), settings))
	install(r, prodAsks+`apps: [{name: app, accounts: ["`+home+`", "`+prod+`"], waves: [Dev/*, Prod/*]}]`)

	id := r.Upload(shop, events.Request{})
	wantWaves(t, waiting(r, id), events.Succeeded, "")
	wantStage(r, "Dev-")
	if stacks := rig.Must(there.Store.StateIDs(t.Context())); len(stacks) > 0 {
		t.Errorf("before the approval, Prod has %v", stacks)
	}

	header, body := rig.Must(workspace.Click(asking(t, workspace), "Approve", slacktest.Approver)).Sign()
	click := lambdaevents.LambdaFunctionURLRequest{Headers: map[string]string{}, Body: string(body)}
	for name := range header {
		click.Headers[strings.ToLower(name)] = header.Get(name)
	}
	rig.Must(r.Invoke(t.Context(), "slack", []byte(value.JSON(click))))
	wantWaves(t, ended(r, id, events.Succeeded), events.Succeeded, events.Succeeded)
	wantStage(there, "Prod-")
	if refused := workspace.Refused(); len(refused) > 0 {
		t.Errorf("Slack refused %v", refused)
	}

	r.Calls()
	ended(r, r.Upload(shop, events.Request{}), events.Succeeded)
	if changes := r.Changes(); len(changes) > 0 {
		t.Errorf("uploading it again made %v", changes)
	}
}

// asking gives the message with the buttons.
func asking(t *testing.T, workspace *slacktest.Server) slacktest.Message {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(2 * time.Millisecond) {
		for _, message := range workspace.Messages() {
			if message.Button("Approve") != nil {
				return message
			}
		}
	}
	t.Fatalf("no message asks for approval: %v", workspace.Messages())
	return slacktest.Message{}
}

// wantStage checks that an account has the four stacks of one stage, and that their roles are in it and in no other.
func wantStage(in *rig.Rig, prefix string) {
	t, stacks, roles := in.T, 0, 0
	other := in.In(map[string]string{home: prod, prod: home}[in.Account])
	for _, id := range rig.Must(in.Store.StateIDs(t.Context())) {
		if !strings.HasPrefix(id.Name, prefix) {
			t.Errorf("%s has %s", in.Account, id)
		}
		if id == id.Root() {
			stacks++
		}
		for _, record := range rig.Must(in.Store.State(t.Context(), id)).Resources {
			if record.Type != "AWS::IAM::Role" {
				continue
			}
			roles++
			_, here := in.LiveIn(id.Region, record)
			_, elsewhere := other.LiveIn(id.Region, record)
			if arn := value.JSON(record.Attributes["Arn"]); !here || elsewhere || !strings.Contains(arn, in.Account) {
				t.Errorf("%s is in its account: %v; in the other: %v", arn, here, elsewhere)
			}
		}
	}
	if stacks != 4 || roles == 0 {
		t.Errorf("%s has %d stacks with %d roles", in.Account, stacks, roles)
	}
}
