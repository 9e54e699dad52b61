package refactor

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// table finds the one record of a table.
func table(r *rig.Rig) (record *state.Record) {
	r.T.Helper()
	var place string
	for _, s := range rig.Must(r.Store.States(r.T.Context(), rig.Region)) {
		for id, candidate := range s.Resources {
			if candidate.Type != "AWS::DynamoDB::Table" {
				continue
			}
			if record != nil {
				r.T.Fatalf("both %s and %s.%s are a table", place, s.Name, id)
			}
			place, record = s.Name+"."+id, candidate
		}
	}
	return record
}

// version names the function's version, whose logical id the CDK derives from the function's template.
func version(app fs.FS) string {
	return "Svc." + regexp.MustCompile(`FnCurrentVersion\w+`).FindString(string(rig.Must(fs.ReadFile(app, "Svc.template.json"))))
}

// approved uploads an app, and approves the plan that must wait for that.
func approved(r *rig.Rig, app fs.FS, request events.Request) *events.Run {
	r.T.Helper()
	id := r.Upload(app, request)
	if run := r.Await(id, events.AwaitingApproval); run.Status != events.AwaitingApproval {
		r.T.Fatalf("the run did not wait for approval: %s %+v", run.Status, run.Errors)
	}
	rig.Must(0, r.Engine.Decide(r.T.Context(), id, events.Decision{Approved: true}))
	return r.Await(id)
}

// G2
func TestATablesItemsSurviveItsMove(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		from, to, path      string
		upload, atOnce, far bool
	}{
		{from: "base", to: "renamed", path: "Data/OrdersTable/Resource"},
		{from: "base", to: "renamed", path: "Data/OrdersTable/Resource", upload: true, atOnce: true},
		{from: "base", to: "moved", path: "Svc/Orders/Resource", atOnce: true},
		{from: "base", to: "moved", path: "Svc/Orders/Resource", upload: true},
		{from: "base", to: "moved", path: "Svc/Orders/Resource", far: true},
		{from: "named", to: "named-renamed", path: "Data/OrdersTable/Resource"},
		{from: "named", to: "named-renamed", path: "Data/OrdersTable/Resource", atOnce: true, far: true},
	} {
		t.Run(c.to, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Approval(engine.ApproveAlways))
			there, account := r, ""
			if c.far {
				account = rig.NewAccount()
				there = r.Trust(account)
			}
			run := r.Direct
			if c.upload {
				run = func(app fs.FS, request events.Request) *events.Run { return approved(r, app, request) }
			}
			r.Succeeded(run(orders(c.from, account), events.Request{}))
			before := table(there)
			api := cloud.Client(there.Cloud, dynamodb.NewFromConfig)
			item := map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: "order-1"}}
			rig.Must(api.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &before.PhysicalID, Item: item}))

			app, request := orders(c.to, account), refactoring()
			// The sandbox would publish a second version of the unchanged function, which Lambda does not.
			request.Move = events.Pairs{version(orders(c.from, account)): version(app)}
			if c.atOnce {
				request = deploying(request)
			}
			r.Calls()
			moved := 0
			for _, s := range r.Succeeded(run(app, request)).Stacks {
				moved += s.Moved
			}
			if moved != 2 {
				t.Errorf("the run counts %d moves", moved)
			}
			if after := table(there); after.WholePath() != c.path {
				t.Errorf("the table's path is %s", after.WholePath())
			}
			if !c.atOnce {
				equal(t, "the refactor's changes", r.Changes(), nil)
				r.Succeeded(run(app, events.Request{}))
			}
			for _, change := range r.Changes() {
				if strings.HasPrefix(change, "dynamodb") || strings.HasPrefix(change, "lambda") {
					t.Errorf("the deploy called %s", change)
				}
			}
			unchanged(r, app, events.Request{})
			after := table(there)
			if got := rig.Must(api.GetItem(t.Context(), &dynamodb.GetItemInput{TableName: &after.PhysicalID, Key: item})); got.Item == nil {
				t.Errorf("the item is gone: the table was %s, and is %s", before.PhysicalID, after.PhysicalID)
			}
		})
	}
}

// G3
func TestOnMotoAnUnmappedVersionOfAnUnchangedFunctionIsKept(t *testing.T) {
	r, account := rig.New(t, rig.OnMoto(t)), rig.NewAccount()
	there := r.Trust(account)
	record := func(app fs.FS) *state.Record { return there.Record("Svc", strings.TrimPrefix(version(app), "Svc.")) }
	r.Deploy(orders("base", account))
	before := record(orders("base", account))

	app := orders("renamed", account)
	r.Succeeded(r.Direct(app, deploying(refactoring())))
	if _, exists := there.Live(before); !exists || record(app).PhysicalID != before.PhysicalID {
		t.Errorf("%s exists: %v; state has %s", before.PhysicalID, exists, record(app).PhysicalID)
	}
	unchanged(r, app, events.Request{})
}
