package plan

import (
	"regexp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/events"
)

// Paths indexes the resources of some top-level stacks and their nested ones: those in the app, if there is one, and in state.
func (a *App) Paths(trees map[state.ID]state.Tree) construct.Index {
	index := construct.Index{}
	var visit func(state.ID, *assembly.Tree)
	visit = func(id state.ID, tree *assembly.Tree) {
		for logicalID, whole := range tree.Template.Metadata(construct.MetadataKey) {
			index.Add(id.Name, logicalID, whole)
		}
		for row, nested := range tree.Nested {
			visit(id.Child(row), nested)
		}
	}
	for root, tree := range trees {
		if declared := a.treeOf(root); declared != nil {
			visit(root, declared)
		}
		for id, s := range tree {
			for logicalID, r := range s.Resources {
				index.Add(id.Name, logicalID, r.WholePath())
			}
			for logicalID, r := range s.Own.Pending {
				index.Add(id.Name, logicalID, r.WholePath())
			}
			for _, r := range s.Own.Leftovers {
				index.Add(id.Name, r.Own.LogicalID, r.WholePath())
			}
		}
	}
	return index
}

// treeOf gives a stack's templates, or nil if the app has none that can be used.
func (a *App) treeOf(root state.ID) *assembly.Tree {
	if a.Assembly == nil || a.Stack(root) == nil {
		return nil
	}
	contents, err := a.Stack(root).Load()
	if err != nil || contents.Tree.Size() > template.MaxResources {
		return nil
	}
	return contents.Tree
}

// AddPaths gives a construct path to all in the plan that names a resource.
func (p *Plan) AddPaths(index construct.Index) {
	for i := range p.Lanes {
		lane := &p.Lanes[i]
		for _, step := range lane.Steps {
			if step.Target != nil { // a rollback may bring back what neither the app nor state has
				index.Add(step.Stack.Name, step.LogicalID, step.Target.WholePath())
			}
			lane.addPath(index, Owner{step.Stack, step.LogicalID})
			if step.Relocation != nil {
				for _, move := range step.Relocation.Moved {
					lane.addPath(index, move.To)
				}
			}
		}
	}
	for _, s := range p.Review.All() {
		for i, view := range s.Drift {
			s.Drift[i].ConstructPath = index.Path(s.Stack, view.LogicalID)
		}
		for i := range s.Changes {
			c := &s.Changes[i]
			c.ConstructPath = index.Path(s.Stack, c.LogicalID)
			for j := range c.Permissions {
				c.Permissions[j].IdentityPath = index.Path(s.Stack, c.Permissions[j].Identity)
			}
		}
	}
	for i, row := range p.Review.Imports {
		p.Review.Imports[i].ConstructPath = index.Path(row.Stack, row.LogicalID)
	}
	for _, problems := range [][]events.Problem{p.Review.Warnings, p.Incidental, p.Refused} {
		for i, problem := range problems {
			problems[i].ConstructPath = index.Path(problem.Stack, problem.Resource)
		}
	}
}

func (l *Lane) addPath(index construct.Index, o Owner) {
	path := index.Path(o.Stack.Name, o.LogicalID)
	if path == "" {
		return
	}
	if l.Paths == nil {
		l.Paths = Paths{}
	}
	l.Paths[pathKey(o.Stack.Name, o.LogicalID)] = path
}

// Paths has the construct paths of a lane's resources.
type Paths map[string]string

func pathKey(stack, logicalID string) string { return stack + "/" + logicalID }

// Of is a resource's path, or is empty.
func (p Paths) Of(stack, logicalID string) string { return p[pathKey(stack, logicalID)] }

// newIdentity matches a principal that the plan is yet to make: its name, or its ARN.
var newIdentity = regexp.MustCompile(`^(?:(?:role|user|group) \$\{(\w+)\}|\$\{(\w+)\.Arn\})$`)

var identityKinds = map[string]string{"AWS::IAM::Role": "role", "AWS::IAM::User": "user", "AWS::IAM::Group": "group"}

// identityOf gives the logical id of the stack's role, user or group that a principal stands for, or is empty.
// A new one has its row by now, as it comes before whatever reads it.
func (p *planner) identityOf(review *events.StackPlan, principal string) string {
	if m := newIdentity.FindStringSubmatch(principal); m != nil {
		isIt := func(c events.Change) bool { return c.LogicalID == m[1]+m[2] && identityKinds[c.ResourceType] != "" }
		if slices.ContainsFunc(review.Changes, isIt) {
			return m[1] + m[2]
		}
		return ""
	}
	old := p.old(state.ID{Name: review.Stack, Region: review.Region})
	if old == nil || principal == "" {
		return ""
	}
	found := ""
	for logicalID, r := range old.Resources {
		kind := identityKinds[r.Type]
		arn, _ := r.Attributes["Arn"].(string)
		if kind != "" && (principal == kind+" "+r.PhysicalID || principal == arn) {
			found = max(found, logicalID) // the same one each time, should two records stand for it
		}
	}
	return found
}
