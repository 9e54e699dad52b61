package plan

import (
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Facts answers a plan's questions about the world. No answer changes anything.
type Facts interface {
	Outside
	Revealer
	// Type is a type's facts according to the registry, or else the bundle.
	Type(region, name string) *catalog.Type
	// Gaps names what the type's SDK provider would not send, and whether there is one.
	Gaps(typ string, props value.Object) (gaps []string, provided bool)
	// Check reports properties that the route's provider could not send.
	Check(typ string, route events.Route, props value.Object) error
	// CanSnapshot reports whether a resource can have a final snapshot.
	CanSnapshot(r *state.Record) bool
	// Attribute reads from AWS an attribute that a record lacks.
	Attribute(id state.ID, logicalID string, r *state.Record, name string) (any, error)
	// Exists reports whether a recorded resource is still in AWS.
	Exists(id state.ID, logicalID string, r *state.Record) (bool, error)
	// Taken reports whether something holds the name that a new resource is to have.
	Taken(id state.ID, logicalID string, r *state.Record) (bool, error)
	// Upserts reports whether a type's create succeeds on what exists. Only such a type has Occupants.
	Upserts(typ string) bool
	// Occupants reads what is in the places that a new resource is to have: "" for each that is vacant.
	Occupants(id state.ID, logicalID string, r *state.Record) (map[string]string, error)
	// CloudFormationStatus is that of the CloudFormation stack with the same name, or empty if none is known.
	CloudFormationStatus(id state.ID) string
	// HoldsData looks inside a resource whose statefulness must be probed.
	HoldsData(id state.ID, r *state.Record) (bool, error)
	// OutsideLinks lists the live links of a stack's resource that neither it nor its children declare.
	OutsideLinks(s *state.Stack, logicalID string) ([]state.Link, error)
	// Resolves reports why a secret cannot be fetched.
	Resolves(region string, ref value.Reference) error
	// SecretVersion says where a reference points now.
	SecretVersion(region string, ref value.Reference) SecretVersion
	HasImage(region, repository, tag string) (bool, error)
	// States is every state file that can be read, and Damaged the others.
	States() ([]*state.Stack, error)
	Damaged() []state.Damage
	// IndexedExporter is the stack that the exports index has for a name.
	IndexedExporter(region, name string) (state.ID, bool)
	// Simulated reports whether a sandbox will accept types that AWS would not.
	Simulated() bool
}

// Outside gives the values that templates read from beyond the run.
type Outside interface {
	Export(region, name string) (Found, error)
	StackOutput(template.StackOutput) (Found, error)
	AZs(region string) (Found, error)
	SSM(region, name string) (Found, error)
	// Query answers a rule. A sandbox that only simulates the account gives no value.
	Query(region string, q template.Query) (Found, error)
}

// Found is a value from outside.
type Found struct {
	Value  any  `json:"value,omitempty"`
	Secure bool `json:"secure,omitempty"` // a SecureString, whose value is not given
	// Source is the stack whose state gave the value, if it is in this account.
	Source state.ID `json:"source,omitzero"`
}

// Frozen holds the outside values that a plan was made with, so that apply uses the same.
type Frozen map[string]Found

// Exporter is the stack of the run that gives an export, or is zero. While an export moves
// to another stack, two have it.
func (f Frozen) Exporter(region, name string) state.ID {
	return f[question("exporter", region, name)].Source
}

func (f Frozen) setExporter(region, name string, id state.ID) {
	f[question("exporter", region, name)] = Found{Source: id}
}

// thawSSM has apply read a parameter anew, since the run writes it.
func (f Frozen) thawSSM(region, name string) { delete(f, question("ssm", region, name)) }

func question(parts ...string) string { return strings.Join(parts, " ") }

// Freezer is an Outside that answers from Frozen where it can.
type Freezer struct {
	Live   Outside
	Frozen Frozen
	Learn  bool // add live answers to Frozen

	mu sync.Mutex
}

func (f *Freezer) ask(live func() (Found, error), parts ...string) (Found, error) {
	key := question(parts...)
	f.mu.Lock()
	found, ok := f.Frozen[key]
	f.mu.Unlock()
	if ok {
		return found, nil
	}
	found, err := live()
	if err == nil && f.Learn && value.Known(found.Value) && !value.HasHidden(found.Value) {
		f.mu.Lock()
		f.Frozen[key] = found
		f.mu.Unlock()
	}
	return found, err
}

// Export implements Outside.
func (f *Freezer) Export(region, name string) (Found, error) {
	return f.ask(func() (Found, error) { return f.Live.Export(region, name) }, "export", region, name)
}

// StackOutput implements Outside.
func (f *Freezer) StackOutput(o template.StackOutput) (Found, error) {
	names := value.InRegion(question(o.Stack, o.Output), o.ReaderRegion).(string) // a secret in them is the reader's
	return f.ask(func() (Found, error) { return f.Live.StackOutput(o) }, "output", o.Region, o.RoleARN, names)
}

// AZs implements Outside.
func (f *Freezer) AZs(region string) (Found, error) {
	return f.ask(func() (Found, error) { return f.Live.AZs(region) }, "zones", region)
}

// SSM implements Outside.
func (f *Freezer) SSM(region, name string) (Found, error) {
	return f.ask(func() (Found, error) { return f.Live.SSM(region, name) }, "ssm", region, name)
}

// Query implements Outside. The ids are hashed, as they may come from a NoEcho parameter.
func (f *Freezer) Query(region string, q template.Query) (Found, error) {
	return f.ask(func() (Found, error) { return f.Live.Query(region, q) }, "query", region, q.Type, q.Attribute, hash(q.IDs...))
}
