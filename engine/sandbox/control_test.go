package sandbox_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

func object(format string, args ...any) (o value.Object) {
	if err := value.Decode(fmt.Appendf(nil, format, args...), &o); err != nil {
		panic(err)
	}
	return o
}

// required gives each required property some value.
func required(kind *catalog.Type) value.Object {
	props := value.Object{}
	for _, key := range kind.Required {
		props[key] = "some" + key
	}
	return props
}

func TestEveryTypeThatKumoDoesNotServeHasAModelWithAllItsAttributes(t *testing.T) {
	s := start(t, sandbox.Options{})
	in, standIn := session(s), s.StandIn()
	for _, name := range catalog.Names() {
		kind := catalog.Lookup(name)
		if !slices.Contains(standIn, name) && (sdk[name] != nil || !kind.CloudControl || kind.Nested) {
			continue
		}
		m := newMade(in, cloudControl, name, required(kind))
		if _, err := m.do(m.Create, nil); err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for attribute, wantList := range kind.Attributes() {
			v, ok := kind.Attribute(m.instance(), attribute)
			_, list := v.([]any)
			top, _, _ := strings.Cut(attribute, ".")
			unreadable := slices.ContainsFunc(kind.WriteOnly, func(path []string) bool { return slices.Equal(path, []string{top}) })
			if m.Properties[top] == nil && !unreadable && (!ok || v == "" || wantList && !list) {
				t.Errorf("%s: %s is %v", name, attribute, v)
			}
		}
		if ref, _ := value.Text(value.Unhide(kind.Ref(m.instance()))); ref == "" {
			t.Errorf("%s has no Ref", name)
		}
		if err := m.destroy(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestInventedValuesHaveAWSsShapes(t *testing.T) {
	in := session(start(t, sandbox.Options{})).In("eu-west-1")
	for typ, shapes := range map[string]map[string]string{
		"AWS::EC2::VPC":                 {"VpcId": `vpc-[0-9a-f]{17}`, "DefaultSecurityGroup": `sg-[0-9a-f]{17}`, "Ipv6CidrBlocks": `\[2001:\S+/56 .*`},
		"AWS::EC2::SecurityGroup":       {"GroupId": `sg-[0-9a-f]{17}`, "VpcId": `vpc-\w+`},
		"AWS::KMS::Key":                 {"Arn": `arn:aws:kms:eu-west-1:123456789012:key/[0-9a-f-]{36}`},
		"AWS::Cognito::UserPool":        {"UserPoolId": `eu-west-1_\w{9}`},
		"AWS::ECS::TaskDefinition":      {"TaskDefinitionArn": `arn:aws:ecs:eu-west-1:123456789012:task-definition/[\w-]+:1`},
		"AWS::RDS::DBInstance":          {"Endpoint.Port": `\d+`, "Endpoint.Address": `[a-z0-9.-]+`},
		"AWS::Route53::HostedZone":      {"Id": `Z[A-Z0-9]+`},
		"AWS::CloudFront::Distribution": {"Id": `E[A-Z0-9]{13}`},
	} {
		kind := catalog.Lookup(typ)
		m := newMade(in, cloudControl, typ, required(kind))
		must(m.do(m.Create, nil))
		for name, shape := range shapes {
			if v, _ := kind.Attribute(m.instance(), name); !regexp.MustCompile("^" + shape + "$").MatchString(fmt.Sprint(v)) {
				t.Errorf("%s: %s is %v, want %s", typ, name, v, shape)
			}
		}
	}
}

func TestBothRoutesSeeOneResource(t *testing.T) {
	t.Run("kumo", func(t *testing.T) { bothRoutes(t, "") })
	t.Run("moto", func(t *testing.T) { bothRoutes(t, moto(t)) })
}

func bothRoutes(t *testing.T, backend string) {
	const trust = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}]}`
	in := session(start(t, sandbox.Options{Backend: backend}))
	role := newMade(in, sdk["AWS::IAM::Role"], "AWS::IAM::Role", object(`{"RoleName": "r%s", "AssumeRolePolicyDocument": %s}`, token(), trust))
	must(role.do(role.Create, nil))
	for _, c := range []struct {
		typ, base, key string
		values         [3]any
	}{
		{"AWS::SQS::Queue", `{}`, "DelaySeconds", [3]any{"1", "2", "3"}},
		{"AWS::SNS::Topic", `{}`, "DisplayName", [3]any{"a", "b", "c"}},
		{"AWS::IAM::Role", `{"AssumeRolePolicyDocument": ` + trust + `}`, "Description", [3]any{"a", "b", "c"}},
		{"AWS::S3::Bucket", `{}`, "VersioningConfiguration", [3]any{object(`{"Status": "Enabled"}`), object(`{"Status": "Suspended"}`), object(`{"Status": "Enabled"}`)}},
		{"AWS::Lambda::Function", fmt.Sprintf(`{"Role": %q, "Runtime": "python3.12", "Handler": "index.handler", "Code": {"ZipFile": "pass"}}`, role.Attributes["Arn"]), "Timeout", [3]any{"4", "5", "6"}},
	} {
		for first, routes := range map[string][2]resource.Provider{"sdk": {sdk[c.typ], cloudControl}, "cloud control": {cloudControl, sdk[c.typ]}} {
			t.Run(c.typ+" made by "+first, func(t *testing.T) {
				props := value.With(object("%s", c.base), "n"+token(), catalog.Lookup(c.typ).NamePath()...)
				m := newMade(in, routes[0], c.typ, value.With(props, c.values[0], c.key))
				must(m.do(m.Create, nil))
				for i, v := range c.values {
					if i > 0 {
						if err := m.update(value.With(props, v, c.key), false); err != nil {
							t.Fatal(err)
						}
					}
					m.Provider = routes[(i+1)%2]
					if got := must(m.read())[c.key]; !value.Alike(got, v) {
						t.Errorf("the other route reads %s as %v, want %v", c.key, got, v)
					}
				}
				if err := m.destroy(); err != nil {
					t.Fatal(err)
				}
				m.Provider = routes[0]
				if _, err := m.read(); !cloud.Missing(err) {
					t.Errorf("after the other route's delete: %v", err)
				}
			})
		}
	}
}

func TestSimulateMakesUpOnlyWhatTheSandboxNeverHeld(t *testing.T) {
	s, ctx := start(t, sandbox.Options{Simulate: true}), t.Context()
	in := session(s).In("ap-south-2")
	parameters, secrets := cloud.Client(in, ssm.NewFromConfig), cloud.Client(in, secretsmanager.NewFromConfig)
	lookup := &ssm.GetParameterInput{Name: new("/outside"), WithDecryption: new(false)}
	equal(t, "parameter", *must(parameters.GetParameter(ctx, lookup)).Parameter.Value, "placeholder")
	secret := must(secrets.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: new("db")}))
	equal(t, "password", object("%s", *secret.SecretString)["password"], "placeholder-password")
	equal(t, "zone", *must(cloud.Client(in, ec2.NewFromConfig).DescribeAvailabilityZones(ctx, nil)).AvailabilityZones[1].ZoneName, "ap-south-2b")

	own := newMade(in, sdk["AWS::SSM::Parameter"], "AWS::SSM::Parameter", object(`{"Name": "/outside", "Type": "String", "Value": "own"}`))
	if err := own.live(); err != nil {
		t.Fatal(err)
	}
	equal(t, "once it exists", *must(parameters.GetParameter(ctx, lookup)).Parameter.Value, "own")
	must(own.do(own.Delete, nil))
	_, err := parameters.GetParameter(ctx, lookup)
	equal(t, "once it is deleted", cloud.Code(err), "ParameterNotFound")
	equal(t, "placeholders", fmt.Sprint(s.Placeholders()), "[SSM parameter /outside secret db]")
}

func TestARegionHasOneLoggingRoleWhichEachCreateOverwrites(t *testing.T) {
	api, typ := cloudcontrol.NewFromConfig(start(t, sandbox.Options{}).Config()), new("AWS::ApiGateway::Account")
	for _, role := range []string{"first", "second"} {
		must(api.CreateResource(t.Context(), &cloudcontrol.CreateResourceInput{TypeName: typ, DesiredState: new(`{"CloudWatchRoleArn": "` + role + `"}`)}))
	}
	held := must(api.ListResources(t.Context(), &cloudcontrol.ListResourcesInput{TypeName: typ})).ResourceDescriptions
	equal(t, "how many", len(held), 1)
	equal(t, "the role", object("%s", *held[0].Properties)["CloudWatchRoleArn"], "second")
}
