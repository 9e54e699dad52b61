package catalog

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

func of(key string) *Type { return Lookup("AWS::" + key) }

// object reads JSON in which "?" stands for an unknown value. "" is nil.
func object(t testing.TB, text string) (o value.Object) {
	t.Helper()
	if text == "" {
		return nil
	}
	if err := value.Decode([]byte(text), &o); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value.MapObject(o, func(leaf any) any {
		if leaf == "?" {
			return value.Unknown{}
		}
		return leaf
	})
}

func TestEveryBundledTypeLoads(t *testing.T) {
	for _, name := range Names() {
		if kind := Lookup(name); !kind.Known || kind.CloudControl && len(kind.Identifier) == 0 {
			t.Errorf("%s: known %v, identifier %v", name, kind.Known, kind.Identifier)
		}
	}
	for name, want := range map[string][3]bool{
		"AWS::SQS::Queue": {true, true, false}, "AWS::IAM::Policy": {true, false, false}, "Custom::Thing": {true, false, true},
		"AWS::CloudFormation::CustomResource": {true, false, true}, "AWS::SQS::Queu": {}, "SQS::Queue": {}, "": {},
	} {
		if kind := Lookup(name); [3]bool{kind.Known, kind.CloudControl, kind.Custom} != want {
			t.Errorf("%q: known %v, Cloud Control %v, custom %v", name, kind.Known, kind.CloudControl, kind.Custom)
		}
	}
}

func keys[V any](table map[string]V) []string { return slices.Collect(maps.Keys(table)) }

func TestTheTablesNameOnlyRealTypes(t *testing.T) {
	all := slices.Concat(keys(namings), keys(otherNames), keys(reservedPrefixes), keys(scopes), keys(slots), keys(idForms),
		keys(refIsRecorded), keys(refIsComputed), keys(rules), keys(conditions), keys(defaults), keys(movesWith), keys(children),
		keys(deletedAfter), keys(snapshots), keys(protections), keys(emptyingTags), keys(sentOnce), keys(accessProperties),
		keys(secretAttributes), storedAsRef, refIsLastPart, refIsFirstPart, refIsID, neverUpdated, alwaysStateful, sdkOnly,
		optsOut, returns, needNoRouting, routing, securityTypes)
	for _, list := range deletedAfter {
		all = append(all, types(list)...)
	}
	// These stand for AWS's own instances, which can only be imported, and have no schema.
	managed := types("BedrockAgentCore::{Browser,CodeInterpreter}")
	for _, key := range all {
		if !of(key).Known && !slices.Contains(managed, key) {
			t.Errorf("%s is not a type", key)
		}
	}
}

func TestTheTablesNameOnlyRealProperties(t *testing.T) {
	check := func(kind *Type, paths ...string) {
		for _, dotted := range paths {
			if path := strings.Split(dotted, "."); !kind.writable(path[0]) || kind.shape().at(path).alternatives == nil {
				t.Errorf("%s has no property %s", kind.Name, dotted)
			}
		}
	}
	for _, name := range Names() {
		kind := Lookup(name)
		key := kind.key
		check(kind, slices.Concat(otherNames[key], scopes[key], slots[key], sentOnce[key], accessProperties[key], keys(rules[key]), keys(defaults[key]))...)
		if kind.naming.path != "" {
			check(kind, kind.naming.path)
		}
		if p, ok := protections[key]; ok {
			check(kind, strings.Join(p.path, "."))
		}
		for attribute, causes := range movesWith[key] {
			if check(kind, causes...); !kind.HasAttribute(attribute) {
				t.Errorf("%s has no attribute %s", name, attribute)
			}
		}
		for _, c := range kind.Children {
			check(Lookup(c.Type), c.Property)
		}
	}
}

func TestALiveSchemaReplacesTheBundledOne(t *testing.T) {
	live, err := of("SQS::Queue").WithSchema([]byte(`{"typeName": "AWS::SQS::Queue",
		"properties": {"Newer": {}, "FifoQueue": {}}, "createOnlyProperties": ["/properties/Newer"]}`))
	if err != nil {
		t.Fatal(err)
	}
	after := object(t, `{"Newer": 1, "FifoQueue": true}`)
	if got, bundled := live.Replaces(nil, after), of("SQS::Queue").Replaces(nil, after); len(got) != 2 || len(bundled) != 1 {
		t.Errorf("replaced by %v, and in the bundle by %v", got, bundled)
	}
	if _, err := of("SNS::Topic").WithSchema(of("SQS::Queue").Schema()); err == nil {
		t.Error("another type's schema is accepted")
	}
}

func TestOnlyDeclaredAttributesExist(t *testing.T) {
	// D11
	for attribute, want := range map[string]bool{
		"SQS::Queue Arn": true, "SQS::Queue QueueName": true, "SQS::Queue arn": false, "SQS::Queue Nope": false,
		"RDS::DBInstance Endpoint.Address": true, "RDS::DBInstance Endpoint.Nope": false,
		"CloudFormation::Stack Outputs.A.B": true, "CloudFormation::Stack Arn": false, "CloudFormation::CustomResource Any": true,
	} {
		if key, name, _ := strings.Cut(attribute, " "); of(key).HasAttribute(name) != want {
			t.Errorf("%s: want %v", attribute, want)
		}
	}
}

