package simulation

import (
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/account"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Facts makes up what the account lacks, if the sandbox simulates. Otherwise it is actual.
func Facts(sandbox provider.Sandbox, actual account.Facts, session *cloud.Session) account.Facts {
	if !sandbox.Simulate {
		return actual
	}
	return &facts{actual: actual, session: session}
}

// facts does not embed actual, so that a new question does not compile until it is answered here.
type facts struct {
	actual  account.Facts
	session *cloud.Session

	mu        sync.Mutex
	pretended []string
}

// Query gives no value, which leaves the rule unchecked.
func (f *facts) Query(string, template.Query) (plan.Found, error) {
	f.pretend("rules about VPCs, subnets and security groups")
	return plan.Found{}, nil
}

// SSM cannot tell a parameter that exists from one that the sandbox has made up.
func (f *facts) SSM(region, name string) (plan.Found, error) {
	found, err := f.actual.SSM(region, name)
	if err == nil && !found.Secure {
		f.pretend("SSM parameters that do not exist")
	}
	return found, err
}

func (f *facts) Secret(region string, ref value.Reference) (string, error) {
	if secret, err := f.actual.Secret(region, ref); err == nil {
		return secret, nil
	}
	f.pretend("secrets that do not exist")
	return value.Placeholder + "-secret-value", nil
}

func (f *facts) HasImage(_, _, _ string) (bool, error) {
	f.pretend("container images")
	return true, nil
}

func (f *facts) Attribute(id state.ID, logicalID string, r *state.Record, name string) (any, error) {
	if r.Facts().Custom {
		return f.placeholder(id.Region, name), nil
	}
	return f.actual.Attribute(id, logicalID, r, name)
}

func (f *facts) UnmanagedExport(_, name string) (plan.Found, error) { return f.unmanaged(name), nil }

func (f *facts) UnmanagedOutput(o template.StackOutput) (plan.Found, error) {
	return f.unmanaged(o.Output), nil
}

func (f *facts) unmanaged(name string) plan.Found {
	f.pretend("values from stacks outside the assembly")
	return plan.Found{Value: f.placeholder(f.session.Region, name)}
}

func (*facts) Leniency() account.Leniency {
	return account.Leniency{AnyRole: true, AnyType: true, AnyBucket: true}
}

func (*facts) Excuse(refusal *events.Problem) *events.Problem {
	warning := *refusal
	warning.Message = "only simulated, as a deploy to AWS would be refused: " + refusal.Message
	return &warning
}

func (f *facts) Pretended(operations []events.Operation) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := slices.Clone(f.pretended)
	if slices.ContainsFunc(operations, func(op events.Operation) bool { return catalog.Lookup(op.ResourceType).Custom }) {
		all = append(all, "custom resources, whose handlers did not run")
	}
	if slices.ContainsFunc(operations, func(op events.Operation) bool { return op.Route == events.CloudFormation }) {
		all = append(all, "CloudFormation, with stand-ins for its transforms, applications and update policies")
	}
	return all
}

func (f *facts) pretend(what string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.pretended, what) {
		f.pretended = append(f.pretended, what)
	}
}

// placeholder makes up the value of an attribute or an export, in the shape that its name suggests.
func (f *facts) placeholder(region, name string) string {
	text := value.Placeholder + "-" + strings.ReplaceAll(name, ":", "-")
	if strings.Contains(name, "Arn") || strings.HasSuffix(name, "ARN") {
		return f.session.In(region).ARN(value.Placeholder, text)
	}
	return text
}
