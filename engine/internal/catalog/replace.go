package catalog

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// rule says whether a change of one top-level property forces a replacement. It is asked
// only about a property that changed, and it outranks the schema.
type rule func(c change) bool

type change struct {
	before, after value.Object // the whole resource
	old, now      any          // the property
}

func always(change) bool { return true }
func never(change) bool  { return false }

// onceSet is for a property that can be added or dropped in place, but not altered.
func onceSet(c change) bool { return c.old != nil && c.now != nil }

// wheneverSet is for the source that a database was restored from.
func wheneverSet(c change) bool { return c.now != nil && c.now != "" }

func fromNewResource(v any) bool {
	unknown, ok := v.(value.Unknown)
	return ok && !unknown.Maybe
}

var rules = map[string]map[string]rule{
	"DynamoDB::Table":       {"KeySchema": always, "LocalSecondaryIndexes": always, "AttributeDefinitions": retypesAttribute},
	"DynamoDB::GlobalTable": {"KeySchema": always, "LocalSecondaryIndexes": always, "AttributeDefinitions": retypesAttribute},
	"Lambda::Function":      {"DurableConfig": func(c change) bool { return !onceSet(c) || fromNewResource(c.now) }},
	"SQS::Queue":            {"FifoQueue": always},
	"SNS::Topic":            {"FifoTopic": always},
	"Events::Rule":          {"EventBusName": always},
	"Scheduler::Schedule":   {"GroupName": always},
	"EC2::VPC":              {"InstanceTenancy": func(c change) bool { return c.now != nil && c.now != "default" }},
	"EC2::Subnet":           {"Ipv6CidrBlock": func(c change) bool { return c.old != nil }},
	"EC2::Volume":           {"AvailabilityZone": always, "Encrypted": always, "KmsKeyId": always, "OutpostArn": always, "SnapshotId": wheneverSet},
	"EC2::Instance":         {"BlockDeviceMappings": changesDevices},
	"RDS::DBInstance": {
		"DBSnapshotIdentifier": wheneverSet, "DBClusterSnapshotIdentifier": wheneverSet, "SourceDBInstanceIdentifier": wheneverSet,
	},
	"StepFunctions::StateMachine": {"StateMachineType": always},
	"CodeCommit::Repository":      {"RepositoryName": never},
}

// conditions says when a type's conditionally create-only properties are create-only. For
// the others an update is tried, and AWS refuses the ones that it cannot make.
var conditions = map[string]func(after value.Object) bool{
	"SSM::Document":             func(o value.Object) bool { return o["UpdateMethod"] != "NewVersion" },
	"Batch::ComputeEnvironment": func(o value.Object) bool { return !value.Alike(o["ReplaceComputeEnvironment"], false) },
}

var neverUpdated = types(`Lambda::{LayerVersion,Version}`)

// defaults holds what an absent property means, so that spelling it out replaces nothing.
var defaults = map[string]value.Object{
	"Lambda::Function":            {"PackageType": "Zip"},
	"EC2::Volume":                 {"Encrypted": false},
	"SQS::Queue":                  {"FifoQueue": false},
	"SNS::Topic":                  {"FifoTopic": false},
	"Events::Rule":                {"EventBusName": "default"},
	"Scheduler::Schedule":         {"GroupName": "default"},
	"ECS::Service":                {"Cluster": "default"},
	"IAM::Role":                   {"Path": "/"},
	"IAM::ManagedPolicy":          {"Path": "/"},
	"IAM::InstanceProfile":        {"Path": "/"},
	"StepFunctions::StateMachine": {"StateMachineType": "STANDARD"},
}

// Replaces lists the top-level properties whose change forces a replacement, sorted.
// An Unknown counts as changed.
func (t *Type) Replaces(before, after value.Object) []string {
	return slices.DeleteFunc(value.Keys(before, after), func(property string) bool {
		c := change{before, after, t.effective(before, property), t.effective(after, property)}
		return value.Alike(c.old, c.now) || !t.replaces(property, c)
	})
}

// effective is a property's value, with its default and one spelling for a bus.
func (t *Type) effective(props value.Object, property string) any {
	v := props[property]
	if s, ok := v.(string); ok && t.key == "Events::Rule" && property == "EventBusName" {
		return afterLast(s, ":event-bus/")
	}
	if v == nil {
		return defaults[t.key][property]
	}
	return v
}

func (t *Type) replaces(property string, c change) bool {
	if t.Custom {
		return property == "ServiceToken"
	}
	if replaced, decided := t.replacedByPolicy(property, c.after); decided {
		return replaced
	}
	if r := rules[t.key][property]; r != nil {
		return r(c)
	}
	if t.key == nestedKey {
		return false
	}
	if t.immutable || slices.Contains(neverUpdated, t.key) {
		return true
	}
	fixed := t.CreateOnly
	if applies := conditions[t.key]; applies != nil && applies(c.after) {
		fixed = slices.Concat(fixed, t.conditional)
	}
	if t.naming.path != "" && !t.naming.shared {
		fixed = slices.Concat(fixed, [][]string{strings.Split(t.naming.path, ".")})
	}
	return slices.ContainsFunc(fixed, func(path []string) bool { return path[0] == property && differsAt(c.old, c.now, path[1:]) })
}

// differsAt compares two values at a path. Where the path cannot be followed, any
// difference in what is left counts.
func differsAt(a, b any, path []string) bool {
	x, okA := a.(value.Object)
	y, okB := b.(value.Object)
	if len(path) == 0 || path[0] == "*" || !okA && a != nil || !okB && b != nil {
		return !value.Alike(a, b)
	}
	return differsAt(x[path[0]], y[path[0]], path[1:])
}

// retypesAttribute reports whether an attribute that both sides define has a new type.
func retypesAttribute(c change) bool {
	old, _ := c.old.([]any)
	now, ok := c.now.([]any)
	if !ok {
		return c.now != nil
	}
	return slices.ContainsFunc(now, func(n any) bool {
		return slices.ContainsFunc(old, func(o any) bool {
			return value.Alike(value.Get(o, "AttributeName"), value.Get(n, "AttributeName")) &&
				!value.Alike(value.Get(o, "AttributeType"), value.Get(n, "AttributeType"))
		})
	})
}

// changesDevices lets only DeleteOnTermination change in place.
func changesDevices(c change) bool {
	fixedPart := func(v any) any {
		mappings, ok := v.([]any)
		if !ok {
			return v
		}
		out := slices.Clone(mappings)
		for i, item := range mappings {
			mapping, _ := item.(value.Object)
			if ebs, ok := mapping["Ebs"].(value.Object); ok {
				out[i] = value.With(mapping, value.Without(ebs, "DeleteOnTermination"), "Ebs")
			}
		}
		return out
	}
	return !value.Alike(fixedPart(c.old), fixedPart(c.now))
}

// MayBeCreateOnly reports whether the schema makes a property create-only under conditions that it does not state.
func (t *Type) MayBeCreateOnly(property string) bool {
	return slices.ContainsFunc(t.conditional, func(path []string) bool { return len(path) == 1 && path[0] == property })
}