func TestAnAttributeIsNeverThePhysicalIDByDefault(t *testing.T) {
	// D11
	for _, c := range [][6]string{
		{"SQS::Queue", "url", "", `{"Arn": "arn"}`, "Arn", `"arn"`},
		{"SQS::Queue", "url", "", "", "Arn", "null"},
		{"SQS::Queue", "url", "", "", "QueueUrl", `"url"`},
		{"SQS::Queue", "url", `{"QueueName": "jobs"}`, "", "QueueName", `"jobs"`},
		{"RDS::DBInstance", "db", "", `{"Endpoint": {"Port": "5432"}}`, "Endpoint.Port", `"5432"`},
		{"RDS::DBInstance", "db", "", `{"Endpoint.Port": "5432"}`, "Endpoint.Port", `"5432"`},
		{"ApiGateway::Resource", "api|res", "", "", "ResourceId", `"res"`},
		{"ApiGatewayV2::Route", "route", `{"ApiId": "api"}`, "", "RouteId", `"route"`},
		{"CloudFormation::CustomResource", "id", `{"Size": 1}`, "", "Size", "null"},
	} {
		got, ok := of(c[0]).Attribute(Instance{c[1], object(t, c[2]), object(t, c[3])}, c[4])
		if value.JSON(got) != c[5] || ok != (got != nil) {
			t.Errorf("%q: got %v, %v", c, got, ok)
		}
	}
}

