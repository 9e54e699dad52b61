// Package resource is the contract between the executor and the providers.
//
// Every provider has the methods of Provider and declares its Traits. What only some can do
// is an optional interface, which callers discover by a type assertion.
//
// Three questions sound alike and are kept apart. A probe, before a create, asks whether anyone
// holds the name. A find, after a create whose answer was lost, looks for what that create made.
// A replay answers the same question as a find by sending the create again under its token.
package resource

import (
	"context"
	"errors"
	"time"

	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Provider manages one resource type. It holds no state, never sleeps and never retries:
// to wait, it returns a Handle; after an error, the executor decides what follows.
// The process may die between any two of its calls, so Update and Delete must be safe to
// repeat from the start.
type Provider interface {
	// Create makes the resource. If it fails once the resource exists, it returns the ID
	// beside the error; the executor then finishes it with Update, or deletes it.
	Create(context.Context, Request) (Result, error)
	// Update moves the resource from Previous to Properties, resetting what was removed.
	// It returns all attributes that it knows; stored ones that it omits are kept.
	Update(context.Context, Request) (Result, error)
	// Delete removes the resource described by ID and Properties. An error that
	// cloud.Missing accepts counts as success.
	Delete(context.Context, Request) (Result, error)
	// Read returns the live Properties, shaped as in a template, with Attributes, or an
	// error that cloud.Missing accepts. Properties holds the recorded ones, for addressing.
	Read(context.Context, Request) (Result, error)
	// Probe answers whether the name in Properties is free: with an error that cloud.Missing
	// accepts, or with the holder. It precedes the intent, and changes nothing.
	Probe(context.Context, Request) (Result, error)
	// Find answers whether the Create with this very request happened: with the ID and
	// Attributes, a Handle for Create if it is still under way, ErrNotFound or
	// ErrUnconfirmed. If someone else holds the name, it sets Foreign.
	Find(context.Context, Request) (Result, error)
	// Gaps names the top-level properties that this provider would not send in full.
	// The values may hold Unknown and Hidden leaves.
	Gaps(value.Object) []string
	// Traits is the same for all requests.
	Traits() Traits
}

// Traits is what a provider declares about how it works. Callers ask this, and not which provider they have.
type Traits struct {
	// Stepwise says that the provider calls the service itself, one call after another. So a
	// create may stop halfway, and an update can finish it.
	Stepwise bool
	// RunsUserCode says that each attempt runs a handler of the user's, which may not be safe to repeat.
	RunsUserCode bool
}

// Request describes one operation. Secrets in it are revealed.
type Request struct {
	Cloud     *cloud.Session // in the stack's region
	Stack     string
	StackID   string // as the stack's template sees it
	LogicalID string
	Type      string

	ID         string       // empty for Probe, Create and Find, until a Result has named it
	Attributes value.Object // as recorded, or as the last Result gave them
	Properties value.Object // for Probe, Create and Find, with a generated name filled in
	Previous   value.Object // Update only
	// Unrevealed is Properties as they are stored, for a provider that can pass a secret on without its value.
	Unrevealed value.Object
	// StackTags is for a provider that tags by itself. The others find the stack's tags in Properties.
	StackTags map[string]string

	// Token is the same for all attempts of an operation: 32 hexadecimal digits.
	Token string
	// Attempt counts the definite failures so far. An API that replays a failure for a
	// repeated token needs it mixed in.
	Attempt int
	// Generated says that the name is stackrun's and unique, so whatever holds it is ours.
	Generated bool
	// Replacing says that the resource this one replaces still exists.
	Replacing bool
	// RollingBack says that an Update undoes a deploy.
	RollingBack bool
	// Resumed says that an earlier call with this Token and Attempt may have reached AWS.
	Resumed bool
	// Resend says that AWS may hold any mix of Previous and Properties: Update sends all.
	// With a Handle, it says that calls after that handle may have succeeded.
	Resend bool
	// Handle is set when the same method returned it last time: go on from there.
	Handle string
	// Displaced is for an Upserter: what the resource overwrote, by place. Where Delete or Update
	// leaves such a place, it puts that back.
	Displaced map[string]string
	// Audit asks Read for all that someone could have changed, also where that takes more calls.
	Audit bool
	// Masked names the properties of which only a mask is known. A provider is never asked to send one.
	Masked []string
	// SecretVersions has the version in which each reference was revealed, by its text, unless that is the current one.
	SecretVersions map[string]string
	// Resends are the properties that an update sends for the sake of their secrets. Previous has those as they were.
	Resends []string
	// StaleFunctions are for UserCode: our own functions that an earlier attempt may have run before IAM had caught up.
	StaleFunctions []string

	Started, Now time.Time // when the operation began, and the time of this call
	Options
}

// Options are the run's flags that providers act on.
type Options struct {
	NoWait           bool
	FullWait         bool
	RemoveProtection bool
	Empty            bool   // Delete may empty a bucket or repository first
	FinalSnapshot    string // Delete must first finish a snapshot of this name
}

// Result is what a provider answers.
type Result struct {
	ID         string
	Attributes value.Object // a generated credential is wrapped with value.Hide
	Properties value.Object // Read only
	Foreign    bool         // Probe, Find and Replay only
	Warnings   []string
	// Members is an audit's list of what hangs on the resource, and is none of its properties.
	Members []Member
	// Unread names the top-level properties, or the types of members, that a Read could not see.
	Unread []string
	// Occupants is an Upserter's answer: the content of each place, or "" if it is vacant. A place
	// is named for people, as in "the policy of" a bucket.
	Occupants map[string]string
	// Handle says that the operation goes on. It is journaled, so it holds no secret.
	Handle string
	// RetryAfter is the least time to wait before calling again, if AWS names one.
	RetryAfter time.Duration
	// Gone says, with the Handle of a delete, that the resource is gone and the wait is for what it left behind.
	Gone bool
}

// Member is a thing that hangs on a resource, as a resource of the type that would declare it.
// That type's provider can delete it by ID and Properties.
type Member struct {
	Type       string
	ID         string
	Properties value.Object
}

var (
	// ErrNotFound is for a provider that sees a resource is absent without AWS saying so.
	ErrNotFound error = &smithy.GenericAPIError{Code: "NotFound", Message: "the resource does not exist"}
	// ErrUnconfirmed says that AWS can no longer tell whether an operation happened.
	ErrUnconfirmed = errors.New("AWS cannot confirm whether the operation happened")
	// ErrUnobserved says that a poll was refused. The operation may well go on.
	ErrUnobserved = errors.New("AWS did not say how the operation stands")
	// ErrUnreadable is Read's answer for a type that has nothing to read back.
	ErrUnreadable = errors.New("the type cannot be read back")
)

// Reported is a failure outside stackrun that a provider has put in words of its own. Unlike
// stackrun's own refusals, it may be retried, as an error of its class would be.
type Reported struct {
	Problem error
	Class   cloud.Class
}

func (r *Reported) Error() string { return r.Problem.Error() }
func (r *Reported) Unwrap() error { return r.Problem }

// NotUpdatable rejects a change that cannot be made in place. Nothing was changed.
func NotUpdatable(format string, args ...any) error {
	return fault.New(fault.ResourceUpdateNotSupported, "Deploy with --replace to delete the resource and create it again.", format, args...)
}

// Unaddressable rejects a record too damaged to say which resource it means.
func Unaddressable(format string, args ...any) error {
	return fault.New(fault.ResourceUnaddressable, "Correct the record with `stackrun import --force --resource`, or remove the resource by hand.", format, args...)
}

// Invalid rejects properties that AWS could not accept.
func Invalid(format string, args ...any) error {
	return fault.New(fault.InvalidProperty, "Correct the template.", format, args...)
}
