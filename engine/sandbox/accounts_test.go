package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// withTwoAccounts gives a test a sandbox, and two accounts that no other test uses. Under a test of moto, that is its backend.
func withTwoAccounts(t *testing.T, options sandbox.Options, test func(t *testing.T, s *sandbox.Sandbox, dev, prod string)) {
	if strings.HasPrefix(t.Name(), "TestOnMoto") {
		options.Backend = moto(t)
	} else {
		t.Parallel()
	}
	test(t, start(t, options), fmt.Sprint(2e11+rand.Int64N(8e11)), fmt.Sprint(2e11+rand.Int64N(8e11)))
}

func TestOnMotoAccountsAreKeptApart(t *testing.T) {
	t.Run("resources", TestEachAccountHoldsItsOwnResourcesUnderItsOwnID)
	t.Run("trust", TestOnlyWhomARoleTrustsAssumesItFromAnotherAccount)
	t.Run("sessions", TestASessionInAnotherAccountEndsWithItsTimeOrItsRole)
	t.Run("short sessions", TestSessionLifeShortensASession)
	t.Run("buckets", TestABucketHasOneOwnerAmongAllAccounts)
	t.Run("preparation", TestASimulationPreparesAnAccountThatNobodyHasChanged)
	t.Run("alarms", TestAnAlarmHasAStateAndAHistoryInItsAccountAndRegion)
	t.Run("alarms through Cloud Control", TestAlarmsMadeThroughCloudControlCanBeSet)
}

func codeOf[T any](_ T, err error) string {
	if err != nil && cloud.Code(err) == "" {
		return err.Error()
	}
	return cloud.Code(err)
}

func trusting(principal string) string {
	return `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "` + principal + `"}}]}`
}

func createRole(t *testing.T, config aws.Config, name, policy string) *iamtypes.Role {
	return must(iam.NewFromConfig(config).CreateRole(t.Context(), &iam.CreateRoleInput{
		RoleName: &name, AssumeRolePolicyDocument: &policy, MaxSessionDuration: new(int32(7200)),
		Tags: []iamtypes.Tag{{Key: new("team"), Value: new("shop")}},
	})).Role
}

// assume gives a session that is never renewed.
func assume(t *testing.T, config aws.Config, account, role string, seconds int32) (aws.Config, error) {
	out, err := sts.NewFromConfig(config).AssumeRole(t.Context(), &sts.AssumeRoleInput{
		RoleArn: new(trust.RoleARN("aws", account, role)), RoleSessionName: new("visit"), DurationSeconds: &seconds,
	})
	if err == nil {
		c := out.Credentials
		config.Credentials = credentials.NewStaticCredentialsProvider(*c.AccessKeyId, *c.SecretAccessKey, *c.SessionToken)
	}
	return config, err
}

func whoIs(t *testing.T, config aws.Config) *sts.GetCallerIdentityOutput {
	return must(sts.NewFromConfig(config).GetCallerIdentity(t.Context(), nil))
}

func buckets(config aws.Config) *s3.Client { return cloud.NewSession(config, "").S3() }

func TestEachAccountHoldsItsOwnResourcesUnderItsOwnID(t *testing.T) {
	withTwoAccounts(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		ctx := t.Context()
		for _, account := range []string{dev, prod} {
			config := s.ConfigIn(account)
			queues, control, identities := sqs.NewFromConfig(config), cloudcontrol.NewFromConfig(config), iam.NewFromConfig(config)
			equal(t, "the caller's account", *whoIs(t, config).Account, account)
			equal(t, "queues at first", len(must(queues.ListQueues(ctx, nil)).QueueUrls), 0)
			url := must(queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new("q")})).QueueUrl
			equal(t, "the queue's URL", *url, s.URL()+"/"+account+"/q")
			read := must(queues.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []sqstypes.QueueAttributeName{"All"}}))
			equal(t, "the queue's ARN", read.Attributes["QueueArn"], "arn:aws:sqs:us-east-1:"+account+":q")
			equal(t, "the role's ARN", *createRole(t, config, "r", trusting(dev)).Arn, trust.RoleARN("aws", account, "r"))

			const typ = "AWS::Scheduler::ScheduleGroup"
			equal(t, "models at first", len(must(control.ListResources(ctx, &cloudcontrol.ListResourcesInput{TypeName: new(typ)})).ResourceDescriptions), 0)
			must(control.CreateResource(ctx, &cloudcontrol.CreateResourceInput{TypeName: new(typ), DesiredState: new(`{"Name": "g"}`)}))
			model := must(control.GetResource(ctx, &cloudcontrol.GetResourceInput{TypeName: new(typ), Identifier: new("g")}))
			equal(t, "the model's ARN has the account", strings.Contains(*model.ResourceDescription.Properties, ":"+account+":"), true)

			equal(t, "aliases at first", len(must(identities.ListAccountAliases(ctx, nil)).AccountAliases), 0)
			must(identities.CreateAccountAlias(ctx, &iam.CreateAccountAliasInput{AccountAlias: new("shop-" + account)}))
			equal(t, "the alias", fmt.Sprint(must(identities.ListAccountAliases(ctx, nil)).AccountAliases), "[shop-"+account+"]")
		}
	})
}

