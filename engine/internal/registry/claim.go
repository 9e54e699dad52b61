package registry

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/trust"
)

// A tag is only the hash that an assembly claims, and an uploader has no right to ECR of its own. So an upload's image gets
// a claim before it gets its tag. An image without one was put there by someone who may write to the repository anyway.

// Claim is the tag which says that an app has given a tag to the image with a digest. Tags cannot be moved, so the
// claim that a killed push has left on another build is not in the way.
func Claim(app, tag, digest string) string { return claimsOn(tag) + short(app+" "+digest) }

func claimsOn(tag string) string { return trust.ClaimPrefix + short(tag) + "-" }

func short(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

// OnlyOthersClaim reports whether the image has a tag from uploads, none of which was the app's. A direct run is the app "".
func (h *Held) OnlyOthersClaim(app, tag string) bool {
	isClaim := func(other string) bool { return strings.HasPrefix(other, claimsOn(tag)) }
	return slices.ContainsFunc(h.Tags, isClaim) && !slices.Contains(h.Tags, Claim(app, tag, h.Digest))
}
