package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// A wrapper is the CloudFormation stack that holds one resource on the route of that name.

const (
	// WrappedID is the resource's logical id in every wrapper, so that a rename or a move changes nothing there.
	WrappedID = "Resource"
	// WrapperKey is the attribute of a record that holds its wrapper's ARN.
	WrapperKey = "stackrun:Wrapper"

	// What else a wrapper's template says is kept among the record's properties, so that it is compared, shown,
	// kept secret and rolled back as they are. No property of AWS's begins as these keys do.

	// UpdatePolicyKey holds the evaluated UpdatePolicy.
	UpdatePolicyKey = "@UpdatePolicy"
	// AttributesKey holds the sorted names of the attributes that the wrapper gives as outputs.
	AttributesKey = "@Attributes"
)

// The transforms that a wrapper may have.
const (
	ServerlessTransform     = "AWS::Serverless-2016-10-31"
	SecretsManagerTransform = "AWS::SecretsManager-2024-09-16"

	olderSecretsManagerTransform = "AWS::SecretsManager-2020-07-23"
)

// WrapperLimit is how long one operation on a wrapper may take. A canary or a rolling update can last for hours.
const WrapperLimit = 12 * time.Hour

// IsWrapperTransform reports whether the resources that need a transform get it in their wrappers.
func IsWrapperTransform(name string) bool {
	return name == ServerlessTransform || name == SecretsManagerTransform || name == olderSecretsManagerTransform
}

// Unwrapped is a record's properties without the keys that are about its wrapper.
func Unwrapped(props value.Object) value.Object {
	return value.Without(props, UpdatePolicyKey, AttributesKey)
}

// IsWrapperKey reports whether a key of a record's properties is about its wrapper.
func IsWrapperKey(key string) bool { return key == UpdatePolicyKey || key == AttributesKey }

// OutputAttributes lists the attributes that a record's wrapper gives.
func OutputAttributes(props value.Object) []string {
	listed, _ := props[AttributesKey].([]any)
	names := make([]string, len(listed))
	for i, name := range listed {
		names[i], _ = name.(string)
	}
	return names
}

// expansions lists what only a transform can deploy: a type, or one property of it. The first entry that fits applies.
var expansions = []struct {
	types               []string
	property, transform string
}{
	{types(`Serverless::{Application,Function,LayerVersion,SimpleTable,StateMachine,Api,HttpApi,GraphQLApi,Connector}`), "", ServerlessTransform},
	{types(`SecretsManager::RotationSchedule`), "HostedRotationLambda.Runtime", olderSecretsManagerTransform}, // the newer one picks the runtime
	{types(`SecretsManager::RotationSchedule`), "HostedRotationLambda", SecretsManagerTransform},
}

// Transform names the transform that a resource needs, or is empty.
func (t *Type) Transform(props value.Object) string {
	for _, e := range expansions {
		if slices.Contains(e.types, t.key) && (e.property == "" || dotted(props, e.property) != nil) {
			return e.transform
		}
	}
	return ""
}

// HidesResources reports whether a wrapper of the resource holds others too, which no plan can show.
func (t *Type) HidesResources(props value.Object) bool {
	return t.key == nestedKey || t.Transform(props) != ""
}

const nestedKey = "CloudFormation::Stack"

// Wrapped is the type as it is in a wrapper. A nested stack is one resource there, and has no state of its own.
func (t *Type) Wrapped() *Type {
	if !t.Nested {
		return t
	}
	leaf := *t
	leaf.Nested, leaf.Known = false, false
	return &leaf
}

// updatePolicy is one member of an UpdatePolicy that has an effect.
type updatePolicy struct {
	types  []string
	member string
	// switchedOn is the path, within the member, of a boolean without which it does nothing. Nil means none.
	switchedOn []string
	// replaces and keeps are the properties whose change it makes a replacement, and an update in place.
	replaces, keeps []string
	// forwardOnly says that a rollback does without it, so that traffic returns at once.
	forwardOnly bool
}

var itself = []string{}