func TestTheAccessKeyPicksTheAccount(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	s := start(t, sandbox.Options{Intercept: func(call sandbox.Call, next http.Handler) http.Handler {
		seen.Store(call.AccessKey, call.Account)
		return next
	}})
	users := iam.NewFromConfig(s.ConfigIn("333333333333"))
	must(users.CreateUser(t.Context(), &iam.CreateUserInput{UserName: new("u")}))
	issued := *must(users.CreateAccessKey(t.Context(), &iam.CreateAccessKeyInput{UserName: new("u")})).AccessKey.AccessKeyId
	for key, account := range map[string]string{
		"111111111111": "111111111111", sandbox.KeyIn("222222222222", "me"): "222222222222", issued: "333333333333",
		"test": sandbox.Account, "11111111111": sandbox.Account, "1111111111112": sandbox.Account,
	} {
		config := s.Config()
		config.Credentials = credentials.NewStaticCredentialsProvider(key, "any", "")
		equal(t, "the account of "+key, *whoIs(t, config).Account, account)
		intercepted, _ := seen.Load(key)
		equal[any](t, "Call.Account of "+key, intercepted, account)
	}
}

func TestOnlyWhomARoleTrustsAssumesItFromAnotherAccount(t *testing.T) {
	withTwoAccounts(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		runner := must(assume(t, s.ConfigIn(dev), dev, "runner", 3600)) // in its own account, the role need not exist
		for role, c := range map[string]struct{ policy, want string }{
			"by-id":         {trusting(dev), ""},
			"by-root":       {trusting("arn:aws:iam::" + dev + ":root"), ""},
			"by-role":       {trusting(trust.RoleARN("aws", dev, "team/runner")), ""},
			"other-role":    {trusting(trust.RoleARN("aws", dev, "walker")), "AccessDenied"},
			"other-account": {trusting("arn:aws:iam::" + sandbox.Account + ":root"), "AccessDenied"},
			"other-action":  {strings.Replace(trusting(dev), "AssumeRole", "TagSession", 1), "AccessDenied"},
			"a-service":     {strings.Replace(trusting("lambda.amazonaws.com"), `"AWS"`, `"Service"`, 1), "AccessDenied"},
			"denied":        {strings.Replace(trusting(dev), "}]", `}, {"Effect": "Deny", "Action": "sts:*", "Principal": "*"}]`, 1), "AccessDenied"},
		} {
			createRole(t, s.ConfigIn(prod), role, c.policy)
			equal(t, role, codeOf(assume(t, runner, prod, role, 3600)), c.want)
		}
		equal(t, "a role that does not exist", codeOf(assume(t, runner, prod, trust.DeployRole(dev), 3600)), "AccessDenied")
		equal(t, "two hours, chained", codeOf(assume(t, runner, prod, "by-id", 7200)), "ValidationError")
		equal(t, "two hours, as a user", codeOf(assume(t, s.ConfigIn(dev), prod, "by-id", 7200)), "")
		equal(t, "more than the role's longest", codeOf(assume(t, s.ConfigIn(dev), prod, "by-id", 7201)), "ValidationError")

		visitor := must(assume(t, runner, prod, "by-id", 3600))
		equal(t, "the session", *whoIs(t, visitor).Arn, "arn:aws:sts::"+prod+":assumed-role/by-id/visit")
		must(sqs.NewFromConfig(visitor).CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("q")}))
		for account, want := range map[string]int{prod: 1, dev: 0} {
			equal(t, "queues", len(must(sqs.NewFromConfig(s.ConfigIn(account)).ListQueues(t.Context(), nil)).QueueUrls), want)
		}
	})
}

