package deploy

import (
	"crypto/md5"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/report/reporttest"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// idAt is the logical id that the CDK gives the main resource of a construct.
func idAt(path string) string {
	sum := md5.Sum([]byte(path + "/Resource"))
	return fmt.Sprintf("%s%X", strings.ReplaceAll(path, "/", ""), sum[:4])
}

// at declares that resource in the stack App.
func at(path, typ, properties string) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::%s", "Properties": {%s}, "Metadata": {"aws:cdk:path": "App/%s/Resource"}}`,
		idAt(path), typ, properties, path)
}

func written(write func(io.Writer)) string {
	var b strings.Builder
	write(&b)
	return b.String()
}

func diffOf(plan *events.Plan) string {
	return written(func(w io.Writer) { report.Text(w, plan, false) })
}

func lacks(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}

func TestAResourceGoesByItsPathUntilItIsDeleted(t *testing.T) {
	s := scene.New(t)
	var progress strings.Builder
	job := engine.Job{FS: rig.Resources(jobs, at("Data/Orders", "SQS::Queue", "")), Request: events.Request{All: true}}
	job.Observe = func(op events.Operation) {
		if op.LogicalID != "Jobs" {
			report.Operation(&progress, op, false)
		}
	}
	s.Succeeded(rig.Must(local.Run(t.Context(), s.Engine, job)))
	reporttest.Contains(t, progress.String(), "App/Data/Orders")

	run := s.Up(jobs)
	reporttest.Contains(t, diffOf(s.Review(run)), "- App/Data/Orders (AWS::SQS::Queue)")
	scene.Is(s, "the operation's path", run.Operations[0].ConstructPath, "App/Data/Orders")
}

func TestAStackRecordedWithoutPathsShowsNoChange(t *testing.T) {
	s := scene.New(t)
	queue := at("Orders", "SQS::Queue", "")
	s.Up(queue)
	s.Rewrite(func(stack *state.Stack) { stack.Resources[idAt("Orders")].Own.ConstructPath = "" })
	run := s.Up(queue)
	scene.Is(s, "operations", len(run.Operations), 0)
	reporttest.Contains(t, diffOf(s.Review(run)), "No changes.")
}

func TestFlagsTakeAPathAndErrorsGiveOne(t *testing.T) {
	s := scene.New(t)
	topic, id := at("Data/News", "SNS::Topic", ""), idAt("Data/News")
	s.Up(topic)
	s.Refused(scene.ToCC("App/Data/Mews"), []string{topic}, "RECREATE_TARGETS_INVALID", "App/Data/Mews")
	s.Ran(s.With(scene.ToCC("App/Data/News"), topic), id, "delete sdk, create cc-api")
	again := s.Refused(scene.ToCC("Data/News"), []string{topic}, "RECREATE_TARGETS_INVALID")
	scene.Is(s, "the place of a refusal", report.Place(again), "App/Data/News")

	s.Deny("AccessDenied", scene.Match("PutParameter"))
	late := at("Late", "SSM::Parameter", `"Type": "String", "Value": {"Ref": "`+idAt("Kept")+`"}`)
	failed := s.Try(events.Request{NoRollback: true}, topic, at("Kept", "SQS::Queue", ""), late)
	scene.Is(s, "the place of a failure", report.Place(s.Failed(failed, "RESOURCE_FAILED")), "App/Late")
	s.Succeeded(s.Direct(nil, events.Request{Command: events.Rollback, Stacks: []string{"App"}, Orphan: []string{"App/Kept"}}))
	scene.Is(s, "the orphan exists", s.Exists(s.Of(idAt("Kept"))), true)

	url := s.Of(idAt("Kept")).PhysicalID
	s.Succeeded(s.Direct(nil, events.Request{Command: events.StateOrphan, Stacks: []string{"App"}}))
	request := events.Request{Command: events.Import, ImportOptions: events.ImportOptions{Resource: events.Pairs{"App/Kept": url}}}
	s.Succeeded(s.Direct(rig.Resources(at("Kept", "SQS::Queue", "")), request))
	scene.Is(s, "the imported queue", s.Of(idAt("Kept")).PhysicalID, url)
}

