// Package orphan tests the command that forgets resources and keeps them in AWS.
package orphan

import (
	"crypto/md5"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func forget(names ...string) events.Request {
	return events.Request{Command: events.Orphan, OrphanOptions: events.OrphanOptions{Forget: names}}
}

func queue(logicalID string) string { return fmt.Sprintf(`%q: {"Type": "AWS::SQS::Queue"}`, logicalID) }

func parameter(logicalID, of string) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": %s}}`, logicalID, of)
}

// idAt is the logical id that the CDK gives a resource at a path within its stack.
func idAt(path string) string {
	sum := md5.Sum([]byte(path))
	return fmt.Sprintf("%s%X", strings.NewReplacer("/Resource", "", "/", "").Replace(path), sum[:4])
}

func queueAt(stack, path string) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::SQS::Queue", "Metadata": {"aws:cdk:path": %q}}`, idAt(path), stack+"/"+path)
}

func template(outputs string, resources ...string) string {
	return `{"Resources": {` + strings.Join(resources, ",") + `}, "Outputs": {` + outputs + `}}`
}

const kid = `"Kid": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "kid.json"}, "Properties": {"TemplateURL": "https://assets.invalid/kid.json"}}`

func withKid(outer, inner string) rig.Stack {
	return rig.Stack{Name: "App", Template: outer, Nested: map[string]string{"kid.json": inner}}
}

func wantRecords(r *rig.Rig, stack string, want ...string) {
	r.T.Helper()
	if slices.Sort(want); !slices.Equal(value.Keys(r.State(stack).Resources), want) {
		r.T.Errorf("%s has %v, want %v", stack, value.Keys(r.State(stack).Resources), want)
	}
}

func wantLive(r *rig.Rig, records ...*state.Record) {
	r.T.Helper()
	for _, record := range records {
		if _, exists := r.Live(record); !exists {
			r.T.Errorf("%s is gone", record.PhysicalID)
		}
	}
}

func wantSaid(t *testing.T, said any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(value.JSON(said), part) {
			t.Errorf("%q is not in %s", part, value.JSON(said))
		}
	}
}

func TestAForgottenTableOutlivesItsStackAndCanBeImportedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.Resources(queue("Jobs"), `"Orders": {"Type": "AWS::DynamoDB::Table", "Properties": {"TableName": "orders", "BillingMode": "PAY_PER_REQUEST",
		"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}]}}`)
	r.Deploy(app)
	db, item := cloud.Client(r.Cloud, dynamodb.NewFromConfig), map[string]types.AttributeValue{"id": &types.AttributeValueMemberS{Value: "1"}}
	rig.Must(db.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: new("orders"), Item: item}))
	r.Calls()

	dry := forget("App/Orders")
	dry.DryRun = true
	r.Succeeded(r.Direct(nil, dry))
	wantRecords(r, "App", "Jobs", "Orders")

	run := r.Succeeded(r.Direct(nil, forget("App/Orders", "App/Orders")))
	if changes := r.Changes(); len(changes) > 0 {
		t.Errorf("it changed %v", changes)
	}
	wantRecords(r, "App", "Jobs")
	wantSaid(t, run, `"forgotten":1,"unchanged":1`, `"action":"forget"`, "FORGOTTEN_MAY_RETURN")
	r.Failed(r.Direct(nil, forget("App/Orders")), "RESOURCE_NOT_FOUND")
	r.Failed(r.Direct(app, events.Request{}), "NAME_TAKEN")
	r.Succeeded(r.Direct(app, events.Request{Command: events.Scrub, DryRun: true}))

	r.Succeeded(r.Direct(app, events.Request{Command: events.Import, ImportOptions: events.ImportOptions{Resource: events.Pairs{"Orders": "orders"}}}))
	r.Calls()
	if r.Deploy(app); len(r.Changes()) > 0 {
		t.Error("a deploy after the import changed something")
	}

	r.Succeeded(r.Direct(nil, forget("App/Orders")))
	r.Destroy(app)
	if rig.Must(db.GetItem(t.Context(), &dynamodb.GetItemInput{TableName: new("orders"), Key: item})).Item == nil {
		t.Error("the item is gone")
	}
}

func TestTheLastResourceLeavesAnEmptyStackAndADeployMakesAnother(t *testing.T) {
	t.Parallel()
	r, app := rig.New(t), rig.Resources(queue("Jobs"))
	r.Deploy(app)
	first := r.Record("App", "Jobs")
	r.Succeeded(r.Direct(nil, forget("App/Jobs")))
	wantRecords(r, "App")
	if r.Deploy(app); r.Record("App", "Jobs").Same(first) {
		t.Error("the deploy took the forgotten queue")
	}
	r.Destroy(app)
	wantLive(r, first)
}

