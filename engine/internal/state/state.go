// Package state is the format of state.json, which is cdkd's, and the edits that change it.
package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// The versions of the format that are written. A file keeps its own if that is higher than it needs.
const (
	usualVersion    = 9
	baselineVersion = 10 // for a record whose baseline is refused
	newestVersion   = 16
)

// ID names a stack. One name in two regions is two stacks.
type ID struct {
	Name   string `json:"name"`
	Region string `json:"region"`
}

func (id ID) String() string { return id.Name + "/" + id.Region }

// Child is the nested stack that a row of this stack stands for.
func (id ID) Child(logicalID string) ID { return ID{id.Name + "~" + logicalID, id.Region} }

// Root is the top-level stack, whose lease, journal and vault its nested stacks share.
func (id ID) Root() ID {
	name, _, _ := strings.Cut(id.Name, "~")
	return ID{name, id.Region}
}

// Parent is the stack and row that a nested stack belongs to.
func (id ID) Parent() (parent ID, logicalID string, nested bool) {
	i := strings.LastIndexByte(id.Name, '~')
	if i < 0 {
		return id, "", false
	}
	return ID{id.Name[:i], id.Region}, id.Name[i+1:], true
}

// Compare orders stacks by name, then region.
func (id ID) Compare(other ID) int { return strings.Compare(id.String(), other.String()) }

// Stack is one state file.
type Stack struct {
	Version         int                `json:"version"`
	Name            string             `json:"stackName"`
	Region          string             `json:"region"`
	Resources       map[string]*Record `json:"resources"`
	Outputs         value.Object       `json:"outputs"`
	ExportNames     []string           `json:"exportNames,omitzero"` // nil: every output can be imported
	Imports         []Read             `json:"imports,omitempty"`
	OutputReads     []Read             `json:"outputReads,omitempty"`
	ParentStack     string             `json:"parentStack,omitempty"`
	ParentLogicalID string             `json:"parentLogicalId,omitempty"`
	ParentRegion    string             `json:"parentRegion,omitempty"`
	Orphans         []Orphan           `json:"orphans,omitempty"`
	InstanceID      string             `json:"stackInstanceId,omitempty"` // see Identity
	IDFromInstance  bool               `json:"stackIdFromInstance,omitempty"`
	LastModified    int64              `json:"lastModified"`
	Own             StackOwn           `json:"stackrun,omitzero"`

	// Stored says how the file was read.
	Stored Stored `json:"-"`
	extra  extra
	// superseded are the leftovers that the file lists in cdkd's way.
	superseded []superseded
}

// Stored identifies the object that a Stack was read from. It is zero for a new stack.
type Stored struct {
	ETag   string
	Legacy bool // it lies at the version 1 key
}

// StackOwn is stackrun's part of a state file.
type StackOwn struct {
	// Leftovers exist in AWS and are due for deletion: replaced or half-made resources.
	Leftovers map[string]*Record `json:"leftovers,omitempty"`
	// Pending are creates that a killed run began and AWS did not show, by logical id.
	Pending map[string]*Record `json:"pending,omitempty"`
	// Missing are resources that were deleted in order to be made again and are not back yet,
	// by logical id. Each has its generated name, or an empty one.
	Missing map[string]string `json:"missing,omitempty"`
	// Detached has the links from outside the stack that such resources are yet to get back, by logical id.
	Detached map[string]*Detachment `json:"detached,omitempty"`
	// Unfinished is the run that a rollback would undo.
	Unfinished string            `json:"unfinished,omitempty"`
	Folded     Position          `json:"folded,omitzero"`
	Vault      map[string]string `json:"vault,omitempty"` // of the outputs
	// Unbaked is the last run that set out to bake the stack, unless that bake has passed. A rollback leaves it, as what
	// that returns to may not have baked either.
	Unbaked string `json:"unbaked,omitempty"`
	// Namesakes are the exports that have the name of their output, and so are stored once.
	Namesakes []string `json:"namesakeExports,omitempty"`
	// OutputsEvaluated says that stackrun made the outputs from a template, so that none holds a secret in the clear.
	OutputsEvaluated bool `json:"outputsEvaluated,omitempty"`
	// StackName and StackID are the Name and ARN of the stack's Identity.
	StackName string `json:"stackName,omitempty"`
	StackID   string `json:"stackId,omitempty"`
	// Protection is set on a top-level stack with termination protection.
	Protection *Protection `json:"terminationProtection,omitempty"`
	// ImageRepository is set on a top-level stack whose images go to stackrun's repository, and not to the CDK's.
	ImageRepository string `json:"imageRepository,omitempty"`
	// Departure is set while an export hands the stack to CloudFormation.
	Departure *Departure `json:"departure,omitempty"`
	// Inputs is set on a top-level stack.
	Inputs *Inputs `json:"inputs,omitempty"`

	extra extra
}

