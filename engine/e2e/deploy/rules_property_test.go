package deploy

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/events"
)

// part is a resource of a random app. A change of its name replaces it, and one of its setting updates it.
type part struct {
	stack, resourceType string
	name, setting       int
}

// partTypes has the properties of each type, with the name and then the setting left open.
var partTypes = map[string]string{
	"AWS::SNS::Topic":   `"TopicName": "%s", "DisplayName": "%d"`,
	"AWS::Events::Rule": `"Name": "%s", "Description": "%d", "ScheduleExpression": "rate(1 day)"`,
	"AWS::IAM::Role": `"RoleName": "%s", "Description": "%d", "AssumeRolePolicyDocument": {"Version": "2012-10-17",
		"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}`,
}

var (
	partStacks    = []string{"Dev-A", "Prod-A"}
	partApprovers = []string{"Ops", "Security"}
)

func drawParts(t *rapid.T) map[string]part {
	parts := map[string]part{}
	for _, stack := range partStacks {
		for _, id := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"X", "Y", "Z"}), 1, 3, rapid.ID).Draw(t, "ids") {
			resourceType := rapid.SampledFrom(slices.Sorted(maps.Keys(partTypes))).Draw(t, "type")
			parts[strings.ReplaceAll(stack, "-", "")+id] = part{stack, resourceType, rapid.IntRange(0, 1).Draw(t, "name"), rapid.IntRange(0, 1).Draw(t, "setting")}
		}
	}
	return parts
}

func assemblyOf(parts map[string]part) fs.FS {
	resources := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(parts)) {
		p := parts[id]
		props := fmt.Sprintf(partTypes[p.resourceType], fmt.Sprint(id, p.name), p.setting)
		resources[p.stack] = strings.TrimPrefix(resources[p.stack]+","+scene.Resource(id, strings.TrimPrefix(p.resourceType, "AWS::"), props), ",")
	}
	return stacksOf(resources)
}

// testRule is a rule as the test understands it, with no help from the engine. An empty field matches everything.
type testRule struct{ stage, resourceType, finding, then, approver string }

func drawRules(t *rapid.T) []testRule {
	orAny := func(label string, choices ...string) string {
		return rapid.SampledFrom(append([]string{""}, choices...)).Draw(t, label)
	}
	rules := make([]testRule, rapid.IntRange(1, 4).Draw(t, "rules"))
	for i := range rules {
		rules[i] = testRule{
			stage: orAny("stage", "Dev", "Prod"), resourceType: orAny("type", slices.Sorted(maps.Keys(partTypes))...),
			finding: orAny("finding", "creates-resource", "updates-resource", "deletes-resource", "replaces-resource"),
			then:    rapid.SampledFrom([]string{"ask", "deny", "allow"}).Draw(t, "then"),
		}
		if rules[i].then == "ask" {
			rules[i].approver = orAny("approver", partApprovers...)
		}
	}
	return rules
}

func policyOf(rules []testRule) string {
	text := "preset: never\nrules:\n"
	for _, r := range rules {
		text += "- then: " + r.then + "\n"
		for _, field := range [][3]string{
			{r.stage, "stacks", r.stage + "-*"}, {r.resourceType, "types", r.resourceType},
			{r.finding, "findings", r.finding}, {r.approver, "approvers", roleARN(r.approver)},
		} {
			if field[0] != "" {
				text += fmt.Sprintf("  %s: %q\n", field[1], field[2])
			}
		}
	}
	return text
}

// rulesMet gives the first rule for each thing that going from one app to another does to a resource.
func rulesMet(rules []testRule, before, after map[string]part) []testRule {
	var met []testRule
	meet := func(p part, finding string) {
		for _, r := range rules {
			fits := func(want, got string) bool { return want == "" || want == got }
			if strings.HasPrefix(p.stack, r.stage) && fits(r.resourceType, p.resourceType) && fits(r.finding, finding) {
				met = append(met, r)
				return
			}
		}
	}
	for id, old := range before {
		switch now, stays := after[id]; {
		case !stays:
			meet(old, "deletes-resource")
		case now.resourceType != old.resourceType || now.name != old.name:
			meet(old, "replaces-resource")
		case now != old:
			meet(old, "updates-resource")
		}
	}
	for id, now := range after {
		if _, existed := before[id]; !existed {
			meet(now, "creates-resource")
		}
	}
	return met
}

// answer has each of the willing roles approve whenever the run accepts that, and rejects once none can.
func answer(r *rig.Rig, id string, willing []string) (run *events.Run, approvedBy []string) {
	for {
		if run = waitingAgain(r, id, len(approvedBy)); run.Status.Ended() {
			return run, approvedBy
		}
		before := len(approvedBy)
		for _, name := range willing {
			if asRole(r, name).Decide(r.T.Context(), id, events.Decision{Approved: true}) == nil {
				approvedBy = append(approvedBy, name)
				break
			}
		}
		if len(approvedBy) == before {
			rig.Must(0, r.Engine.Decide(r.T.Context(), id, events.Decision{}))
			return r.Await(id), approvedBy
		}
	}
}

// G2
func TestNoRunChangesWhatItsRulesDenyOrNobodyApproved(t *testing.T) {
	type story struct {
		before, after map[string]part
		rules         []testRule
		willing       []string
	}
	stories := rapid.Custom(func(t *rapid.T) story {
		return story{drawParts(t), drawParts(t), drawRules(t), rapid.SliceOfDistinct(rapid.SampledFrom(partApprovers), rapid.ID).Draw(t, "willing")}
	})
	count, outcomes := 30, map[string]int{}
	if rig.Soak {
		count = 600
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, r := stories.Example(seed), rig.New(t)
			r.Succeeded(r.Await(r.Upload(assemblyOf(s.before), events.Request{})))
			installPolicy(r, policyOf(s.rules))
			r.Calls()
			run, approvedBy := answer(r, r.Upload(assemblyOf(s.after), events.Request{}), s.willing)
			changes := r.Changes()
			outcomes[fmt.Sprintf("%s %t", run.Status, len(approvedBy) > 0)]++
			for _, rule := range rulesMet(s.rules, s.before, s.after) {
				approved := len(approvedBy) > 0 && (rule.approver == "" || slices.Contains(approvedBy, rule.approver))
				if len(changes) > 0 && (rule.then == "deny" || rule.then == "ask" && !approved) {
					t.Errorf("against %+v, with approvals by %v, the run called %v\n%+v", rule, approvedBy, changes, s)
				}
			}
			if run.Status == events.Failed {
				r.Failed(run, "POLICY_DENIED")
			}
		})
	}
	t.Log("by status, and whether anyone approved:", outcomes)
	for _, outcome := range []string{"succeeded false", "succeeded true", "rejected false", "failed false"} {
		if outcomes[outcome] == 0 {
			t.Errorf("no story ended as %s: %v", outcome, outcomes)
		}
	}
}
