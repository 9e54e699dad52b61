package ships

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// varying is what differs between two calls of one kind: a run's id, a digest, a journal's position.
var varying = regexp.MustCompile(`[0-9a-z-]*[0-9][0-9a-zTZ-]{7,}|[0-9]+`)

// oneOfEachKind spares the simulator, which takes milliseconds for a request.
func oneOfEachKind(needs []need) []need {
	kinds := map[string]need{}
	for _, n := range needs {
		kinds[varying.ReplaceAllString(n.String(), "#")] = n
	}
	return slices.Collect(maps.Values(kinds))
}

// Each caller is also asked about the calls of all the others. There the evaluator that `make test` uses
// gives the expected verdict, so this checks that one too.
func TestOnIAMEachCallerMayMakeItsOwnCalls(t *testing.T) {
	tool(t, "iam-simulate")
	in := install(t)
	tourEverything(in)
	s := withARNs(in.template)
	sim := simulate(t, s)
	sim.addTarget(loadAccountTemplate(target, sandbox.Account))

	roles, grants := map[string]string{}, map[string][]grant{}
	for name, f := range s.functions() {
		roles[name], grants[name] = f.Role, s.grants(f.Role)
	}
	for name, id := range map[string]string{"uploader": "UploaderPolicy", "approver": "ApproverPolicy"} {
		roles[name], grants[name] = roleARN(id), all[policy](s, "AWS::IAM::ManagedPolicy")[id].grants(id)
	}
	everyones := oneOfEachKind(in.needed(names(roles)...))
	for name, role := range roles {
		own := oneOfEachKind(in.needed(name))
		if len(own) == 0 {
			t.Errorf("the tour never reached %s", name)
		}
		for _, n := range own {
			sim.expect(allowed, role, n)
		}
		for _, n := range everyones {
			sim.expect(verdict(len(missing(grants[name], []need{n})) == 0), role, n)
		}
	}

	for _, n := range oneOfEachKind(in.neededInTarget(asKeeper)) {
		sim.expect(allowed, targetsState, n)
	}
	for _, n := range oneOfEachKind(stackrunsOwn(in.neededInTarget(asDeployer, asReader))) {
		sim.expect(allowed, targetsDeploy, n)
	}

	for _, f := range s.functions() {
		for _, n := range platformNeeds(f) {
			if strings.HasPrefix(n.action, "logs:") {
				n.resource = arn("logs", "log-group:"+n.resource+":log-stream:a")
			}
			sim.expect(allowed, f.Role, n)
		}
	}
	for _, m := range s.machines() {
		for name, function := range m.DefinitionSubstitutions {
			if strings.HasSuffix(name, "Function") {
				sim.expect(allowed, m.Role, need{action: "lambda:InvokeFunction", resource: function})
			}
		}
	}
	sim.expect(allowed, s.schedule().Target.RoleArn, need{action: "states:StartExecution", resource: s.schedule().Target.Arn})
	sim.judge()
}

func TestOnIAMOnlyTheIntendedPrincipalsMayAssumeEachRole(t *testing.T) {
	s := withARNs(loadTemplate())
	sim := simulate(t, s)
	assume := func(role, session string) need { return need{"sts:AssumeRole", role, session} }
	for name, f := range s.functions() {
		changes := slices.Contains(executor, name)
		looks := changes || name == "plan" || name == "scrub"
		sim.expect(verdict(changes), f.Role, assume(roleARN("DeployRole"), "stackrun"))
		sim.expect(verdict(looks), f.Role, assume(roleARN("DeployRole"), "stackrun-read-only"))

		sim.expect(allowed, "lambda.amazonaws.com", assume(f.Role, name))
		sim.expect(denied, "states.amazonaws.com", assume(f.Role, name))
		sim.expect(excluded, roleARN("DeployRole"), assume(f.Role, name))
	}
	for _, stranger := range []string{"UploaderPolicy", "ApproverPolicy", "StateMachineRole"} {
		sim.expect(denied, roleARN(stranger), assume(roleARN("DeployRole"), "stackrun"))
	}
	sim.expect(excluded, roleARN("DeployRole"), assume(roleARN("DeployRole"), "stackrun"))
	for service, role := range map[string]string{"states.amazonaws.com": "StateMachineRole", "scheduler.amazonaws.com": "ScheduleRole"} {
		for _, account := range []string{sandbox.Account, "999999999999"} {
			sim.expect(verdict(account == sandbox.Account), service, assume(roleARN(role), "a")).Context["aws:SourceAccount"] = account
		}
	}
	sim.judge()
}

