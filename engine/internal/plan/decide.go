package plan

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file decides what happens to one resource of a template. It changes nothing. derive.go turns a decision
// into a step and a row of the review, and notices.go into refusals and warnings.

// recorded is what has happened to a resource so far.
type recorded struct {
	stack *state.Stack
	// parents is what the resources that were decided before this one do to it.
	parents parentLoss
	// predecessor is a resource that leaves the template, and has the place that this one wants.
	predecessor *Holding
	// drift is what the deploy is to undo in AWS.
	drift Drift
}

// desired is a resource as its template has it.
type desired struct {
	logicalID string
	record    *state.Record
	stackTags map[string]string
	declared  declaration
	ignored   []string // see template.Resource
	tagsHeld  bool     // see App.holdsTags
	// masked is set if a property reads a value that state has only as a mask.
	masked error
	// readsReplaced reports whether a property reads a resource that is certain to get a new id.
	readsReplaced func(property string) bool
}

// options is what the run was asked to do.
type options struct {
	run     string
	request events.Request
	preview bool
}

// decision is what happens to one resource.
type decision struct {
	subject  subject
	recovery recovery
	diff     Comparison // zero for a create
	action   action
}

// action is one of the kinds of decision below.
type action interface{ isAction() }

type (
	// unchanged needs no step.
	unchanged struct{}

	// impossible is a change that no step can make.
	impossible struct{ err error }

	// rewrite changes the record, and nothing in AWS.
	rewrite struct {
		shown bool // a person would want to know, as of a new policy
	}

	// create makes a resource that the stack does not have.
	create struct {
		route   routeChoice
		name    string // generated, unless the template gives one
		claim   nameClaim
		missing bool          // a recreate deleted it and did not finish
		resumes bool          // a killed run began this create, which may yet show up
		early   *state.Record // see Step.Early
	}

	// update changes a resource in place.
	update struct {
		route routeChoice
		// onlyForParent says that nothing of its own changes: it loses a link to a parent, or may go with one.
		onlyForParent bool
		// replaceIfRejected says that --replace turns an update that AWS rejects into a replacement.
		replaceIfRejected bool
	}

	// mayReplace is an update that becomes a replacement if values unknown until apply turn out to differ.
	mayReplace struct {
		otherwise   update
		when        events.Replacement // MayBeReplaced or IfIDChanges
		newID       value.Unknown      // what its readers see
		old         disposal
		deleteFirst bool // as its type requires
	}

	// replace swaps a resource for a new one.
	replace struct {
		route routeChoice // of the new one
		order replaceOrder
		old   disposal
		claim nameClaim
		// forced says that it is replaced even if no create-only property differs.
		forced bool
		// delivers are the withheld values that force it.
		delivers []string
		// typeDeletesFirst says that two of its type cannot exist side by side.
		typeDeletesFirst bool
		// updateRoute is for an update in place, should unknown values need no replacement after all.
		updateRoute events.Route
		orphan      orphanSearch
	}

	// recreate deletes a resource that a flag names, and creates it on the other route.
	recreate struct {
		route    events.Route
		retained bool
		dataLoss string // why data would not carry over, or empty
		claim    nameClaim
	}

	// restoreChild makes a resource again that AWS removes with its parent.
	restoreChild struct{ route routeChoice }
)

func (unchanged) isAction()    {}
func (impossible) isAction()   {}
func (rewrite) isAction()      {}
func (create) isAction()       {}
func (update) isAction()       {}
func (mayReplace) isAction()   {}
func (replace) isAction()      {}
func (recreate) isAction()     {}
func (restoreChild) isAction() {}

// replaceOrder is how the new resource takes the place of the old.
type replaceOrder string

const (
	createFirst        replaceOrder = "create first"
	deleteFirstForType replaceOrder = "delete first, as the type requires"
	deleteFirstForName replaceOrder = "delete first, to free the name"
	adoptOrphan        replaceOrder = "take back the replacement that a rollback retained"
	nameCollision      replaceOrder = "none: the old one holds the name"
)

// disposal is what becomes of the old side of a replacement.
type disposal struct {
	retained bool
	dataLoss string // why deleting it could lose data, or empty
}

// decide says what must happen for a resource to match its template.
func decide(have recorded, want desired, facts Facts, opts options) decision {
	s, recovered := newSubject(have, want, facts, opts)
	d := decision{subject: s, recovery: recovered}
	switch {
	case s.old == nil:
		d.action = decideCreate(s)
	case s.old.Facts().Nested:
		d.action = impossible{typeChange(s.old.Type, s.want.Type)}
	default:
		route := s.updateRoute(s.old)
		d.diff = s.withDrift(s.withResends(s.compare(route.via), route))
		d.action = decideChange(s, d.diff, route, recovered)
	}
	return d
}

