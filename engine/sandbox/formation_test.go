package sandbox_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// stacks is a test's CloudFormation.
type stacks struct {
	*cloudformation.Client
	t   *testing.T
	ctx context.Context
	aws *cloud.Session
}

func newStacks(t *testing.T, options sandbox.Options) *stacks {
	t.Parallel()
	s := start(t, options)
	f := &stacks{cloudformation.NewFromConfig(s.Config()), t, t.Context(), session(s)}
	must(f.aws.S3().CreateBucket(f.ctx, &s3.CreateBucketInput{Bucket: new("templates")}))
	return f
}

// body is a template with these resources, and more sections.
func body(resources string, sections ...string) string {
	return "{" + strings.Join(append(sections, `"Resources": {`+resources+"}"), ",") + "}"
}

func queueRow(logicalID, properties string, attributes ...string) string {
	return fmt.Sprintf(`%q: {%s}`, logicalID, strings.Join(append(attributes, `"Type": "AWS::SQS::Queue", "Properties": {`+properties+"}"), ","))
}

const retained = `"DeletionPolicy": "Retain"`

func (f *stacks) upload(key, template string) string {
	must(f.aws.S3().PutObject(f.ctx, &s3.PutObjectInput{Bucket: new("templates"), Key: &key, Body: strings.NewReader(template)}))
	return "https://templates.s3.us-east-1.amazonaws.com/" + key
}

func (f *stacks) settled(name string) types.Stack {
	for {
		s := must(f.DescribeStacks(f.ctx, &cloudformation.DescribeStacksInput{StackName: &name})).Stacks[0]
		if s.StackStatus == types.StackStatusReviewInProgress || !strings.HasSuffix(string(s.StackStatus), "IN_PROGRESS") {
			return s
		}
	}
}

func (f *stacks) ends(name string, want types.StackStatus, cause string) types.Stack {
	f.t.Helper()
	s := f.settled(name)
	var reasons string
	for _, e := range must(f.DescribeStackEvents(f.ctx, &cloudformation.DescribeStackEventsInput{StackName: &name})).StackEvents {
		reasons += aws.ToString(e.ResourceStatusReason) + "\n"
	}
	if s.StackStatus != want || !strings.Contains(reasons, cause) {
		f.t.Fatalf("%s is %s, want %s because of %q:\n%s", name, s.StackStatus, want, cause, strings.TrimSpace(reasons))
	}
	return s
}

var namedIAM = []types.Capability{types.CapabilityCapabilityNamedIam}

func (f *stacks) begin(name, template string) string {
	return *must(f.CreateStack(f.ctx, &cloudformation.CreateStackInput{StackName: &name, TemplateBody: &template, Capabilities: namedIAM})).StackId
}

func (f *stacks) create(name, template string) string {
	f.t.Helper()
	return *f.ends(f.begin(name, template), types.StackStatusCreateComplete, "").StackId
}

func (f *stacks) update(name, template string) error {
	_, err := f.UpdateStack(f.ctx, &cloudformation.UpdateStackInput{StackName: &name, TemplateBody: &template, Capabilities: namedIAM})
	return err
}

func (f *stacks) remove(name string) {
	must(f.DeleteStack(f.ctx, &cloudformation.DeleteStackInput{StackName: &name}))
}

// propose makes a change set. The error is the call's, or the reason why the change set failed.
func (f *stacks) propose(in *cloudformation.CreateChangeSetInput) (*cloudformation.DescribeChangeSetOutput, error) {
	in.ChangeSetName = new("c" + rand.Text())
	made, err := f.CreateChangeSet(f.ctx, in)
	for err == nil {
		switch set := must(f.DescribeChangeSet(f.ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: made.Id})); set.Status {
		case types.ChangeSetStatusCreateComplete:
			return set, nil
		case types.ChangeSetStatusFailed:
			err = errors.New(*set.StatusReason)
		}
	}
	return nil, err
}

