package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"
	gateway "github.com/aws/aws-sdk-go-v2/service/apigateway/types"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	control "github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	tables "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	network "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	functions "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// account is a realistic sandbox whose time stands still until the test moves it.
type account struct {
	*sandbox.Sandbox
	t            *testing.T
	ctx          context.Context
	elapsed      atomic.Int64
	user, seeing *cloud.Session // the second is trusted
}

func realistic(t *testing.T, seed uint64, options sandbox.Options) *account {
	a := &account{t: t, ctx: t.Context()}
	options.Realistic = &sandbox.Realism{Seed: seed, Trusted: []string{"trusted"}, Now: func() time.Time { return time.Unix(1e9, a.elapsed.Load()) }}
	a.Sandbox = start(t, options)
	config := a.Config()
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	a.user = cloud.NewSession(config, sandbox.Account)
	config.Credentials = credentials.NewStaticCredentialsProvider("trusted", "trusted", "")
	a.seeing = cloud.NewSession(config, sandbox.Account)
	return a
}

func (a *account) pass(d time.Duration) { a.elapsed.Add(int64(d)) }

func errOf[T any](_ T, err error) error { return err }

// refused fails the test unless an error has the text.
func (a *account) refused(err error, text string) {
	a.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		a.t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

func (a *account) role(s *cloud.Session) *string {
	const trust = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}]}`
	in := &iam.CreateRoleInput{RoleName: new(uuid.NewString()), AssumeRolePolicyDocument: new(trust)}
	return must(cloud.Client(s, iam.NewFromConfig).CreateRole(a.ctx, in)).Role.Arn
}

func (a *account) function(s *cloud.Session, name string, role *string, vpc *functions.VpcConfig) (*lambda.CreateFunctionOutput, error) {
	const emptyZip = "PK\x05\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	return cloud.Client(s, lambda.NewFromConfig).CreateFunction(a.ctx, &lambda.CreateFunctionInput{
		FunctionName: &name, Role: role, Runtime: "python3.12", Handler: new("i.h"), Code: &functions.FunctionCode{ZipFile: []byte(emptyZip)}, VpcConfig: vpc,
	})
}

func (a *account) control() *cloudcontrol.Client {
	return cloud.Client(a.user, cloudcontrol.NewFromConfig)
}

// outcome polls a request to its end. The error is that of a failed one.
func (a *account) outcome(event *control.ProgressEvent) (identifier string, err error) {
	for event.OperationStatus == control.OperationStatusInProgress {
		a.pass(5 * time.Second)
		event = must(a.control().GetResourceRequestStatus(a.ctx, &cloudcontrol.GetResourceRequestStatusInput{RequestToken: event.RequestToken})).ProgressEvent
	}
	if event.OperationStatus != control.OperationStatusSuccess {
		err = fmt.Errorf("%s: %s", event.ErrorCode, *event.StatusMessage)
	}
	return aws.ToString(event.Identifier), err
}

func (a *account) create(typ, format string, args ...any) (string, error) {
	in := &cloudcontrol.CreateResourceInput{TypeName: new("AWS::" + typ), DesiredState: new(fmt.Sprintf(format, args...))}
	return a.outcome(must(a.control().CreateResource(a.ctx, in)).ProgressEvent)
}

func (a *account) remove(typ, id string) error {
	in := &cloudcontrol.DeleteResourceInput{TypeName: new("AWS::" + typ), Identifier: &id}
	return errOf(a.outcome(must(a.control().DeleteResource(a.ctx, in)).ProgressEvent))
}

func TestANewRoleIsRefusedForAsLongAsTheSeedSays(t *testing.T) {
	lag := func(seed uint64) time.Duration {
		a := realistic(t, seed, sandbox.Options{})
		role := a.role(a.user)
		must(a.function(a.seeing, "trusted", role, nil))
		for err := errOf(a.function(a.user, "f", role, nil)); err != nil; err = errOf(a.function(a.user, "f", role, nil)) {
			if a.refused(err, "cannot be assumed by Lambda"); t.Failed() {
				t.FailNow()
			}
			a.pass(time.Second / 4)
		}
		elapsed := time.Duration(a.elapsed.Load())
		equal(t, "refusals", a.Refusals()["IAM lag"], int(elapsed/(time.Second/4)))
		return elapsed
	}
	if first, again, other := lag(1), lag(1), lag(2); first < 7*time.Second || first > 12*time.Second || again != first || other == first {
		t.Errorf("the lag was %v and %v with one seed, and %v with another", first, again, other)
	}
}

func TestTheRecordHasTheTimesDrawnAndPinsThemToNames(t *testing.T) {
	lags := func(names ...string) map[string]time.Duration {
		a := realistic(t, 1, sandbox.Options{})
		pins := strings.NewReader(`{"IAM::Role": ["App-First", "App-Second"]}`)
		must(0, must(http.DefaultClient.Do(must(http.NewRequest(http.MethodPut, a.URL()+"/_model", pins)))).Body.Close())
		var role *string
		for _, name := range names {
			role = must(cloud.Client(a.user, iam.NewFromConfig).CreateRole(a.ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new("{}")})).Role.Arn
		}
		var record struct {
			Draws []struct {
				Names  []string
				Period string
				Lasts  time.Duration
			}
		}
		answer := must(http.Get(a.URL() + "/_model"))
		must(0, errors.Join(json.NewDecoder(answer.Body).Decode(&record), answer.Body.Close()))
		lags := map[string]time.Duration{}
		for _, d := range record.Draws {
			if d.Period == "new role" {
				lags[d.Names[0]] = d.Lasts
			}
		}
		a.pass(lags[names[len(names)-1]] - time.Millisecond)
		a.refused(errOf(a.function(a.user, "f", role, nil)), "cannot be assumed by Lambda")
		a.pass(time.Millisecond)
		must(a.function(a.user, "f", role, nil))
		return lags
	}
	one, other := lags("App-First-1A", "App-Second-2B"), lags("app-sec-99", "App-First")
	if one["App-First-1A"] != other["App-First"] || one["App-Second-2B"] != other["app-sec-99"] || one["App-First-1A"] == one["App-Second-2B"] {
		t.Errorf("the lags were %v in one order and %v in the other", one, other)
	}
}

func TestAReadThatTheBackendLacksFindsTheFeatureUnused(t *testing.T) {
	lacking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "not implemented", http.StatusInternalServerError)
	}))
	defer lacking.Close()
	a := realistic(t, 1, sandbox.Options{Backend: lacking.URL, Simulate: true})
	client := cloud.Client(a.user, dynamodb.NewFromConfig)
	insights := must(client.DescribeContributorInsights(a.ctx, &dynamodb.DescribeContributorInsightsInput{TableName: new("orders")}))
	equal(t, "status", insights.ContributorInsightsStatus, tables.ContributorInsightsStatusDisabled)
	a.refused(errOf(client.DescribeTable(a.ctx, &dynamodb.DescribeTableInput{TableName: new("orders")})), "500")
}

func TestCloudControlsHandlersMeetTheLagToo(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	in := &cloudcontrol.CreateResourceInput{
		TypeName: new("AWS::StepFunctions::StateMachine"), ClientToken: new("first"), DesiredState: new(`{"RoleArn": "` + *a.role(a.user) + `"}`),
	}
	send := func() error { return errOf(a.outcome(must(a.control().CreateResource(a.ctx, in)).ProgressEvent)) }
	a.refused(send(), "InvalidRequest: Neither the global service principal")
	a.pass(time.Minute)
	a.refused(send(), "Neither the global service principal") // the token is answered as before
	in.ClientToken = new("second")
	equal(t, "with a new token", send(), nil)

	pipe, err := a.create("Pipes::Pipe", `{"RoleArn": %q, "Source": "s", "Target": "t"}`, *a.role(a.user))
	a.refused(err, "Pipe creation failed")
	equal(t, "deleting what the handler left behind", a.remove("Pipes::Pipe", pipe), nil)
}

func TestAHandlerIsDeniedWhileItsPolicyIsNew(t *testing.T) {
	stayed := 0
	for seed := range uint64(6) {
		a := realistic(t, seed, sandbox.Options{Simulate: true})
		role, api := a.role(a.seeing), cloud.Client(a.user, lambda.NewFromConfig)
		must(a.function(a.seeing, "f", role, nil))
		must(a.seeing.S3().CreateBucket(a.ctx, &s3.CreateBucketInput{Bucket: new("answers")}))
		status := func() any {
			must(api.Invoke(a.ctx, &lambda.InvokeInput{FunctionName: new("f"), Payload: []byte(`{"ResponseURL": "` + a.URL() + `/answers/a"}`)}))
			stored := must(a.user.S3().GetObject(a.ctx, &s3.GetObjectInput{Bucket: new("answers"), Key: new("a")}))
			return object("%s", must(io.ReadAll(stored.Body)))["Status"]
		}
		_, name, _ := strings.Cut(*role, "/")
		must(cloud.Client(a.user, iam.NewFromConfig).PutRolePolicy(a.ctx, &iam.PutRolePolicyInput{RoleName: &name, PolicyName: new("p"), PolicyDocument: new("{}")}))
		equal(t, "at once", status(), "FAILED")
		if a.pass(time.Minute); status() == "FAILED" {
			stayed++
			must(api.UpdateFunctionConfiguration(a.ctx, &lambda.UpdateFunctionConfigurationInput{FunctionName: new("f"), Description: new("d")}))
		}
		equal(t, "later, in a new container", status(), "SUCCESS")
	}
	if stayed == 0 || stayed == 6 {
		t.Errorf("%d of 6 warm containers stayed denied", stayed)
	}
}

func TestSomeNewQueuesAreUnseenAndADeletedOneHoldsItsName(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	api, truth := cloud.Client(a.user, sqs.NewFromConfig), cloud.Client(a.seeing, sqs.NewFromConfig)
	const queues = 20
	var urls []string
	unseen := 0
	for i := range queues {
		urls = append(urls, *must(api.CreateQueue(a.ctx, &sqs.CreateQueueInput{QueueName: new(fmt.Sprint("q", i))})).QueueUrl)
		if _, err := api.GetQueueAttributes(a.ctx, &sqs.GetQueueAttributesInput{QueueUrl: &urls[i]}); cloud.Missing(err) {
			unseen++
		}
	}
	if unseen == 0 || unseen == queues {
		t.Errorf("%d of %d new queues were unseen", unseen, queues)
	}
	equal(t, "listed", len(must(api.ListQueues(a.ctx, nil)).QueueUrls), queues-unseen)
	equal(t, "in truth", len(must(truth.ListQueues(a.ctx, nil)).QueueUrls), queues)

	a.pass(time.Second)
	must(api.DeleteQueue(a.ctx, &sqs.DeleteQueueInput{QueueUrl: &urls[1]}))
	a.pass(59 * time.Second)
	equal(t, "still listed", slices.Contains(must(api.ListQueues(a.ctx, nil)).QueueUrls, urls[1]), true)
	equal(t, "in truth", slices.Contains(must(truth.ListQueues(a.ctx, nil)).QueueUrls, urls[1]), false)
	a.refused(errOf(api.CreateQueue(a.ctx, &sqs.CreateQueueInput{QueueName: new("q1")})), "QueueDeletedRecently")
	a.pass(time.Second)
	must(api.CreateQueue(a.ctx, &sqs.CreateQueueInput{QueueName: new("q1")}))
}

func TestATableTakesTimeAndRefusesRepeats(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	api, name := cloud.Client(a.user, dynamodb.NewFromConfig), new("orders")
	create := &dynamodb.CreateTableInput{
		TableName: name, BillingMode: "PAY_PER_REQUEST", KeySchema: []tables.KeySchemaElement{{AttributeName: new("k"), KeyType: "HASH"}},
		AttributeDefinitions: []tables.AttributeDefinition{{AttributeName: new("k"), AttributeType: "S"}},
	}
	status := func() tables.TableStatus {
		return must(api.DescribeTable(a.ctx, &dynamodb.DescribeTableInput{TableName: name})).Table.TableStatus
	}
	expire := &dynamodb.UpdateTimeToLiveInput{TableName: name, TimeToLiveSpecification: &tables.TimeToLiveSpecification{AttributeName: new("t"), Enabled: new(true)}}
	equal(t, "at once", must(api.CreateTable(a.ctx, create)).TableDescription.TableStatus, "CREATING")
	a.pass(5 * time.Second)
	equal(t, "after 5 s", status(), "CREATING")
	a.refused(errOf(api.UpdateTimeToLive(a.ctx, expire)), "Table is being created")
	a.pass(7 * time.Second)
	equal(t, "after 12 s", status(), "ACTIVE")
	must(api.UpdateTimeToLive(a.ctx, expire))
	a.refused(errOf(api.UpdateTimeToLive(a.ctx, expire)), "modified multiple times")

	item := map[string]tables.AttributeValue{"k": &tables.AttributeValueMemberS{Value: "a"}}
	put := &tables.Put{TableName: name, Item: item, ConditionExpression: new("((attribute_not_exists(k)))")}
	a.refused(errOf(api.TransactWriteItems(a.ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []tables.TransactWriteItem{{Put: put}}})), "redundant parentheses")

	must(api.DeleteTable(a.ctx, &dynamodb.DeleteTableInput{TableName: name}))
	equal(t, "after the delete", status(), "DELETING")
	a.refused(errOf(api.CreateTable(a.ctx, create)), "Table already exists")
	a.pass(8 * time.Second)
	must(api.CreateTable(a.ctx, create))
}

func TestAFunctionHasOneWriterAtATime(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	api, name := cloud.Client(a.user, lambda.NewFromConfig), new("f")
	update := &lambda.UpdateFunctionConfigurationInput{FunctionName: name, Description: new("d")}
	equal(t, "at once", must(a.function(a.user, *name, a.role(a.seeing), nil)).State, "Pending")
	a.refused(errOf(api.UpdateFunctionConfiguration(a.ctx, update)), "following state: Pending")
	a.pass(2 * time.Second)
	equal(t, "the update", must(api.UpdateFunctionConfiguration(a.ctx, update)).LastUpdateStatus, "InProgress")
	a.refused(errOf(api.UpdateFunctionConfiguration(a.ctx, update)), "An update is in progress")

	permit := func() error {
		return errOf(api.AddPermission(a.ctx, &lambda.AddPermissionInput{
			FunctionName: name, StatementId: new(uuid.NewString()), Action: new("lambda:InvokeFunction"), Principal: new("sns.amazonaws.com"),
		}))
	}
	for range 3 {
		equal(t, "in turn", permit(), nil)
	}
	for round := 0; a.Refusals()["conflict"] == 0; round++ { // a busy machine may keep some rounds apart
		if a.pass(time.Second); round == 20 {
			t.Fatal("writes that were sent together never met")
		}
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() {
				if err := permit(); err != nil {
					a.refused(err, "concurrent update operation")
				}
			})
		}
		writers.Wait()
	}
}

func TestABurstIsThrottled(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	accepted := func() (n int) {
		for ; n < 100; n++ {
			in := &ssm.PutParameterInput{Name: new("/p/" + uuid.NewString()), Value: new("v"), Type: "String"}
			if _, err := cloud.Client(a.user, ssm.NewFromConfig).PutParameter(a.ctx, in); err != nil {
				equal(t, "a throttle", cloud.Throttled(err), true)
				break
			}
		}
		return n
	}
	equal(t, "at once", accepted(), 10)
	a.pass(time.Second)
	equal(t, "a second later", accepted(), 3)
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	vpc := must(a.create("EC2::VPC", `{"CidrBlock": "10.0.0.0/16"}`))
	subnet := must(a.create("EC2::Subnet", `{"VpcId": %q}`, vpc))
	attachment := must(a.create("EC2::VPCGatewayAttachment", `{"VpcId": %q, "InternetGatewayId": %q}`, vpc, must(a.create("EC2::InternetGateway", `{}`))))
	before := a.elapsed.Load()
	nat := must(a.create("EC2::NatGateway", `{"SubnetId": %q, "AllocationId": "eipalloc-1"}`, subnet))
	equal(t, "a NAT gateway takes over a minute", time.Duration(a.elapsed.Load()-before) > time.Minute, true)
	a.refused(a.remove("EC2::VPC", vpc), "has dependencies")
	a.refused(a.remove("EC2::Subnet", subnet), "has dependencies")
	a.refused(a.remove("EC2::VPCGatewayAttachment", attachment), "mapped public address")
	for _, next := range [][2]string{{"NatGateway", nat}, {"VPCGatewayAttachment", attachment}, {"Subnet", subnet}, {"VPC", vpc}} {
		equal(t, "deleting the "+next[0], a.remove("EC2::"+next[0], next[1]), nil)
	}

	roles := cloud.Client(a.user, iam.NewFromConfig)
	_, role, _ := strings.Cut(*a.role(a.seeing), "/")
	must(roles.PutRolePolicy(a.ctx, &iam.PutRolePolicyInput{RoleName: &role, PolicyName: new("p"), PolicyDocument: new("{}")}))
	a.refused(errOf(roles.DeleteRole(a.ctx, &iam.DeleteRoleInput{RoleName: &role})), "DeleteConflict")
}

func TestAPIGatewayValidates(t *testing.T) {
	a := realistic(t, 1, sandbox.Options{})
	const logging = `{"RestApiId": "a", "StageName": "s", "MethodSettings": [{"LoggingLevel": "INFO"}]}`
	a.refused(errOf(a.create("ApiGateway::Stage", logging)), "must be set in account settings")
	must(a.create("ApiGateway::Account", `{"CloudWatchRoleArn": %q}`, *a.role(a.seeing)))
	must(a.create("ApiGateway::Stage", logging))

	a.refused(errOf(cloud.Client(a.user, apigateway.NewFromConfig).UpdateStage(a.ctx, &apigateway.UpdateStageInput{
		RestApiId: new("a"), StageName: new("s"), PatchOperations: []gateway.PatchOperation{
			{Op: "replace", Path: new("/accessLogSettings/destinationArn"), Value: new("arn:aws:logs:us-east-1:123456789012:log-group:g:*")},
		},
	})), "Access log destination")
	a.refused(errOf(cloud.Client(a.user, apigatewayv2.NewFromConfig).UpdateRoute(a.ctx, &apigatewayv2.UpdateRouteInput{
		ApiId: new("a"), RouteId: new("r"), Target: new(""),
	})), "Invalid target")
}

func TestAnUpdateIsRefusedForWhatWasReadBack(t *testing.T) {
	a, typ := realistic(t, 1, sandbox.Options{}), new("AWS::WAFv2::WebACL")
	const rules = `[{"Statement": {"ByteMatchStatement": {"SearchString": "/login"}}}]`
	id := must(a.create("WAFv2::WebACL", `{"Scope": "REGIONAL", "DefaultAction": {}, "VisibilityConfig": {}, "Rules": %s}`, rules))
	read := func(s *cloud.Session) value.Object {
		out := must(cloud.Client(s, cloudcontrol.NewFromConfig).GetResource(a.ctx, &cloudcontrol.GetResourceInput{TypeName: typ, Identifier: &id}))
		return object("%s", *out.ResourceDescription.Properties)
	}
	update := func(more string) error {
		patch := `[{"op": "add", "path": "/TokenDomains", "value": ["example.com"]}` + more + `]`
		return errOf(a.outcome(must(a.control().UpdateResource(a.ctx, &cloudcontrol.UpdateResourceInput{TypeName: typ, Identifier: &id, PatchDocument: &patch})).ProgressEvent))
	}
	equal(t, "the description as read", read(a.user)["Description"], "")
	const noDescription = `, {"op": "remove", "path": "/Description"}`
	a.refused(update(""), "#/Description")
	a.refused(update(noDescription), "exactly one of SearchString and SearchStringBase64")
	equal(t, "after the refusals", read(a.seeing)["TokenDomains"], nil)
	equal(t, "with both taken out", update(noDescription+`, {"op": "add", "path": "/Rules", "value": `+rules+`}`), nil)
	equal(t, "what is stored", value.JSON(read(a.seeing)["TokenDomains"]), `["example.com"]`)
}

func TestOnMotoAFunctionLeavesAnInterfaceInItsSubnet(t *testing.T) {
	if os.Getenv("STACKRUN_MOTO") == "" {
		t.Skip("STACKRUN_MOTO is not set; `make conformance` runs this")
	}
	a := realistic(t, 1, sandbox.Options{Backend: os.Getenv("STACKRUN_MOTO")})
	api, setup, name := cloud.Client(a.user, ec2.NewFromConfig), cloud.Client(a.seeing, ec2.NewFromConfig), uuid.NewString()
	vpc := must(setup.CreateVpc(a.ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	subnet := must(setup.CreateSubnet(a.ctx, &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: new("10.0.0.0/24")})).Subnet.SubnetId
	group := must(setup.CreateSecurityGroup(a.ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: &name, Description: &name})).GroupId
	made := must(a.function(a.user, name, a.role(a.seeing), &functions.VpcConfig{SubnetIds: []string{*subnet}, SecurityGroupIds: []string{*group}}))
	equal(t, "a new function", made.State, "Pending")
	must(cloud.Client(a.user, lambda.NewFromConfig).DeleteFunction(a.ctx, &lambda.DeleteFunctionInput{FunctionName: &name}))
	interfaces := func() int {
		in := &ec2.DescribeNetworkInterfacesInput{Filters: []network.Filter{{Name: new("subnet-id"), Values: []string{*subnet}}}}
		return len(must(api.DescribeNetworkInterfaces(a.ctx, in)).NetworkInterfaces)
	}
	equal(t, "interfaces at once", interfaces(), 1)
	a.refused(errOf(api.DeleteSubnet(a.ctx, &ec2.DeleteSubnetInput{SubnetId: subnet})), "DependencyViolation")
	a.pass(22 * time.Minute)
	equal(t, "interfaces later", interfaces(), 0)
	must(api.DeleteSubnet(a.ctx, &ec2.DeleteSubnetInput{SubnetId: subnet}))
}
