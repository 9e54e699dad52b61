package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/command/driftcmd"
	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// StackState is a stack's state file. What is masked there is masked here.
type StackState struct {
	Stack        string                     `json:"stackName"` // of a nested stack, <parent>~<logical id>
	Region       string                     `json:"region"`
	Version      int                        `json:"version"`
	LastModified time.Time                  `json:"lastModified"`
	Resources    []ResourceState            `json:"resources"` // by logical id
	Outputs      map[string]json.RawMessage `json:"outputs"`
	// Unfinished is the run that a rollback would undo.
	Unfinished string `json:"unfinishedRun,omitempty"`
	// ReadOnly says that the file is of a later version than this stackrun writes.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Account names the account that the engine works in. It has no alias if that cannot be read.
func (e *Engine) Account(ctx context.Context) events.Account {
	if e.inst != e.inst.Home() {
		return e.inst.Site.Account
	}
	alias, _ := e.inst.Alias(ctx) // the id names it too
	return events.Account{ID: e.inst.Account, Alias: alias}
}

// InAccount says of each problem that err joins that it is in an account. It keeps nil.
//
// Deprecated: It is exported only for stackrun's own CLI.
func InAccount(err error, account string) error {
	return fault.Join(fault.InAccount(account, fault.List(err, fault.AWSError)))
}

// PolicyAccounts lists, sorted, the accounts that the installed policy lets some app deploy to.
func (e *Engine) PolicyAccounts(ctx context.Context) ([]string, error) {
	rules, err := e.gate.Policy(ctx)
	return rules.Accounts(), err
}

// ResourceState is one record of a state file.
type ResourceState struct {
	LogicalID    string                     `json:"logicalId"`
	ResourceType string                     `json:"resourceType"`
	PhysicalID   string                     `json:"physicalId"`
	Route        events.Route               `json:"provisionedBy,omitempty"`
	Dependencies []string                   `json:"dependencies,omitempty"`
	Properties   map[string]json.RawMessage `json:"properties,omitempty"`
	Attributes   map[string]json.RawMessage `json:"attributes,omitempty"`
	// Condition is empty for a resource in good order. Otherwise it is incomplete, due for
	// deletion, unconfirmed, or retained by a rollback.
	Condition string `json:"condition,omitempty"`
	// ConstructPath is as in events.Change.
	ConstructPath string `json:"constructPath,omitempty"`
}

// States reads the state of the named stack and of its nested stacks, each after its parent.
// Without a name it reads every stack's, and without a region those of every region. If some
// files are damaged, it gives the others together with the error.
func (e *Engine) States(ctx context.Context, name, region string) ([]StackState, error) {
	stacks, err := e.inst.Store.Named(ctx, name, region, e.inst.Own.Region)
	if stacks == nil {
		return nil, err
	}
	states := make([]StackState, len(stacks))
	for i, stack := range stacks {
		states[i] = stackState(stack)
	}
	return states, err
}

func stackState(stack *state.Stack) StackState {
	s := StackState{
		Stack: stack.Name, Region: stack.Region, Version: stack.Version, LastModified: time.UnixMilli(stack.LastModified).UTC(),
		Resources: []ResourceState{}, Outputs: rawValues(stack.Outputs), Unfinished: stack.Own.Unfinished, ReadOnly: stack.Writable() != nil,
	}
	add := func(logicalID string, r *state.Record, condition string) {
		if condition == "" && r.Own.Incomplete {
			condition = "incomplete"
		}
		s.Resources = append(s.Resources, ResourceState{
			LogicalID: cmp.Or(r.Own.LogicalID, logicalID), ResourceType: r.Type, PhysicalID: r.PhysicalID, Route: r.ProvisionedBy,
			Dependencies: r.Dependencies, Properties: rawValues(r.Properties), Attributes: rawValues(r.Attributes), Condition: condition,
			ConstructPath: construct.Path(cmp.Or(r.Own.LogicalID, logicalID), r.WholePath()),
		})
	}
	byCondition := map[string]map[string]*state.Record{
		"": stack.Resources, "due for deletion": stack.Own.Leftovers, "unconfirmed": stack.Own.Pending,
	}
	for condition, records := range byCondition {
		for logicalID, r := range records {
			add(logicalID, r, condition)
		}
	}
	for _, orphan := range stack.Orphans {
		if orphan.State != nil {
			add(orphan.LogicalID, orphan.State, "retained by a rollback")
		}
	}
	slices.SortFunc(s.Resources, func(a, b ResourceState) int {
		return cmp.Or(cmp.Compare(a.LogicalID, b.LogicalID), cmp.Compare(a.Condition, b.Condition), cmp.Compare(a.PhysicalID, b.PhysicalID))
	})
	return s
}

func rawValues(object value.Object) map[string]json.RawMessage {
	raw := map[string]json.RawMessage{}
	for key, v := range object {
		raw[key] = json.RawMessage(value.JSON(v))
	}
	return raw
}

// Unsettled is a stack that has an open journal, and no state file yet.
type Unsettled struct {
	Stack, Region string
	Run           string // its first deploy, which is under way or was killed
}

// Unsettled lists such stacks, given those that States found. It lists none if the lock table is missing or closed to the caller.
func (e *Engine) Unsettled(ctx context.Context, withState []StackState) ([]Unsettled, error) {
	open, err := e.inst.Store.OpenJournals(ctx)
	if fault.Is(err, fault.LockTableMissing) || cloud.Code(err) == "AccessDeniedException" {
		return nil, nil
	}
	for _, stack := range withState {
		delete(open, state.ID{Name: stack.Stack, Region: stack.Region})
	}
	var all []Unsettled
	for _, id := range slices.SortedFunc(maps.Keys(open), state.ID.Compare) {
		all = append(all, Unsettled{id.Name, id.Region, open[id]})
	}
	return all, err
}

// Drift compares the state of the stacks that a request names with what AWS holds. It changes nothing.
func (e *Engine) Drift(ctx context.Context, request events.Request) ([]events.StackDrift, error) {
	return driftcmd.Report(ctx, e.inst, request)
}

// ForceUnlock takes a stack's lease away from its holder, who can then write nothing more.
// It names the holder, or is empty if there was none. An empty region is the configured one.
func (e *Engine) ForceUnlock(ctx context.Context, stack, region string) (holder string, err error) {
	id := state.ID{Name: stack, Region: cmp.Or(region, e.inst.Own.Region)}
	return lease.NewManager(e.inst).Break(ctx, id.Root())
}
