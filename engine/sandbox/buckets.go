package sandbox

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// s3 serves a call of this account to S3, where all accounts share the buckets' names.
func (a *account) s3(r *wire.Request) *wire.Response {
	bucket, key := splitObject(r.URL.Path)
	onBucket := bucket != "" && key == "" && r.Subresource() == ""
	if onBucket && r.Method == http.MethodPut {
		return a.createBucket(r, bucket)
	}
	source, _ := splitObject(r.Header.Get("X-Amz-Copy-Source"))
	if !a.mayUse(r, bucket, "X-Amz-Expected-Bucket-Owner") || !a.mayUse(r, source, "X-Amz-Source-Expected-Bucket-Owner") {
		return r.Fail(http.StatusForbidden, "AccessDenied", "Access Denied")
	}
	answer := cmp.Or(a.sandbox.ownerOf(bucket), a).watch(r)
	if onBucket && r.Method == http.MethodDelete && answer.OK() {
		a.sandbox.buckets.Delete(bucket)
	}
	return answer
}

func splitObject(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return bucket, key
}

// ownerOf is nil unless the bucket was created through this sandbox.
func (s *Sandbox) ownerOf(bucket string) *account {
	owner, _ := s.buckets.Load(bucket)
	a, _ := owner.(*account)
	return a
}

// createBucket claims the name first, so that only one of two accounts gets it.
func (a *account) createBucket(r *wire.Request, bucket string) *wire.Response {
	owner, taken := a.sandbox.buckets.LoadOrStore(bucket, a)
	if owner != a {
		return r.Fail(http.StatusConflict, "BucketAlreadyExists",
			"The requested bucket name is not available. The bucket namespace is shared by all users of the system. Please select a different name and try again.")
	}
	answer := a.backend(r)
	if answer.OK() {
		a.sandbox.buckets.Store(bucket, a)
	} else if !taken {
		a.sandbox.buckets.Delete(bucket)
	}
	return answer
}

// mayUse lets in the owner, a caller that the bucket's policy names, and a call that is not signed.
func (a *account) mayUse(r *wire.Request, bucket, expectation string) bool {
	owner := a.sandbox.ownerOf(bucket)
	if owner == nil {
		return true
	}
	expected := cmp.Or(r.Header.Get(expectation), r.URL.Query().Get(strings.ToLower(expectation)), owner.id)
	if expected != owner.id {
		return false
	}
	if owner == a || r.AccessKey == "" {
		return true
	}
	read := r.At(http.MethodGet, "/"+bucket)
	read.URL.RawQuery = "policy"
	return parsePolicy(owner.backend(read).Body).admits(a.sandbox.keys.callerOf(r.AccessKey), anyAction)
}
