package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const region = "us-east-1"

func object(text string) value.Object {
	var o value.Object
	if text == "" {
		return nil
	}
	if err := value.Decode([]byte(text), &o); err != nil {
		panic(fmt.Sprintf("%v in %s", err, text))
	}
	return value.MapObject(o, func(leaf any) any {
		if text, _ := leaf.(string); strings.HasPrefix(text, "hidden:") {
			return value.Hide(text[len("hidden:"):])
		}
		return leaf
	})
}

// record is another resource of the account.
type record struct{ typ, id, props string }

func claimsOf(records ...record) func(...string) (bool, error) {
	var all []string
	for _, r := range records {
		all = append(all, catalog.Lookup(r.typ).Claims(region, catalog.Instance{ID: r.id, Properties: object(r.props)})...)
	}
	return func(keys ...string) (bool, error) {
		return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(all, key) }), nil
	}
}

type row struct {
	name, typ, sent, live string
	baseline              string
	cloudControl          bool
	others                []record
	differs, skipped      string // paths, with spaces between
	actual                string // if set, with its secrets masked
}

func (r row) input() Input {
	return Input{
		Type: catalog.Lookup("AWS::" + r.typ), Region: region, ID: "it", Sent: object(r.sent), Baseline: object(r.baseline),
		Live: resource.Result{Properties: object(r.live)}, SDK: !r.cloudControl, WholeBaseline: r.cloudControl, Claimed: claimsOf(r.others...),
	}
}

func summary(result Result) (differs, skipped string) {
	var paths, blind []string
	for _, d := range result.Differences {
		paths = append(paths, strings.Join(d.Path, "."))
	}
	for _, n := range result.NotCompared {
		blind = append(blind, n.Path+":"+string(n.Why))
	}
	return strings.Join(paths, " "), strings.Join(blind, " ")
}

func check(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			in := r.input()
			result := Resource(in)
			if differs, skipped := summary(result); differs != r.differs || skipped != r.skipped {
				t.Errorf("differs in %q and skips %q, want %q and %q", differs, skipped, r.differs, r.skipped)
			}
			if r.actual != "" && value.JSON(result.Actual) != value.JSON(object(r.actual)) {
				t.Errorf("the actual properties are %s, want %s", value.JSON(result.Actual), r.actual)
			}
			if shown := value.JSON([]any{result, Baseline(in)}); strings.Contains(shown, "hunter2") {
				t.Errorf("a secret shows in %s", shown)
			}
			accepted, observed := in, in
			accepted.Sent, accepted.Baseline, observed.Baseline = result.Actual, nil, Baseline(in)
			if len(value.Keys(in.Sent, result.Actual)) > len(result.Actual) { // no baseline excuses that a whole property is gone
				observed = accepted
			}
			for name, after := range map[string]Input{"its actual properties": accepted, "a new baseline": observed} {
				if differs, _ := summary(Resource(after)); differs != "" {
					t.Errorf("beside %s, it still differs in %s", name, differs)
				}
			}
		})
	}
}

func trust(statements string) string {
	return `{"AssumeRolePolicyDocument": {"Statement": ` + statements + `}}`
}

