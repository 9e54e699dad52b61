package garbage

import (
	"time"

	"github.com/stackrun/stackrun/engine/internal/assetref"
)

// standing is what becomes of an asset. A higher one is a better reason to keep it.
type standing int

const (
	due standing = iota
	waiting
	unrecorded
	other
	inUse
)

// asset is a file or an image.
type asset struct {
	id       string
	bytes    int64
	uploaded time.Time
	// names are those that it was published under: a file's key, or an image's tags.
	names []string
	// children are the ids of the images that an index lists.
	children []string
	// isAttachment marks what a repository holds beside images, such as a signature.
	isAttachment bool

	standing standing
	// firstSeen is when a gc first saw it unused. It is zero for one that is in use.
	firstSeen time.Time
}

// judge gives an asset its standing. It stays if its last use may have been after the cutoff, unless that is zero.
func (u *uses) judge(a *asset, firstSeen, cutoff time.Time) {
	lastUse, isUsed, isOddlyNamed := later(firstSeen, a.uploaded), false, false
	for _, name := range append([]string{a.id}, a.names...) {
		hashes := assetref.Of(name)
		isOddlyNamed = isOddlyNamed || len(hashes) == 0
		for hash := range hashes {
			isUsed, lastUse = isUsed || u.current[hash], later(lastUse, u.last[hash])
		}
	}
	switch {
	case isUsed:
		a.standing = inUse
	case isOddlyNamed || a.isAttachment:
		a.standing = other
	case !cutoff.IsZero() && lastUse.After(cutoff):
		a.standing, a.firstSeen = waiting, firstSeen
	default:
		a.standing, a.firstSeen = due, firstSeen
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// keepChildren gives the images that an index lists, at any depth, at least the index's standing.
func keepChildren(assets []*asset) {
	byID := make(map[string]*asset, len(assets))
	for _, a := range assets {
		byID[a.id] = a
	}
	var passDown func(parent *asset)
	passDown = func(parent *asset) {
		for _, id := range parent.children {
			if child := byID[id]; child != nil && child.standing < parent.standing {
				child.standing, child.firstSeen = parent.standing, parent.firstSeen
				passDown(child)
			}
		}
	}
	for _, a := range assets {
		passDown(a)
	}
}
