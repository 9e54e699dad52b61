package policy

import (
	"testing"

	"github.com/stackrun/stackrun/events"
)

func TestResourcesThatAPlanCannotShowDodgeNoRule(t *testing.T) {
	unseen := planOf("A", "AWS::Serverless::Application", events.Create, events.UsesCloudFormation, events.ChangesUnseenResources)
	seen := planOf("A", "AWS::Lambda::Alias", events.Update, events.UsesCloudFormation)
	const noRoles = "{types: 'AWS::IAM::Role', then: deny}"
	for name, c := range map[string]struct {
		rules string
		plan  *events.Plan
		want  events.Effect
	}{
		"no rule":                       {"", unseen, events.Allow},
		"a type is denied":              {noRoles, unseen, events.Deny},
		"the one resource is seen":      {noRoles, seen, events.Allow},
		"its own type is denied":        {"{types: 'AWS::Lambda::Alias', then: deny}", seen, events.Deny},
		"a finding is denied":           {"{findings: opens-to-world, then: deny}", unseen, events.Deny},
		"a finding is asked about":      {"{findings: changes-access, then: ask}", unseen, events.Ask},
		"an earlier ask hides nothing":  {"{findings: changes-access, then: ask}, " + noRoles, unseen, events.Deny},
		"nor does an earlier allow":     {"{types: 'AWS::SQS::Queue', then: allow}, " + noRoles, unseen, events.Deny},
		"a finding of no resource":      {"{findings: claims-stack, then: deny}", unseen, events.Allow},
		"another stack's rule":          {"{stacks: B, types: 'AWS::IAM::Role', then: deny}", unseen, events.Allow},
		"an exception that comes first": {"{findings: changes-unseen-resources, types: 'AWS::Serverless::*', then: ask}, " + noRoles, unseen, events.Ask},
	} {
		text := "preset: never"
		if c.rules != "" {
			text += "\nrules: [" + c.rules + "]"
		}
		if gate := parsed(t, text).Judge("shop", Share{"011122223333", c.plan, []string{"A"}}); gate.Effect != c.want {
			t.Errorf("%s: %s, want %s: %v", name, gate.Effect, c.want, gate.Reasons)
		}
	}
	if gate := parsed(t, "{}").Judge("shop", Share{"011122223333", seen, []string{"A"}}); gate.Effect != events.Ask {
		t.Errorf("the default does not ask: %v", gate)
	}
}
