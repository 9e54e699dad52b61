package ships

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/sandbox"
)

// executor has the handlers that are one executor with different kinds of step. Any of them may
// be the one that starts or ends a lane, so a permission that one uses is not idle in another.
var executor = []string{"apply", "recreate", "children", "rollback", "import"}

// A failure here means that infra/template.yaml needs a change, or that the tours lack the
// case in which a handler uses a permission.
func TestEachRoleAllowsWhatItsHandlerCallsAndNoMore(t *testing.T) {
	t.Parallel()
	in := install(t)
	tourEverything(in)

	for name, f := range in.functions {
		peers := []string{name}
		if slices.Contains(executor, name) {
			peers = executor
		}
		grants, needs := in.template.grants(f.Role), in.needed(name)
		if len(needs) == 0 {
			t.Errorf("the tour never reached %s", name)
			continue
		}
		hold(t, name, grants, append(platformNeeds(f), needs...), in.needed(peers...))
	}
	people := all[policy](in.template, "AWS::IAM::ManagedPolicy")
	for key, id := range map[string]string{"uploader": "UploaderPolicy", "approver": "ApproverPolicy"} {
		hold(t, key, people[id].grants(id), in.needed(key), nil)
	}
	for _, name := range []string{"plan", "scrub"} {
		for _, key := range []string{name, sandbox.KeyIn(target, name)} {
			if writing := in.needed(key + asDeployer); len(writing) > 0 || len(in.needed(key+asReader)) == 0 {
				t.Errorf("%s must use the deploy role, and only with the read-only session policy; without it, it called %v", key, writing)
			}
		}
	}
	holdTargetsRoles(t, in)
}

func hold(t *testing.T, who string, grants []grant, needs, ofPeers []need) {
	t.Helper()
	for _, n := range missing(grants, needs) {
		t.Errorf("%s may not %s", who, n)
	}
	for _, g := range unused(grants, slices.Concat(needs, ofPeers)) {
		t.Errorf("%s never used %s", who, g)
	}
}

func TestOnlyTheHandlersThatWorkOnResourcesCanReachTheDeployRole(t *testing.T) {
	t.Parallel()
	for _, parameters := range [][]string{nil, {"DeployPolicyArn", "", "DeployRoleArn", roleARN("Theirs")}} {
		s := loadTemplate(parameters...)
		for name, f := range s.functions() {
			grants := s.grants(f.Role)
			may := func(session string) bool {
				return len(missing(grants, []need{{"sts:AssumeRole", f.Environment.Variables["STACKRUN_DEPLOY_ROLE"], session}})) == 0
			}
			changes := slices.Contains(executor, name)
			looks := changes || name == "plan" || name == "scrub"
			if may("stackrun") != changes || may("stackrun-read-only") != looks {
				t.Errorf("%s may assume the deploy role: %t, and read-only: %t", name, may("stackrun"), may("stackrun-read-only"))
			}
			if own, created := all[role](s, "AWS::IAM::Role")["DeployRole"]; created {
				trust := own.AssumeRolePolicyDocument
				if trust.admits(f.Role, "stackrun") != changes || trust.admits(f.Role, "stackrun-read-only") != looks {
					t.Errorf("the deploy role must trust %s in full: %t, and read-only: %t", name, changes, looks)
				}
			}
		}
	}
}

// admits reports whether a trust policy lets a role of the same account in. That needs no permission of the role's own.
func (d document) admits(role, session string) bool {
	return slices.ContainsFunc(d.Statement, func(s statement) bool {
		assume := grant{"the trust policy", "sts:AssumeRole", "*", s.Condition}
		return strings.Contains(string(s.Principal), `"`+role+`"`) && assume.allows(need{"sts:AssumeRole", "*", session})
	})
}

// offLimits is what would let a caller decide what is applied, or read a secret.
func offLimits(s *sam) []need {
	bucket := "arn:aws:s3:::" + s.ref("Bucket.Value")
	return []need{
		{action: "s3:PutObject", resource: bucket + "/stackrun/runs/1/plans/2.json"},
		{action: "s3:PutObject", resource: bucket + "/stackrun/stacks/Shop/us-east-1/journal/1/00000000.json"},
		{action: "s3:PutObject", resource: bucket + "/cdkd/Shop/us-east-1/state.json"},
		{action: "s3:PutObject", resource: s.ref("InboxBucket.Arn") + "/app/cdk.out.zip"},
		{action: "s3:GetObject", resource: bucket + "/stackrun/stacks/Shop/us-east-1/vault.json"},
		{action: "lambda:InvokeFunction", resource: s.ref("ApplyFunction.Arn")},
		{"dynamodb:UpdateItem", arn("dynamodb", "table/"+s.ref("Bucket.Value")+"-locks"), "stack#cdkd/Shop/us-east-1"},
	}
}

// Outsiders reach these two, so they must not be able to make another handler act for them either.
func TestTheTriggerAndTheCallbackCannotWriteWhatIsApplied(t *testing.T) {
	t.Parallel()
	s := loadTemplate("SlackSecret", arn("secretsmanager", "secret:slack-AbCdEf"))
	for _, name := range []string{"trigger", "slack"} {
		for _, n := range offLimits(s) {
			if len(missing(s.grants(s.functions()[name].Role), []need{n})) == 0 {
				t.Errorf("%s may %s", name, n)
			}
		}
	}
}

func TestEachRolesInlinePoliciesFitIAMsLimitWithLongNames(t *testing.T) {
	t.Parallel()
	const limit = 10_240 // characters, for all of a role's together
	s := withARNs(loadTemplate("StateBucketName", strings.Repeat("b", 63), "PipelineName", strings.Repeat("p", 28),
		"AWS::Region", "ap-southeast-2", "SlackSecret", arn("secretsmanager", "secret:stackrun/slack-AbCdEf")))
	for id := range all[struct{}](s, "AWS::IAM::Role") {
		s.given[id+".Arn"] = roleARN(strings.Repeat("r", 64))
	}
	sizes := map[string]int{}
	for _, p := range all[struct {
		Roles          []string
		PolicyDocument json.RawMessage
	}](s, "AWS::IAM::Policy") {
		for _, role := range p.Roles {
			sizes[role] += len(p.PolicyDocument)
		}
	}
	for role, size := range sizes {
		if size > limit {
			t.Errorf("%s has %d characters of inline policies", role, size)
		}
	}
	t.Log(sizes)
}