func decideCreate(s subject) create {
	c := create{route: s.newRoute(), name: s.name}
	if oldName, missing := s.state.Own.Missing[s.logicalID]; missing {
		c.missing, c.name = true, s.reusedName(oldName)
	}
	pending := s.state.Own.Pending[s.logicalID]
	c.resumes = pending != nil && pending.Type == s.want.Type && pending.Own.Unconfirmed == ""
	foundByName := c.name != "" && s.t.UniqueName() && c.route.via == events.SDK
	switch {
	case c.resumes:
		if s.nameFits(pending.Own.GeneratedName) {
			c.name = pending.Own.GeneratedName
		}
		if !s.t.Collides(pending.Properties, s.want.Properties) { // or else it may hold the name itself
			c.claim = s.claimName()
		}
	case foundByName:
		c.early = s.earlyRecord(c.name)
	default:
		c.claim = s.claimName()
	}
	return c
}

// decideChange decides about a resource that the stack has. The first rule that applies wins.
func decideChange(s subject, diff Comparison, route routeChoice, recovered recovery) action {
	if s.isRecreateTarget() {
		return decideRecreate(s)
	}
	if s.typeChanges() {
		return decideReplace(s, true, route)
	}
	if s.parents.gone {
		return restoreChild{route}
	}

	need, newID := replacementNeed(s, diff)
	if need == events.Replaced {
		return decideReplace(s, false, route)
	}
	if withheld := s.undelivered(); len(withheld) > 0 {
		r := decideReplace(s, true, route)
		r.delivers = withheld
		return r
	}

	differs := len(diff.Changed) > 0 || s.old.Own.Incomplete || diff.resends()
	inPlace := update{route: route, onlyForParent: !differs, replaceIfRejected: s.request.Replace && !s.t.Custom && !diff.onlyResends()}
	switch {
	case need != "":
		old := disposalOf(s)
		return mayReplace{otherwise: inPlace, when: need, newID: newID, old: old, deleteFirst: mustDeleteFirst(s, old)}
	case differs || s.parents.affected:
		return inPlace
	case len(policyChanges(s.old, s.want)) > 0 || recovered.note != "":
		return rewrite{shown: true}
	case recordIsStale(s, diff):
		return rewrite{}
	}
	return unchanged{}
}

// replacementNeed says how certain it is that a create-only property changes, and is empty if none does.
// It also gives what readers see in the place of the resource's id.
func replacementNeed(s subject, diff Comparison) (events.Replacement, value.Unknown) {
	if len(diff.Replacing) == 0 {
		return "", value.Unknown{}
	}
	before, after := value.Object{}, value.Object{}
	for _, key := range diff.Replacing {
		before[key], after[key] = diff.Before[key], diff.After[key]
	}
	unknown, _ := value.FindUnknown(after)
	switch {
	case !onlyUnknownsDiffer(before, after):
		return events.Replaced, value.Unknown{}
	case unknown.Maybe:
		return events.MayBeReplaced, unknown
	case slices.ContainsFunc(diff.Replacing, s.readsReplaced):
		return events.Replaced, value.Unknown{}
	}
	return events.IfIDChanges, value.Unknown{} // what it reads is made again, perhaps under its old id
}

// decideReplace decides how a resource is replaced. inPlace is the route that an update would have taken.
func decideReplace(s subject, forced bool, inPlace routeChoice) replace {
	r := replace{route: s.newRoute(), forced: forced, old: disposalOf(s), orphan: s.findOrphanedReplacement()}
	r.typeDeletesFirst = mustDeleteFirst(s, r.old)
	if !forced && inPlace.refusal == nil {
		r.updateRoute = inPlace.via
	}
	switch {
	case r.orphan.found != nil:
		r.order, r.updateRoute = adoptOrphan, s.updateRoute(r.orphan.found).via
	case r.typeDeletesFirst:
		r.order = deleteFirstForType
		if !s.keepsName() && s.t.NamePath() != nil { // without a name, the place that it takes may be its own
			r.claim = s.claimName()
		}
	case !s.keepsName():
		r.order, r.claim = createFirst, s.claimName()
	case s.request.Replace && !r.old.retained:
		r.order = deleteFirstForName
	default:
		r.order = nameCollision
	}
	return r
}

func decideRecreate(s subject) recreate {
	r := recreate{route: events.SDK, retained: s.retainsOld(), dataLoss: s.probedDataLoss()}
	if s.toCloudControl() {
		r.route = events.CloudControl
	} else if s.toCloudFormation() {
		r.route = events.CloudFormation
	}
	if !s.keepsName() {
		r.claim = s.claimName()
	}
	return r
}

func disposalOf(s subject) disposal {
	if s.retainsOld() {
		return disposal{retained: true}
	}
	return disposal{dataLoss: dataLoss(s.old)}
}

func mustDeleteFirst(s subject, old disposal) bool {
	return !s.typeChanges() && !old.retained && s.registry().DeleteThenCreate
}

// recordIsStale reports whether a record differs from its template in what no row of a review shows.
func recordIsStale(s subject, diff Comparison) bool {
	dropsWithheld := len(diff.Before) != len(s.old.Properties)
	learnsSecrets := len(diff.Assumed) > 0 && s.masked == nil
	return dropsWithheld || learnsSecrets || !sameDependencies(s.old, s.want) || !sameSnapshots(s.old, s.want)
}
