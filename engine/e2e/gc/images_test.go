package gc

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

type image struct {
	tags, children []string
	artifact       string
}

func digest(name string) string { return "sha256:" + hash("digest of "+name) }

// registry answers as ECR's API reference says: in pages, and keeping an image for as long as an index lists it.
type registry struct {
	mu     sync.Mutex
	maker  string
	images map[string]image
}

func (r *registry) intercept(c sandbox.Call, next http.Handler) http.Handler {
	if c.Service != "ecr" {
		return next
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var in struct {
		NextToken string
		ImageIDs  []struct{ ImageDigest string }
	}
	rig.Must(0, json.Unmarshal(c.Body, &in))
	asked := slices.DeleteFunc(value.Keys(r.images), func(name string) bool {
		return !slices.Contains(in.ImageIDs, struct{ ImageDigest string }{digest(name)})
	})
	answer := value.Object{"tags": []any{value.Object{"Key": r.maker, "Value": "bootstrap"}}}
	switch c.Operation {
	case "DescribeImages":
		answer = r.page(in.NextToken)
	case "BatchGetImage":
		answer = r.indexes(asked)
	case "BatchDeleteImage":
		answer = r.remove(asked)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(value.JSON(answer))) })
}

func (r *registry) page(after string) value.Object {
	for _, name := range value.Keys(r.images) {
		if name <= after {
			continue
		}
		detail := value.Object{"imageDigest": digest(name), "imageTags": r.images[name].tags, "imageSizeInBytes": 10, "artifactMediaType": r.images[name].artifact}
		if r.images[name].children != nil {
			detail["imageManifestMediaType"] = "application/vnd.oci.image.index.v1+json"
		}
		return value.Object{"imageDetails": []any{detail}, "nextToken": name}
	}
	return value.Object{}
}

func (r *registry) indexes(names []string) value.Object {
	var all []any
	for _, name := range names {
		var children []any
		for _, child := range r.images[name].children {
			children = append(children, value.Object{"digest": digest(child)})
		}
		all = append(all, value.Object{"imageId": value.Object{"imageDigest": digest(name)}, "imageManifest": value.JSON(value.Object{"manifests": children})})
	}
	return value.Object{"images": all}
}

func (r *registry) remove(names []string) value.Object {
	var listed []string
	for _, index := range r.images {
		listed = append(listed, index.children...)
	}
	var failures []any
	for _, name := range names {
		if slices.Contains(listed, name) {
			failures = append(failures, value.Object{"imageId": value.Object{"imageDigest": digest(name)}, "failureCode": "ImageReferencedByManifestList"})
		} else {
			delete(r.images, name)
		}
	}
	return value.Object{"failures": failures}
}

func TestImagesStayByTagByDigestAndAsChildrenOfAnIndex(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := &registry{maker: "terraform", images: map[string]image{
		"by tag":       {tags: []string{hash("old"), hash("tag")}},
		"by digest":    {tags: []string{hash("a")}},
		"index":        {tags: []string{hash("index")}, children: []string{"child", "shared child"}},
		"child":        {},
		"shared child": {},
		"by hand":      {tags: []string{hash("b"), "prod"}},
		"signature":    {artifact: "application/vnd.cncf.notary.signature"},
		"x image":      {tags: []string{hash("c"), "stackrun-claim-1-2"}},
		"x index":      {tags: []string{hash("d")}, children: []string{"x child", "shared child"}},
		"x child":      {},
	}}
	all := value.Keys(r.images)
	s.write("cdkd/S/us-east-1/state.json", stateNaming("r:"+hash("tag")+" r:"+hash("index")+" r@"+digest("by digest")))
	s.Intercept(r.intercept)
	if g := s.found(s.Succeeded(s.Direct(nil, atOnce)), events.AssetRepository); g.Skipped == "" || len(r.images) != len(all) {
		t.Fatalf("of a repository that is not stackrun's, it says %+v", g)
	}

	r.maker = "stackrun:made-by"
	g := s.found(s.Succeeded(s.Direct(nil, atOnce)), events.AssetRepository)
	want := slices.DeleteFunc(all, func(name string) bool { return strings.HasPrefix(name, "x ") })
	if left := value.Keys(r.images); !slices.Equal(left, want) || g.Deleted != (events.Amount{Count: 3, Bytes: 20}) {
		t.Errorf("it left %q, and deleted %+v", left, g.Deleted)
	}
}
