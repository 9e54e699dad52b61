package catalog

import (
	"slices"
)

// snapshotTypes are those of which the CDK makes a new one for each release, and drops the old. None holds data or access.
var snapshotTypes = types(`Lambda::{Version,LayerVersion} ApiGateway::Deployment ApiGatewayV2::Deployment ECS::TaskDefinition
	StepFunctions::StateMachineVersion AutoScaling::LaunchConfiguration`)

// IsReleaseSnapshot reports whether deleting or replacing one is the housekeeping of a release.
func (t *Type) IsReleaseSnapshot() bool { return slices.Contains(snapshotTypes, t.key) }
