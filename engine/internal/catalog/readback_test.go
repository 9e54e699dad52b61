package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAnUpdateTakesTheReadModelTowardsTheTemplate(t *testing.T) {
	for _, c := range []struct{ name, typ, template, live, restated, removed string }{
		{
			"two forms side by side", "ElasticLoadBalancingV2::ListenerRule",
			`{"Priority": 1, "Conditions": [{"PathPatternConfig": {"Values": ["/a"]}}]}`,
			`{"Priority": 2, "Conditions": [{"Values": ["/a"], "PathPatternConfig": {"Values": ["/a"]}}]}`, "[Conditions]", "[]",
		},
		{"what the read handler omits", "ECS::Service", `{"EnableExecuteCommand": true}`, `{}`, "[EnableExecuteCommand]", "[]"},
		{
			"settings that AWS filled in", "ECS::Service", `{"DeploymentConfiguration": {"MaximumPercent": 200}}`,
			`{"DeploymentConfiguration": {"MaximumPercent": 200, "MinimumHealthyPercent": 100}}`, "[DeploymentConfiguration]", "[]",
		},
		{"a count that scaled", "ECS::Service", `{"DesiredCount": 1}`, `{"DesiredCount": 9}`, "[]", "[]"},
		{"an engine that was upgraded", "RDS::DBInstance", `{"EngineVersion": "8.0.32"}`, `{"EngineVersion": "8.0.36"}`, "[]", "[]"},
		{"a password", "RDS::DBInstance", `{"MasterUserPassword": "x"}`, `{}`, "[]", "[]"},
		{"a create-only value", "RDS::DBInstance", `{"MasterUsername": "x"}`, `{}`, "[]", "[]"},
		{"another resource's policy", "IAM::Role", `{"ManagedPolicyArns": ["a"]}`, `{"ManagedPolicyArns": ["a", "b"]}`, "[]", "[]"},
		{
			"another resource's notification", "S3::Bucket", `{"NotificationConfiguration": {"EventBridgeConfiguration": {}}}`,
			`{"NotificationConfiguration": {"EventBridgeConfiguration": {}, "QueueConfigurations": [{"Queue": "q"}]}}`, "[]", "[]",
		},
		{"an entry of a map", "RDS::DBParameterGroup", `{"Parameters": {"a": "1"}}`, `{"Parameters": {"a": "1", "b": "2"}}`, "[]", "[]"},
		{"empty keys", "DataSync::Task", `{}`, `{"Name": "", "Schedule": {}}`, "[]", "[[Name] [Schedule]]"},
		{"values that someone set", "DataSync::Task", `{}`, `{"Name": "n", "Schedule": {"ScheduleExpression": "x"}}`, "[]", "[]"},
		{
			"defaults", "OpenSearchService::Domain", `{}`,
			`{"AdvancedOptions": {"override_main_response_version": "false"}, "AIMLOptions": {"S3VectorsEngine": {"Enabled": false}}}`,
			"[]", "[[AdvancedOptions override_main_response_version] [AIMLOptions]]",
		},
		{"an incomplete default", "Connect::User", `{}`, `{"VoiceEnhancementConfigs": [{"Channel": "VOICE"}]}`, "[]", "[[VoiceEnhancementConfigs]]"},
		{"the other form", "Bedrock::Flow", `{"DefinitionString": "{}"}`, `{"Definition": {}}`, "[]", "[[Definition]]"},
		{"the only form", "Bedrock::Flow", `{}`, `{"Definition": {}}`, "[]", "[]"},
	} {
		template, live := object(t, c.template), object(t, c.live)
		restated, removed := fmt.Sprint(of(c.typ).Restated(template, live)), fmt.Sprint(of(c.typ).RefusedReadBacks(template, live))
		if restated != c.restated || removed != c.removed {
			t.Errorf("%s: restates %s and removes %s, want %s and %s", c.name, restated, removed, c.restated, c.removed)
		}
	}
}

func TestTheTablesOfUnwrittenBehaviourNameRealTypesAndProperties(t *testing.T) {
	check := func(key string, properties ...string) {
		if !of(key).Known {
			t.Errorf("%s is not a type", key)
		}
		for _, dotted := range slices.DeleteFunc(slices.Clone(properties), func(p string) bool { return p == "" }) {
			if of(key).shape().at(strings.Split(dotted, ".")).alternatives == nil {
				t.Errorf("%s has no property %s", key, dotted)
			}
		}
	}
	for _, p := range prerequisites {
		check(p.needs)
		for _, key := range types(p.of) {
			check(key, p.with...)
		}
	}
	for key, property := range invokers {
		check(key, property)
	}
	for key, all := range refusedReadBacks {
		for _, r := range all {
			check(key, r.path)
		}
	}
	for _, table := range []map[string][]string{refusedForms, snapshotByDefault} {
		for key, properties := range table {
			check(key, properties...)
		}
	}
}
