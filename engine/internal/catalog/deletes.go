package catalog

import (
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/value"
)

var (
	// deletedInOneCall are the types whose SDK provider deletes by a single call, after which AWS no longer shows the resource.
	deletedInOneCall = types(`SSM::Parameter SQS::Queue SNS::Topic Logs::LogGroup CloudWatch::Alarm Lambda::{Function,Permission}
		ApiGatewayV2::{Api,Integration,Route,Stage} IAM::Policy`)
	// slowToDelete are the properties with which the delete of such a type has more to it.
	slowToDelete = map[string][]string{"Lambda::Function": {"VpcConfig", "DurableConfig", "CapacityProviderConfig"}}
	// lingers is how long a deleted resource may still be shown, where that is longer than the type's lag.
	lingers = map[string]time.Duration{"SQS::Queue": time.Minute}
)

// DeletedInOneCall reports whether a resource is either whole or gone at each instant of its delete, so that a read tells which.
func (t *Type) DeletedInOneCall(props value.Object) bool {
	isSlow := slices.ContainsFunc(slowToDelete[t.key], func(name string) bool { return props[name] != nil })
	return slices.Contains(deletedInOneCall, t.key) && !isSlow && len(t.Parents(props)) <= 1
}

// Linger is how long after its create or delete a read may be wrong about whether a resource exists.
func (t *Type) Linger() time.Duration { return max(lingers[t.key], t.Timing().Lag) }