func TestSpellingIsNoDrift(t *testing.T) {
	check(t, []row{
		{name: "a number as text", typ: "SQS::Queue", sent: `{"DelaySeconds": "5"}`, live: `{"DelaySeconds": 5.0}`},
		{name: "a boolean as text", typ: "SQS::Queue", sent: `{"FifoQueue": "True"}`, live: `{"FifoQueue": true}`},
		{name: "off and absent", typ: "SQS::Queue", sent: `{"FifoQueue": false}`, live: `{"DelaySeconds": 0, "Tags": []}`},
		{name: "a document as text", typ: "SQS::Queue", sent: `{"RedrivePolicy": {"maxReceiveCount": "3"}}`,
			live: `{"RedrivePolicy": "{\"maxReceiveCount\": 3}"}`},
		{name: "tags as a map", typ: "SSM::Parameter", sent: `{"Tags": {"b": "2", "a": 1}}`,
			live: `{"Tags": [{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}]}`},
		{name: "added tags", typ: "SQS::Queue", sent: `{}`, live: `{"Tags": [{"Key": "aws:cloudformation:stack-name", "Value": "x"},
			{"Key": "stackrun:create", "Value": "x"}, {"Key": "aws-cdk:cr-owned:1", "Value": "true"}]}`},
		{name: "the order of a set", typ: "IAM::Role", sent: `{"ManagedPolicyArns": ["a", "b", "a"]}`, live: `{"ManagedPolicyArns": ["b", "a"]}`},
		{name: "read-only values", typ: "SQS::Queue", sent: `{}`, live: `{"Arn": "arn"}`},
		{name: "write-only values", typ: "Lambda::Function", sent: `{"Code": {"S3Key": "k"}}`, live: `{}`, skipped: "Code.S3Key:write-only"},
		{name: "a policy's lists", typ: "IAM::Role",
			sent: trust(`{"Effect": "Allow", "Action": ["sts:TagSession", "STS:AssumeRole"], "Principal": {"AWS": ["123456789012"]}}`),
			live: trust(`[{"Sid": "", "Effect": "Allow", "Action": ["sts:AssumeRole", "sts:TagSession"], "Principal": {"AWS": "arn:aws:iam::123456789012:root"}}]`)},
		{name: "anyone, and conditions", typ: "IAM::Role",
			sent: trust(`[{"Effect": "Deny", "Principal": "*", "Condition": {"Bool": {"aws:SecureTransport": false}}}]`),
			live: trust(`[{"Effect": "Deny", "Principal": {"AWS": "*"}, "Condition": {"Bool": {"AWS:securetransport": ["false"]}}}]`)},
		{name: "a canonical user", typ: "S3::BucketPolicy", skipped: "PolicyDocument.Statement.*.Principal:unread",
			sent: `{"PolicyDocument": {"Statement": [{"Effect": "Allow", "Principal": {"CanonicalUser": "abc"}}]}}`,
			live: `{"PolicyDocument": {"Version": "2008-10-17", "Id": "x", "Statement": [{"Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::cloudfront:user/E1"}}]}}`},
	})
}

func TestChangesAreFoundByTheirPath(t *testing.T) {
	const allow = `{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}`
	check(t, []row{
		{name: "a value", typ: "SQS::Queue", sent: `{"DelaySeconds": 5}`, live: `{"DelaySeconds": 0}`, differs: "DelaySeconds"},
		{name: "a setting that was removed", typ: "SQS::Queue", sent: `{"DelaySeconds": 5}`, live: `{}`, differs: "DelaySeconds", actual: `{}`},
		{name: "an undeclared setting", typ: "SQS::Queue", sent: `{}`, live: `{"DelaySeconds": 9}`, differs: "DelaySeconds"},
		{name: "a variable that is off", typ: "Lambda::Function", sent: `{}`, live: `{"Environment": {"Variables": {"SAFE": "false"}}}`,
			differs: "Environment.Variables.SAFE"},
		{name: "texts that only look alike", typ: "Lambda::Function", sent: `{"Description": "1.10"}`, live: `{"Description": "1.1"}`, differs: "Description"},
		{name: "the order of layers", typ: "Lambda::Function", sent: `{"Layers": ["a", "b"]}`, live: `{"Layers": ["b", "a"]}`, differs: "Layers.* Layers.*"},
		{name: "tags keep the template's shape", typ: "SSM::Parameter", sent: `{"Tags": {"a": "1", "b": "2"}}`,
			live:    `{"Tags": [{"Key": "a", "Value": "3"}, {"Key": "c", "Value": ""}, {"Key": "aws:x", "Value": "y"}]}`,
			differs: "Tags.a Tags.b Tags.c", actual: `{"Tags": {"a": "3", "c": ""}}`},
		{name: "the first tag takes the schema's shape", typ: "SSM::Parameter", sent: `{}`, live: `{"Tags": [{"Key": "a", "Value": "1"}]}`,
			differs: "Tags.a", actual: `{"Tags": {"a": "1"}}`},
		{name: "tags that were accepted in the wrong shape", typ: "SSM::Parameter", sent: `{"Tags": [{"Key": "a", "Value": "1"}]}`,
			live: `{"Tags": [{"Key": "a", "Value": "1"}]}`, actual: `{"Tags": {"a": "1"}}`},
		{name: "a statement", typ: "IAM::Role", sent: trust(allow), live: trust(`[` + allow + `, {"Effect": "Allow", "Principal": "*"}]`),
			differs: "AssumeRolePolicyDocument.Statement.*"},
		{name: "a canonical user that became anyone", typ: "IAM::Role", sent: trust(`{"Effect": "Allow", "Principal": {"CanonicalUser": "abc"}}`),
			live: trust(`{"Effect": "Allow", "Principal": "*"}`), differs: "AssumeRolePolicyDocument.Statement.* AssumeRolePolicyDocument.Statement.*"},
		{name: "a rule on a group without any", typ: "EC2::SecurityGroup", sent: `{}`, differs: "SecurityGroupIngress.*",
			live: `{"SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}]}`},
		{name: "a document stays a text", typ: "SNS::Subscription", sent: `{"RedrivePolicy": "{\"a\": 1}"}`, live: `{"RedrivePolicy": {"a": 2}}`,
			differs: "RedrivePolicy.a", actual: `{"RedrivePolicy": "{\"a\":2}"}`},
	})
}

