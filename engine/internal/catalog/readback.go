package catalog

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// CloudFormation hands an update handler the template. Cloud Control hands it the read model,
// which is what the type's read handler returns, with a patch applied. This file says where the
// two must be brought together, as the handler refuses some of what it reads itself.

// readBack is a part of the read model that an update is refused for, and that the template did not put there.
type readBack struct {
	path    string // dotted
	refused func(live any, props value.Object) bool
}

func anyValue(any, value.Object) bool { return true }

// unset is for a value that stands for "not set": it holds only empty texts and switches that are off.
func unset(live any, _ value.Object) bool {
	return !value.Any(live, func(leaf any) bool { return leaf != "" && !value.Alike(leaf, false) })
}

func exactly(document string) func(any, value.Object) bool {
	return func(live any, _ value.Object) bool { return value.JSON(live) == document }
}

// beside is for the other form of a setting that the template gives in one of these ways.
func beside(paths ...string) func(any, value.Object) bool {
	return func(_ any, props value.Object) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return value.Get(props, strings.Split(path, ".")...) != nil })
	}
}

// refusedReadBacks holds what users of Cloud Control have seen refused.
var refusedReadBacks = map[string][]readBack{
	"Bedrock::Flow": {{"Definition", beside("DefinitionString", "DefinitionS3Location")}},
	"Cognito::UserPool": {
		{"AdminCreateUserConfig.UnusedAccountValidityDays", anyValue},
		{"Policies.PasswordPolicy.TemporaryPasswordValidityDays", beside("AdminCreateUserConfig.UnusedAccountValidityDays")},
	},
	"Connect::User":       {{"VoiceEnhancementConfigs", exactly(`[{"Channel":"VOICE"}]`)}},
	"DataSync::Task":      {{"Name", unset}, {"Schedule", unset}},
	"GuardDuty::Detector": {{"DataSources", anyValue}, {"Features", anyValue}},
	"ImageBuilder::InfrastructureConfiguration": {{"ResourceTags", unset}},
	"OpenSearchService::Domain":                 {{"AdvancedOptions.override_main_response_version", unset}, {"AIMLOptions", unset}},
	"StepFunctions::StateMachineAlias":          {{"RoutingConfiguration", beside("DeploymentPreference")}},
	"WAFv2::RuleGroup":                          {{"Description", unset}, {"Tags", unset}},
	"WAFv2::WebACL":                             {{"Description", unset}, {"Tags", unset}},
}

// refusedForms holds the properties that are refused in the form in which they are read back.
var refusedForms = map[string][]string{
	"ElasticLoadBalancingV2::ListenerRule": {"Conditions"}, // Values beside PathPatternConfig
	"GuardDuty::Detector":                  {"Features"},   // two features that exclude each other
	"WAFv2::RuleGroup":                     {"Rules"},      // SearchString beside SearchStringBase64
	"WAFv2::WebACL":                        {"Rules"},
}

// RefusedReadBacks lists the paths that an update must remove from the read model.
func (t *Type) RefusedReadBacks(props, live value.Object) [][]string {
	var refused [][]string
	for _, r := range refusedReadBacks[t.key] {
		path := strings.Split(r.path, ".")
		if v := value.Get(live, path...); v != nil && value.Get(props, path...) == nil && r.refused(v, props) {
			refused = append(refused, path)
		}
	}
	return refused
}

// Restated lists the top-level properties that an update must send as the template has them,
// even if it has not changed them: the read model lacks them, or has added to them.
//
// A property in which AWS holds another value, or more items, stays as it is read. The handler
// acts on any difference from the read model, so the template's value would take back an engine's
// upgrade or a service's scaling, or remove the policies and rules that other resources have added.
func (t *Type) Restated(props, live value.Object) []string {
	guarded := slices.Concat(t.ReadOnly, t.CreateOnly, t.conditional, t.WriteOnly)
	return slices.DeleteFunc(value.Keys(props), func(key string) bool {
		if slices.Contains(refusedForms[t.key], key) {
			return false
		}
		isGuarded := slices.ContainsFunc(guarded, func(path []string) bool { return path[0] == key })
		return isGuarded || live[key] != nil && !t.shape().field(key).onlyFillsIn(props[key], live[key])
	})
}

// onlyFillsIn reports whether live is the written value, at most with further settings of the
// schema's. An entry of a map and an item of a list are no settings: someone has put them there.
func (s shape) onlyFillsIn(written, live any) bool {
	switch live := live.(type) {
	case value.Object:
		object, isObject := written.(value.Object)
		if !isObject && written != nil {
			return false
		}
		return !slices.ContainsFunc(value.Keys(object, live), func(key string) bool {
			isMapEntry := len(s.declared(key).alternatives) == 0
			return object[key] == nil && isMapEntry || !s.field(key).onlyFillsIn(object[key], live[key])
		})
	case []any:
		items, _ := written.([]any)
		return len(items) == len(live) && !slices.ContainsFunc(items, func(item any) bool {
			return !slices.ContainsFunc(live, func(other any) bool { return s.item().onlyFillsIn(item, other) })
		})
	}
	return written == nil || live == nil || value.Alike(written, live)
}