func TestASessionInAnotherAccountEndsWithItsTimeOrItsRole(t *testing.T) {
	withTwoAccounts(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		ctx, admin := t.Context(), iam.NewFromConfig(s.ConfigIn(prod))
		answers := func(config aws.Config) string {
			return strings.TrimSpace(strings.Join([]string{
				codeOf(buckets(config).ListBuckets(ctx, nil)), codeOf(sts.NewFromConfig(config).GetCallerIdentity(ctx, nil)),
				codeOf(ssm.NewFromConfig(config).DescribeParameters(ctx, nil)),
			}, " "))
		}
		first := createRole(t, s.ConfigIn(prod), "r", trusting(dev))
		old, atHome := must(assume(t, s.ConfigIn(dev), prod, "r", 3600)), must(assume(t, s.ConfigIn(prod), prod, "r", 3600))
		s.ExpireSessions()
		renewed := must(assume(t, s.ConfigIn(dev), prod, "r", 3600))
		equal(t, "expired", answers(old), "ExpiredToken ExpiredToken ExpiredTokenException")
		equal(t, "renewed", answers(renewed), "")

		must(admin.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: new("r")}))
		createRole(t, s.ConfigIn(prod), "r", trusting(dev))
		equal(t, "of the deleted role", answers(renewed), "InvalidAccessKeyId InvalidClientTokenId UnrecognizedClientException")
		equal(t, "of the new role", answers(must(assume(t, s.ConfigIn(dev), prod, "r", 3600))), "")
		equal(t, "from the role's own account", answers(atHome), "")
		second := must(admin.GetRole(ctx, &iam.GetRoleInput{RoleName: new("r")})).Role
		equal(t, "the role's id is new", *second.RoleId != *first.RoleId, true)
		equal(t, "its tag", *second.Tags[0].Value, "shop")
	})
}

func TestSessionLifeShortensASession(t *testing.T) {
	withTwoAccounts(t, sandbox.Options{SessionLife: time.Nanosecond}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		role := createRole(t, s.ConfigIn(prod), "r", trusting(dev))
		out := must(sts.NewFromConfig(s.ConfigIn(dev)).AssumeRole(t.Context(), &sts.AssumeRoleInput{RoleArn: role.Arn, RoleSessionName: new("visit")}))
		equal(t, "it says that it lasts", out.Credentials.Expiration.After(time.Now()), false)
		equal(t, "its use", codeOf(buckets(must(assume(t, s.ConfigIn(dev), prod, "r", 3600))).ListBuckets(t.Context(), nil)), "ExpiredToken")
	})
}

func TestABucketHasOneOwnerAmongAllAccounts(t *testing.T) {
	withTwoAccounts(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		ctx, name, owner, other := t.Context(), new("of-"+prod), buckets(s.ConfigIn(prod)), buckets(s.ConfigIn(dev))
		read := func(client *s3.Client, expected *string) string {
			return codeOf(client.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: name, Key: new("k"), ExpectedBucketOwner: expected}))
		}
		upload := func(client *s3.Client) int {
			url := must(s3.NewPresignClient(client).PresignPutObject(ctx, &s3.PutObjectInput{Bucket: name, Key: new("k")})).URL
			answer := must(http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader("text")))))
			_ = answer.Body.Close()
			return answer.StatusCode
		}
		must(owner.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name}))
		equal(t, "a second create", codeOf(other.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name})), "BucketAlreadyExists")
		equal(t, "the other's list", len(must(other.ListBuckets(ctx, nil)).Buckets), 0)
		equal(t, "the other's presigned URL", upload(other), http.StatusForbidden)
		equal(t, "the owner's presigned URL", upload(owner), http.StatusOK)
		equal(t, "the owner expects itself", read(owner, &prod), "")
		equal(t, "the owner expects another", read(owner, &dev), "AccessDenied")
		equal(t, "the other reads", read(other, nil), "AccessDenied")
		must(other.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("of-" + dev)}))
		equal(t, "the other copies", codeOf(other.CopyObject(ctx, &s3.CopyObjectInput{Bucket: new("of-" + dev), Key: new("k"), CopySource: new(*name + "/k")})), "AccessDenied")

		must(owner.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: name, Policy: new(`{"Version": "2012-10-17", "Statement": [
			{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::` + *name + `/*", "Principal": {"AWS": ["` + dev + `"]}}]}`)}))
		equal(t, "the other, once named", read(other, &prod), "")
		equal(t, "the other expects itself", read(other, &dev), "AccessDenied")

		must(owner.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: name, Key: new("k")}))
		must(owner.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: name}))
		equal(t, "a create after the delete", codeOf(other.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name})), "")
	})
}

