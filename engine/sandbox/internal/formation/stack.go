package formation

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
)

type stack struct {
	id, name, status, reason  string
	created, updated, removed time.Time
	protected                 bool
	policy                    stackPolicy
	undone                    []func() error // what a rollback that has failed is still to do
	parent                    *stack
	events                    []event           // oldest first
	token                     string            // of the last operation
	tokens                    map[string]string // the action that each was used for
	contents
}

// contents is what a rollback puts back.
type contents struct {
	*definition // empty until an operation has given it one
	resources   map[string]*member
	order       []string // of the resources, each after those that it needs
	outputs     []output
	imports     map[string]bool // the names of the exports that it reads
}

// member is a resource of a stack. An update puts another in its place, so that a rollback has the old one.
type member struct {
	template.Resource
	// declared is its evaluated properties, and stackTags the tags of the stack at the time.
	declared     value.Object
	stackTags    map[string]string
	live         control.Managed
	updatePolicy value.Object // evaluated
	simulated    bool         // a custom resource whose handler did not run, or of a type that the sandbox does not know
	child        *stack       // of a nested stack
	replaces     *member      // the one that is deleted when the update that made this one has succeeded
	status       string
	changed      time.Time
}

type output struct{ name, value, export string }

type event struct {
	id, logicalID, physicalID, typ, status, reason, token string
	at                                                    time.Time
}

const (
	stackType = "AWS::CloudFormation::Stack"
	inReview  = "REVIEW_IN_PROGRESS"
	deleted   = "DELETE_COMPLETE"
)

func (m *member) facts() *catalog.Type { return catalog.Lookup(m.Type) }

// physicalID is also what Ref gives.
func (m *member) physicalID() string {
	if t := m.facts(); t.Custom || t.Nested || m.Type == metadataType || m.simulated {
		return m.live.ID
	}
	id, _ := value.Text(value.Unhide(m.facts().Ref(m.live.Instance)))
	return id
}

// tagged is the properties that the resource is given.
func (m *member) tagged() value.Object {
	if m.facts().Custom {
		return m.declared
	}
	return m.facts().WithTags(m.declared, m.stackTags)
}

func (s *stack) busy() bool {
	return strings.HasSuffix(s.status, "_IN_PROGRESS") && s.status != inReview
}

func (s *stack) root() *stack {
	if s.parent == nil {
		return s
	}
	return s.parent.root()
}

// family is the stack and all those nested in it.
func (s *stack) family() []*stack {
	all := []*stack{s}
	for _, m := range s.members() {
		if m.child != nil {
			all = append(all, m.child.family()...)
		}
	}
	return all
}

// members is sorted by logical id.
func (s *stack) members() (all []*member) {
	for _, id := range value.Keys(s.resources) {
		all = append(all, s.resources[id])
	}
	return all
}

// checkChangeable refuses a stack that is in no status to be changed, or whose nested stack is being changed.
func (s *stack) checkChangeable() error {
	for _, one := range s.family() {
		if one.busy() || one == s && !slices.Contains(changeable, s.status) {
			return wrongStatus.broken(one.id, one.status)
		}
	}
	return nil
}

// repeats reports whether a call is the retry of one that has started an operation.
func (s *stack) repeats(in form) (bool, error) {
	action, used := s.tokens[in.token()]
	if used && action != in.Get("Action") {
		return false, tokenUsed.broken(in.token())
	}
	return used, nil
}

var namePattern = regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]{0,127}$`)

// newStack is not in the region until it is added.
func (g *region) newStack(name string) (*stack, error) {
	if !namePattern.MatchString(name) {
		return nil, badName.broken(name, "stackName")
	}
	return &stack{
		id: g.cloud.ARN("cloudformation", "stack/"+name+"/"+uuid.NewString()), name: name, created: g.service.Now(), tokens: map[string]string{},
		contents: contents{definition: &definition{}, resources: map[string]*member{}},
	}, nil
}

// find gives a stack by its name or id, or nil. Only the id finds a deleted one.
func (g *region) find(name string) *stack {
	for _, s := range g.stacks {
		if s.id == name || s.name == name && s.status != deleted {
			return s
		}
	}
	return nil
}

func (g *region) named(in form) (*stack, error) {
	s := g.find(in.Get("StackName"))
	if s == nil {
		return nil, noStack.broken(in.Get("StackName"))
	}
	return s, nil
}

func (g *region) existing() []*stack {
	return slices.DeleteFunc(slices.Clone(g.stacks), func(s *stack) bool { return s.status == deleted })
}

func (g *region) setStatus(s *stack, status, reason string) {
	s.status, s.reason = status, reason
	if status == "DELETE_IN_PROGRESS" {
		s.removed = g.service.Now()
	}
	s.events = append(s.events, event{uuid.NewString(), s.name, s.id, stackType, status, reason, s.token, g.service.Now()})
}

func (g *region) note(s *stack, m *member, status, reason string) {
	s.events = append(s.events, event{uuid.NewString(), m.LogicalID, m.physicalID(), m.Type, status, reason, s.token, g.service.Now()})
}

// put gives a stack a resource.
func (g *region) put(s *stack, m *member, status string) {
	m.status, m.changed = status, g.service.Now()
	s.resources[m.LogicalID] = m
	g.note(s, m, status, "")
}
