package policy

import (
	"os"
	"testing"

	"github.com/stackrun/stackrun/events"
)

func parsed(t *testing.T, text string) Policy {
	t.Helper()
	p, err := Parse("policy.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// planOf is a plan of one row in a stack, with findings about it.
func planOf(stack, resourceType string, change events.ChangeType, kinds ...events.PlanFindingKind) *events.Plan {
	row := events.Change{LogicalID: "It", ResourceType: resourceType, ChangeType: change}
	p := &events.Plan{Stacks: []events.StackPlan{{Stack: stack, Changes: []events.Change{row}}}}
	for _, kind := range kinds {
		finding := events.PlanFinding{Kind: kind, Stack: stack, Resource: "It"}
		if kind == events.RunsCommand || kind == events.MayReplaceResource {
			finding = events.PlanFinding{Kind: kind}
		}
		p.AddFinding(finding)
	}
	return p
}

func TestTheFirstRuleDecidesEachFindingAndTheStrictestThePlan(t *testing.T) {
	const queue, table = "AWS::SQS::Queue", "AWS::DynamoDB::Table"
	example, err := os.ReadFile("../../../examples/policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	keepTables := "{preset: never, rules: [{types: 'AWS::DynamoDB::*', findings: [deletes-resource, replaces-resource], then: deny}]}"
	for name, c := range map[string]struct {
		policy string
		plan   *events.Plan
		want   events.Effect
	}{
		"the default, a create":     {"{}", planOf("A", queue, events.Create), events.Allow},
		"the default, a delete":     {"{}", planOf("A", queue, events.Delete, events.DeletesResource), events.Ask},
		"the default, housekeeping": {"{}", planOf("A", queue, events.Delete, events.Housekeeping), events.Allow},
		"the default, a later kind": {"{}", planOf("A", queue, events.Update, "does-something-new"), events.Ask},
		"the default, a command":    {"{}", planOf("A", queue, events.Update, events.RunsCommand), events.Ask},
		"always, only outputs":      {"preset: always", &events.Plan{Stacks: []events.StackPlan{{Stack: "A"}}}, events.Ask},
		"never":                     {"preset: never", planOf("A", queue, events.Delete, events.DeletesResource), events.Allow},
		"Dev deletes":               {string(example), planOf("Dev-A", queue, events.Delete, events.DeletesResource), events.Allow},
		"Dev opens a port":          {string(example), planOf("Dev-A", queue, events.Create, events.OpensToWorld), events.Deny},
		"Prod creates":              {string(example), planOf("Prod-A", queue, events.Create), events.Ask},
		"nested in Dev":             {string(example), planOf("Dev-A~Kid", queue, events.Delete, events.DeletesResource), events.Allow},
		"a table goes":              {keepTables, planOf("A", table, events.Delete, events.DeletesResource), events.Deny},
		"a table is updated":        {keepTables, planOf("A", table, events.Update), events.Allow},
		"a table under --replace":   {keepTables, planOf("A", table, events.Update, events.MayReplaceResource), events.Deny},
		"a queue goes":              {keepTables, planOf("A", queue, events.Delete, events.DeletesResource), events.Allow},
		"this app":                  {"rules: [{apps: sh*, then: deny}]", planOf("A", queue, events.Create), events.Deny},
		"another app":               {"rules: [{apps: shopping, then: deny}]", planOf("A", queue, events.Create), events.Allow},
		"this account":              {"rules: [{accounts: 011122223333, then: deny}]", planOf("A", queue, events.Create), events.Deny},
		"another account":           {"rules: [{accounts: 111122223333, then: deny}]", planOf("A", queue, events.Create), events.Allow},
		"an exception comes first":  {"rules: [{stacks: A, then: allow}, {then: deny}]", planOf("A", queue, events.Create), events.Allow},
		"a type is not its stack":   {"{preset: always, rules: [{types: '*', then: allow}]}", planOf("A", queue, events.Create), events.Ask},
	} {
		gate := parsed(t, c.policy).Judge("shop", Share{"011122223333", c.plan, []string{rootOf(c.plan.Stacks[0].Stack)}})
		if gate.Effect != c.want {
			t.Errorf("%s: %s, want %s: %v", name, gate.Effect, c.want, gate.Reasons)
		}
	}
}

func TestAMoveCountsForBothStacksAndNoChangeOfOwnerIsRoutine(t *testing.T) {
	const table = "AWS::DynamoDB::Table"
	move := planOf("Dev-A", table, events.Move)
	move.Stacks[0].Changes[0].MovedFrom = events.Location{Stack: "Prod-A~Kid", LogicalID: "Old"}
	forget, export := planOf("Dev-A", table, events.Forget), planOf("Dev-A", table, events.HandOver)
	for name, c := range map[string]struct {
		policy string
		plan   *events.Plan
		want   events.Effect
	}{
		"a move":                 {"{}", move, events.Ask},
		"a forget":               {"{}", forget, events.Ask},
		"an export":              {"{}", export, events.Ask},
		"allowed moves":          {"rules: [{findings: moves-resource, then: allow}]", move, events.Allow},
		"only its new stack may": {"rules: [{stacks: Dev-*, then: allow}]", move, events.Ask},
		"only its old stack may": {"rules: [{stacks: Prod-*, then: allow}]", move, events.Ask},
		"tables stay in Prod":    {"rules: [{stacks: Prod-*, types: '*::Table', then: deny}]", move, events.Deny},
		"no forgets":             {"rules: [{findings: forgets-resource, then: deny}]", forget, events.Deny},
		"no exports":             {"rules: [{findings: exports-resource, then: deny}]", export, events.Deny},
	} {
		if gate := parsed(t, c.policy).Judge("shop", Share{"011122223333", c.plan, []string{"Dev-A"}}); gate.Effect != c.want {
			t.Errorf("%s: %s, want %s: %v", name, gate.Effect, c.want, gate.Reasons)
		}
	}
}

func TestAnApproverStandsForItsOwnSessionsOnly(t *testing.T) {
	const iam, sts = "arn:aws:iam::111122223333:", "arn:aws:sts::111122223333:"
	for _, c := range []struct {
		approver, caller string
		want             bool
	}{
		{iam + "user/ops", iam + "user/ops", true},
		{iam + "user/ops", iam + "user/ops2", false},
		{iam + "role/team/Platform", sts + "assumed-role/Platform/anyone", true},
		{iam + "role/AWSReservedSSO_Platform_*", sts + "assumed-role/AWSReservedSSO_Platform_0a1b/anyone", true},
		{iam + "role/Platform", sts + "assumed-role/Other/Platform", false},
		{iam + "user/Platform", sts + "assumed-role/Platform/anyone", false},
		{iam + "role/Platform", "arn:aws:sts::999988887777:assumed-role/Platform/anyone", false},
		{"U0APPROVER", iam + "user/U0APPROVER", false},
	} {
		if got := NamesCaller(c.approver, c.caller); got != c.want {
			t.Errorf("%s stands for %s: %t", c.approver, c.caller, got)
		}
	}
}
