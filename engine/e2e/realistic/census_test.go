package realistic

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// census counts what the cloud holds by listing it, so that it also finds what state never knew of.
type census struct {
	*rig.Rig
	mu       sync.Mutex
	types    map[string]bool // those that Cloud Control was asked to create
	regions  map[string]bool
	accounts map[string]bool
}

func newCensus(r *rig.Rig) *census {
	c := &census{Rig: r, types: map[string]bool{}, regions: map[string]bool{rig.Region: true}, accounts: map[string]bool{r.Account: true}}
	r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		var in struct{ TypeName string }
		if call.Operation == "CreateResource" && json.Unmarshal(call.Body, &in) == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.types[in.TypeName] = true
		}
		return next
	})
	return c
}

// include has it look where a run's stacks are, from now on.
func (c *census) include(run *events.Run) {
	for _, stack := range run.Stacks {
		c.regions[stack.Region], c.accounts[cmp.Or(stack.Account, c.Account)] = true, true
	}
}

// countIn gives the number of an account's resources of each type, without stackrun's own.
func (c *census) countIn(account *rig.Rig) map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, counts := c.T.Context(), map[string]int{}
	for region := range c.regions {
		s := account.Cloud.In(region)
		here := listed(ctx, s)
		for typ := range c.types {
			if _, known := here[typ]; !known {
				out := rig.Must(cloud.Client(s, cloudcontrol.NewFromConfig).ListResources(ctx, &cloudcontrol.ListResourcesInput{TypeName: &typ}))
				here[typ] = len(out.ResourceDescriptions)
			}
		}
		for typ, n := range here {
			if !global.MatchString(typ) || region == rig.Region {
				counts[typ] += n
			}
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}

var global = regexp.MustCompile(`^AWS::(IAM::|Route53::|CloudFront::|S3::Bucket$)`)

// listed counts the types that the emulator itself holds. Their parts and policies go with them.
func listed(ctx context.Context, s *cloud.Session) map[string]int {
	functions := cloud.Client(s, lambda.NewFromConfig)
	counts := map[string]int{
		"AWS::ApiGatewayV2::Api":          len(rig.Must(cloud.Client(s, apigatewayv2.NewFromConfig).GetApis(ctx, nil)).Items),
		"AWS::Events::Rule":               len(rig.Must(cloud.Client(s, eventbridge.NewFromConfig).ListRules(ctx, nil)).Rules),
		"AWS::IAM::Role":                  0,
		"AWS::Lambda::EventSourceMapping": len(rig.Must(functions.ListEventSourceMappings(ctx, nil)).EventSourceMappings),
		"AWS::Lambda::Function":           len(rig.Must(functions.ListFunctions(ctx, nil)).Functions),
		"AWS::Logs::LogGroup":             len(rig.Must(cloud.Client(s, cloudwatchlogs.NewFromConfig).DescribeLogGroups(ctx, nil)).LogGroups),
		"AWS::SNS::Topic":                 len(rig.Must(cloud.Client(s, sns.NewFromConfig).ListTopics(ctx, nil)).Topics),
		"AWS::SQS::Queue":                 len(rig.Must(cloud.Client(s, sqs.NewFromConfig).ListQueues(ctx, nil)).QueueUrls),
		"AWS::SSM::Parameter":             len(rig.Must(cloud.Client(s, ssm.NewFromConfig).DescribeParameters(ctx, nil)).Parameters),
		"AWS::SecretsManager::Secret":     len(rig.Must(cloud.Client(s, secretsmanager.NewFromConfig).ListSecrets(ctx, nil)).SecretList),
		"AWS::DynamoDB::Table":            0,
		"AWS::S3::Bucket":                 0,
	}
	for _, role := range rig.Must(cloud.Client(s, iam.NewFromConfig).ListRoles(ctx, nil)).Roles {
		if !trust.IsRole(*role.RoleName) {
			counts["AWS::IAM::Role"]++
		}
	}
	for _, table := range rig.Must(cloud.Client(s, dynamodb.NewFromConfig).ListTables(ctx, nil)).TableNames {
		if !bookkeeping.MatchString(table) {
			counts["AWS::DynamoDB::Table"]++
		}
	}
	for _, bucket := range rig.Must(s.S3().ListBuckets(ctx, nil)).Buckets {
		if !bookkeeping.MatchString(*bucket.Name) {
			counts["AWS::S3::Bucket"]++
		}
	}
	return counts
}

// bookkeeping matches the names of stackrun's state, lock table, inbox and asset buckets.
var bookkeeping = regexp.MustCompile(`^(stackrun-|cdkd-|cdk-hnb659fds-)`)
