package state

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Protection is a top-level stack's termination protection.
type Protection struct {
	// DependsOn are the stacks that its assembly says it needs, directly or not. What it reads is in its reads.
	DependsOn []ID `json:"dependsOn,omitempty"`
}

// Equal reports whether both say the same. Nil is no protection.
func (p *Protection) Equal(other *Protection) bool {
	if p == nil || other == nil {
		return p == other
	}
	return slices.Equal(p.DependsOn, other.DependsOn)
}

// SetProtection records a stack's termination protection, or lifts it if that is nil. A rollback does not undo it.
func SetProtection(id ID, p *Protection) Edit { return Edit{Stack: id, Part: Protected, Protection: p} }

// Damage is a state file that cannot be read.
type Damage struct {
	Stack ID
	Err   error
}

// From reports whether the read may be of a stack.
func (r Read) From(id ID) bool { return r.SourceRegion == id.Region && MayName(r.SourceStack, id.Name) }

// HoldsSecret reports whether a name that a read records has a reference or a mask in the place of a secret.
func HoldsSecret(recorded string) bool {
	return value.HasReference(recorded) || strings.Contains(recorded, value.Mask)
}

// MayName reports whether a name that a read records may stand for another. A secret in it fits any text.
func MayName(recorded, name string) bool {
	if !HoldsSecret(recorded) {
		return recorded == name
	}
	for _, span := range slices.Backward(value.ReferenceSpans(recorded)) {
		recorded = recorded[:span[0]] + value.Mask + recorded[span[1]:]
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(recorded), regexp.QuoteMeta(value.Mask), ".*")
	fits, _ := regexp.MatchString("(?s)^"+pattern+"$", name) // all else in the pattern is quoted
	return fits
}

// OutputsInDoubt reports whether a deploy stopped after it had replaced or removed a resource of the tree, and
// before it had recorded the outputs. Those may name the old resource.
func (t Tree) OutputsInDoubt(root ID) bool {
	if t[root] == nil || t[root].Own.Unfinished == "" {
		return false
	}
	for _, s := range t {
		if len(s.Own.Missing) > 0 {
			return true
		}
		for _, left := range s.Own.Leftovers {
			if halfMade := left.Own.Incomplete && left.Own.Attempted == nil; !halfMade {
				return true
			}
		}
	}
	return false
}
