package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file decides when a stack's tags are sent to resources that have no other change.

// Gapper names what a type's SDK provider would not send.
type Gapper interface {
	Gaps(typ string, props value.Object) (gaps []string, provided bool)
}

// Retag is a change of the tags that a resource is sent, its own and the stack's together.
type Retag struct {
	Property      string
	Before, After any
}

// Retagging says how the tags of a resource with these properties change with its stack's, or is nil if they do not.
func Retagging(providers Gapper, old *state.Record, props value.Object, stackTags map[string]string) *Retag {
	t := old.Facts()
	if t.Custom || maps.Equal(old.Own.StackTags, stackTags) {
		return nil
	}
	key := t.TagProperty()
	was, now := t.WithTags(props, old.Own.StackTags)[key], t.WithTags(props, stackTags)[key]
	if old.Wrapped() && (t.HidesResources(props) || key != "" || slices.Contains(t.Properties, "Tags")) { // CloudFormation passes them on
		return &Retag{wrapperTags, tagObject(old.Own.StackTags), tagObject(stackTags)}
	}
	if value.Equal(was, now) || len(t.Replaces(value.Object{key: was}, value.Object{key: now})) > 0 {
		return nil
	}
	if old.ProvisionedBy == events.SDK {
		for _, tags := range []any{was, now} {
			if gaps, _ := providers.Gaps(old.Type, value.Object{key: tags}); tags != nil && len(gaps) > 0 {
				return nil
			}
		}
	}
	return &Retag{key, t.WithTags(old.Properties, old.Own.StackTags)[key], now}
}

// wrapperTags stands in a row for the tags of the resource's own CloudFormation stack.
const wrapperTags = "StackTags"

func tagObject(tags map[string]string) any {
	if len(tags) == 0 {
		return nil
	}
	all := value.Object{}
	for key, text := range tags {
		all[key] = text
	}
	return all
}

// holdsTags reports whether a deploy leaves alone the resources that are behind the stack's tags. Earlier releases sent
// those only with other changes, so a difference may be years old, and an upgrade must not set off an update of everything.
func (a *App) holdsTags(s *assembly.Stack, stored *state.Stack) bool {
	switch last := stored.Inputs(); {
	case stored == nil || a.Request.RefreshTags:
		return false
	case last != nil:
		return last.TagsHeld && maps.Equal(last.Tags, a.tags(s))
	}
	return len(a.Request.Tags) == 0 || stored.FromLaterCdkd() // only cdkd may have had the flag before
}

// tags are those of a top-level stack.
func (a *App) tags(s *assembly.Stack) map[string]string {
	if len(a.Request.Tags) > 0 {
		return a.Request.Tags
	}
	return s.Tags
}

// nestedHoldsTags is holdsTags for a nested stack, whose row may add tags. old is that row's record, if any.
func (s *stack) nestedHoldsTags(old *state.Record, props value.Object) bool {
	return s.tagsHeld && old != nil && value.Equal(old.Properties["Tags"], props["Tags"])
}

// withTags adds to a comparison what the stack's tags change.
func (s subject) withTags(c Comparison, route routeChoice) Comparison {
	retag := Retagging(s.facts, s.old, c.After, s.stackTags)
	if retag == nil || s.typeChanges() {
		return c
	}
	updatedAnyway := len(c.Changed) > 0 && !onlyUnknownsDiffer(c.Before, c.After) || s.old.Own.Incomplete || len(c.Refresh) > 0
	switch {
	case updatedAnyway:
		c.Retag = retag
	case !s.canResend(route):
	case s.tagsHeld:
		c.staleTags = true
	case s.retagsInPlace(retag):
		c.Retag = retag
	}
	return c
}

// retagsInPlace asks the registry, which may know of a restriction that the bundle does not.
func (s subject) retagsInPlace(r *Retag) bool {
	if s.old.Wrapped() { // a wrapper's stack policy forbids a replacement
		return true
	}
	t := s.registry()
	isReplaced := len(t.Replaces(value.Object{r.Property: r.Before}, value.Object{r.Property: r.After})) > 0
	return !isReplaced && (s.old.ProvisionedBy == events.SDK || !t.TagsFixed())
}

// warnOfStaleTags names the resources whose tags the deploy leaves behind the stack's.
func (s *stack) warnOfStaleTags() {
	const atMost = 5
	if len(s.staleTags) == 0 {
		return
	}
	names := strings.Join(s.staleTags[:min(len(s.staleTags), atMost)], ", ")
	if len(s.staleTags) > atMost {
		names += " and others"
	}
	s.warn(fault.New(fault.TagsStale, "Deploy once with --refresh-tags. From then on, changes of its tags are sent by themselves.",
		"its tags were not sent to %d of its resources, which an earlier release or another tool deployed: %s", len(s.staleTags), names), s.id, "")
}

// passOnTagging has the top-level stacks that moves bring about follow their tags, if all that they come from do.
func passOnTagging(before, after state.Tree) {
	for id, s := range before {
		if id == id.Root() && !s.Inputs().FollowsTags() {
			return
		}
	}
	for id, s := range after {
		if id == id.Root() && s.Inputs() == nil {
			s.Own.Inputs = &state.Inputs{Version: state.InputsVersion}
		}
	}
}