func TestWhatAnotherRecordStandsForIsNoDrift(t *testing.T) {
	policy := func(name string) string {
		return `{"PolicyName": "` + name + `", "PolicyDocument": {"Statement": {"Effect": "Allow", "Action": "s3:*"}}}`
	}
	scales := func(id, dimension string) []record {
		return []record{{"AWS::ApplicationAutoScaling::ScalableTarget", "t", `{"ResourceId": "` + id + `", "ScalableDimension": "` + dimension + `"}`}}
	}
	indexes := func(a, b string) string {
		return `{"GlobalSecondaryIndexes": [{"IndexName": "a", "ProvisionedThroughput": {"ReadCapacityUnits": ` + a + `}},
			{"IndexName": "b", "ProvisionedThroughput": {"ReadCapacityUnits": ` + b + `}}]}`
	}
	const ssh = `"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "10.0.0.0/8"`
	restricts := []record{{"Custom::VpcRestrictDefaultSG", "r", `{"DefaultSecurityGroupId": "it"}`}}
	check(t, []row{
		{name: "an inline policy", typ: "IAM::Role", sent: `{}`, live: `{"Policies": [` + policy("Theirs") + `,` + policy("Rogue") + `]}`,
			others:  []record{{"AWS::IAM::Policy", "p", `{"PolicyName": "theirs", "Roles": ["it"]}`}, {"AWS::IAM::Policy", "q", `{"PolicyName": "Rogue", "Roles": ["other"]}`}},
			differs: "Policies.*", actual: `{"Policies": [` + policy("Rogue") + `]}`},
		{name: "a rule", typ: "EC2::SecurityGroup", sent: `{}`, live: `{"SecurityGroupIngress": [{` + ssh + `}]}`,
			others: []record{{"AWS::EC2::SecurityGroupIngress", "sgr-1", `{"GroupId": "it", ` + ssh + `}`}}},
		{name: "notifications", typ: "S3::Bucket", sent: `{}`, live: `{"NotificationConfiguration": {"EventBridgeConfiguration": {"EventBridgeEnabled": true}}}`,
			others:  []record{{"Custom::S3BucketNotifications", "n", `{"BucketName": "it"}`}},
			skipped: "NotificationConfiguration.EventBridgeConfiguration.EventBridgeEnabled:managed"},
		{name: "retention", typ: "Logs::LogGroup", sent: `{}`, live: `{"RetentionInDays": 7}`,
			others: []record{{"Custom::LogRetention", "n", `{"LogGroupName": "it"}`}}, skipped: "RetentionInDays:managed"},
		{name: "another group's retention", typ: "Logs::LogGroup", sent: `{}`, live: `{"RetentionInDays": 7}`,
			others: []record{{"Custom::LogRetention", "n", `{"LogGroupName": "other"}`}}, differs: "RetentionInDays"},
		{name: "a restricted group's rule", typ: "EC2::SecurityGroup", sent: `{"SecurityGroupIngress": [{` + ssh + `}]}`, live: `{}`,
			others: restricts, skipped: "SecurityGroupIngress.*:managed"},
		{name: "a new rule on a restricted group", typ: "EC2::SecurityGroup", sent: `{}`, live: `{"SecurityGroupIngress": [{` + ssh + `}]}`,
			others: restricts, differs: "SecurityGroupIngress.*"},
		{name: "the logging role that another stack set", typ: "ApiGateway::Account", sent: `{"CloudWatchRoleArn": "a"}`, live: `{"CloudWatchRoleArn": "b"}`,
			others: []record{{"AWS::ApiGateway::Account", "x", `{"CloudWatchRoleArn": "b"}`}}, skipped: "CloudWatchRoleArn:managed"},
		{name: "a logging role that none set", typ: "ApiGateway::Account", sent: `{"CloudWatchRoleArn": "a"}`, live: `{"CloudWatchRoleArn": "c"}`,
			others: []record{{"AWS::ApiGateway::Account", "x", `{"CloudWatchRoleArn": "b"}`}}, differs: "CloudWatchRoleArn"},
		{name: "one scaled index of two", typ: "DynamoDB::Table", sent: indexes("1", "1"), live: indexes("5", "6"),
			others: scales("table/it/index/a", "dynamodb:index:ReadCapacityUnits"), actual: indexes("1", "6"),
			differs: "GlobalSecondaryIndexes.*.ProvisionedThroughput.ReadCapacityUnits", skipped: "GlobalSecondaryIndexes.*.ProvisionedThroughput.ReadCapacityUnits:managed"},
		{name: "a scaled service", typ: "ECS::Service", cloudControl: true, sent: `{"Cluster": "arn:aws:ecs:r:1:cluster/c", "DesiredCount": 1}`,
			live: `{"Cluster": "c", "DesiredCount": 4}`, others: scales("service/c/it", "ecs:service:DesiredCount"), skipped: ":undeclared DesiredCount:managed"},
		{name: "a service that nothing scales", typ: "ECS::Service", cloudControl: true, sent: `{"DesiredCount": 1}`, live: `{"DesiredCount": 4}`,
			differs: "DesiredCount", skipped: ":undeclared"},
	})
}