func (f *stacks) execute(set *cloudformation.DescribeChangeSetOutput) {
	must(f.ExecuteChangeSet(f.ctx, &cloudformation.ExecuteChangeSetInput{ChangeSetName: set.ChangeSetId}))
}

func importOf(name, template string, targets ...types.ResourceToImport) *cloudformation.CreateChangeSetInput {
	return &cloudformation.CreateChangeSetInput{
		StackName: &name, TemplateBody: &template, ChangeSetType: types.ChangeSetTypeImport, ResourcesToImport: targets, Capabilities: namedIAM,
	}
}

func target(logicalID, typ, key, id string) types.ResourceToImport {
	return types.ResourceToImport{LogicalResourceId: &logicalID, ResourceType: new("AWS::" + typ), ResourceIdentifier: map[string]string{key: id}}
}

func (f *stacks) newQueue(name string) string {
	return *must(cloud.Client(f.aws, sqs.NewFromConfig).CreateQueue(f.ctx, &sqs.CreateQueueInput{QueueName: &name})).QueueUrl
}

// queues gives each queue as "name:delay", sorted.
func (f *stacks) queues() string {
	client := cloud.Client(f.aws, sqs.NewFromConfig)
	var all []string
	for _, address := range must(client.ListQueues(f.ctx, nil)).QueueUrls {
		in := &sqs.GetQueueAttributesInput{QueueUrl: &address}
		in.AttributeNames = append(in.AttributeNames, "All")
		all = append(all, path.Base(address)+":"+must(client.GetQueueAttributes(f.ctx, in)).Attributes["DelaySeconds"])
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func rows(set *cloudformation.DescribeChangeSetOutput) string {
	var all []string
	for _, c := range set.Changes {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", c.ResourceChange.Action, *c.ResourceChange.LogicalResourceId, c.ResourceChange.Replacement)))
	}
	return strings.Join(all, ", ")
}

func refusedWith(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func TestAStackUpdateCreatesUpdatesReplacesAndDeletes(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	id := f.create("App", body(strings.Join([]string{
		queueRow("Edited", `"QueueName": "edited"`), queueRow("Renamed", `"QueueName": "old"`),
		queueRow("Dropped", `"QueueName": "dropped"`), queueRow("Kept", `"QueueName": "kept"`, retained),
	}, ",")))
	next := body(strings.Join([]string{
		queueRow("Edited", `"QueueName": "edited", "DelaySeconds": 5`), queueRow("Renamed", `"QueueName": "new"`),
		queueRow("Added", `"QueueName": {"Fn::Sub": "${Renamed.QueueName}-too"}`, retained),
	}, ","))
	set := must(f.propose(&cloudformation.CreateChangeSetInput{StackName: &id, TemplateBody: &next}))
	equal(t, "changes", rows(set), "Add Added, Remove Dropped, Modify Edited False, Remove Kept, Modify Renamed True")
	f.execute(set)
	refusedWith(t, f.update("App", next), "UPDATE_IN_PROGRESS state")
	f.ends("App", types.StackStatusUpdateComplete, "")
	equal(t, "queues", f.queues(), "edited:5 kept:0 new-too:0 new:0")
	refusedWith(t, f.update("App", next), "No updates are to be performed")

	protect := func(on bool) {
		must(f.UpdateTerminationProtection(f.ctx, &cloudformation.UpdateTerminationProtectionInput{StackName: &id, EnableTerminationProtection: &on}))
	}
	protect(true)
	_, err := f.DeleteStack(f.ctx, &cloudformation.DeleteStackInput{StackName: &id})
	refusedWith(t, err, "TerminationProtection")
	protect(false)
	f.remove("App")
	f.ends(id, types.StackStatusDeleteComplete, "")
	equal(t, "queues after the delete", f.queues(), "kept:0 new-too:0")
}

func TestAFailedStackOperationRollsBack(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	f.newQueue("taken")
	clash := queueRow("Z", `"QueueName": "taken"`)
	f.ends(f.begin("New", body(queueRow("A", "")+","+clash)), types.StackStatusRollbackComplete, "already exists")
	refusedWith(t, f.update("New", body(clash)), "ROLLBACK_COMPLETE state")

	f.create("App", body(queueRow("A", `"QueueName": "a"`)+","+queueRow("B", `"QueueName": "b"`)+","+queueRow("C", `"QueueName": "c"`)))
	must(0, f.update("App", body(queueRow("A", `"QueueName": "a", "DelaySeconds": 5`)+","+queueRow("B", `"QueueName": "other"`)+","+clash)))
	f.ends("App", types.StackStatusUpdateRollbackComplete, "already exists")
	equal(t, "queues", f.queues(), "a:0 b:0 c:0 taken:0")
}

func TestAStackOverwritesAQueuesPolicyButNotARolesOrABuckets(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	const document = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "*"}]}`
	f.create("Role", body(`"R": {"Type": "AWS::IAM::Role", "Properties": {"RoleName": "r", "AssumeRolePolicyDocument": `+document+`}}`))
	for i, c := range []struct {
		typ, properties string
		second          types.StackStatus
	}{
		{"SQS::QueuePolicy", `"Queues": ["` + f.newQueue("q") + `"]`, types.StackStatusCreateComplete},
		{"IAM::Policy", `"PolicyName": "p", "Roles": ["r"]`, types.StackStatusRollbackComplete},
		{"S3::BucketPolicy", `"Bucket": "templates"`, types.StackStatusRollbackComplete},
	} {
		template := body(fmt.Sprintf(`"P": {"Type": "AWS::%s", "Properties": {%s, "PolicyDocument": %s}}`, c.typ, c.properties, document))
		f.create(fmt.Sprint("First", i), template)
		f.ends(f.begin(fmt.Sprint("Second", i), template), c.second, "")
	}
}

func TestAnImportIsRefusedForEachOfItsRules(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	own := queueRow("Own", `"QueueName": "own"`)
	f.create("Other", body(own))
	free := f.newQueue("free")
	row, good := queueRow("Q", "", retained), target("Q", "SQS::Queue", "QueueUrl", free)
	with := func(change func(*cloudformation.CreateChangeSetInput)) *cloudformation.CreateChangeSetInput {
		in := importOf("App", body(row), good)
		change(in)
		return in
	}
	var many []types.ResourceToImport
	for i := range 201 {
		many = append(many, target(fmt.Sprint("Q", i), "SQS::Queue", "QueueUrl", free))
	}
	for words, in := range map[string]*cloudformation.CreateChangeSetInput{
		"not supported for Import":      importOf("App", body(`"P": {"Type": "AWS::IAM::Policy", `+retained+`}`), target("P", "IAM::Policy", "Id", "p")),
		"Expected [QueueUrl]":           importOf("App", body(row), target("Q", "SQS::Queue", "QueueName", "free")),
		"was not found":                 importOf("App", body(row), target("Q", "SQS::Queue", "QueueUrl", free+"-not")),
		"must have DeletionPolicy":      importOf("App", body(queueRow("Q", "")), good),
		"modified resources [Extra]":    importOf("App", body(row+","+queueRow("Extra", "")), good),
		"modified resources [Meta]":     importOf("App", body(row+`, "Meta": {"Type": "AWS::CDK::Metadata"}`), good),
		"modified resources [Own]":      importOf("Other", body(row), good),
		"modify or add [Outputs]":       importOf("App", body(row, `"Outputs": {"O": {"Value": "v"}}`), good),
		"modify or add [Tags]":          with(func(in *cloudformation.CreateChangeSetInput) { in.Tags = []types.Tag{{Key: new("k"), Value: new("v")}} }),
		"modify or add [RoleArn]":       with(func(in *cloudformation.CreateChangeSetInput) { in.RoleARN = new("arn:aws:iam::123456789012:role/r") }),
		"import, 201, is greater":       importOf("App", body(row), many...),
		"already exists in stack":       importOf("App", body(row), target("Q", "SQS::Queue", "QueueUrl", strings.TrimSuffix(free, "free")+"own")),
		"do not exist in the template":  importOf("App", body(own), good),
		"extraneous key [Colour]":       importOf("App", body(queueRow("Q", `"Colour": "red"`, retained)), good),
		"does not match the identifier": importOf("App", body(`"B": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "b"}, `+retained+`}`), target("B", "S3::Bucket", "BucketName", "templates")),
		"less than or equal to 51200":   importOf("App", body(row)+strings.Repeat(" ", 51_200), good),
	} {
		_, err := f.propose(in)
		refusedWith(t, err, words)
	}
	equal(t, "the new stack", f.settled("App").StackStatus, types.StackStatusReviewInProgress)
	equal(t, "a good import", rows(must(f.propose(importOf("Other", body(own+","+row), good)))), "Import Q")
}

func TestAnImportedResourceIsJudgedByItsTemplateAlone(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	f.execute(must(f.propose(importOf("App", body(queueRow("Q", `"DelaySeconds": 3`, retained)), target("Q", "SQS::Queue", "QueueUrl", f.newQueue("q"))))))
	f.ends("App", types.StackStatusImportComplete, "")
	equal(t, "queues after the import", f.queues(), "q:0")

	named := body(queueRow("Q", `"QueueName": "q", "DelaySeconds": 3`, retained))
	equal(t, "spelling out its name", rows(must(f.propose(&cloudformation.CreateChangeSetInput{StackName: new("App"), TemplateBody: &named}))), "Modify Q True")
	must(0, f.update("App", body(queueRow("Q", `"DelaySeconds": 4`), `"Outputs": {"Arn": {"Value": {"Fn::GetAtt": ["Q", "Arn"]}}}`)))
	equal(t, "output", *f.ends("App", types.StackStatusUpdateComplete, "").Outputs[0].OutputValue, "arn:aws:sqs:us-east-1:123456789012:q")
	equal(t, "queues after the update", f.queues(), "q:4")
}

func TestAFailedImportLeavesItsResources(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	const deleted = `"DeletionPolicy": "Delete"`
	a, b := target("A", "SQS::Queue", "QueueUrl", f.newQueue("a")), f.newQueue("b")
	set := must(f.propose(importOf("App", body(queueRow("A", "", deleted)+","+queueRow("B", "", deleted)), a, target("B", "SQS::Queue", "QueueUrl", b))))
	must(cloud.Client(f.aws, sqs.NewFromConfig).DeleteQueue(f.ctx, &sqs.DeleteQueueInput{QueueUrl: &b}))
	f.execute(set)
	f.ends("App", types.StackStatusImportRollbackComplete, "was not found")
	f.remove("App")
	f.ends(*set.StackId, types.StackStatusDeleteComplete, "")
	equal(t, "queues", f.queues(), "a:0")
}

func TestOnlyAMatchingStackWithoutChildrenIsNested(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	template := body(queueRow("Q", `"QueueName": "q", "DelaySeconds": {"Ref": "P"}`, retained), `"Parameters": {"P": {"Type": "Number", "Default": 0}}`)
	parent := func(child, more string) string {
		return body(`"Child": {"Type": "AWS::CloudFormation::Stack", ` + retained + `, "Properties": {"TemplateURL": "` + f.upload(rand.Text(), child) + `"` + more + `}}`)
	}
	nest := func(name, template, id string) (*cloudformation.DescribeChangeSetOutput, error) {
		return f.propose(importOf(name, template, target("Child", "CloudFormation::Stack", "StackId", id)))
	}
	imported := must(f.propose(importOf("Child", template, target("Q", "SQS::Queue", "QueueUrl", f.newQueue("q")))))
	f.execute(imported)
	child := *f.settled("Child").StackId
	_, err := nest("Parent", parent(template, ""), child)
	refusedWith(t, err, "not in an importable status")

	template = strings.Replace(template, retained+",", "", 1)
	must(0, f.update("Child", template))
	f.settled("Child")
	for words, wrong := range map[string]string{
		"template's contents": parent(body(queueRow("Q", "")), ""),
		"The parameters":      parent(template, `, "Parameters": {"P": 1}`),
		"The tags":            parent(template, `, "Tags": [{"Key": "k", "Value": "v"}]`),
	} {
		_, err := nest("Parent", wrong, child)
		refusedWith(t, err, words)
	}
	f.execute(must(nest("Parent", parent(template, ""), child)))
	id := *f.ends("Parent", types.StackStatusImportComplete, "").StackId
	equal(t, "the child's parent", aws.ToString(f.settled("Child").ParentId), id)

	changed := parent(template, `, "Parameters": {"P": 2}`)
	must(0, f.update("Parent", changed))
	f.ends("Parent", types.StackStatusUpdateComplete, "")
	equal(t, "queues", f.queues(), "q:2")
	_, err = nest("Top", parent(changed, ""), id)
	refusedWith(t, err, "one level of nesting")
}

func TestAnExportStaysWhileAStackImportsIt(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	producer := func(v string) string {
		return body(`"H": {"Type": "AWS::CloudFormation::WaitConditionHandle"}`, `"Outputs": {"O": {"Value": "`+v+`", "Export": {"Name": "name"}}}`)
	}
	consumer := body(queueRow("Q", `"QueueName": {"Fn::ImportValue": "name"}`))
	f.ends(f.begin("Early", consumer), types.StackStatusRollbackComplete, "No export named name")
	f.create("Producer", producer("one"))
	f.ends(f.begin("Rival", producer("one")), types.StackStatusRollbackComplete, "already exported by stack Producer")
	f.create("Consumer", consumer)
	equal(t, "importers", fmt.Sprint(must(f.ListImports(f.ctx, &cloudformation.ListImportsInput{ExportName: new("name")})).Imports), "[Consumer]")
	f.remove("Producer")
	f.ends("Producer", types.StackStatusCreateComplete, "Cannot delete export name")
	must(0, f.update("Producer", producer("two")))
	f.ends("Producer", types.StackStatusUpdateRollbackComplete, "Cannot update export name")
	equal(t, "export", *must(f.ListExports(f.ctx, nil)).Exports[0].Value, "one")
	equal(t, "queues", f.queues(), "one:0")
}

func TestAStacksParametersCapabilitiesAndTokens(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	template := body(queueRow("Q", `"QueueName": {"Ref": "Secret"}, "DelaySeconds": {"Ref": "Stored"}`),
		`"Parameters": {"Secret": {"Type": "String", "NoEcho": true}, "Stored": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "delay"}}`)
	store := func(v string) {
		must(cloud.Client(f.aws, ssm.NewFromConfig).PutParameter(f.ctx, &ssm.PutParameterInput{Name: new("delay"), Value: &v, Type: "String", Overwrite: new(true)}))
	}
	in := &cloudformation.CreateStackInput{StackName: new("App"), TemplateBody: &template, ClientRequestToken: new("once")}
	_, err := f.CreateStack(f.ctx, in)
	refusedWith(t, err, "[Secret] must have values")
	in.Parameters = []types.Parameter{{ParameterKey: new("Secret"), ParameterValue: new("hidden")}}
	_, err = f.CreateStack(f.ctx, in)
	refusedWith(t, err, "Unable to fetch parameters [delay]")
	store("1")
	equal(t, "a retry's stack", *must(f.CreateStack(f.ctx, in)).StackId, *must(f.CreateStack(f.ctx, in)).StackId)
	shown := f.ends("App", types.StackStatusCreateComplete, "").Parameters
	equal(t, "parameters", *shown[0].ParameterValue+" "+*shown[1].ResolvedValue, "**** 1")

	store("2")
	must(f.UpdateStack(f.ctx, &cloudformation.UpdateStackInput{
		StackName: new("App"), UsePreviousTemplate: new(true), Parameters: []types.Parameter{{ParameterKey: new("Secret"), UsePreviousValue: new(true)}},
	}))
	f.ends("App", types.StackStatusUpdateComplete, "")
	equal(t, "queues", f.queues(), "hidden:2")

	user := body(`"U": {"Type": "AWS::IAM::User", "Properties": {"UserName": "u"}}`)
	_, err = f.CreateStack(f.ctx, &cloudformation.CreateStackInput{StackName: new("User"), TemplateBody: &user, Capabilities: []types.Capability{"CAPABILITY_IAM"}})
	refusedWith(t, err, "CAPABILITY_NAMED_IAM")
	summary := must(f.GetTemplateSummary(f.ctx, &cloudformation.GetTemplateSummaryInput{TemplateBody: &user}))
	equal(t, "identifier", fmt.Sprint(summary.ResourceIdentifierSummaries[0].ResourceIdentifiers), "[UserName]")
}

func TestALargeStackIsListedInPagesAndHasALimit(t *testing.T) {
	f := newStacks(t, sandbox.Options{})
	create := func(n int) error {
		var handles []string
		for i := range n {
			handles = append(handles, fmt.Sprintf(`"H%d": {"Type": "AWS::CloudFormation::WaitConditionHandle"}`, i))
		}
		_, err := f.CreateStack(f.ctx, &cloudformation.CreateStackInput{StackName: new("App"), TemplateURL: new(f.upload("large", body(strings.Join(handles, ","))))})
		return err
	}
	refusedWith(t, create(501), "resources, 501, is greater")
	must(0, create(101))
	f.settled("App")
	equal(t, "described", len(must(f.DescribeStackResources(f.ctx, &cloudformation.DescribeStackResourcesInput{StackName: new("App")})).StackResources), 100)
	var sizes []int
	for pages := cloudformation.NewListStackResourcesPaginator(f, &cloudformation.ListStackResourcesInput{StackName: new("App")}); pages.HasMorePages(); {
		sizes = append(sizes, len(must(pages.NextPage(f.ctx)).StackResourceSummaries))
	}
	equal(t, "pages", fmt.Sprint(sizes), "[100 1]")
}

func TestAStackInvokesItsCustomResourcesHandler(t *testing.T) {
	requests := make(chan string, 10)
	handler := sandbox.Function(func(ctx context.Context, payload []byte) ([]byte, error) {
		var r struct {
			RequestType, ResponseURL, PhysicalResourceID string
			ResourceProperties                           struct{ N string }
		}
		must(0, json.Unmarshal(payload, &r))
		requests <- r.RequestType + " " + r.PhysicalResourceID
		answer := fmt.Sprintf(`{"Status": "SUCCESS", "PhysicalResourceId": "id%s", "Data": {"Name": "q%[1]s"}}`, r.ResourceProperties.N)
		return nil, must(http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodPut, r.ResponseURL, strings.NewReader(answer))))).Body.Close()
	})
	f := newStacks(t, sandbox.Options{Functions: func(string) http.Handler { return handler }})
	template := func(n int) string {
		return body(queueRow("Q", `"QueueName": {"Fn::GetAtt": ["C", "Name"]}`) +
			fmt.Sprintf(`, "C": {"Type": "Custom::C", "Properties": {"ServiceToken": "arn:aws:lambda:us-east-1:123456789012:function:h", "N": %d}}`, n))
	}
	id := f.create("App", template(1))
	set := must(f.propose(&cloudformation.CreateChangeSetInput{StackName: &id, TemplateBody: new(template(2))}))
	equal(t, "changes", rows(set), "Modify C False, Modify Q Conditional")
	f.execute(set)
	f.ends(id, types.StackStatusUpdateComplete, "")
	equal(t, "queues", f.queues(), "q2:0")
	f.remove(id)
	f.ends(id, types.StackStatusDeleteComplete, "")
	var seen []string
	for len(requests) > 0 {
		seen = append(seen, <-requests)
	}
	equal(t, "requests", strings.Join(seen, ", "), "Create , Update id1, Delete id1, Delete id2")
}
