package cloudcontrol_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	cc "github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudcontrol"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const (
	stream   = "AWS::Kinesis::Stream" // its name is its identifier
	vpc      = "AWS::EC2::VPC"        // AWS chooses its identifier
	database = "AWS::RDS::DBInstance"
	bucket   = "AWS::S3::Bucket"
)

var provider = cloudcontrol.New(nil)

// env is a sandbox, whose stand-in is the only Cloud Control that runs without an account.
type env struct{ *providertest.Env }

func start(t *testing.T) env {
	s, err := sandbox.Start(sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	t.Setenv("STACKRUN_MOTO", s.URL())
	return env{providertest.New(t)}
}

func (e env) create(typ, props string) *providertest.Resource {
	e.T.Helper()
	defer e.Calls()
	return e.Create(map[string]resource.Provider{typ: provider}, typ, props)
}

// models are the resources of a type that the cloud holds.
func (e env) models(typ string) (models []value.Object) {
	out, err := cloud.Client(e.Cloud, cc.NewFromConfig).ListResources(e.Ctx, &cc.ListResourcesInput{TypeName: &typ})
	e.Check(err)
	for _, d := range out.ResourceDescriptions {
		models = append(models, e.Object(*d.Properties))
	}
	return models
}

func (e env) count(typ string, want int) {
	e.T.Helper()
	if got := e.models(typ); len(got) != want {
		e.T.Errorf("the cloud holds %s, want %d", value.JSON(got), want)
	}
}

// patch updates a resource, and gives the patch that was sent, or "".
func (e env) patch(r *providertest.Resource, props string) string {
	e.T.Helper()
	e.Calls()
	e.Check(r.Update(props))
	var operations []string
	for _, call := range e.Calls() {
		document, _ := call.Input["PatchDocument"].(string)
		list, _ := e.JSON(document).([]any)
		for _, o := range list {
			operations = append(operations, fmt.Sprint(value.Get(o, "op"), " ", value.Get(o, "path"), " ", value.JSON(value.Get(o, "value"))))
		}
	}
	return strings.Join(operations, "; ")
}

// failWith ends every request with a handler's error.
func (e env) failWith(code types.HandlerErrorCode, identifier string) {
	e.Stub("GetResourceRequestStatus", &cc.GetResourceRequestStatusOutput{ProgressEvent: &types.ProgressEvent{
		OperationStatus: types.OperationStatusFailed, ErrorCode: code, Identifier: &identifier, StatusMessage: new("the handler gave up"),
	}})
}

func refusal(code, message string) error {
	return &smithy.GenericAPIError{Code: code, Message: message}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// D70
func TestASparseResultIsCompletedByARead(t *testing.T) {
	e := start(t)
	r := e.create(stream, `{"Name": "${name}", "ShardCount": "2", "RetentionPeriodHours": null}`)
	equal(t, "id", r.ID, e.Name)
	equal[any](t, "ARN", r.Attributes["Arn"], e.Expand("arn:aws:kinesis:${region}:${account}:stream/${name}"))
	equal(t, "the model", value.JSON(value.Without(e.models(stream)[0], "Arn", "WarmThroughputObject")), e.Expand(`{"Name":"${name}","ShardCount":2}`))
	e.Check(r.Delete())
	e.count(stream, 0)
	_, err := e.Do(provider.Delete, e.addressing(r))
	equal(t, "a second delete finds it missing", cloud.Missing(err), true)
}

func (e env) addressing(r *providertest.Resource) resource.Request {
	next := e.Request(r.Type, value.JSON(r.Properties))
	next.ID = r.ID
	return next
}

// D70
func TestPatchesHoldWhatChanged(t *testing.T) {
	e := start(t)
	r := e.create(stream, `{"Name": "s", "ShardCount": 1, "RetentionPeriodHours": 24}`)
	equal(t, "a change", e.patch(r, `{"Name": "s", "ShardCount": "2", "RetentionPeriodHours": 24}`), "add /ShardCount 2")
	equal(t, "a null", e.patch(r, `{"Name": "s", "ShardCount": 2, "RetentionPeriodHours": null}`), "remove /RetentionPeriodHours null")
	r.Expect(`{"ShardCount": 2, "RetentionPeriodHours": null}`)

	e.Calls()
	e.Check(r.Update(`{"Name": "s", "ShardCount": "2"}`))
	equal(t, "calls for another spelling of the same", len(e.Calls()), 0)
}

// D70
func TestWriteOnlyValuesAreSentAgainAndNeverReadBack(t *testing.T) {
	e := start(t)
	const props = `{"DBInstanceIdentifier": "db", "MasterUserPassword": "hunter22", "AllowMajorVersionUpgrade": true, "BackupRetentionPeriod": %d}`
	r := e.create(database, fmt.Sprintf(props, 1))
	equal(t, "a change", e.patch(r, fmt.Sprintf(props, 2)), `add /BackupRetentionPeriod 2; add /AllowMajorVersionUpgrade true`)
	equal(t, "no change", e.patch(r, fmt.Sprintf(props, 2)), "")

	e.Stub("GetResource", &cc.GetResourceOutput{ResourceDescription: &types.ResourceDescription{Properties: new(fmt.Sprintf(props, 2))}})
	live, err := r.Read()
	e.Check(err)
	if text := value.JSON(live.Properties) + value.JSON(live.Attributes); strings.Contains(text, "hunter22") || !strings.Contains(text, "BackupRetentionPeriod") {
		t.Errorf("a handler's echo was read as %s", text)
	}
}

// D70
func TestAWriteOnlyBlockIsSentWithoutItsCreateOnlyParts(t *testing.T) {
	e := start(t)
	const props = `{"Name": "p", "RoleArn": "r", "Source": "s", "Target": %q,
		"SourceParameters": {"DynamoDBStreamParameters": {"StartingPosition": "LATEST", "BatchSize": 5}}}`
	r := e.create("AWS::Pipes::Pipe", fmt.Sprintf(props, "a"))
	equal(t, "patch", e.patch(r, fmt.Sprintf(props, "b")), `add /Target "b"; add /SourceParameters {"DynamoDBStreamParameters":{"BatchSize":5}}`)
}

func TestAResentUpdateStartsFromWhatTheCloudHolds(t *testing.T) {
	e := start(t)
	r := e.create(stream, `{"Name": "s", "ShardCount": 1, "RetentionPeriodHours": 24}`)
	again := e.addressing(r)
	e.Check(r.Update(`{"Name": "s", "ShardCount": 5}`))
	again.Previous, again.Properties, again.Resend = again.Properties, e.Object(`{"Name": "s", "ShardCount": 1}`), true
	_, err := e.Do(provider.Update, again)
	e.Check(err)
	r.Expect(`{"ShardCount": 1, "RetentionPeriodHours": null}`)
}

// D68
func TestOneTokenMakesOneResource(t *testing.T) {
	e := start(t)
	r := e.Request(vpc, `{"CidrBlock": "10.0.0.0/16"}`)
	_, err := provider.Create(e.Ctx, r) // its answer is lost
	e.Check(err)
	r.Resumed = true
	found, err := e.Do(provider.Replay, r)
	e.Check(err)
	repeated, err := e.Do(provider.Create, r)
	e.Check(err)
	e.count(vpc, 1)
	equal[any](t, "found", found.ID, e.models(vpc)[0]["VpcId"])
	equal(t, "repeated", repeated.ID, found.ID)

	undo := r
	undo.ID = found.ID
	_, err = e.Do(provider.Delete, undo)
	e.Check(err)
	r.Attempt++
	fresh, err := e.Do(provider.Create, r)
	e.Check(err)
	e.count(vpc, 1)
	equal(t, "the next attempt is a new resource", fresh.ID != found.ID, true)
}

func TestAnExpiredTokenIsNeverSentAgain(t *testing.T) {
	e := start(t)
	e.create(stream, `{"Name": "held"}`)
	for _, c := range []struct {
		typ, props string
		generated  bool
		want       error
	}{
		{vpc, `{}`, false, resource.ErrUnconfirmed},
		{stream, `{"Name": "held"}`, false, resource.ErrUnconfirmed},
		{stream, `{"Name": "held"}`, true, nil},
		{stream, `{"Name": "free"}`, false, resource.ErrNotFound},
	} {
		r := e.Request(c.typ, c.props)
		r.Generated, r.Now = c.generated, r.Started.Add(36*time.Hour)
		if found, err := provider.Replay(e.Ctx, r); !errors.Is(err, c.want) || err == nil && found.ID != "held" {
			t.Errorf("%+v: got %+v, %v", c, found, err)
		}
	}
	equal(t, "anything was changed", slices.ContainsFunc(e.Calls(), providertest.Call.Mutates), false)
}

func TestAReplayWithOtherValuesMakesNoSecondResource(t *testing.T) {
	e := start(t)
	r := e.Request(vpc, `{"CidrBlock": "10.0.0.0/16"}`)
	_, err := provider.Create(e.Ctx, r)
	e.Check(err)
	r.Properties, r.Resumed = e.Object(`{"CidrBlock": "10.1.0.0/16"}`), true
	_, err = e.Do(provider.Replay, r)
	equal(t, "unconfirmed", errors.Is(err, resource.ErrUnconfirmed), true)
	e.count(vpc, 1)
}

// D67
func TestATakenNameIsNeverClaimed(t *testing.T) {
	e := start(t)
	e.create(stream, `{"Name": "theirs"}`)
	r := e.Request(stream, `{"Name": "theirs"}`)
	result, err := e.Do(provider.Create, r)
	if cloud.Classify(err) != cloud.Exists || result.ID != "" {
		t.Errorf("create: got %+v, %v", result, err)
	}
	if holder, err := e.Do(provider.Probe, r); err != nil || !holder.Foreign {
		t.Errorf("probe: got %+v, %v", holder, err)
	}
	if found, err := e.Do(provider.Replay, r); err != nil || !found.Foreign {
		t.Errorf("replay: got %+v, %v", found, err)
	}
}

func TestAReplayTellsAHeldNameFromATakenOne(t *testing.T) {
	e := start(t)
	e.Stub("CreateResource", &cc.CreateResourceOutput{ProgressEvent: &types.ProgressEvent{
		OperationStatus: types.OperationStatusFailed, ErrorCode: types.HandlerErrorCodeAlreadyExists,
		StatusMessage: new("You must wait 60 seconds after deleting a queue before you can create another with the same name."),
	}})
	if found, err := e.Do(provider.Replay, e.Request("AWS::SQS::Queue", `{"QueueName": "jobs"}`)); !errors.Is(err, resource.ErrNotFound) {
		t.Errorf("got %+v, %v", found, err)
	}
}

// D67
func TestAFailedCreateNamesOnlyWhatItLeftBehind(t *testing.T) {
	for _, c := range []struct {
		code           types.HandlerErrorCode
		reported, want string
	}{
		{types.HandlerErrorCodeNotStabilized, "s", "s"},
		{types.HandlerErrorCodeInvalidRequest, "s", "s"},
		{types.HandlerErrorCodeInvalidRequest, "never-made", ""},
		{types.HandlerErrorCodeAlreadyExists, "s", ""},
		{types.HandlerErrorCodeResourceConflict, "s", ""},
	} {
		e := start(t)
		e.failWith(c.code, c.reported)
		result, err := e.Do(provider.Create, e.Request(stream, `{"Name": "s"}`))
		if cloud.Code(err) != string(c.code) || result.ID != c.want {
			t.Errorf("%+v: got %q, %v", c, result.ID, err)
		}
	}
}

func TestAThrottledPollIsNoFailure(t *testing.T) {
	e := start(t)
	polls := 0
	e.Stub("GetResourceRequestStatus", func(*providertest.Env, any) any {
		if polls++; polls < 3 {
			return refusal("ThrottlingException", "Rate exceeded")
		}
		return nil
	})
	e.create(vpc, `{}`)
	equal(t, "polls", polls, 3)
	e.count(vpc, 1)
}

// R33
func TestARefusedUpdateReplacesNothing(t *testing.T) {
	for name, arrange := range map[string]func(env) string{
		"create-only": func(env) string { return `{"CidrBlock": "10.1.0.0/16"}` },
		"no handler": func(e env) string {
			e.Stub("UpdateResource", refusal("UnsupportedActionException", "no update handler"))
			return `{"CidrBlock": "10.0.0.0/16", "EnableDnsSupport": true}`
		},
		"the handler's verdict": func(e env) string {
			e.failWith(types.HandlerErrorCodeNotUpdatable, "")
			return `{"CidrBlock": "10.0.0.0/16", "EnableDnsSupport": true}`
		},
	} {
		e := start(t)
		r := e.create(vpc, `{"CidrBlock": "10.0.0.0/16"}`)
		if err := r.Update(arrange(e)); !fault.Is(err, fault.ResourceUpdateNotSupported) {
			t.Errorf("%s: got %v", name, err)
		}
		r.Expect(`{"CidrBlock": "10.0.0.0/16"}`)
		e.count(vpc, 1)
	}
}

// R11
func TestARejectedIdentifierRecommendsARecreate(t *testing.T) {
	e := start(t)
	r := e.create(vpc, `{}`)
	e.Stub("UpdateResource", refusal("ValidationException", "Identifier x is not valid for identifier [/properties/VpcId]"))
	err := r.Update(`{"EnableDnsSupport": true}`)
	if !fault.Is(err, "IDENTIFIER_REJECTED") || !strings.Contains(value.JSON(fault.List(err, "")), "--recreate-via-cc-api "+r.LogicalID) {
		t.Errorf("got %v", err)
	}
	r.Expect(`{"EnableDnsSupport": null}`)
	e.count(vpc, 1)
}

func TestAnUnknownTypeDoesNotPassForADeletedResource(t *testing.T) {
	e := start(t)
	r := e.Request("AWS::Absent::Type", `{}`)
	r.ID = "x"
	_, err := e.Do(provider.Delete, r)
	equal(t, "unsupported", fault.Is(err, "UNSUPPORTED_TYPE"), true)
}

func TestProtectionIsLiftedOnlyWhenAsked(t *testing.T) {
	for asked, want := range map[bool]string{true: "UpdateResource DeleteResource", false: "DeleteResource"} {
		e := start(t)
		r := e.create(database, `{"DBInstanceIdentifier": "db", "DeletionProtection": true}`)
		r.RemoveProtection = asked
		e.Check(r.Delete())
		var changes []string
		for _, call := range e.Calls() {
			if call.Mutates() {
				changes = append(changes, call.Operation)
			}
		}
		equal(t, "changes", strings.Join(changes, " "), want)
	}
}

func TestABucketIsEmptiedOnlyWhenAsked(t *testing.T) {
	e := start(t)
	r := e.create(bucket, `{"BucketName": "${name}", "VersioningConfiguration": {"Status": "Enabled"}}`)
	for range 2 {
		_, err := e.Cloud.S3().PutObject(e.Ctx, &s3.PutObjectInput{Bucket: &e.Name, Key: new("k"), Body: strings.NewReader("data")})
		e.Check(err)
	}
	equal(t, "a full bucket is refused", r.Delete() != nil, true)
	e.count(bucket, 1)
	r.Empty = true
	e.Check(r.Delete())
	e.count(bucket, 0)
}
