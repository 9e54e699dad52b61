package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file has the rules for records that cdkd wrote, where they say the same as ours in another way.

// differsOnlyInMasks reports whether two values are equal, but for masks in the first that may stand for the second's.
func differsOnlyInMasks(recorded, desired any, mayBeMasked func(any) bool) bool {
	if recorded == value.Mask && mayBeMasked(desired) {
		return true
	}
	same := func(a, b any) bool { return differsOnlyInMasks(a, b, mayBeMasked) }
	switch recorded := recorded.(type) {
	case value.Object:
		if desired, ok := desired.(value.Object); ok {
			return !slices.ContainsFunc(value.Keys(recorded, desired), func(key string) bool { return !same(recorded[key], desired[key]) })
		}
	case []any:
		if desired, ok := desired.([]any); ok {
			return slices.EqualFunc(recorded, desired, same)
		}
		if isHidden(desired) && len(recorded) > 0 {
			return value.Equal(recorded, desired) || !slices.ContainsFunc(recorded, func(item any) bool { return item != value.Mask })
		}
	}
	return value.Equal(recorded, desired)
}

// isSecret reports whether a value is made from a secret. A mask inside a text comes from an attribute that is only a mask.
func isSecret(v any) bool {
	if _, isObject := v.(value.Object); isObject {
		return false
	}
	return value.Known(v) && (value.HasSecret(v) || readsMask(v))
}

func hasMask(v any) bool { return value.Any(v, func(leaf any) bool { return leaf == value.Mask }) }

func readsMask(v any) bool {
	return value.Any(v, func(leaf any) bool {
		text, _ := leaf.(string)
		return strings.Contains(text, value.Mask)
	})
}

func isHidden(v any) bool {
	_, hidden := v.(value.Hidden)
	return hidden
}

func isKnownValue(v any) bool { return v != nil && value.Known(v) }

// mayBeUnchanged reports whether a create-only property differs from its record only under masks.
func mayBeUnchanged(old *state.Record, key string, desired any) bool {
	if old.MaskedByCdkd(key) { // it also masks what a NoEcho value only selects
		return differsOnlyInMasks(old.Properties[key], desired, isKnownValue)
	}
	return differsOnlyInMasks(old.Properties[key], desired, isHidden)
}

// maskedByCdkd lists those of some changed properties that differ only under cdkd's masks.
func maskedByCdkd(old *state.Record, desired value.Object, changed []string) []string {
	var masked []string
	for _, key := range changed {
		if old.MaskedByCdkd(key) && differsOnlyInMasks(old.Properties[key], desired[key], isSecret) {
			masked = append(masked, key)
		}
	}
	return masked
}

// onlyMasked reports whether nothing changes outside cdkd's masks.
func (c Comparison) onlyMasked() bool { return len(c.Masked) == len(c.Changed) }

// assumeMasked takes the template's secrets to be the ones that cdkd sent, unless the resource is updated anyway.
// cdkd gives each parameter its default, so a run that passes any may mean another value, and sends it.
func (s subject) assumeMasked(c Comparison) Comparison {
	if c.onlyMasked() && len(s.request.Parameters) == 0 && !s.old.Own.Incomplete && !s.parents.affected {
		c.Assumed, c.Changed = c.Changed, nil
	}
	return c
}

func (d decision) assumedValues() notice {
	if len(d.diff.Assumed) == 0 {
		return notice{}
	}
	return warning(fault.New(fault.ValueAssumed, "If it has changed since cdkd's last deploy, deploy with --parameters, which sends it.",
		"cdkd stored %s only as a mask, so it is taken to be unchanged", strings.Join(d.diff.Assumed, ", ")))
}

// sameUnderMasks reports whether a value of a file of cdkd's, which is never sent to AWS, differs only under its masks.
func (s *stack) sameUnderMasks(recorded, desired any) bool {
	return s.was.FromLaterCdkd() && differsOnlyInMasks(recorded, desired, isSecret)
}

