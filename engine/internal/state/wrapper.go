package state

import (
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Wrapped reports whether the resource is in a CloudFormation stack of its own, its wrapper. Its PhysicalID is then
// what Ref gives there, and its properties may have the keys that catalog.Unwrapped drops. The record may be nil.
func (r *Record) Wrapped() bool { return r != nil && r.ProvisionedBy == events.CloudFormation }

// Wrapper is the ARN of the resource's wrapper, or is empty.
func (r *Record) Wrapper() string {
	arn, _ := value.Unhide(r.Attributes[catalog.WrapperKey]).(string)
	return arn
}