// Position is how much of which journal a state file holds.
type Position struct {
	Journal string `json:"journal"`
	Batches int    `json:"batches"`
	// Modified differs from the file's lastModified once another tool has written it.
	Modified int64 `json:"modified"`
}

// Read is a value taken from another stack: an export, or an output.
type Read struct {
	SourceStack  string `json:"sourceStack"`
	SourceRegion string `json:"sourceRegion"`
	ExportName   string `json:"exportName,omitempty"`
	OutputName   string `json:"outputName,omitempty"`

	extra extra
}

// Source is the stack that was read.
func (r Read) Source() ID { return ID{r.SourceStack, r.SourceRegion} }

// Same reports whether both name one value.
func (r Read) Same(other Read) bool {
	return r.Source() == other.Source() && r.ExportName == other.ExportName && r.OutputName == other.OutputName
}

// Orphan is a resource that a rollback had to retain.
type Orphan struct {
	LogicalID string  `json:"logicalId,omitempty"`
	State     *Record `json:"state,omitempty"`

	extra extra
}

// New is a stack with nothing in it.
func New(id ID) *Stack {
	s := &Stack{Version: usualVersion, Name: id.Name, Region: id.Region, Resources: map[string]*Record{}, Outputs: value.Object{}}
	if parent, logicalID, nested := id.Parent(); nested {
		s.ParentStack, s.ParentLogicalID, s.ParentRegion = parent.Name, logicalID, parent.Region
	}
	return s
}

// Parse reads the state file of a stack. One that is damaged is never taken for an empty stack.
func Parse(id ID, data []byte) (*Stack, error) {
	s := new(Stack)
	refuse := func(why string) (*Stack, error) {
		p := fault.New(fault.StateError, "Restore an earlier version of the file from the state bucket.", "its state file in %s %s", id.Region, why)
		p.Stack = id.Name
		return nil, p
	}
	if err := s.UnmarshalJSON(bytes.TrimPrefix(data, []byte("\ufeff"))); err != nil {
		return refuse("cannot be read: " + err.Error())
	}
	if s.Version < 1 || s.Resources == nil {
		return refuse("has no version or no resources")
	}
	for _, shelf := range []map[string]*Record{s.Resources, s.Own.Leftovers, s.Own.Pending} {
		for key, r := range shelf {
			if r == nil {
				return refuse("has null for " + key)
			}
		}
	}
	if s.IDFromInstance && s.InstanceID == "" {
		return refuse("has stackIdFromInstance and no stackInstanceId")
	}
	if err := s.readCdkd(); err != nil && !s.TooNew() {
		return refuse("cannot be read: " + err.Error())
	}
	if s.Outputs == nil {
		s.Outputs = value.Object{}
	}
	s.Name = id.Name
	if s.Region == "" {
		s.Region = id.Region
	}
	return s, nil
}

// ID names the stack.
func (s *Stack) ID() ID { return ID{s.Name, s.Region} }

// TooNew reports whether the file is of a later format, which may be misread.
func (s *Stack) TooNew() bool { return s.Version > newestVersion }