// AutoScalingScheduledAction is not here: on every route, a size that the template does not change is left alone.
var updatePolicies = []updatePolicy{
	{types: types(`Lambda::Alias`), member: "CodeDeployLambdaAliasUpdate", forwardOnly: true},
	{types: types(`AutoScaling::AutoScalingGroup`), member: "AutoScalingRollingUpdate"},
	{
		types: types(`AutoScaling::AutoScalingGroup`), member: "AutoScalingReplacingUpdate", switchedOn: []string{"WillReplace"},
		replaces: []string{"LaunchConfigurationName", "LaunchTemplate", "MixedInstancesPolicy", "PlacementGroup", "VPCZoneIdentifier"},
	},
	{
		types: types(`OpenSearchService::Domain Elasticsearch::Domain`), member: "EnableVersionUpgrade", switchedOn: itself,
		keeps: []string{"EngineVersion", "ElasticsearchVersion"},
	},
	{
		types: types(`ElastiCache::ReplicationGroup`), member: "UseOnlineResharding", switchedOn: itself,
		keeps: []string{"NumNodeGroups", "NodeGroupConfiguration"},
	},
	{types: types(`AppStream::Fleet`), member: "StopBeforeUpdate", switchedOn: itself},
	{types: types(`AppStream::Fleet`), member: "RestartAfterUpdate", switchedOn: itself},
}

func (t *Type) policiesInEffect(policy any) []updatePolicy {
	return slices.DeleteFunc(slices.Clone(updatePolicies), func(p updatePolicy) bool {
		member := value.Get(policy, p.member)
		isOn := member != nil && (p.switchedOn == nil || value.Alike(value.Unhide(value.Get(member, p.switchedOn...)), true))
		return !isOn || !slices.Contains(p.types, t.key)
	})
}

// PolicyEffects names the members of an UpdatePolicy that change how a resource of the type is updated.
func (t *Type) PolicyEffects(policy value.Object) []string {
	var members []string
	for _, p := range t.policiesInEffect(policy) {
		members = append(members, p.member)
	}
	return members
}

// RollbackPolicy is the part of an UpdatePolicy that also applies on the way back.
func (t *Type) RollbackPolicy(policy value.Object) value.Object {
	for _, p := range t.policiesInEffect(policy) {
		if p.forwardOnly {
			policy = value.Without(policy, p.member)
		}
	}
	return policy
}

// replacedByPolicy says what a wrapper's UpdatePolicy makes of a change of a property, if it decides that.
func (t *Type) replacedByPolicy(property string, after value.Object) (replaced, decided bool) {
	if IsWrapperKey(property) {
		return false, true
	}
	for _, p := range t.policiesInEffect(after[UpdatePolicyKey]) {
		if replaced = slices.Contains(p.replaces, property); replaced || slices.Contains(p.keeps, property) {
			return replaced, true
		}
	}
	return false, false
}

// WithoutSignals is an UpdatePolicy that waits for no cfn-signal, and says whether it did. An instance
// would signal the stack that its template names, which CloudFormation does not have.
func WithoutSignals(policy value.Object) (out value.Object, waited bool) {
	const member, waits = "AutoScalingRollingUpdate", "WaitOnResourceSignals"
	rolling, _ := policy[member].(value.Object)
	if rolling[waits] == nil || value.Alike(value.Unhide(rolling[waits]), false) {
		return policy, false
	}
	return value.With(policy, value.Without(rolling, waits, "MinSuccessfulInstancesPercent"), member), true
}

// needsItsStack lists what cannot work in a stack of its own, with the reason and what to do instead.
var needsItsStack = []struct {
	types       []string
	applies     func(props value.Object) bool
	why, recipe string
}{
	{
		types(`CloudFormation::WaitCondition`), func(value.Object) bool { return true },
		"it waits for a signal to its stack, which CloudFormation does not have",
		"Wait in a custom resource instead, such as the CDK's Provider with an isCompleteHandler.",
	},
	{
		types(`Serverless::Connector`), func(value.Object) bool { return true },
		"SAM connects only resources of one template",
		"Grant the access with an IAM policy, as the CDK's grant methods do.",
	},
	{
		types(`Serverless::{Function,StateMachine}`), editsItsSource,
		"for an event of the type Api, HttpApi, S3 or Cognito, SAM edits another resource of the same template",
		"Declare the route, notification or trigger on its source, with a permission to invoke.",
	},
}

func editsItsSource(props value.Object) bool {
	sources, _ := props["Events"].(value.Object)
	return slices.ContainsFunc(value.Keys(sources), func(name string) bool {
		return slices.Contains(strings.Fields("Api HttpApi S3 Cognito"), text(sources, name, "Type"))
	})
}

// WrapperRefusal says why a resource cannot work in a wrapper, and what to do instead. Both are empty if it can.
func (t *Type) WrapperRefusal(props value.Object) (why, recipe string) {
	for _, n := range needsItsStack {
		if slices.Contains(n.types, t.key) && n.applies(props) {
			return n.why, n.recipe
		}
	}
	return "", ""
}