func TestBaselines(t *testing.T) {
	check(t, []row{
		{name: "without one, only what is declared", typ: "Kinesis::Stream", cloudControl: true, sent: `{"ShardCount": 1}`,
			live: `{"ShardCount": 1, "RetentionPeriodHours": 48}`, skipped: ":undeclared"},
		{name: "and what left the schema's default", typ: "RDS::DBCluster", cloudControl: true, sent: `{}`, skipped: ":undeclared",
			live: `{"BackupRetentionPeriod": 7}`, differs: "BackupRetentionPeriod"},
		{name: "but not what is at it", typ: "RDS::DBCluster", cloudControl: true, sent: `{}`, skipped: ":undeclared", live: `{"BackupRetentionPeriod": 1}`},
		{name: "and tags", typ: "Kinesis::Stream", cloudControl: true, sent: `{}`, live: `{"Tags": [{"Key": "a", "Value": "1"}]}`,
			differs: "Tags.a", skipped: ":undeclared"},
		{name: "items that AWS fills in", typ: "ECS::TaskDefinition", cloudControl: true, skipped: ":undeclared",
			sent: `{"ContainerDefinitions": [{"Name": "a", "Image": "x"}, {"Name": "b", "Image": "x"}]}`,
			live: `{"ContainerDefinitions": [{"Name": "b", "Image": "x", "Essential": true}, {"Name": "a", "Image": "x", "Essential": true}]}`},
		{name: "a setting that left it", typ: "Kinesis::Stream", cloudControl: true, sent: `{}`, baseline: `{"RetentionPeriodHours": 24}`,
			live: `{"RetentionPeriodHours": 48}`, differs: "RetentionPeriodHours"},
		{name: "a setting that it lacks", typ: "Kinesis::Stream", cloudControl: true, sent: `{}`, baseline: `{}`,
			live: `{"RetentionPeriodHours": 48}`, differs: "RetentionPeriodHours"},
		{name: "an accepted value", typ: "SQS::Queue", sent: `{"DelaySeconds": 5}`, baseline: `{"DelaySeconds": 9}`, live: `{"DelaySeconds": 9}`},
		{name: "back at the template's value", typ: "Kinesis::Stream", cloudControl: true, sent: `{"ShardCount": 1}`,
			baseline: `{"ShardCount": 2}`, live: `{"ShardCount": 1}`},
		{name: "in the wrong shape", typ: "SSM::Parameter", sent: `{"Tags": {"a": "1"}}`, baseline: `{"Tags": [{"Key": "a", "Value": "2"}]}`,
			live: `{"Tags": [{"Key": "a", "Value": "2"}, {"Key": "b", "Value": "3"}]}`, differs: "Tags.b", actual: `{"Tags": {"a": "2", "b": "3"}}`},
		{name: "with what another tool read", typ: "SQS::Queue", sent: `{}`, baseline: `{"Other": "x"}`, live: `{}`},
		{name: "with a policy that a later deploy removed", typ: "IAM::Role", cloudControl: true, sent: `{}`,
			baseline: `{"ManagedPolicyArns": ["arn:aws:iam::1:policy/p"]}`, live: `{}`},
	})
}

