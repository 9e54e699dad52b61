package ships

import (
	"maps"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// target is an account that trusts the pipeline's.
const (
	target        = "222233334444"
	targetsState  = "arn:aws:iam::" + target + ":role/stackrun-state-" + sandbox.Account
	targetsDeploy = "arn:aws:iam::" + target + ":role/stackrun-deploy-" + sandbox.Account
)

// placed gives a copy of an app whose stacks name their accounts.
func placed(app fstest.MapFS, accountOf func(stack string) string) fstest.MapFS {
	app = maps.Clone(app)
	rig.Edit(app, "manifest.json", func(manifest value.Object) {
		for name, artifact := range manifest["artifacts"].(value.Object) {
			if environment, isStack := artifact.(value.Object)["environment"].(string); isStack {
				artifact.(value.Object)["environment"] = strings.Replace(environment, "unknown-account", accountOf(name), 1)
			}
		}
	})
	return app
}

// admitTarget prepares the target, and lets every app deploy there.
func (in *installation) admitTarget() *rig.Rig {
	policy := `{"preset": "always", "apps": [{"name": "*", "accounts": ["` + sandbox.Account + `", "` + target + `"]}]}`
	rig.Must(0, in.Engine.InstallPolicy(in.T.Context(), "policy.json", []byte(policy)))
	return in.Trust(target)
}

// twoAccounts is an app whose stack in the target comes after one in the pipeline's account.
func twoAccounts() fstest.MapFS {
	const template = `{"Resources": {` + extra + `}}`
	app := rig.App(rig.Stack{Name: "Near", Template: template}, rig.Stack{Name: "Far", Template: template, Needs: []string{"Near"}})
	return placed(app, func(stack string) string { return map[string]string{"Near": sandbox.Account, "Far": target}[stack] })
}

// tourAccounts deploys to two accounts, in waves with a bake and at once, and then takes the tours that work on stacks to the target.
func tourAccounts(in *installation) {
	there := in.admitTarget()
	baking := events.Wave{Stacks: events.List{"Far"}, Bake: "1m", Alarms: events.List{"quiet"}}
	rig.Must(cloud.Client(there.Cloud, cloudwatch.NewFromConfig).PutMetricAlarm(in.T.Context(), &cloudwatch.PutMetricAlarmInput{
		AlarmName: new("quiet"), Namespace: new("Shop"), MetricName: new("Errors"), Statistic: "Sum", Period: new(int32(60)),
		EvaluationPeriods: new(int32(1)), Threshold: new(1.0), ComparisonOperator: "GreaterThanThreshold",
	}))
	in.carryOut(twoAccounts(), events.Request{Waves: []events.Wave{{Stacks: events.List{"Near"}}, baking}})
	in.carryOut(twoAccounts(), events.Request{Command: events.Destroy})
	in.carryOut(twoAccounts(), events.Request{})
	in.carryOut(twoAccounts(), events.Request{Command: events.Destroy})

	in.site = there
	defer func() { in.site = in.Rig }()
	tourLanes(in)
	tourImport(in)
	tourExport(in)
	tourScrubs(in)
	in.carryOut(shop(), events.Request{Command: events.Destroy, PurgeEvents: true})
	tourClaims(in)
}

// neededInTarget gives what all handlers' sessions of some kinds have needed there.
func (in *installation) neededInTarget(suffixes ...string) (needs []need) {
	for name := range in.functions {
		for _, suffix := range suffixes {
			needs = append(needs, in.needed(sandbox.KeyIn(target, name+suffix))...)
		}
	}
	return needs
}

// stackrunsOwn leaves out of a deploy role's needs those that are about an app's resources.
func stackrunsOwn(needs []need) []need {
	return slices.DeleteFunc(slices.Clone(needs), func(n need) bool {
		accountWide := []string{"iam:ListAccountAliases", "ecr:GetAuthorizationToken", "s3:ListAllMyBuckets", "dynamodb:ListTables"}
		return !strings.Contains(n.resource, "stackrun-") && !slices.Contains(accountWide, n.action)
	})
}

// inlineOf gives what the inline policy of a target's role allows, and what it denies by name.
func inlineOf(id string) (allows, denies []grant) {
	for _, s := range all[role](loadAccountTemplate(target, sandbox.Account), "AWS::IAM::Role")[id].Policies[0].PolicyDocument.Statement {
		for _, action := range s.Action {
			for _, resource := range s.Resource {
				if g := (grant{id, action, resource, s.Condition}); s.Effect == "Allow" {
					allows = append(allows, g)
				} else {
					denies = append(denies, g)
				}
			}
		}
	}
	return allows, denies
}

func holdTargetsRoles(t *testing.T, in *installation) {
	t.Helper()
	allows, _ := inlineOf("StateRole")
	hold(t, "the target's state role", allows, in.neededInTarget(asKeeper), nil)
	for id, needs := range map[string][]need{"StateRole": in.neededInTarget(asKeeper), "DeployRole": in.neededInTarget(asDeployer, asReader)} {
		_, denies := inlineOf(id)
		for _, n := range needs {
			if len(missing(denies, []need{n})) == 0 {
				t.Errorf("the target's %s is denied %s", id, n)
			}
		}
	}
}

// It goes by TLS, since a bucket that is reached without gets no policy.
func TestATargetsDeployRoleAllowsStackrunsOwnCallsAndNoMore(t *testing.T) {
	t.Parallel()
	in := install(t)
	there := in.admitTarget()
	assets := "stackrun-assets-" + target + "-" + rig.Region
	rig.Must(there.Cloud.S3().DeleteBucket(t.Context(), &s3.DeleteBucketInput{Bucket: &assets})) // as in any other region
	in.secure = httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(in.URL()))))
	t.Cleanup(in.secure.Close)
	in.site = there
	in.carryOut(rig.Workload("serverless"), events.Request{})

	plain := install(t) // the sandbox's registry has no TLS
	plain.site = plain.admitTarget()
	tourImages(plain)
	tourGC(plain)

	allows, _ := inlineOf("DeployRole")
	needs := append(in.neededInTarget(asDeployer, asReader), plain.neededInTarget(asDeployer, asReader)...)
	hold(t, "the target's deploy role", allows, stackrunsOwn(needs), nil)
}

