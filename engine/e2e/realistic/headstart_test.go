package realistic

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// granting has a new table, a policy that names it, and a parameter that waits for the policy alone.
func granting(policyAttributes ...string) []string {
	return []string{
		scene.Table("id"), scene.Role("Role"), scene.Parameter("User", `"x"`, scene.After("Policy")),
		scene.Resource("Policy", "IAM::Policy", `"PolicyName": "read", "Roles": [`+scene.Ref("Role")+`], "PolicyDocument":
			{"Statement": [{"Effect": "Allow", "Action": "dynamodb:GetItem", "Resource": `+scene.Att("Table", "Arn")+`}]}`, policyAttributes...),
	}
}

func operationOf(run *events.Run, logicalID string) events.Operation {
	return run.Operations[slices.IndexFunc(run.Operations, func(op events.Operation) bool { return op.LogicalID == logicalID })]
}

func TestANewPolicySpreadsWhileTheTableThatItNamesIsCreated(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]runner{"directly": directly, "by upload": byUpload} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t, rig.Realistic(1))
			deployed := s.Succeeded(run(s.Rig, rig.Resources(granting()...), events.Request{}))
			tableReady := operationOf(deployed, "Table").Ended
			if lead := tableReady.Sub(operationOf(deployed, "Policy").Ended); lead < time.Second {
				t.Errorf("the policy was written only %s before the table was ready", lead)
			}
			if operationOf(deployed, "User").Started.Before(tableReady) {
				t.Error("what depends on the policy did not wait for the table")
			}
			if held := s.Holds("Policy", "PolicyDocument"); !strings.Contains(held, ":table/"+s.Of("Table").PhysicalID+`"`) {
				t.Errorf("the policy is %s", held)
			}
		})
	}
}

func TestAPolicyWaitsForATableThatItsDependsOnLists(t *testing.T) {
	s := scene.New(t, rig.Realistic(1))
	run := s.Up(granting(scene.After("Table"))...)
	if operationOf(run, "Policy").Started.Before(operationOf(run, "Table").Ended) {
		t.Error("the policy did not wait")
	}
}

func TestATableThatFailsAfterItsPolicyIsWrittenLeavesNeither(t *testing.T) {
	s := scene.New(t, rig.Realistic(1))
	resources := granting()
	resources[0] = strings.Replace(resources[0], `"BillingMode"`, `"TimeToLiveSpecification": {"Enabled": true, "AttributeName": "t"}, "BillingMode"`, 1)
	s.Deny("", scene.Match("UpdateTimeToLive"))
	run := s.Try(events.Request{}, resources...)
	s.Failed(run, "RESOURCE_FAILED")
	scene.Is(s, "the policy's create", operationOf(run, "Policy").Outcome, events.Done)
	scene.Is(s, "errors", len(run.Errors), 1)
	for _, role := range rig.Must(cloud.Client(s.Cloud, iam.NewFromConfig).ListRoles(t.Context(), nil)).Roles {
		if strings.HasPrefix(*role.RoleName, "App") {
			t.Errorf("the role %s is left", *role.RoleName)
		}
	}
	for _, table := range rig.Must(cloud.Client(s.Cloud, dynamodb.NewFromConfig).ListTables(t.Context(), nil)).TableNames {
		if strings.HasPrefix(table, "App") {
			t.Errorf("the table %s is left", table)
		}
	}
}

func TestNobodyIsAskedWhetherANewRoleHasThePolicysName(t *testing.T) {
	s := scene.New(t)
	s.Up(granting()...)
	scene.Is(s, "a look for the policy", slices.ContainsFunc(s.Calls(), scene.Match("GetRolePolicy")), false)
	s.Truthful()
}

func TestARoleThatIAMDoesNotShowYetIsFinishedWithoutAnotherTrustPolicy(t *testing.T) {
	s := scene.New(t)
	var attaches atomic.Int32
	s.Deny("NoSuchEntity", func(c sandbox.Call) bool { return c.Operation == "AttachRolePolicy" && attaches.Add(1) <= 2 })
	const managed = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	s.Up(scene.Role("Role", `"ManagedPolicyArns": ["`+managed+`"]`))
	scene.Is(s, "the trust policy was written again", slices.ContainsFunc(s.Calls(), scene.Match("UpdateAssumeRolePolicy")), false)
	scene.Is(s, "the role's policies", s.Holds("Role", "ManagedPolicyArns"), `["`+managed+`"]`)
}