// shownKeys lists the keys in which a nested stack's row or a stack's outputs are known to change.
func (s *stack) shownKeys(before, after value.Object) []string {
	return slices.DeleteFunc(value.ChangedKeys(before, after), func(key string) bool { return s.sameUnderMasks(before[key], after[key]) })
}

// keysToStore lists the outputs that change, but for those that are a mask, and whose value is still not to be had.
func keysToStore(before, after value.Object) []string {
	return slices.DeleteFunc(value.ChangedKeys(before, after), func(key string) bool { return before[key] == value.Mask && readsMask(after[key]) })
}

// besidesStackTags is a comparison without the tags, if those differ only in that the record has the stack's among them.
func (c Comparison) besidesStackTags(old *state.Record, stackTags map[string]string) Comparison {
	if hasStackTags(old, c.After, stackTags) {
		key := old.Facts().TagProperty()
		isTags := func(other string) bool { return other == key }
		c.Changed, c.Masked = slices.DeleteFunc(slices.Clone(c.Changed), isTags), slices.DeleteFunc(slices.Clone(c.Masked), isTags)
		c.After = value.With(c.After, c.Before[key], key)
	}
	return c
}

// hasStackTags reports whether a record's tags are the template's with the stack's added, as cdkd records them.
func hasStackTags(old *state.Record, props value.Object, stackTags map[string]string) bool {
	key := old.Facts().TagProperty()
	if len(stackTags) == 0 || old.Properties[key] == nil || value.Equal(old.Properties[key], props[key]) {
		return false
	}
	recorded, sent := old.Properties[key], old.Facts().WithTags(props, stackTags)[key]
	recordedList, isList := recorded.([]any)
	sentList, _ := sent.([]any)
	if !isList {
		return value.Equal(recorded, sent)
	}
	isMissing := func(tag any) bool {
		return !slices.ContainsFunc(recordedList, func(other any) bool { return value.Equal(tag, other) })
	}
	return len(recordedList) == len(sentList) && !slices.ContainsFunc(sentList, isMissing)
}

// settle turns what cdkd noted of a failed update into the side that the next update starts from.
func (s subject) settle(r recovery) recovery {
	if r.record == nil || r.record.Type != s.want.Type {
		return r
	}
	names, added := r.record.Unsettled()
	if len(names) == 0 {
		return r
	}
	old := r.record.HiddenLike(s.want)
	attempted, stuck := s.attempted(old, names, added)
	if len(stuck) > 0 {
		r.refusal = fault.New(fault.CdkdUnfinished, "Finish it with `cdkd deploy "+s.stack.Root().Name+"`.",
			"an update of cdkd's failed, and what it added to %s cannot be taken back", strings.Join(stuck, ", "))
		return r
	}
	r.record = old.AsAttempted(attempted)
	r.edits = append(r.edits, state.Put(s.stack, state.Resources, s.logicalID, r.record))
	return r
}

// attempted is a record's properties with a stand-in for all that cdkd may have added. It names the places for which
// no stand-in will do: cdkd notes no values, and an SDK provider goes by those, where Cloud Control goes by what it reads.
func (s subject) attempted(old *state.Record, names []string, added map[string][]string) (props value.Object, stuck []string) {
	props = old.Properties
	readsFirst := s.updateRoute(old).via == events.CloudControl
	for _, path := range value.Keys(added) {
		members := slices.DeleteFunc(added[path], state.HoldsSecret) // such a name matches nothing
		if len(members) == 0 {
			continue
		}
		var named bool
		if props, named = s.t.WithMembers(props, s.want.Properties, path, members); !named && !readsFirst {
			stuck = append(stuck, path)
		}
	}
	for _, name := range names {
		switch {
		case props[name] != nil || s.want.Properties[name] != nil:
		case readsFirst:
			props = value.With(props, value.Mask, name)
		default:
			stuck = append(stuck, name)
		}
	}
	return props, distinct(stuck)
}
