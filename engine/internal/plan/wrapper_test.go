package plan

import (
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

func TestWhichResourcesGetAWrapper(t *testing.T) {
	const (
		alias, movedAlias = `R Lambda::Alias {"Name":"live","FunctionName":"f","FunctionVersion":"1"}`, `R Lambda::Alias {"Name":"live","FunctionName":"f","FunctionVersion":"2"}`
		otherAlias        = `R Lambda::Alias {"Name":"live","FunctionName":"g","FunctionVersion":"1"}`
		group             = `R AutoScaling::AutoScalingGroup {"MinSize":"1","MaxSize":"1","LaunchConfigurationName":"a"}`
		relaunched        = `R AutoScaling::AutoScalingGroup {"MinSize":"1","MaxSize":"1","LaunchConfigurationName":"b"}`
		schedule          = `R SecretsManager::RotationSchedule {"SecretId":"s"}`
		hosted            = `R SecretsManager::RotationSchedule {"SecretId":"s","HostedRotationLambda":{"RotationType":"MySQLSingleUser"}}`
		domain            = `R SDB::Domain {}`

		canary    = `{"CodeDeployLambdaAliasUpdate":{"ApplicationName":"a"}}`
		replacing = `{"AutoScalingReplacingUpdate":{"WillReplace":true}}`
	)
	off, onto := events.Request{NoCloudFormationRoute: true}, events.Request{RecreateViaCloudFormation: events.List{"R"}}
	for _, c := range []struct {
		name, old, want, policy string
		was                     events.Route
		request                 events.Request
		decision, reason        string
	}{
		{name: "an unserved type", want: domain, decision: "create; cloudformation", reason: "serves its type"},
		{name: "unless Cloud Control is tried", want: domain, request: events.Request{AllowUnsupportedTypes: events.List{"AWS::SDB::Domain"}}, decision: "create; cc-api"},
		{name: "or the route is off", want: domain, request: off, decision: "create; cc-api; UNSUPPORTED_RESOURCE_TYPE"},
		{name: "a misspelt type", want: `R SDB::Domian {}`, decision: "create; cc-api; UNKNOWN_RESOURCE_TYPE"},
		{name: "a wait condition", want: `R CloudFormation::WaitCondition {}`, decision: "create; cc-api; UNSUPPORTED_RESOURCE_TYPE"},
		{name: "an application", want: `R Serverless::Application {}`, decision: "create; cloudformation", reason: catalog.ServerlessTransform},
		{name: "SAM would edit a bucket", want: `R Serverless::Function {"Events":{"E":{"Type":"S3"}}}`, decision: "create; cc-api; UNSUPPORTED_TEMPLATE"},
		{name: "a template by URL", want: `R CloudFormation::Stack {"TemplateURL":"u"}`, decision: "create; cloudformation", reason: "by URL"},
		{name: "a hosted rotation", want: hosted, decision: "create; cloudformation", reason: catalog.SecretsManagerTransform},
		{name: "one of one's own", want: schedule, decision: "create; cc-api"},
		{name: "hosted after its deploy", old: schedule, was: events.CloudControl, want: hosted, decision: "update; cc-api; UNSUPPORTED_TEMPLATE"},

		{name: "a canary", want: alias, policy: canary, decision: "create; cloudformation", reason: "CodeDeployLambdaAliasUpdate"},
		{name: "a harmless policy", want: group, policy: `{"AutoScalingScheduledAction":{"IgnoreUnmodifiedGroupSizeProperties":true}}`, decision: "create; cc-api"},
		{name: "a policy that is off", want: group, policy: `{"AutoScalingReplacingUpdate":{"WillReplace":false}}`, decision: "create; cc-api"},
		{name: "another type's policy", want: group, policy: canary, decision: "create; cc-api"},
		{
			name: "signals", want: group, policy: `{"AutoScalingRollingUpdate":{"WaitOnResourceSignals":true}}`,
			decision: "create; cloudformation; POLICY_IGNORED", reason: "AutoScalingRollingUpdate",
		},
		{
			name: "a replacing update is a replacement", old: group, was: events.CloudFormation, want: relaunched, policy: replacing,
			decision: "replace; create first", reason: "AutoScalingReplacingUpdate",
		},

		{name: "a deployed alias stays", old: alias, was: events.SDK, want: alias, policy: canary, decision: "unchanged"},
		{name: "also as it changes", old: alias, was: events.SDK, want: movedAlias, policy: canary, decision: "update; sdk; POLICY_IGNORED"},
		{name: "and is replaced", old: alias, was: events.SDK, want: otherAlias, policy: canary, decision: "replace; create first; POLICY_IGNORED"},
		{name: "until it is asked for", old: alias, was: events.SDK, want: alias, policy: canary, request: onto, decision: "recreate; cloudformation", reason: "CodeDeploy"},
		{name: "for no reason", old: alias, was: events.SDK, want: alias, request: onto, decision: "recreate; cloudformation; RECREATE_TARGETS_INVALID", reason: "there"},
		{name: "a wrapper stays", old: alias, was: events.CloudFormation, want: movedAlias, request: off, decision: "update; cloudformation", reason: "created there"},
		{
			name: "until it is asked to go", old: alias, was: events.CloudFormation, want: alias,
			request: events.Request{RecreateViaSdkProvider: events.List{"R"}}, decision: "recreate; sdk",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &world{states: state.Tree{appID: state.New(appID)}}
			if c.old != "" {
				old := declared(c.old)
				old.ProvisionedBy = c.was
				w.states.Apply(state.Put(appID, state.Resources, "R", old))
			}
			want := desired{logicalID: "R", record: declared(c.want), readsReplaced: func(string) bool { return false }}
			if c.policy != "" {
				must(0, value.Decode([]byte(c.policy), &want.declared.updatePolicy))
			}
			d := decide(recorded{stack: w.states[appID]}, want, servesAliases{w}, options{run: "run", request: c.request})
			got := strings.NewReplacer("; asks for the name", "", "; RECREATE_CAUTION", "").Replace(summary(d))
			row, _ := d.row()
			if got != c.decision || !strings.Contains(row.RouteReason, c.reason) || c.reason == "" && row.RouteReason != "" {
				t.Errorf("got  %s (%s)\nwant %s (%s)", got, row.RouteReason, c.decision, c.reason)
			}
			if strings.Contains(value.JSON(d.subject.want.Properties), "WaitOnResourceSignals") {
				t.Error("it would wait for a signal that never comes")
			}
		})
	}
}

type servesAliases struct{ Facts }

func (servesAliases) Gaps(typ string, _ value.Object) ([]string, bool) {
	return nil, typ == "AWS::Lambda::Alias"
}