func TestWhatRefersToAResourceIsNamedAndNothingIsForgotten(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(
		withKid(template(`"Url": {"Value": {"Ref": "Exported"}, "Export": {"Name": "url"}},
			"Link": {"Value": {"Fn::Sub": "https://example.com/?queue=${Shown.QueueName}#top"}}, "Plain": {"Value": "text"}`,
			queue("Free"), queue("Read"), parameter("Reader", `{"Ref": "Read"}`), queue("Exported"), queue("Shown"), kid,
			queue("First"), `"Second": {"Type": "AWS::SQS::Queue", "DependsOn": "First"}`),
			template(`"Arn": {"Value": {"Fn::GetAtt": ["Inner", "Arn"]}, "Export": {"Name": "inner"}}`, queue("Inner"))),
		rig.Stack{Name: "Site", Needs: []string{"App"}, Template: template("",
			parameter("Url", `{"Fn::ImportValue": "url"}`), parameter("Arn", `{"Fn::ImportValue": "inner"}`))}))
	before := value.Keys(r.State("App").Resources)
	for name, referrer := range map[string]string{
		"App/Read":      "App/Reader",
		"App/First":     "App/Second",
		"App/Exported":  "the output Url has its value, and is read by Site",
		"App/Shown":     "the output Link",
		"App/Kid/Inner": "the output Arn",
		"App/Kid":       "Arn would go, and is read by Site",
	} {
		problem := r.Failed(r.Direct(nil, forget("App/Free", name)), "RESOURCE_REFERENCED")
		wantSaid(t, problem, referrer, `"next"`)
		wantRecords(r, "App", before...)
	}
	together := []*state.Record{r.Record("App", "Read"), r.Record("App", "Reader"), r.Record("Site", "Url")}
	r.Succeeded(r.Direct(nil, forget("App/Read", "App/Reader", "App/Free", "Site/Url")))
	wantRecords(r, "App", "Exported", "Shown", "Kid", "First", "Second")
	wantRecords(r, "Site", "Arn")
	wantLive(r, together...)
}

func TestAnAttachmentGoesWithoutItsParentAndThePlanSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const bucket = `"Files": {"Type": "AWS::S3::Bucket"}`
	app := func(resources ...string) fs.FS {
		return rig.App(rig.Stack{Name: "App", Template: template(`"Name": {"Value": {"Ref": "Files"}}`, resources...)})
	}
	r.Await(r.Upload(app(bucket, `"Policy": {"Type": "AWS::S3::BucketPolicy", "Properties": {"Bucket": {"Ref": "Files"}, "PolicyDocument":
		{"Statement": [{"Effect": "Deny", "Principal": "*", "Action": "s3:PutObject", "Resource": {"Fn::Sub": "${Files.Arn}/*"}}]}}}`), events.Request{}))
	policy := r.Record("App", "Policy")
	wantSaid(t, r.Direct(nil, forget("App/Files")).Errors, "App/Policy", "the output Name")

	// The policy has the bucket's id, and yet the output is not about it.
	run := r.Succeeded(r.Await(upload(r, forget("App/Policy"))))
	wantSaid(t, rig.Must(r.Engine.Review(t.Context(), run)), "it needs Files", "stackrun import App --resource Policy="+policy.PhysicalID)
	r.Deploy(app(bucket))
	wantLive(r, policy)
}

func TestAPathTakesItsConstructsResourcesAndNoOthers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	stage := func(name string) rig.Stack {
		at := name + "/Data"
		return rig.Stack{Name: name + "-Data", Template: template("",
			queueAt(at, "Jobs/Resource"), queueAt(at, "Jobs/Dead/Resource"), queueAt(at, "JobsToo/Resource"), queueAt(at, "Mail/Resource"),
			queue(idAt("Old/Resource")))}
	}
	r.Deploy(rig.App(stage("Dev"), stage("Prod")))
	all := value.Keys(r.State("Prod-Data").Resources)
	for name, code := range map[string]string{
		"Dev/Data": "STACK_NOT_FOUND", "Data/Jobs": "STACK_NOT_FOUND", "Dev-Data/Job": "RESOURCE_NOT_FOUND", "*/Jobs": "USAGE_ERROR",
	} {
		r.Failed(r.Direct(nil, forget(name)), code)
	}
	r.Succeeded(r.Direct(nil, forget("Dev-Data/Jobs", "Dev/Data/Mail/Resource", "Dev-Data/Old")))
	wantRecords(r, "Dev-Data", idAt("JobsToo/Resource"))
	wantRecords(r, "Prod-Data", all...)
}

