package export

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// survey is how a top-level stack and its nested stacks will get to CloudFormation.
type survey struct {
	world    *lookup.World
	app      *plan.App
	source   *assembly.Stack
	contents *assembly.Contents
	// tree is empty for a stack that has no state, which is judged by its templates alone.
	tree state.Tree
	root *stack
	// stacks has each nested stack ahead of its parent.
	stacks []*stack
}

// stack is one template's part of a survey.
type stack struct {
	*survey
	id       state.ID
	name     string // in CloudFormation
	depth    int
	files    *assembly.Tree
	unit     *plan.Unit
	env      template.Env
	given    value.Object // its parameters
	unsteady []string     // those of them that its parent will give another value

	resources []*item // each after those that it depends on
	byID      map[string]*item
}

func newSurvey(world *lookup.World, app *plan.App, id state.ID, tree state.Tree) (*survey, error) {
	v := &survey{world: world, app: app, source: app.Stack(id), tree: tree}
	if v.source == nil {
		return nil, fault.New(fault.PlanInvalid, "Export again.", "the assembly has no stack %s", id.Name)
	}
	var err error
	if v.contents, err = v.source.Load(); err != nil {
		return nil, err
	}
	s := v.newStack(id, v.contents.Tree)
	v.root, s.name, s.given = s, id.Name, app.Parameters(v.source, s.files.Template, tree[id].Inputs())
	if s.unit, err = app.Bind(v.source, plan.TopIdentity("", id, tree[id]), tree[id].Inputs(), s.env); err == nil {
		err = s.sortResources()
	}
	return v, fault.Join(fault.At(err, fault.PlanFailed, id.Name, ""))
}

func (v *survey) deployed() bool { return len(v.tree) > 0 }

func (v *survey) newStack(id state.ID, files *assembly.Tree) *stack {
	s := &stack{survey: v, id: id, files: files, byID: map[string]*item{}}
	recorded := plan.Env{Stack: id, Outside: v.world, Read: v.world.Attribute, Record: s.record}
	s.env = recorded
	if !v.deployed() {
		s.env = undeployed{recorded}
	}
	return s
}

func (s *stack) record(logicalID string) *state.Record {
	return s.tree[s.id].Get(state.Resources, logicalID)
}

// undeployed evaluates a stack that has no resources yet, and whose producers may have none either.
type undeployed struct{ plan.Env }

func (undeployed) Ref(string) (any, error)                       { return value.Unknown{}, nil }
func (undeployed) GetAtt(string, string) (any, error)            { return value.Unknown{}, nil }
func (undeployed) ImportValue(string) (any, error)               { return value.Unknown{}, nil }
func (undeployed) StackOutput(template.StackOutput) (any, error) { return value.Unknown{}, nil }

// written is a part of the template as the app has it.
func (s *stack) written(path ...string) value.Object {
	o, _ := value.Get(s.files.Template.Document(), path...).(value.Object)
	return o
}

// sortResources decides about each resource after those that it depends on.
func (s *stack) sortResources() error {
	declared := map[string]template.Resource{}
	for _, r := range s.unit.Resources() {
		declared[r.LogicalID] = r
	}
	var errs []error
	seen := map[string]bool{}
	var visit func(string)
	visit = func(logicalID string) {
		r, exists := declared[logicalID]
		if !exists || seen[logicalID] {
			return
		}
		seen[logicalID] = true
		for _, other := range slices.Concat(r.DependsOn, r.Reads) {
			visit(other)
		}
		it := &item{Resource: r, stack: s, t: s.world.Type(s.id.Region, r.Type)}
		errs = append(errs, fault.Join(fault.At(it.decide(), fault.PlanFailed, s.id.Name, logicalID)))
		s.resources, s.byID[logicalID] = append(s.resources, it), it
	}
	for _, logicalID := range value.Keys(declared) {
		visit(logicalID)
	}
	s.stacks = append(s.stacks, s)
	return errors.Join(errs...)
}

// nest surveys the stack of a row.
func (s *stack) nest(row *item) (*stack, error) {
	props, err := s.unit.Properties(row.LogicalID)
	if err != nil {
		return nil, err
	}
	id := s.id.Child(row.LogicalID)
	child := s.newStack(id, s.files.Nested[row.LogicalID])
	identity := s.unit.NestedIdentity("", row.LogicalID, s.tree[id], s.record(row.LogicalID))
	if child.unit, err = s.unit.Nested(row.LogicalID, identity, props, child.env); err != nil {
		return nil, err
	}
	child.name = cloudFormationName(id, identity)
	child.depth, row.templateURL = s.depth+1, props["TemplateURL"]
	child.given, _ = props["Parameters"].(value.Object)
	for name, v := range s.written("Resources", row.LogicalID, "Properties", "Parameters") {
		if len(s.unsteadyIn(v)) > 0 || s.namesAssetBucket(v) {
			child.unsteady = append(child.unsteady, name)
		}
	}
	return child, child.sortResources()
}

// cloudFormationName keeps a nested stack's AWS::StackName, unless that is one which CloudFormation does not allow.
func cloudFormationName(id state.ID, identity state.Identity) string {
	parent, logicalID, isNested := id.Parent()
	if !isNested {
		return id.Name
	}
	return cmp.Or(identity.Name, state.NewNestedIdentity(id.String(), parent.Name, logicalID).Name)
}

// isUnsteady reports whether CloudFormation may give a mention another value than it has now.
func (s *stack) isUnsteady(m mention) bool {
	switch it := s.byID[m.name]; {
	case m.name == "AWS::StackId":
		return true
	case m.name == "AWS::StackName":
		return s.unit.Identity.StackName(s.id) != s.name
	case it == nil:
		return slices.Contains(s.unsteady, m.name)
	case it.nested != nil:
		output, isOutput := strings.CutPrefix(m.attribute, plan.OutputPrefix)
		written := it.nested.written("Outputs", output)["Value"]
		return !isOutput || len(it.nested.unsteadyIn(written)) > 0 || s.namesAssetBucket(written)
	default:
		keepsValue := it.remake.SameRef && m.attribute == ""
		return it.way == events.HandoverMadeAgain && !keepsValue
	}
}

// unsteadyIn lists the unsteady mentions of a value as it is written.
func (s *stack) unsteadyIn(v any) []string {
	var all []string
	substitute(v, func(m mention) any {
		if s.isUnsteady(m) && !slices.Contains(all, m.String()) {
			all = append(all, m.String())
		}
		return nil
	})
	return all
}

// asDeployed is a written value with stackrun's asset bucket and repository in the place of the CDK's.
func (s *stack) asDeployed(v any) any {
	return value.Map(v, func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return s.app.RedirectedImages(s.id, s.app.Redirected(s.id.Region, text))
		}
		return leaf
	})
}

func (s *stack) namesAssetBucket(v any) bool { return !value.Equal(v, s.asDeployed(v)) }

func (s *stack) namesRepository(v any) bool {
	return value.Any(v, func(leaf any) bool {
		text, _ := leaf.(string)
		return s.app.RedirectedImages(s.id, text) != text
	})
}

// having lists the resources that go one way.
func (s *stack) having(way events.Handover) []*item {
	return slices.DeleteFunc(slices.Clone(s.resources), func(it *item) bool { return it.way != way })
}

// sum changes with any decision, so that a slice can tell that it does what was approved.
func (v *survey) sum() string {
	var parts []string
	for _, s := range v.stacks {
		parts = append(parts, s.id.String(), s.name)
		for _, it := range s.resources {
			parts = append(parts, it.LogicalID, string(it.way), value.JSON(it.identifier))
		}
	}
	return plan.Token(parts...)
}
