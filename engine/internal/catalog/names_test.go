package catalog

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

const suffix = "k3x9a0b7"

func TestAMissingNameIsGenerated(t *testing.T) {
	// T27
	for _, c := range [][4]string{
		{"SQS::Queue", "Shop", `{}`, "Shop-Jobs-" + suffix},
		{"SQS::Queue", "Shop", `{"FifoQueue": "true"}`, "Shop-Jobs-" + suffix + ".fifo"},
		{"SNS::Topic", "Shop", `{"FifoTopic": true}`, "Shop-Jobs-" + suffix + ".fifo"},
		{"S3::Bucket", "Shop~Child", `{}`, "shop-child-jobs-" + suffix},
		{"SecretsManager::Secret", "my-app", `{}`, "Jobs-" + suffix},
		{"SSM::Parameter", "AwsShop", `{}`, "xAwsShop-Jobs-" + suffix},
		{"Glue::Table", "My-Shop", `{"TableInput": {}}`, "my_shop_jobs_" + suffix},
		{"SQS::Queue", "Shop", `{"QueueName": "mine"}`, ""},
		{"SQS::Queue", "Shop", `{"QueueName": "?"}`, ""},
		{"S3::Bucket", "Shop", `{"BucketNamePrefix": "mine"}`, ""},
		{"Glue::Table", "Shop", `{"TableInput": "?"}`, ""},
		{"EC2::VPC", "Shop", `{}`, ""},
	} {
		if got := of(c[0]).GenerateName(c[1], "Jobs", suffix, object(t, c[2])); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestGeneratedNamesFillButNeverPassAWSsLimits(t *testing.T) {
	// T28, except where AWS's own limit is lower: projects, alarms and parameters.
	long := strings.Repeat("Ab", 1100)
	for _, c := range []struct {
		limit int
		lower bool
		keys  string
	}{
		{32, false, "ElasticLoadBalancingV2::{LoadBalancer,TargetGroup}"},
		{40, true, "ElastiCache::CacheCluster"},
		{63, true, "S3::Bucket RDS::DB{Cluster,Instance} DocDB::DB{Cluster,Instance} Neptune::DB{Cluster,Instance}"},
		{64, false, "Lambda::{Function,LayerVersion} IAM::{Role,User,Policy} Events::Rule"},
		{80, false, "SQS::Queue StepFunctions::StateMachine"},
		{128, false, "IAM::{ManagedPolicy,Group,InstanceProfile} Kinesis::Stream Cognito::UserPool WAFv2::WebACL"},
		{150, false, "CodeBuild::Project"},
		{255, false, "DynamoDB::Table ECS::{Cluster,Service} CloudWatch::Alarm"},
		{255, true, "RDS::DBSubnetGroup DocDB::DBSubnetGroup Neptune::DBSubnetGroup ElastiCache::SubnetGroup"},
		{256, false, "SNS::Topic Events::EventBus"},
		{256, true, "ECR::Repository"},
		{512, false, "SecretsManager::Secret Logs::LogGroup"},
		{900, false, "SSM::Parameter"},
	} {
		for _, key := range types(c.keys) {
			if name := of(key).GenerateName(long, long, suffix, nil); len(name) != c.limit || (name == strings.ToLower(name)) != c.lower {
				t.Errorf("%s: %d characters in %.40s", key, len(name), name)
			}
		}
	}
}

// fitName is the narrowest grammar that any service asks for, that of RDS identifiers.
var fitName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*[-_]` + suffix + `(\.fifo)?$`)

func checkGeneratedNames(t *testing.T, stack, logicalID string) {
	t.Helper()
	for key, n := range namings {
		if n.limit == 0 {
			continue
		}
		props := value.With(value.Object{"FifoQueue": key == "SQS::Queue"}, nil, of(key).NamePath()...)
		if name := of(key).GenerateName(stack, logicalID, suffix, props); len(name) > n.limit || !fitName.MatchString(name) {
			t.Fatalf("%s of %q and %q is named %q", key, stack, logicalID, name)
		}
	}
}

func TestGeneratedNamesAreValidWhereverTheyAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		letters := make([]rune, random.IntN(90))
		for i := range letters {
			letters[i] = []rune("aZ9--~_é")[random.IntN(8)]
		}
		return string(letters)
	}
	for range 100 {
		checkGeneratedNames(t, word(), word())
	}
}

func FuzzGeneratedNames(f *testing.F) {
	f.Add("Shop", "Jobs")
	f.Add("9--é~", "")
	f.Add(strings.Repeat("a-", 64), strings.Repeat("B", 255))
	f.Fuzz(checkGeneratedNames)
}

func TestNamesCollideOnlyWithinTheirScope(t *testing.T) {
	for _, c := range []struct {
		key, a, b string
		want      bool
	}{
		{"SQS::Queue", `{"QueueName": "a"}`, `{"QueueName": "a", "FifoQueue": true}`, true},
		{"SQS::Queue", `{}`, `{}`, false},
		{"Events::Rule", `{"Name": "a"}`, `{"Name": "a", "EventBusName": "default"}`, true},
		{"Events::Rule", `{"Name": "a"}`, `{"Name": "a", "EventBusName": "bus"}`, false},
		{"Lambda::Alias", `{"Name": "a", "FunctionName": "f"}`, `{"Name": "a", "FunctionName": "arn:aws:lambda:r:1:function:f"}`, true},
		{"Cognito::UserPool", `{"UserPoolName": "a"}`, `{"UserPoolName": "a"}`, false},
		{"S3::BucketPolicy", `{"Bucket": "b"}`, `{"Bucket": "b"}`, true},
	} {
		if of(c.key).Collides(object(t, c.a), object(t, c.b)) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