func TestOnIAMWhatMustBeDeniedIsDenied(t *testing.T) {
	s := withARNs(loadTemplate("SlackSecret", arn("secretsmanager", "secret:slack-AbCdEf")))
	sim := simulate(t, s)
	for _, n := range offLimits(s) {
		for _, role := range []string{"TriggerRole", "SlackRole", "ApproverPolicy"} {
			sim.expect(denied, roleARN(role), n)
		}
	}
	inbox, uploader := s.ref("InboxBucket.Arn"), roleARN("UploaderPolicy")
	sim.expect(allowed, uploader, need{action: "s3:PutObject", resource: inbox + "/app/BUILD.ZIP"})
	sim.expect(denied, uploader, need{action: "s3:PutObject", resource: inbox + "/app/build.tar"})
	sim.expect(denied, uploader, need{action: "s3:GetObject", resource: inbox + "/app/build.zip"})
	sim.expect(denied, uploader, need{action: "states:SendTaskSuccess", resource: "*"})
	for _, bucket := range []string{inbox, s.ref("StateBucket.Arn")} {
		inPlainHTTP := sim.expect(excluded, roleARN("DeployRole"), need{action: "s3:PutObject", resource: bucket + "/app/build.zip"})
		inPlainHTTP.Context["aws:SecureTransport"] = "false"
	}
	for rule, want := range map[string]string{s.ref("UploadRule.Arn"): allowed, arn("events", "rule/another"): denied} {
		deadLetter := need{action: "sqs:SendMessage", resource: s.ref("DeadLetterQueue.Arn")}
		sim.expect(want, "events.amazonaws.com", deadLetter).Context["aws:SourceArn"] = rule
	}
	// The vault key works only through S3.
	vault := need{"kms:Decrypt", s.ref("VaultKey.Arn"), s.ref("StateBucket.Arn") + "/stackrun/stacks/Shop/us-east-1/vault.json"}
	sim.expect(allowed, roleARN("PlanRole"), vault)
	delete(sim.expect(denied, roleARN("PlanRole"), vault).Context, "kms:ViaService")
	sim.expect(denied, roleARN("SlackRole"), vault)
	sim.judge()
}

func TestOnIAMTheDeployRoleCannotReachThePipeline(t *testing.T) {
	slack := arn("secretsmanager", "secret:slack-AbCdEf")
	s := withARNs(loadTemplate("SlackSecret", slack))
	sim, deployer, bucket := simulate(t, s), roleARN("DeployRole"), s.ref("StateBucket.Arn")
	for _, n := range []need{
		{action: "secretsmanager:GetSecretValue", resource: slack},
		{action: "s3:PutObject", resource: bucket + "/stackrun/policy/@cdkd/policy.yaml"},
		{action: "s3:PutObject", resource: bucket + "/stackrun/scratch/a"},
		{action: "s3:GetObject", resource: bucket + "/cdkd/Shop/us-east-1/state.json"},
		{action: "s3:GetObject", resource: bucket + "/stackrun/runs/a/run.json"},
		{action: "s3:PutBucketPolicy", resource: bucket},
		{action: "s3:PutObject", resource: s.ref("InboxBucket.Arn") + "/other/a.zip"},
		{action: "dynamodb:UpdateItem", resource: arn("dynamodb", "table/"+s.ref("Bucket.Value")+"-locks")},
		{action: "lambda:UpdateFunctionConfiguration", resource: s.ref("PlanFunction.Arn")},
		{action: "iam:DeleteRolePolicy", resource: deployer},
	} {
		sim.expect(excluded, deployer, n)
	}
	sim.expect(allowed, deployer, need{action: "secretsmanager:GetSecretValue", resource: arn("secretsmanager", "secret:db-AbCdEf")})
	sim.expect(allowed, deployer, need{action: "s3:GetObject", resource: bucket + "/stackrun/scratch/migrate/a.json"})
	for _, person := range []string{"UploaderPolicy", "ApproverPolicy"} {
		for _, key := range []string{"/stackrun/policy/@cdkd/policy.yaml", "/stackrun/runs/a/clicks/b.json"} {
			sim.expect(denied, roleARN(person), need{action: "s3:PutObject", resource: bucket + key})
		}
	}
	sim.judge()
}

