package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file joins the two reasons to update a resource whose template has not changed: stack tags and secrets.

// withResends adds to a comparison what is sent although the template does not change it.
func (s subject) withResends(c Comparison, route routeChoice) Comparison {
	return s.withTags(s.withSecrets(c, route), route)
}

// canResend reports whether an update that nobody wrote in the template could be made at all.
func (s subject) canResend(route routeChoice) bool {
	return route.refusal == nil && s.masked == nil
}

func (c Comparison) resends() bool { return c.Retag != nil || len(c.Refresh) > 0 || c.drift != nil }

// onlyResends reports whether the update has no other cause. It must then never become a replacement.
func (c Comparison) onlyResends() bool { return c.resends() && len(c.Changed) == 0 }

// shown is the comparison as AWS will see it: with the stack's tags, a mask for each secret that is superseded, and any drift.
func (c Comparison) shown() Comparison {
	for _, key := range c.Refresh {
		c.Before = value.With(c.Before, value.Map(c.Before[key], maskOfReference), key)
		c.Changed = distinct(c.Changed, []string{key})
	}
	if r := c.Retag; r != nil {
		c.Before, c.After = withOrWithout(c.Before, r.Before, r.Property), withOrWithout(c.After, r.After, r.Property)
		c.Changed = distinct(c.Changed, []string{r.Property})
	}
	if c.drift != nil {
		return c.fromActual()
	}
	return c
}

func maskOfReference(leaf any) any {
	if len(value.References(leaf)) > 0 {
		return value.Mask
	}
	return leaf
}

func withOrWithout(o value.Object, v any, key string) value.Object {
	if v == nil {
		return value.Without(o, key)
	}
	return value.With(o, v, key)
}

// resendNote says why a row has changes that the template does not.
func (c Comparison) resendNote() string {
	var causes []string
	if len(c.Refresh) > 0 {
		causes = append(causes, "sends the current secret in "+strings.Join(c.Refresh, ", "))
	}
	if c.Retag != nil {
		causes = append(causes, "gets the stack's tags")
	}
	if c.drift != nil {
		causes = append(causes, "starts from what AWS holds, which has drifted in "+strings.Join(c.drift.Keys(), ", "))
	}
	return strings.Join(causes, "; ")
}

// resends reports whether the step updates a resource although its properties are as recorded.
func (s *Step) resends(r Resolved) bool {
	return (s.Retags || len(s.Resends) > 0 || s.Mending != nil) && s.UpdateRoute(r.Current) != ""
}

// noteConvergence reports what a decision leaves different in AWS.
func (s *stack) noteConvergence(d decision) {
	if d.diff.staleTags {
		s.staleTags = append(s.staleTags, d.subject.logicalID)
	}
	switch d.action.(type) {
	case unchanged, rewrite, update:
		s.checkRotations(d)
		s.warnOfImportedDifferences(d.subject.logicalID, d.subject.old)
	}
}

// secretKeys lists the properties of a record that AWS was sent, and that read a secret whose version can change.
func secretKeys(r *state.Record) []string {
	return slices.DeleteFunc(value.Keys(r.Properties), func(key string) bool {
		rotates := slices.ContainsFunc(value.References(r.Properties[key]), func(ref value.Reference) bool { return !ref.Pinned() })
		return !rotates || slices.Contains(r.Own.Withheld, key)
	})
}
