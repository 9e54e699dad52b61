package plan

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// SecretVersion is where a reference points now. It is zero if AWS would not say.
type SecretVersion struct {
	ID string
	// Rotating says that a rotation is under way, so the resource may have a newer value than this one.
	Rotating bool
}

// secretState is how the secrets in one property stand against those that were sent.
type secretState struct {
	rotated  []string // the references that have another version now
	unknown  bool     // one of the two versions of some reference is not known
	rotating bool
}

// secretStateOf asks AWS only about the references whose sent version is known, unless all is set.
func secretStateOf(facts Facts, region string, r *state.Record, key string, all bool) secretState {
	var out secretState
	sent := r.Own.SecretVersions.Of(r.Properties, key)
	for _, ref := range value.References(r.Properties[key]) {
		if ref.Pinned() || sent[ref.Text] == "" && !all {
			continue
		}
		if value.HasHidden(r.Properties[key]) {
			ref.Text, sent[value.Mask] = value.Mask, sent[ref.Text] // its name may come from a NoEcho value
		}
		now := facts.SecretVersion(region, ref)
		out.rotating = out.rotating || now.Rotating
		switch {
		case now.ID == "" || sent[ref.Text] == "":
			out.unknown = true
		case now.ID != sent[ref.Text]:
			out.rotated = append(out.rotated, ref.Text)
		}
	}
	return out
}

// obstacle says why a property cannot be sent again with another secret in it, or is empty.
func (s subject) obstacle(key string) string {
	props := s.old.Named(s.old.Properties)
	other := value.With(props, value.Map(props[key], maskOfReference), key)
	switch {
	case s.t.Regenerates(key):
		return "sending it would generate a new value"
	case slices.Contains(s.t.Replaces(other, props), key):
		return "it is create-only"
	case s.t.MayBeCreateOnly(key):
		return "it may be create-only"
	}
	return ""
}

// unchangedSecrets lists the properties with a secret that a comparison does not send anyway.
func (s subject) unchangedSecrets(c Comparison) []string {
	return slices.DeleteFunc(secretKeys(s.old), func(key string) bool {
		certain := slices.Contains(c.Changed, key) && value.Known(c.After[key])
		return certain || slices.Contains(s.routing.waived, key)
	})
}

// withSecrets adds to a comparison the properties that --refresh-secrets sends again.
func (s subject) withSecrets(c Comparison, route routeChoice) Comparison {
	if !s.request.RefreshSecrets || s.typeChanges() {
		return c
	}
	c.unrefreshed = map[string]string{}
	for _, key := range s.unchangedSecrets(c) {
		secrets := secretStateOf(s.facts, s.stack.Region, s.old, key, true)
		if len(secrets.rotated) == 0 && !secrets.unknown {
			continue
		}
		switch why := s.obstacle(key); {
		case why != "":
			c.unrefreshed[key] = why
		case secrets.rotating:
			c.unrefreshed[key] = "its secret is in the middle of a rotation, which may have set a newer value already"
		case !s.canResend(route):
			c.unrefreshed[key] = "the resource cannot be updated"
		default:
			c.Refresh = append(c.Refresh, key)
		}
	}
	return c
}

// checkRotations warns of each secret that a resource keeps in an older version. AWS is asked with the plan's other
// questions, side by side and once for each secret. A create-only property is passed over: it is mostly a user's name,
// which a rotation of the password beside it leaves alone, and no deploy could end the warning.
func (s *stack) checkRotations(d decision) {
	subject := d.subject
	for _, key := range value.Keys(d.diff.unrefreshed) {
		s.warn(fault.New(fault.SecretNotRefreshed, "", "%s is not sent again, as %s", key, d.diff.unrefreshed[key]), s.id, subject.logicalID)
	}
	_, updates := d.inPlace()
	getsAllAnyway := updates && subject.t.Custom && !onlyUnknownsDiffer(d.diff.Before, d.diff.After)
	if s.Request.RefreshSecrets || getsAllAnyway || len(subject.old.Own.SecretVersions) == 0 {
		return
	}
	for _, key := range subject.unchangedSecrets(d.diff) {
		if subject.obstacle(key) != "" {
			continue
		}
		s.consult(func() (conclude func()) {
			rotated := secretStateOf(s.Facts, s.id.Region, subject.old, key, false).rotated
			return func() {
				if len(rotated) > 0 {
					s.warn(fault.New(fault.SecretRotated, "Deploy with --refresh-secrets to send it.",
						"%s has a newer version than the one that was sent in %s", strings.Join(rotated, ", "), key), s.id, subject.logicalID)
				}
			}
		})
	}
}
