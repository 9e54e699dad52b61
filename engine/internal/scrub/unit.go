package scrub

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// unit is one state file of a tree while it is examined.
type unit struct {
	*Scrubber
	id            state.ID
	before, after *state.Stack // as stored, and as rewritten so far
	parent        *unit        // nil at the top, and if the parent has no state
	children      []*unit
	// refusal is final. A round's objection becomes one if it stands when the tree has converged.
	refusal      *events.Problem
	templateText string // the text of its template, once that is needed
	view
}

// view is what one round makes of a stack's template.
type view struct {
	tree           *assembly.Tree
	sketch         template.Sketch
	objection      *events.Problem
	secrets        secrets
	resources      map[string]model
	outputs        map[string]model // by each key that state may have
	reads          []templateRead
	hasUnknownRead bool // a read's name could not be computed
	findings       []events.Finding
}

// model is a value as the template gives it, and the secrets that it refers to.
type model struct {
	value any
	own   secrets
}

func (u *unit) changed() bool { return u.after != u.before }

// setAfter also shows the rewritten state to the stacks that read from this one.
func (u *unit) setAfter(stack *state.Stack) {
	u.after = stack
	u.rewritten[u.id] = stack
}

// sketched reports whether this round could evaluate the template.
func (u *unit) sketched() bool { return u.sketch.Scope != nil }

// addObjection keeps the first reason of a round to refuse the stack.
func (u *unit) addObjection(p *events.Problem) { u.objection = cmp.Or(u.objection, p) }

// addFinding notes plaintext that scrub cannot rewrite.
func (u *unit) addFinding(kind events.FindingKind, place, message, next string) {
	f := events.Finding{Kind: kind, Place: place, Message: message, Next: next}
	if !slices.Contains(u.findings, f) {
		u.findings = append(u.findings, f)
	}
}

func (s *Scrubber) identity(id state.ID, stack *state.Stack) template.Identity {
	return plan.Where(id, stack.Identity(), s.Account)
}

// evaluate sketches the template against state as it is now, and learns its secrets.
func (u *unit) evaluate() {
	u.view = view{resources: map[string]model{}, outputs: map[string]model{}}
	params, ok := u.locate()
	if !ok {
		return
	}
	var err error
	u.sketch, err = template.NewSketch(u.tree.Template, u.identity(u.id, u.after), params, u.env(u.id, u.after, u.read))
	if err != nil {
		problem := &fault.List(err, fault.InvalidTemplate)[0]
		if u.parent != nil && fault.Of(*problem) == fault.InvalidParameter {
			problem = unresolvable("Correct the parameter, deploy the parent, and scrub again.",
				"a parameter that its parent passes does not fit: "+problem.Message)
		}
		u.addObjection(problem)
		return
	}
	u.learn("Parameters", params, nil)
	for _, r := range u.sketch.Resources() {
		props, err := u.sketch.Properties(r.LogicalID)
		var stored value.Object
		if record := u.after.Resources[r.LogicalID]; record != nil {
			stored = record.Properties
		}
		u.resources[r.LogicalID] = model{props, u.learn("resources."+r.LogicalID, props, stored)}
		u.objectOnError(err)
	}
	for _, name := range u.sketch.OutputNames() {
		u.evaluateOutput(name)
	}
}

func (u *unit) objectOnError(err error) {
	if err != nil {
		u.addObjection(&fault.List(err, fault.InvalidTemplate)[0])
	}
}

func (u *unit) evaluateOutput(name string) {
	v, err := u.sketch.Output(name)
	u.objectOnError(err)
	u.outputs[name] = model{v, u.learn("outputs."+name, v, u.after.Outputs[name])}
	export, err := u.sketch.Export(name)
	u.objectOnError(err)
	u.learn("outputs."+name, export, nil)
	text, _ := value.Unhide(export).(string)
	exportName, ok := u.reveal(u.id.Region, text)
	if !ok || exportName == "" {
		return
	}
	if key := u.after.ExportKey(exportName); u.outputs[key].value == nil {
		u.outputs[key] = u.outputs[name]
	}
}

// passedParameters are those that the properties of a nested stack's row give it.
func passedParameters(row any) value.Object {
	params, _ := value.Get(row, "Parameters").(value.Object)
	return value.MapObject(params, hideMask)
}

func unresolvable(next, why string) *events.Problem {
	return fault.New(fault.ScrubNestedChildUnresolvable, next,
		"it has state, but what it was deployed with cannot be determined: %s", why)
}

// locate finds the stack's template and parameters, or objects.
func (u *unit) locate() (params value.Object, ok bool) {
	if u.refusal != nil {
		return nil, false
	}
	parentID, row, nested := u.id.Parent()
	if !nested {
		u.tree = u.App[u.id].Tree
		return u.App[u.id].Parameters, true
	}
	if problem := u.checkParent(parentID, row); problem != nil {
		u.addObjection(problem)
		return nil, false
	}
	u.tree, params = u.parent.tree.Nested[row], passedParameters(u.parent.resources[row].value)
	for _, name := range value.Keys(params) {
		if template.HasGap(params[name]) && !value.HasHidden(params[name]) {
			u.addObjection(unresolvable("Deploy "+u.id.Root().Name+", or pass its deployed values with --parameters.",
				"the parameter "+name+" that its parent passes does not resolve"))
		}
	}
	return params, u.objection == nil
}

// checkParent says why a nested stack's parent does not lead to its template, or is nil.
func (u *unit) checkParent(parentID state.ID, row string) *events.Problem {
	parent, root := u.parent, u.id.Root().Name
	leftover := "Check it with `stackrun state show " + u.id.Name + "`. " +
		"`stackrun state destroy` removes it with its resources, `stackrun state orphan` only the file."
	switch {
	case parent == nil:
		return unresolvable(leftover, "its parent "+parentID.Name+" has no state")
	case !parent.sketched():
		return unresolvable("Put "+parentID.Name+" right, and scrub again.", "the scrub of its parent failed")
	case !parent.sketch.Declares(row) && parent.after.Resources[row] == nil:
		return unresolvable(leftover, "neither the template nor the state of "+parentID.Name+" has it")
	case parent.after.Resources[row] == nil:
		next := "Deploy " + root + ", and scrub again. " +
			"If a Condition excludes it, remove the leftover with `stackrun state destroy " + u.id.Name + "`."
		return unresolvable(next, "the state of "+parentID.Name+" has no row for it")
	case !parent.sketch.Exists(row):
		next := "Deploy " + root + ", which destroys it and its state. " +
			"If a parameter switches it on, pass that with --parameters."
		return unresolvable(next, "it is gone from the template of "+parentID.Name)
	case parent.tree.Nested[row] == nil:
		return unresolvable("Synthesize with a CDK version that records aws:asset:path, and scrub again.",
			"the assembly names no file for its template")
	}
	return nil
}