func TestAHelpersNameHidesNothingRisky(t *testing.T) {
	s := scene.New(t)
	const helper = "LogRetentionaae0aa3c5b4d4f87b02d85b201efdd8a"
	roleAt := func(path, trusted, policy string) string {
		return at(path, "IAM::Role", `"ManagedPolicyArns": ["arn:aws:iam::aws:policy/`+policy+`"], "AssumeRolePolicyDocument":
			{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": `+trusted+`}]}`)
	}
	const lambda, logs = `{"Service": "lambda.amazonaws.com"}`, "service-role/AWSLambdaBasicExecutionRole"
	plan := s.Review(s.With(events.Request{DryRun: true},
		roleAt(helper+"/Plain", lambda, logs), roleAt(helper+"/Admin", lambda, "AdministratorAccess"),
		roleAt(helper+"/Shared", `{"AWS": "arn:aws:iam::999999999999:role/x"}`, logs), at(helper+"/Queue", "SQS::Queue", ""),
		at(helper, "Lambda::Function", `"Role": "arn:aws:iam::123456789012:role/other", "Runtime": "python3.12", "Handler": "a.b",
			"Code": {"ZipFile": "pass"}`),
		`"Vault": {"Type": "AWS::SQS::Queue", "Metadata": {"aws:cdk:path": "App/`+helper+`/Resource"}}`))
	for _, text := range []string{diffOf(plan), written(func(w io.Writer) { report.Markdown(w, plan) })} {
		for _, shown := range []string{
			"1 resource named as CDK helpers", "AdministratorAccess", "999999999999:role/x", "role/other", " Vault (AWS::SQS::Queue)",
			helper + "/Admin (AWS::IAM::Role)", helper + "/Queue (AWS::SQS::Queue)", helper + " (AWS::Lambda::Function)",
		} {
			reporttest.Contains(t, text, shown)
		}
		lacks(t, text, "/Plain")
	}
	reporttest.Contains(t, written(func(w io.Writer) { report.FullText(w, plan, false) }), "/Plain")
}

func TestPermissionsOfAnExistingRoleStandUnderItsPath(t *testing.T) {
	s := scene.New(t)
	worker := at("Worker", "IAM::Role", `"AssumeRolePolicyDocument": {"Version": "2012-10-17",
		"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}`)
	grant := func(name, action string) string {
		return at(name, "IAM::Policy", `"PolicyName": "`+name+`", "Roles": [{"Ref": "`+idAt("Worker")+`"}],
			"PolicyDocument": {"Statement": [{"Effect": "Allow", "Action": "`+action+`", "Resource": "arn:aws:s3:::b"}]}`)
	}
	s.Up(worker)
	plan := s.Review(s.With(events.Request{DryRun: true}, worker, grant("A", "s3:GetObject"), grant("B", "sqs:*")))
	reporttest.Contains(t, diffOf(plan), "  App/Worker\n    [all actions] sqs:* on arn:aws:s3:::b\n    s3:GetObject on arn:aws:s3:::b\n")
}

func TestOutputsAreTheUsersOwnAndADestroyMasksOnlyWhatMayBeSecret(t *testing.T) {
	s := scene.New(t)
	app := rig.App(rig.Stack{Name: "App", Template: `{"Parameters": {"Word": {"Type": "String", "NoEcho": true, "Default": "hunter2"}},
		"Resources": {` + jobs + `}, "Outputs": {"Plain": {"Value": "for all"}, "Secret": {"Value": {"Ref": "Word"}},
		"PublishOutputRefJobs0123ABCD": {"Value": {"Ref": "Jobs"}}}}`})
	run := s.Succeeded(s.Send(events.Request{}, app))
	summary := written(func(w io.Writer) { report.Summary(w, run, false) })
	reporttest.Contains(t, summary, "App.Plain = for all")
	lacks(t, summary, "PublishOutput")
	scene.Is(s, "outputs in the record", len(run.Stacks[0].Outputs), 3)

	destroy := func() string {
		return diffOf(s.Review(s.Succeeded(s.Send(events.Request{Command: events.Destroy, DryRun: true}, app))))
	}
	reporttest.Contains(t, destroy(), `- Plain: "for all"`, `- Secret: "***"`)
	s.Rewrite(func(stack *state.Stack) { stack.Own.OutputsEvaluated = false }) // as another tool stores them
	reporttest.Contains(t, destroy(), `- Plain: "***"`)
}

func TestTheShopsPlanIsShortAndHasNoHashedID(t *testing.T) {
	app := os.DirFS(rig.Outside(t, "workloads", "shop", "dev"))
	s := scene.New(t, rig.Simulate)
	plan := rig.Must(s.Engine.Preview(t.Context(), engine.Job{FS: app, Request: events.Request{All: true}}))
	text := diffOf(plan)
	reporttest.Contains(t, text, "+ Data/Orders (", "Permissions gained:\n  Dev-Service/Http/ANY--orders\n    [public]", "Summary:")
	lacks(t, text, "Replicas", "PublishOutput")
	for _, stack := range plan.All() {
		for _, c := range stack.Changes {
			if c.ConstructPath == "" {
				t.Errorf("%s has no path", c.LogicalID)
			}
		}
	}
	if n := strings.Count(text, "\n"); n > 250 {
		t.Errorf("the diff has %d lines", n)
	}
}