func TestStackTagsTakeEachTypesShapeAndYieldToItsOwn(t *testing.T) {
	// D5
	for _, c := range [][3]string{
		{"SQS::Queue", `{}`, `{"Tags":[{"Key":"a","Value":"stack"}]}`},
		{"SQS::Queue", `{"Tags":[{"Key":"a","Value":"own"}]}`, `{"Tags":[{"Key":"a","Value":"own"}]}`},
		{"SSM::Parameter", `{"Tags":{"b":"own"}}`, `{"Tags":{"a":"stack","b":"own"}}`},
		{"Cognito::UserPool", `{}`, `{"UserPoolTags":{"a":"stack"}}`},
		{"Route53::HostedZone", `{}`, `{"HostedZoneTags":[{"Key":"a","Value":"stack"}]}`},
		{"AutoScaling::AutoScalingGroup", `{}`, `{"Tags":[{"Key":"a","PropagateAtLaunch":true,"Value":"stack"}]}`},
		{"SQS::QueuePolicy", `{}`, `{}`},
	} {
		if got := value.JSON(of(c[0]).WithTags(object(t, c[1]), map[string]string{"a": "stack"})); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestAStackTagNeverReplacesAResource(t *testing.T) {
	for _, name := range Names() {
		kind := Lookup(name)
		if causes := kind.Replaces(nil, kind.WithTags(nil, map[string]string{"a": "b"})); len(causes) > 0 {
			t.Errorf("%s is replaced by %v", name, causes)
		}
	}
}

func TestLooseValuesTakeTheSchemasTypes(t *testing.T) {
	// D66
	got := of("SQS::Queue").Coerce(object(t, `{"DelaySeconds": "05", "FifoQueue": "False", "QueueName": 12, "KmsMasterKeyId": null,
		"MaximumMessageSize": 1024.0, "MessageRetentionPeriod": "60.5", "VisibilityTimeout": "soon", "Tags": [{"Key": "on", "Value": true}, null]}`))
	if want := `{"DelaySeconds":5,"FifoQueue":false,"MaximumMessageSize":1024,"MessageRetentionPeriod":60.5,"QueueName":"12","Tags":[{"Key":"on","Value":"true"}],"VisibilityTimeout":"soon"}`; value.JSON(got) != want {
		t.Errorf("got %s", value.JSON(got))
	}
}

func TestReplacementRulesOutrankTheSchema(t *testing.T) {
	// D31
	attribute := func(name, kind string) string {
		return `{"AttributeDefinitions": [{"AttributeName": "` + name + `", "AttributeType": "` + kind + `"}]}`
	}
	for _, c := range [][4]string{
		{"SQS::Queue", `{"QueueName": "a"}`, `{"QueueName": "b", "DelaySeconds": 1}`, "QueueName"},
		{"SQS::Queue", `{"QueueName": "a"}`, `{"QueueName": "?"}`, "QueueName"},
		{"SQS::Queue", `{}`, `{"FifoQueue": "false"}`, ""},
		{"SQS::Queue", `{}`, `{"FifoQueue": true}`, "FifoQueue"},
		{"CodeCommit::Repository", `{"RepositoryName": "a"}`, `{"RepositoryName": "b"}`, ""},
		{"Lambda::LayerVersion", `{}`, `{"Description": "b"}`, "Description"},
		{"Lambda::Function", `{}`, `{"DurableConfig": {}}`, "DurableConfig"},
		{"Lambda::Function", `{"DurableConfig": {}}`, `{"DurableConfig": {"ExecutionTimeout": 1}}`, ""},
		{"DynamoDB::Table", attribute("id", "S"), attribute("id", "N"), "AttributeDefinitions"},
		{"DynamoDB::Table", attribute("id", "S"), attribute("other", "N"), ""},
		{"Events::Rule", `{}`, `{"EventBusName": "arn:aws:events:r:1:event-bus/default"}`, ""},
		{"Events::Rule", `{}`, `{"EventBusName": "bus"}`, "EventBusName"},
		{"Budgets::Budget", `{"Budget": {"BudgetName": "a"}}`, `{"Budget": {"BudgetName": "b"}}`, "Budget"},
		{"Budgets::Budget", `{"Budget": {"BudgetName": "a"}}`, `{"Budget": {"BudgetName": "a", "TimeUnit": "DAILY"}}`, ""},
		{"StepFunctions::StateMachine", `{}`, `{"StateMachineType": "EXPRESS"}`, "StateMachineType"},
	} {
		if got := strings.Join(of(c[0]).Replaces(object(t, c[1]), object(t, c[2])), " "); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestOnlyWaitsForRoutingAreDropped(t *testing.T) {
	// D26
	for pair, want := range map[string]bool{
		"IAM::Role EC2::Route": true, "IAM::Policy EC2::Route": true, "Lambda::Function EC2::SubnetRouteTableAssociation": true,
		"Lambda::Url EC2::Route": true, "EC2::SecurityGroup EC2::Route": true, "Lambda::EventSourceMapping EC2::Route": false,
		"Lambda::Function EC2::NatGateway": false, "EC2::Instance EC2::Route": false, "CloudFormation::CustomResource EC2::Route": false,
	} {
		if from, to, _ := strings.Cut(pair, " "); of(from).IgnoresDependsOn(of(to)) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestPoliciesAndFunctionsSayWhereTheirRolesAre(t *testing.T) {
	// D25
	for key, want := range map[string][2]string{
		"IAM::Policy": {"Roles", ""}, "IAM::ManagedPolicy": {"Roles", ""}, "IAM::RolePolicy": {"RoleName", ""},
		"Lambda::Function": {"", "Role"}, "IAM::InstanceProfile": {},
	} {
		if got := [2]string{of(key).AttachesToRoles(), of(key).RoleProperty()}; got != want {
			t.Errorf("%s: got %q", key, got)
		}
	}
}

func TestADeleteWaitsForWhatCouldBlockIt(t *testing.T) {
	// D27
	for _, c := range []struct {
		self, other, properties string
		want                    bool
	}{
		{"EC2::VPC", "EC2::Subnet", "", true},
		{"EC2::Subnet", "EC2::VPC", "", false},
		{"EC2::Subnet", "Lambda::Function", `{"VpcConfig": {}}`, true},
		{"EC2::Subnet", "Lambda::Function", "", false},
		{"CloudWatch::Alarm", "CloudWatch::CompositeAlarm", `{"AlarmRule": "OK(x) AND ALARM(\"arn:aws:cloudwatch:r:1:alarm:cpu\")"}`, true},
		{"CloudWatch::Alarm", "CloudWatch::CompositeAlarm", `{"AlarmRule": "ALARM(cpu-high)"}`, false},
	} {
		if of(c.self).DeleteWaitsFor(Instance{ID: "cpu"}, of(c.other), Instance{Properties: object(t, c.properties)}) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestAccessChangesAndCredentialsAreRecognized(t *testing.T) {
	for change, want := range map[string]bool{
		"IAM::Role Description": true, "SQS::QueuePolicy Queues": true, "EC2::SecurityGroupIngress CidrIp": true, "KMS::Key KeyPolicy": true,
		"Lambda::Function Role": true, "Lambda::Function Timeout": false, "SQS::Queue RedrivePolicy": false,
	} {
		if key, property, _ := strings.Cut(change, " "); of(key).SecuritySensitive([]string{property}) != want {
			t.Errorf("%s: want sensitive %v", change, want)
		}
	}
	for attribute, want := range map[string]bool{
		"IAM::AccessKey SecretAccessKey": true, "Cognito::UserPoolClient ClientSecret": true, "AppSync::ApiKey ApiKey": true,
		"IAM::AccessKey Id": false, "RDS::DBInstance ManageMasterUserPassword": false,
	} {
		if key, name, _ := strings.Cut(attribute, " "); of(key).SecretAttribute(name) != want {
			t.Errorf("%s: want secret %v", attribute, want)
		}
	}
}

// BenchmarkStartUp is what a process pays for the catalog: the bundle's index, then each type that it uses.
func BenchmarkStartUp(b *testing.B) {
	b.Run("index", func(b *testing.B) {
		for b.Loop() {
			indexBundle()
		}
	})
	for _, key := range []string{"SQS::Queue", "Lambda::Function", "S3::Bucket"} {
		b.Run(key, func(b *testing.B) {
			for b.Loop() {
				build("AWS::" + key)
			}
		})
	}
}
