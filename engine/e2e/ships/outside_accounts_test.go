package ships

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestOnIAMOnlyTheIntendedPrincipalsMayAssumeATargetsRoles(t *testing.T) {
	s := withARNs(loadTemplate())
	pipelines := s.resolve(s.Outputs["TargetPrincipals"].Value).(string)
	administrator, stranger := roleARN("Administrator"), trust.RoleARN("aws", tools, "ApplyRole")
	for _, principals := range []string{"", pipelines, roleARN("*Role")} {
		sim := simulate(t, s)
		sim.addTarget(loadAccountTemplate(target, sandbox.Account, "TrustedPrincipals", principals))
		for _, role := range []string{administrator, stranger} {
			sim.attached[role] = []string{managedName(adminPolicy)}
		}
		assume := func(role, session string) need { return need{"sts:AssumeRole", role, session} }
		for name, f := range s.functions() {
			keepsState, looks, changes := reach(name)
			sim.expect(verdict(keepsState), f.Role, assume(targetsState, "stackrun"))
			sim.expect(verdict(looks), f.Role, assume(targetsDeploy, "stackrun-read-only"))
			sim.expect(verdict(changes), f.Role, assume(targetsDeploy, "stackrun"))
		}
		for _, role := range []string{targetsState, targetsDeploy} {
			for _, session := range []string{"stackrun", "stackrun-read-only"} {
				for _, outsider := range []string{"UploaderPolicy", "AppUploaderPolicy", "ApproverPolicy", "StateMachineRole"} {
					sim.expect(denied, roleARN(outsider), assume(role, session))
				}
				sim.expect(denied, stranger, assume(role, session))
				sim.expect(excluded, roleARN("DeployRole"), assume(role, session))
				sim.expect(excluded, targetsDeploy, assume(role, session))
				sim.expect(verdict(principals == ""), administrator, assume(role, session))
			}
		}
		sim.judge()
	}
}

func TestOnIAMATargetsRolesKeepToTheirOwnWork(t *testing.T) {
	sim := simulate(t, withARNs(loadTemplate()))
	sim.addTarget(loadAccountTemplate(target, sandbox.Account))
	bucket, table := "arn:aws:s3:::stackrun-state-"+target, arnIn(target, "dynamodb", "table/stackrun-state-"+target+"-locks")
	queue, vault := arnIn(target, "sqs", "jobs"), bucket+"/stackrun/stacks/Shop/us-east-1/@cdkd/vault.json"

	for _, n := range []need{
		{action: "s3:GetObject", resource: bucket + "/any-prefix/Shop/us-east-1/state.json"},
		{action: "s3:GetObject", resource: bucket + "/cdkd/Shop/us-east-1/deployments/a.jsonl"},
		{action: "s3:GetObjectVersion", resource: bucket + "/cdkd/Shop/us-east-1/state.json"},
		{action: "s3:GetObject", resource: vault},
		{action: "s3:PutObject", resource: bucket + "/stackrun/scratch/a"},
		{action: "s3:PutBucketPolicy", resource: bucket},
		{action: "dynamodb:UpdateItem", resource: table},
		{action: "iam:DeleteRolePolicy", resource: targetsDeploy},
		{action: "iam:UpdateAssumeRolePolicy", resource: targetsState},
		{action: "iam:TagRole", resource: targetsState},
		{action: "iam:CreateRole", resource: trust.RoleARN("aws", target, toolsDeploy)},
		{"sts:AssumeRole", trust.RoleARN("aws", tools, trust.DeployRole(target)), "stackrun"},
	} {
		sim.expect(excluded, targetsDeploy, n)
	}
	sim.expect(allowed, targetsDeploy, need{action: "sqs:DeleteQueue", resource: queue})
	sim.expect(allowed, targetsDeploy, need{action: "iam:CreateRole", resource: trust.RoleARN("aws", target, "stackrun-deploy-ci")})
	sim.expect(allowed, targetsDeploy, need{action: "s3:GetObject", resource: bucket + "/stackrun/scratch/migrate/a/b.template"})

	for _, n := range []need{
		{action: "sqs:DeleteQueue", resource: queue},
		{action: "s3:GetObject", resource: "arn:aws:s3:::customers/a"},
		{action: "s3:PutBucketPolicy", resource: bucket},
		{action: "dynamodb:DeleteTable", resource: table},
		{"dynamodb:UpdateItem", table, "run#a"},
		{action: "iam:GetRole", resource: targetsDeploy},
		{action: "iam:TagRole", resource: targetsState},
		{"sts:AssumeRole", targetsDeploy, "stackrun"},
	} {
		sim.expect(denied, targetsState, n)
	}
	sim.expect(excluded, targetsState, need{action: "s3:PutObject", resource: bucket + "/stackrun/policy/@cdkd/policy.yaml"})
	unseal := need{"kms:Decrypt", keyForS3(target), vault}
	sim.expect(allowed, targetsState, unseal)
	delete(sim.expect(denied, targetsState, unseal).Context, "kms:ViaService")
	sim.judge()
}

func TestOnIAMTheReadOnlySessionInATargetMayNotWrite(t *testing.T) {
	tool(t, "iam-simulate")
	in := install(t)
	in.site = in.admitTarget()
	in.carryOut(shop(), events.Request{Parameters: withPassword})
	session := in.readOnlySession()
	equal(t, "the role of the last read-only session", session.Get("RoleArn"), targetsDeploy)

	sim := simulate(t, withARNs(in.template))
	sim.addTarget(loadAccountTemplate(target, sandbox.Account))
	sim.policies["inline"] = []byte(session.Get("Policy"))
	for action, want := range map[string]string{
		"sqs:GetQueueAttributes": allowed, "iam:ListAccountAliases": allowed, "cloudwatch:DescribeAlarms": allowed,
		"s3:PutObject": denied, "sqs:DeleteQueue": denied, "lambda:InvokeFunction": denied, "cloudformation:DeleteResource": denied,
	} {
		n := need{action: action, resource: "*"}
		sim.expect(want, targetsDeploy, n).Session = []string{"inline", managedName(session.Get("PolicyArns.member.1.arn"))}
		sim.expect(allowed, targetsDeploy, n)
	}
	sim.judge()
}