// Writable refuses a file that a rewrite could damage: one of a later format, or one that cdkd is moving records out of.
func (s *Stack) Writable() error {
	if s.MovingOut() {
		return UnfinishedMove(s.ID(), s.ID())
	}
	if in := s.Own.Inputs; in != nil && in.Version > InputsVersion {
		p := fault.New(fault.StateError, "Upgrade stackrun.", "its state file has inputs of version %d, which a later release wrote", in.Version)
		p.Stack = s.Name
		return p
	}
	if !s.TooNew() {
		return nil
	}
	p := fault.New(fault.StateError, "Upgrade stackrun.", "its state file has version %d, and only versions up to %d can be written", s.Version, newestVersion)
	p.Stack = s.Name
	return p
}

// Encode is the file's content. Hidden values come out masked.
func (s *Stack) Encode() ([]byte, error) {
	if err := s.Writable(); err != nil {
		return nil, err
	}
	out := *s
	out.Version = max(s.Version, usualVersion)
	for _, r := range s.Resources {
		if r.BaselineRefused || r.BaselineRefusalReason != "" {
			out.Version = max(out.Version, baselineVersion)
		}
	}
	return json.MarshalIndent(&out, "", "  ")
}

// Clone is a copy that edits to s do not reach. Records are shared, as they never change.
func (s *Stack) Clone() *Stack {
	out := *s
	out.Resources, out.Orphans = maps.Clone(s.Resources), slices.Clone(s.Orphans)
	out.Own.Leftovers, out.Own.Pending = maps.Clone(s.Own.Leftovers), maps.Clone(s.Own.Pending)
	out.Own.Missing, out.Own.Detached = maps.Clone(s.Own.Missing), maps.Clone(s.Own.Detached)
	return &out
}

// Outputs and exports share the keys of Outputs. An export that has the name of another output
// is stored under its name with this suffix, which CloudFormation allows in neither.
const apartSuffix = "#export"

// ApartKey is the key of an export whose name another output has.
func ApartKey(name string) string { return name + apartSuffix }

// ExportKey is the key of Outputs at which an export would be.
func (s *Stack) ExportKey(name string) string {
	if slices.Contains(s.ExportNames, ApartKey(name)) {
		return ApartKey(name)
	}
	return name
}

// Export is the value that other stacks can import under a name.
func (s *Stack) Export(name string) (any, bool) {
	key := s.ExportKey(name)
	v, ok := s.Outputs[key]
	return v, ok && (s.ExportNames == nil || slices.Contains(s.ExportNames, key))
}

// Exports lists the names that other stacks can import.
func (s *Stack) Exports() []string {
	if s.ExportNames == nil {
		return value.Keys(s.Outputs)
	}
	names := make([]string, len(s.ExportNames))
	for i, key := range s.ExportNames {
		names[i] = strings.TrimSuffix(key, apartSuffix)
	}
	return names
}

// Nested lists the logical ids of the stack's nested stacks, sorted.
func (s *Stack) Nested() []string {
	var rows []string
	for logicalID, r := range s.Resources {
		if r.Facts().Nested {
			rows = append(rows, logicalID)
		}
	}
	slices.Sort(rows)
	return rows
}

// Empty reports whether the file knows of nothing in AWS.
func (s *Stack) Empty() bool {
	return len(s.Resources)+len(s.Orphans)+len(s.Own.Leftovers)+len(s.Own.Pending) == 0
}

// Aliases lists the keys of Outputs that only repeat another output under its export name.
func (s *Stack) Aliases() []string {
	return slices.DeleteFunc(slices.Clone(s.ExportNames), func(export string) bool {
		if slices.Contains(s.Own.Namesakes, export) {
			return true
		}
		if strings.HasSuffix(export, apartSuffix) {
			return false
		}
		for name, v := range s.Outputs {
			if !slices.Contains(s.ExportNames, name) && value.Equal(v, s.Outputs[export]) {
				return false
			}
		}
		return true
	})
}