func TestOnIAMATeamUploadsAndReadsOnlyItsOwnApp(t *testing.T) {
	s := withARNs(loadTemplate())
	sim := simulate(t, s)
	for app, want := range map[string]string{"shop": allowed, "billing": denied, "my-shop": denied, "shop-2": denied} {
		run := runid.OfUpload(time.Now(), events.Upload{Key: app + "/a.zip"})
		for _, n := range []need{
			{action: "s3:PutObject", resource: s.ref("InboxBucket.Arn") + "/" + app + "/a.zip"},
			{action: "s3:GetObject", resource: s.ref("StateBucket.Arn") + "/" + store.RunKey(run, "plans/a.json")},
		} {
			sim.expect(want, roleARN("AppUploaderPolicy"), n).Context["aws:PrincipalTag/stackrun-app"] = "shop"
		}
	}
	sim.judge()
}

// readInput is the input type of a call that only reads, as the engine's source names it.
var readInput = regexp.MustCompile(`\b([a-z0-9]+)\.((?:Get|List|Describe|Head|BatchGet|Search)\w+)Input\b`)

// iamService gives IAM's name for the services whose package in the SDK, or its import, has another.
var iamService = map[string]string{
	"bedrockagentcorecontrol": "bedrock-agentcore", "cloudcontrol": "cloudformation", "cc": "cloudformation", "cloudwatchlogs": "logs",
	"elb": "elasticloadbalancing", "emr": "elasticmapreduce", "eventbridge": "events", "sfn": "states",
}

// iamAction gives the permission for the calls that do not have one of their own name.
var iamAction = map[string]string{
	"apigateway":                          "apigateway:GET",
	"apigatewayv2":                        "apigateway:GET",
	"budgets":                             "budgets:ViewBudget",
	"s3:HeadBucket":                       "s3:ListBucket",
	"s3:HeadObject":                       "s3:GetObject",
	"s3:ListBuckets":                      "s3:ListAllMyBuckets",
	"s3:ListObjectsV2":                    "s3:ListBucket",
	"s3:ListObjectVersions":               "s3:ListBucketVersions",
	"s3:GetBucketAccelerateConfiguration": "s3:GetAccelerateConfiguration",
	"s3:GetBucketEncryption":              "s3:GetEncryptionConfiguration",
	"s3:GetBucketLifecycleConfiguration":  "s3:GetLifecycleConfiguration",
	"s3:GetObjectLockConfiguration":       "s3:GetBucketObjectLockConfiguration",
	"s3:GetPublicAccessBlock":             "s3:GetBucketPublicAccessBlock",
}

// readsInSource lists the permissions for the reads that the engine's source spells out.
func readsInSource() []string {
	actions := map[string]bool{}
	rig.Must(0, filepath.WalkDir(root+"engine/internal", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		for _, match := range readInput.FindAllStringSubmatch(string(rig.Must(os.ReadFile(file))), -1) {
			if match[2] == "GetRandomPassword" { // part of a write
				continue
			}
			service := cmp.Or(iamService[match[1]], match[1])
			action := service + ":" + match[2]
			actions[cmp.Or(iamAction[service], iamAction[action], action)] = true
		}
		return nil
	}))
	return names(actions)
}

// A failure for a new read means that the engine's read-only session policy needs it, as ReadOnlyAccess lacks it.
func TestOnIAMTheReadOnlySessionMayReadAndNotWrite(t *testing.T) {
	tool(t, "iam-simulate")
	in := install(t)
	in.carryOut(shop(), events.Request{Parameters: withPassword})
	sim := simulate(t, withARNs(in.template))
	session := in.readOnlySession()
	sim.policies["inline"] = []byte(session.Get("Policy"))
	asReader := func(want, action string) {
		q := sim.expect(want, roleARN("DeployRole"), need{action: action, resource: "*"})
		q.Session = []string{"inline", managedName(session.Get("PolicyArns.member.1.arn"))}
	}
	reads := readsInSource()
	if !slices.Contains(reads, "sqs:GetQueueAttributes") {
		t.Fatalf("the search of the source found only %v", reads)
	}
	for _, action := range reads {
		asReader(allowed, action)
	}
	for _, action := range []string{"s3:PutObject", "iam:PutRolePolicy", "lambda:InvokeFunction", "cloudformation:DeleteResource"} {
		asReader(denied, action)
		sim.expect(allowed, roleARN("DeployRole"), need{action: action, resource: "*"})
	}
	sim.judge()
}