func TestNoSecretIsShown(t *testing.T) {
	variables := func(text string) string { return `{"Environment": {"Variables": {` + text + `}}}` }
	const reference = `"{{resolve:secretsmanager:db}}"`
	check(t, []row{
		{name: "pasted into a new variable", typ: "Lambda::Function", sent: `{}`, live: variables(`"X": "hunter2"`),
			differs: "Environment.Variables.X", actual: variables(`"X": "***"`)},
		{name: "pasted as JSON", typ: "Lambda::Function", sent: `{}`, live: variables(`"X": "{\"hunter2\": 1}"`), differs: "Environment.Variables.X"},
		{name: "pasted over a plain one", typ: "Lambda::Function", sent: variables(`"X": "a"`), live: variables(`"X": "hunter2"`), differs: "Environment.Variables.X"},
		{name: "pasted over a reference", typ: "Lambda::Function", sent: variables(`"X": ` + reference), live: variables(`"X": "hunter2", "Y": "1"`),
			differs: "Environment.Variables.Y", skipped: "Environment.Variables.X:secret"},
		{name: "a reference that is as it was", typ: "Lambda::Function", sent: variables(`"X": ` + reference), live: variables(`"X": ` + reference)},
		{name: "a reference that was removed", typ: "Lambda::Function", sent: variables(`"X": ` + reference), live: `{}`, differs: "Environment.Variables.X"},
		{name: "pasted over a NoEcho value", typ: "Lambda::Function", sent: `{"Description": "hidden:a"}`, live: `{"Description": "hunter2"}`, differs: "Description"},
		{name: "a parameter's value", typ: "SSM::Parameter", sent: `{"Value": "a"}`, live: `{"Value": "hunter2"}`, differs: "Value"},
		{name: "in an address", typ: "SNS::Topic", sent: `{}`, differs: "Subscription.*",
			live: `{"Subscription": [{"Protocol": "https", "Endpoint": "https://example.com/hook/hunter2"}]}`},
		{name: "in a tag that is named like one", typ: "SQS::Queue", sent: `{}`, live: `{"Tags": [{"Key": "db-password", "Value": "hunter2"}]}`, differs: "Tags.db-password"},
		{name: "rotated in a condition", typ: "IAM::Role", skipped: "AssumeRolePolicyDocument.Statement.*.Condition:secret",
			sent: trust(`{"Effect": "Allow", "Condition": {"StringEquals": {"k": ` + reference + `}}}`),
			live: trust(`{"Effect": "Allow", "Condition": {"StringEquals": {"k": "hunter2"}}}`)},
		{name: "in a statement that was changed", typ: "IAM::Role", differs: "AssumeRolePolicyDocument.Statement.* AssumeRolePolicyDocument.Statement.*",
			sent: trust(`{"Effect": "Deny", "Condition": {"StringEquals": {"k": ` + reference + `}}}`),
			live: trust(`{"Effect": "Allow", "Condition": {"StringLike": {"other": "hunter2"}}}`)},
		{name: "in an older tool's baseline", typ: "Lambda::Function", sent: `{"Description": ` + reference + `}`,
			baseline: `{"Description": "hunter2"}`, live: `{"Description": "hunter2"}`, skipped: "Description:secret"},
	})
}