func TestAnAccountThatLeavesKeepsItsStacksForDirectRuns(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.site = in.admitTarget()
	app := rig.Resources(extra)
	in.carryOut(app, events.Request{})
	queue := in.site.Record("App", "Extra")

	rig.Must(engine.Untrust(t.Context(), configOf(in.site), sandbox.Account))
	in.Failed(in.approve(in.submit(app, events.Request{Command: events.Destroy})), "ACCOUNT_MISMATCH")
	_, exists := in.site.Live(queue)
	equal(t, "whether the queue outlasts the trust", exists, true)

	in.site.Destroy(app)
	_, exists = in.site.Live(queue)
	equal(t, "whether the queue outlasts a direct destroy", exists, false)
}

// reach says in which ways a handler works in a target.
func reach(handler string) (keepsState, looks, changes bool) {
	changes = slices.Contains(executor, handler)
	looks = changes || handler == "plan" || handler == "scrub"
	return handler != "trigger" && handler != "slack", looks, changes
}

func TestEachHandlerReachesOnlyTheRolesOfATargetThatItNeeds(t *testing.T) {
	t.Parallel()
	s := loadTemplate()
	listed := strings.Split(s.resolve(s.Outputs["TargetPrincipals"].Value).(string), ",")
	for name, f := range s.functions() {
		may := func(role, session string) bool {
			return len(missing(s.grants(f.Role), []need{{"sts:AssumeRole", role, session}})) == 0
		}
		keepsState, looks, changes := reach(name)
		equal(t, name+"'s state, read-only and full sessions",
			[]bool{may(targetsState, "stackrun"), may(targetsDeploy, "stackrun-read-only"), may(targetsDeploy, "stackrun")},
			[]bool{keepsState, looks, changes})
		equal(t, "whether the output TargetPrincipals has "+name, slices.Contains(listed, f.Role), keepsState)
		equal(t, "whether "+name+" may use another account's trust", may(trust.RoleARN("aws", target, toolsDeploy), "stackrun-read-only"), false)
	}
}
