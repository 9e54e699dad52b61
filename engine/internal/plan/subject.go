package plan

import (
	"slices"
	"strconv"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// subject is the resource that a decision is about. Its methods only answer questions.
type subject struct {
	stack     state.ID
	logicalID string
	t         *catalog.Type
	state     *state.Stack  // after any recovery
	old       *state.Record // after any recovery; nil for a new resource
	want      *state.Record
	parents   parentLoss
	drift     Drift
	routing   routing
	declared  declaration
	ignored   []string
	need      wrapperNeed
	token     string
	name      string // generated for a new resource, unless the template gives one

	stackTags     map[string]string
	tagsHeld      bool
	predecessor   *Holding
	masked        error
	readsReplaced func(property string) bool

	facts   Facts
	run     string
	request events.Request
	preview bool
}

// newSubject gathers what a decision rests on, once what earlier runs left has been recovered.
func newSubject(have recorded, want desired, facts Facts, opts options) (subject, recovery) {
	s := subject{
		stack: have.stack.ID(), state: have.stack, old: have.stack.Resources[want.logicalID], parents: have.parents,
		logicalID: want.logicalID, want: want.record, masked: want.masked, tagsHeld: want.tagsHeld, readsReplaced: want.readsReplaced,
		stackTags: want.stackTags, predecessor: have.predecessor, facts: facts, run: opts.run, request: opts.request, preview: opts.preview,
	}
	s.declared, s.ignored, s.drift = want.declared, want.ignored, have.drift
	s.t = s.want.Facts()
	if !s.t.Known {
		s.t = facts.Type(s.stack.Region, s.want.Type)
	}
	s.t = s.t.Wrapped() // any other nested stack is no subject
	s.routing = s.routingOf(s.want.Properties)
	s.need = s.wrapperNeed()

	recovered := s.settle(s.recovery())
	s.state, s.old = recovered.state, recovered.record

	if s.takesWrapper() {
		s.want, s.routing.waived = s.declared.wrap(s.want, s.old), nil
	}

	priorID := ""
	if s.old != nil {
		priorID = s.old.PhysicalID
	}
	s.token = stepToken(s.run, s.stack, s.logicalID, "ensure", priorID)
	sent := s.want.Properties
	if len(s.routing.open) == 0 { // a waived property cannot name it
		sent = value.Without(sent, s.routing.waived...)
	}
	s.name = s.t.GenerateName(s.stack.Name, s.logicalID, s.token[:suffixLength], sent)
	return s, recovered
}

// registry is the type as AWS describes it today. Asking may cost a call, so it is put off until it matters.
func (s subject) registry() *catalog.Type { return s.facts.Type(s.stack.Region, s.t.Name) }

func (s subject) typeChanges() bool { return s.old.Type != s.want.Type }

func (s subject) retainsOld() bool { return s.want.UpdateReplacePolicy == state.Retain }

// leftoverSlot is where the old side of a replacement waits for its delete.
func (s subject) leftoverSlot() string { return s.logicalID + "-" + s.token[:suffixLength] }

// compare compares the record with what an update on a route would send.
func (s subject) compare(route events.Route) Comparison {
	props := s.want.Properties
	if route == events.SDK && len(s.routing.waived) > 0 {
		props, _ = Sendable(s.registry(), props, s.routing.waived)
	}
	diff := Compare(s.old, props, s.registry)
	if s.typeChanges() {
		diff.Replacing = nil // no property is the cause
	}
	return s.assumeMasked(diff.besidesStackTags(s.old, s.stackTags))
}

// undelivered lists the create-only values that AWS was never given, and that are no longer waived.
func (s subject) undelivered() []string {
	if len(s.routing.open) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.old.Own.Withheld), func(key string) bool { return s.want.Properties[key] == nil })
}

// earlyRecord is the record of a create as far as it is known, if that is enough to find it by.
func (s subject) earlyRecord(name string) *state.Record {
	r := s.want.Copy()
	r.Own.GeneratedName, r.Own.Incomplete = name, true
	r.Properties = value.Object{}
	for key, v := range value.Without(s.want.Properties, s.routing.waived...) {
		if value.Known(v) && !value.HasSecret(v) {
			r.Properties[key] = v
		}
	}
	restNeedsReplacement := len(s.t.Replaces(r.Properties, s.want.Properties)) > 0
	sameAddress := s.t.Collides(r.Named(r.Properties), r.Named(s.want.Properties))
	if restNeedsReplacement || !sameAddress {
		return nil
	}
	return r
}

// probedDataLoss is dataLoss, but looks inside the types that may be empty.
func (s subject) probedDataLoss() string {
	if s.old.Facts().Stateful != catalog.Probed || s.request.ForceStatefulRecreation || s.preview {
		return dataLoss(s.old)
	}
	for _, props := range []value.Object{s.old.Properties, s.old.Observed} {
		text, _ := value.Text(props[s.old.Facts().RetentionProperty()])
		if days, _ := strconv.Atoi(text); days > 0 {
			return "it keeps data for " + text + " days"
		}
	}
	switch holds, err := s.facts.HoldsData(s.stack, s.old); {
	case err != nil:
		return "it could not be shown to be empty (" + err.Error() + ")"
	case holds:
		return "it is not empty"
	}
	return ""
}
