// Package account is the contract for what a run asks of the account that it deploys to, beyond
// what state records. Package lookup answers from AWS, and package simulation decorates those answers.
package account

import (
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Facts answers questions about an account. It changes nothing, and is safe for concurrent use.
type Facts interface {
	// Query answers a template's rule about VPCs, subnets or security groups.
	Query(region string, q template.Query) (plan.Found, error)
	// SSM reads a parameter. It gives no value for a SecureString.
	SSM(region, name string) (plan.Found, error)
	// Secret fetches the value of a reference, in its ARN's region or else the given one.
	Secret(region string, ref value.Reference) (string, error)
	// HasImage reports whether a repository holds an image with the tag.
	HasImage(region, repository, tag string) (bool, error)
	// Attribute reads an attribute that a record lacks.
	Attribute(id state.ID, logicalID string, r *state.Record, name string) (any, error)
	// UnmanagedExport gives an export that no state has.
	UnmanagedExport(region, name string) (plan.Found, error)
	// UnmanagedOutput gives a stack's output that no state has.
	UnmanagedOutput(template.StackOutput) (plan.Found, error)

	// Leniency is the same for all calls.
	Leniency() Leniency
	// Excuse gives the warning that stands in for the refusal of a type that AWS cannot
	// provision, or nil if the refusal stands.
	Excuse(refusal *events.Problem) *events.Problem
	// Pretended names what was made up in the answers so far, and in the given operations.
	Pretended([]events.Operation) []string
}

// Leniency is what an account lets pass although AWS would not. It is zero on AWS.
type Leniency struct {
	// AnyRole says that a role which a template names need not exist, so it is not assumed.
	AnyRole bool
	// AnyType says that Cloud Control serves the known types that it does not serve on AWS.
	AnyType bool
	// AnyBucket says that an asset's bucket is created if it is missing, even if it is not ours.
	AnyBucket bool
}
