package state

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

const acceptedVersion = 1

// Accepted is what hangs on a resource without being declared, and is not drift since someone has agreed to it.
type Accepted struct {
	Version int `json:"version"`
	// Members has a digest of each, so one that changes is drift again.
	Members []string `json:"members"`
}

// Has reports whether a member was accepted. Nothing is, by a version whose digests may be made in another way.
func (a *Accepted) Has(digest string) bool {
	return a != nil && a.Version == acceptedVersion && slices.Contains(a.Members, digest)
}

// With adds members. a may be nil.
func (a *Accepted) With(digests []string) *Accepted {
	if len(digests) == 0 {
		return a
	}
	if a != nil && a.Version == acceptedVersion {
		digests = slices.Concat(a.Members, digests)
	}
	return &Accepted{acceptedVersion, slices.Compact(slices.Sorted(slices.Values(digests)))}
}

// Former is how others knew a resource before it was deleted outside stackrun, and made again. It has no secret.
type Former struct {
	PhysicalID    string       `json:"physicalId"`
	GeneratedName string       `json:"generatedName,omitempty"`
	Attributes    value.Object `json:"attributes,omitempty"`
}

// AsFormer is what the record's successor keeps of it.
func (r *Record) AsFormer() *Former {
	secret := slices.DeleteFunc(value.Keys(r.Attributes), func(name string) bool { return !value.HasSecret(r.Attributes[name]) })
	return &Former{r.PhysicalID, r.Own.GeneratedName, value.Without(r.Attributes, secret...)}
}

// Forerunner is the record as it was before its resource was made again, or nil if nothing has to follow it any more.
func (r *Record) Forerunner() *Record {
	if r.Own.Former == nil {
		return nil
	}
	out, former := r.Copy(), r.Own.Former
	out.PhysicalID, out.Attributes, out.Own.GeneratedName, out.Own.Former = former.PhysicalID, former.Attributes, former.GeneratedName, nil
	return out
}