func TestPlaceholdersAndTheModelAreEachAccountsOwn(t *testing.T) {
	t.Parallel()
	const dev = "111111111111"
	ctx, stopped := t.Context(), time.Now()
	s := start(t, sandbox.Options{Simulate: true, Realistic: &sandbox.Realism{Now: func() time.Time { return stopped }, Trusted: []string{"me"}}})
	as := func(account, name string) aws.Config {
		config := s.Config()
		config.Credentials = credentials.NewStaticCredentialsProvider(sandbox.KeyIn(account, name), "any", "")
		return config
	}
	must(ssm.NewFromConfig(as(sandbox.Account, "me")).PutParameter(ctx, &ssm.PutParameterInput{Name: new("p"), Value: new("v"), Type: "String"}))
	must(ssm.NewFromConfig(as(dev, "me")).GetParameter(ctx, &ssm.GetParameterInput{Name: new("p"), WithDecryption: new(true)}))
	equal(t, "placeholders", fmt.Sprint(s.Placeholders()), "[SSM parameter p in account "+dev+"]")

	queue, queues := &sqs.CreateQueueInput{QueueName: new("q")}, sqs.NewFromConfig(s.ConfigIn(dev))
	url := must(queues.CreateQueue(ctx, queue)).QueueUrl
	stopped = stopped.Add(time.Minute)
	must(queues.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: url}))
	equal(t, "the name is held", strings.HasSuffix(codeOf(queues.CreateQueue(ctx, queue)), "QueueDeletedRecently"), true)
	equal(t, "in another account", codeOf(sqs.NewFromConfig(s.Config()).CreateQueue(ctx, queue)), "")
	equal(t, "for a trusted key", codeOf(sqs.NewFromConfig(as(dev, "me")).CreateQueue(ctx, queue)), "")
	equal(t, "refusals", s.Refusals()["held name"], 1)
}

func TestASimulationPreparesAnAccountThatNobodyHasChanged(t *testing.T) {
	var seen sync.Map
	withTwoAccounts(t, sandbox.Options{Simulate: true, Realistic: &sandbox.Realism{}, Intercept: func(call sandbox.Call, next http.Handler) http.Handler {
		seen.Store(call.Operation, true)
		return next
	}}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		roles := []string{trust.StateRole(sandbox.Account), trust.DeployRole(sandbox.Account)}
		equal(t, "any other role", codeOf(assume(t, s.Config(), dev, "reader", 3600)), "AccessDenied")
		equal(t, "buckets at first", len(must(buckets(s.ConfigIn(dev)).ListBuckets(t.Context(), nil)).Buckets), 0)
		var both sync.WaitGroup
		for _, role := range roles {
			both.Go(func() { equal(t, role, codeOf(assume(t, s.Config(), dev, role, 3600)), "") })
		}
		both.Wait()
		equal(t, "the state bucket", codeOf(buckets(s.ConfigIn(dev)).HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: new("stackrun-state-" + dev)})), "")
		_, intercepted := seen.Load("CreateRole")
		equal(t, "Intercept saw the preparation", intercepted, false)
		equal(t, "causes of refusals", len(s.Refusals()), 0)

		must(sqs.NewFromConfig(s.ConfigIn(prod)).CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new("q")}))
		equal(t, "an account in use", codeOf(assume(t, s.Config(), prod, roles[0], 3600)), "AccessDenied")
	})
}