func TestMembers(t *testing.T) {
	member := func(typ, id, props string) resource.Member {
		return resource.Member{Type: typ, ID: id, Properties: object(props)}
	}
	const recordSet = "AWS::Route53::RecordSet"
	in := row{typ: "Route53::HostedZone", sent: `{"Name": "example.com"}`, live: `{"Name": "example.com"}`, others: []record{
		{recordSet, "a", `{"HostedZoneName": "example.com.", "Name": "A.example.com", "Type": "A"}`},
		{"AWS::Route53::RecordSetGroup", "g", `{"HostedZoneId": "it", "RecordSets": [{"Name": "b.example.com", "Type": "A"}]}`},
	}}.input()
	in.Live.Members = []resource.Member{
		member(recordSet, "1", `{"HostedZoneId": "it", "Name": "a.example.com.", "Type": "A"}`),
		member(recordSet, "2", `{"HostedZoneId": "it", "Name": "b.example.com.", "Type": "A"}`),
		member(recordSet, "3", `{"HostedZoneId": "it", "Name": "_x.example.com.", "Type": "CNAME", "ResourceRecords": ["_y.acm-validations.aws."]}`),
		member(recordSet, "4", `{"HostedZoneId": "it", "Name": "c.example.com.", "Type": "A"}`),
	}
	if got := Resource(in).Members; len(got) != 1 || got[0].ID != "4" {
		t.Errorf("the undeclared members are %v, want only the fourth", got)
	}
	in.Ignores = func(path []string) bool { return path[0] == recordSet }
	if got := Resource(in); got.Drifted() || !slices.Equal(got.Ignored, []string{recordSet}) {
		t.Errorf("with the type ignored: %+v", got)
	}
	in.Claimed = func(...string) (bool, error) { return false, errors.New("denied") }
	if _, skipped := summary(Resource(in)); Resource(in).Drifted() || skipped != recordSet+":owner-unknown" {
		t.Errorf("without the other stacks' state: %+v", Resource(in))
	}
}

func TestOthersAreNotAskedWithoutNeed(t *testing.T) {
	const props = `{"ManagedPolicyArns": ["a"], "Description": "%s"}`
	in := row{typ: "IAM::Role", sent: fmt.Sprintf(props, "old"), live: fmt.Sprintf(props, "new")}.input()
	in.Claimed = func(...string) (bool, error) {
		t.Error("it asked")
		return false, nil
	}
	Baseline(in)
	in.Ignores = func(path []string) bool { return path[0] == "Description" }
	if got := Resource(in); got.Drifted() || len(got.Ignored) != 1 || got.Actual["Description"] != "old" {
		t.Errorf("got %+v", got)
	}
}

func TestAnUndeclaredValueThatAWSAnsweredToTheDeployIsNoDrift(t *testing.T) {
	in := row{typ: "SQS::Queue", sent: `{}`, live: `{"KmsMasterKeyId": "chosen"}`}.input()
	for answered, want := range map[string]string{"chosen": "", "another": "KmsMasterKeyId"} {
		in.Attributes = value.Object{"KmsMasterKeyId": answered}
		if differs, _ := summary(Resource(in)); differs != want {
			t.Errorf("with the attribute %q, it differs in %q, want %q", answered, differs, want)
		}
	}
}
