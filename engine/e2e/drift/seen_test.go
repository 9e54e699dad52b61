package drift

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	role = `"Role": {"Type": "AWS::IAM::Role", "Properties": {"RoleName": "worker", "AssumeRolePolicyDocument": {"Version": "2012-10-17",
		"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}}}`
	function = `"Handler": {"Type": "AWS::Lambda::Function", "Properties": {"FunctionName": "handler", "Role": {"Fn::GetAtt": ["Role", "Arn"]},
		"Runtime": "nodejs22.x", "Handler": "index.handler", "Code": {"ZipFile": "exports.handler = async () => {}"}}}`
	network = `"Vpc": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.0.0.0/16"}},
		"Web": {"Type": "AWS::EC2::SecurityGroup", "Properties": {"GroupDescription": "web", "VpcId": {"Ref": "Vpc"}}}`
	parameter = `"Flag": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "flag", "Type": "String", "Value": "on", "Tags": {"stage": "prod"}}}`
	bucket    = `"Files": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "files"}}`
	allOfS3   = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}`
)

// found lists each difference as "<resource> <path>", and each member as "<resource> <type>".
func found(d events.StackDrift) (all []string) {
	for _, row := range d.Drifted {
		for _, difference := range row.Differences {
			all = append(all, row.LogicalID+" "+difference.Path)
		}
		for _, member := range row.Members {
			all = append(all, row.LogicalID+" "+member.ResourceType)
		}
	}
	return all
}

func configure(r *rig.Rig, in lambda.UpdateFunctionConfigurationInput) {
	in.FunctionName = new("handler")
	rig.Must(cloud.Client(r.Cloud, lambda.NewFromConfig).UpdateFunctionConfiguration(r.T.Context(), &in))
}

func paste(r *rig.Rig) {
	configure(r, lambda.UpdateFunctionConfigurationInput{Environment: &lambdatypes.Environment{Variables: map[string]string{"DB": "hunter2"}}})
}

func grantAllOfS3(r *rig.Rig) {
	rig.Must(cloud.Client(r.Cloud, iam.NewFromConfig).PutRolePolicy(r.T.Context(), &iam.PutRolePolicyInput{
		RoleName: new("worker"), PolicyName: new("quick-fix"), PolicyDocument: new(allOfS3),
	}))
}

func TestAChangeByHandIsSeenStraightAfterADeploy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, found, gained string
		change              func(*rig.Rig)
	}{
		{"a timeout", "Handler Timeout", "", func(r *rig.Rig) { configure(r, lambda.UpdateFunctionConfigurationInput{Timeout: new(int32(300))}) }},
		{"a variable", "Handler Environment.Variables.DB", "", paste},
		{"an inline policy", "Role Policies.*", "s3:* on *", grantAllOfS3},
		{"a function's statement", "Handler AWS::Lambda::Permission", "lambda:InvokeFunction on arn:aws:lambda:us-east-1:123456789012:function:handler for anyone", func(r *rig.Rig) {
			rig.Must(cloud.Client(r.Cloud, lambda.NewFromConfig).AddPermission(r.T.Context(), &lambda.AddPermissionInput{
				FunctionName: new("handler"), StatementId: new("open"), Action: new("lambda:InvokeFunction"), Principal: new("*"),
			}))
		}},
		{"a lifted block", "Files PublicAccessBlockConfiguration.BlockPublicPolicy", "no longer limited by BlockPublicPolicy", func(r *rig.Rig) {
			rig.Must(r.Cloud.S3().PutPublicAccessBlock(r.T.Context(), &s3.PutPublicAccessBlockInput{
				Bucket: new("files"), PublicAccessBlockConfiguration: &s3types.PublicAccessBlockConfiguration{
					BlockPublicAcls: new(true), IgnorePublicAcls: new(true), RestrictPublicBuckets: new(true), BlockPublicPolicy: new(false),
				},
			}))
		}},
		{"a tag in a map", "Flag Tags.owner", "", func(r *rig.Rig) {
			rig.Must(cloud.Client(r.Cloud, ssm.NewFromConfig).AddTagsToResource(r.T.Context(), &ssm.AddTagsToResourceInput{
				ResourceType: "Parameter", ResourceId: new("flag"), Tags: []ssmtypes.Tag{{Key: new("owner"), Value: new("ops")}},
			}))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Succeeded(r.Direct(rig.Resources(role, function, network, parameter, bucket), events.Request{Tags: events.Pairs{"team": "a"}}))
			if d := examine(r); len(d.Drifted)+len(d.Unknown) > 0 {
				t.Fatalf("after the deploy: %s", value.JSON(d))
			}
			c.change(r)
			d := examine(r)
			if !slices.Equal(found(d), []string{c.found}) || strings.Join(d.Drifted[0].Gained, "; ") != c.gained {
				t.Errorf("got %s, want only %s, which gives %q", value.JSON(d.Drifted), c.found, c.gained)
			}
		})
	}
}

// The sandbox's EC2 takes no rules by hand.
func TestOnMotoAPortOpenedOnAGroupWithoutRulesIsSeen(t *testing.T) {
	r := rig.New(t, rig.OnMoto(t))
	r.Deploy(rig.Resources(network))
	rig.Must(cloud.Client(r.Cloud, ec2.NewFromConfig).AuthorizeSecurityGroupIngress(t.Context(), &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: &r.Record("App", "Web").PhysicalID, IpProtocol: new("tcp"), FromPort: new(int32(22)), ToPort: new(int32(22)), CidrIp: new("0.0.0.0/0"),
	}))
	d := examine(r)
	if !slices.Equal(found(d), []string{"Web SecurityGroupIngress.*"}) || !slices.Equal(d.Drifted[0].Gained, []string{"inbound tcp 22 from anywhere (0.0.0.0/0)"}) {
		t.Errorf("got %s", value.JSON(d.Drifted))
	}
}

func TestAStatementIsNotExcusedByItsNamesakeOnAnotherFunction(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	other := strings.NewReplacer(`"Handler": {`, `"Other": {`, `"handler"`, `"other"`).Replace(function)
	r.Deploy(rig.Resources(role, function, other, `"Invoke": {"Type": "AWS::Lambda::Permission", "Properties": {
		"FunctionName": {"Fn::GetAtt": ["Other", "Arn"]}, "Action": "lambda:InvokeFunction", "Principal": "s3.amazonaws.com"}}`))
	rig.Must(cloud.Client(r.Cloud, lambda.NewFromConfig).AddPermission(t.Context(), &lambda.AddPermissionInput{
		FunctionName: new("handler"), StatementId: &r.Record("App", "Invoke").PhysicalID, Action: new("lambda:InvokeFunction"), Principal: new("*"),
	}))
	if got := found(examine(r)); !slices.Equal(got, []string{"Handler AWS::Lambda::Permission"}) {
		t.Errorf("got %v", got)
	}
}

func TestDriftThatWidensAccessComesFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(role, function))
	paste(r)
	grantAllOfS3(r)
	if d := examine(r); len(d.Drifted) != 2 || d.Drifted[0].LogicalID != "Role" || d.Drifted[0].Permissions[0].Breadth != events.AllActions {
		t.Errorf("got %s", value.JSON(d))
	}
}

// G6
func TestWhatWasNotComparedIsNotInSync(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(role, `"Stream": {"Type": "AWS::Kinesis::Stream", "Properties": {"ShardCount": 1}}`))
	if d := examine(r); d.InSync != 1 || len(d.Partial) != 1 || d.Partial[0].NotCompared[0].Why != events.BlindUndeclared {
		t.Errorf("got %s", value.JSON(d))
	}
	r.Succeeded(r.Direct(nil, events.Request{Command: events.StateRefreshObserved}))
	if d := examine(r); d.InSync != 2 {
		t.Errorf("with a baseline: %s", value.JSON(d))
	}
}

// G4
func TestAPastedValueIsNeverShownAndStoredOnlyInTheVault(t *testing.T) {
	t.Parallel()
	for _, request := range []events.Request{
		{Command: events.StateRefreshObserved}, {Command: events.Drift, Accept: true}, {Command: events.Drift, Revert: true},
	} {
		r := rig.New(t)
		r.Deploy(rig.Resources(role, function))
		paste(r)
		if shown := value.JSON([]any{examine(r), r.Succeeded(r.Direct(nil, request))}); strings.Contains(shown, "hunter2") {
			t.Errorf("it shows in %s", shown)
		}
		for _, key := range rig.Must(r.Store.List(t.Context(), "", "")) {
			isVault := strings.HasSuffix(key, "/vault.json")
			if !isVault && strings.Contains(string(rig.Must(r.Store.Get(t.Context(), key)).Data), "hunter2") {
				t.Errorf("after %s, %s holds it", value.JSON(request), key)
			}
		}
		if left := found(examine(r)); len(left) > 0 {
			t.Errorf("after %s, there is drift in %v", value.JSON(request), left)
		}
	}
}

func TestWhatAStackThatWasNotSelectedDeclaresIsNoDrift(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	template := func(resources ...string) string { return `{"Resources": {` + strings.Join(resources, ",") + `}}` }
	own := rig.Stack{Name: "App", Template: template(role, function)}
	other := rig.Stack{Name: "Grants", Needs: []string{"App"}, Template: template(
		`"Read": {"Type": "AWS::IAM::Policy", "Properties": {"PolicyName": "read", "Roles": ["worker"], "PolicyDocument": `+allOfS3+`}}`,
		`"Invoke": {"Type": "AWS::Lambda::Permission", "Properties": {"FunctionName": "handler", "Action": "lambda:InvokeFunction", "Principal": "s3.amazonaws.com"}}`,
	)}
	unrelated := rig.Stack{Name: "Unrelated", Template: template(queue)}
	var reads atomic.Int64
	var denied atomic.Bool
	r.Intercept(func(_ sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.Contains(request.URL.Path, "/Unrelated/") && strings.HasSuffix(request.URL.Path, "state.json") {
				if reads.Add(1); denied.Load() {
					w.WriteHeader(http.StatusForbidden)
					_, _ = fmt.Fprint(w, `<Error><Code>AccessDenied</Code></Error>`)
					return
				}
			}
			next.ServeHTTP(w, request)
		})
	})
	examineOwn := func() events.StackDrift {
		reads.Store(0)
		return rig.Must(r.Engine.Drift(t.Context(), events.Request{Stacks: []string{"App"}}))[0]
	}

	r.Succeeded(r.Direct(rig.App(own, unrelated), events.Request{All: true}))
	if d := examineOwn(); len(d.Drifted) > 0 || reads.Load() > 0 {
		t.Errorf("with nothing to account for, another stack was read %d times, and drift is %v", reads.Load(), found(d))
	}
	r.Succeeded(r.Direct(rig.App(own, other, unrelated), events.Request{All: true}))
	if d := examineOwn(); len(d.Drifted) > 0 || d.InSync != 1 || reads.Load() != 1 {
		t.Errorf("another stack was read %d times, and drift is %s", reads.Load(), value.JSON(d))
	}
	grantAllOfS3(r)
	if d := examineOwn(); !slices.Equal(found(d), []string{"Role Policies.*"}) || !strings.Contains(value.JSON(d), "quick-fix") {
		t.Errorf("got %s, want only the policy that nobody declares", value.JSON(d))
	}
	denied.Store(true)
	if d := examineOwn(); len(d.Drifted) > 0 || d.InSync > 0 || !strings.Contains(value.JSON(d.Partial), string(events.BlindOwnerUnknown)) {
		t.Errorf("without the other stacks' state: %s", value.JSON(d))
	}
}