func TestANestedStackGoesWithItsRow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.App(withKid(template("", queue("Jobs"), kid), template("", queue("One"), queue("Two"), queueAt("App/Kid", "Three/Resource"))))
	r.Deploy(app)
	records := []*state.Record{r.Record("App~Kid", "One"), r.Record("App~Kid", "Two"), r.Record("App~Kid", idAt("Three/Resource"))}
	r.Succeeded(r.Direct(nil, forget("App~Kid/One", "App/Kid/Three")))
	wantRecords(r, "App~Kid", "Two")
	r.Succeeded(r.Direct(nil, forget("App/Kid")))
	if wantRecords(r, "App", "Jobs"); r.State("App~Kid") != nil {
		t.Error("the nested stack still has state")
	}
	r.Destroy(app)
	wantLive(r, records...)
}

func TestAStackWhoseDeployIsUnfinishedIsRefusedUntilItIsRolledBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(queue("Jobs")))
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "PutParameter" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"__type": "ValidationException", "message": "no"}`, http.StatusBadRequest)
		})
	})
	broken := rig.Resources(queue("Jobs"), queue("New"), parameter("Wrong", `{"Ref": "New"}`))
	r.Failed(r.Direct(broken, events.Request{NoRollback: true}), "RESOURCE_FAILED")
	r.Failed(r.Direct(nil, forget("App/New")), "DEPLOY_UNFINISHED")
	wantRecords(r, "App", "Jobs", "New")
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Rollback}))
	r.Succeeded(r.Direct(nil, forget("App/Jobs")))
}

func TestALeftoverThatWouldReachTheResourceHoldsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(queue("Jobs")))
	s := r.State("App")
	s.Own.Leftovers = map[string]*state.Record{"slot": s.Resources["Jobs"].AsLeftover("Earlier", "")}
	rig.Must(0, r.Store.WriteState(t.Context(), s, r.Clock.Now()))
	wantSaid(t, r.Failed(r.Direct(nil, forget("App/Jobs")), "RESOURCE_REFERENCED"), "Earlier")
}

// upload has only a stackrun.json.
func upload(r *rig.Rig, request events.Request) string {
	var archive strings.Builder
	rig.Must(0, assembly.WriteRequest(&archive, []byte(value.JSON(request))))
	return r.Put("app/orphan.zip", []byte(archive.String()))
}

func TestAnUploadWaitsForApprovalAndFindsTheAccountOfItsStack(t *testing.T) {
	t.Parallel()
	const other = "222222222222"
	r := rig.New(t, rig.Approval(engine.ApproveDestructive))
	prod := r.Trust(other)
	rig.Must(0, r.Engine.InstallPolicy(t.Context(), "policy", []byte(`apps: [{name: app, accounts: ["`+sandbox.Account+`", "`+other+`"]}]`)))
	stage := func(name, account string) rig.Stack {
		return rig.Stack{Stage: name, Name: "App", Account: account, Template: template("", queue("Jobs"), queueAt(name+"/App", "Mail/Resource"))}
	}
	r.Succeeded(r.Await(r.Upload(rig.App(stage("Dev", sandbox.Account), stage("Prod", other)), events.Request{})))
	jobs, mail := prod.Record("App", "Jobs"), idAt("Mail/Resource")
	r.Failed(r.Await(upload(r, forget("App/Jobs"))), "STACK_AMBIGUOUS")

	run := r.Await(upload(r, forget("Prod/App/Mail")), events.AwaitingApproval)
	wantSaid(t, run.Gate, "forgets-resource")
	wantRecords(prod, "App", "Jobs", mail)
	rig.Must(0, r.Engine.Decide(t.Context(), run.ID, events.Decision{Approved: true, Digest: run.Digest}))
	r.Succeeded(r.Await(run.ID))
	wantRecords(prod, "App", "Jobs")

	named := forget("App/Jobs")
	named.Account = events.List{other}
	r.Succeeded(r.Direct(nil, named))
	wantRecords(prod, "App")
	wantRecords(r, "App", "Jobs", mail)
	wantLive(prod, jobs)
}

func TestAnUploadForgetsNothingOfAnotherAppNorUnderAnotherCommand(t *testing.T) {
	t.Parallel()
	r, app := rig.New(t), rig.Resources(queue("Jobs"))
	r.Succeeded(r.Await(r.Put("rival/cdk.out.zip", rig.Zip(t, app, events.Request{}))))
	r.Failed(r.Await(upload(r, forget("App/Jobs"))), "STACK_OWNED_BY_OTHER_APP")
	r.Failed(r.Await(r.Upload(app, events.Request{OrphanOptions: forget("App/Jobs").OrphanOptions})), "USAGE_ERROR")
	wantRecords(r, "App", "Jobs")
}
