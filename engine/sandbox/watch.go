package sandbox

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// watch serves an S3 call, and announces the object if it made one in a watched bucket.
func (a *account) watch(r *wire.Request) *wire.Response {
	s := a.sandbox
	answer := a.backend(r)
	bucket, key := splitObject(r.URL.Path)
	reason := creation(r)
	if reason == "" || key == "" || !answer.OK() || s.options.OnObject == nil || !slices.Contains(s.options.Watch, bucket) {
		return answer
	}
	object := map[string]any{
		"key":       strings.ReplaceAll(url.QueryEscape(key), "%2F", "/"),
		"sequencer": fmt.Sprintf("%018X", s.sequencer.Add(1)),
	}
	head := r.At(http.MethodHead, r.URL.Path)
	if version := answer.Header.Get("X-Amz-Version-Id"); version != "" && version != "null" {
		object["version-id"], head.URL.RawQuery = version, "versionId="+url.QueryEscape(version)
	}
	stored := a.backend(head).Header
	object["etag"] = strings.Trim(stored.Get("Etag"), `"`)
	object["size"], _ = strconv.ParseInt(stored.Get("Content-Length"), 10, 64)
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	s.options.OnObject(bucket, wire.Marshal(map[string]any{
		"version": "0", "id": uuid.NewString(), "detail-type": "Object Created", "source": "aws.s3",
		"account": a.id, "region": wire.Region, "time": time.Now().UTC().Format(time.RFC3339),
		"resources": []string{"arn:aws:s3:::" + bucket},
		"detail": map[string]any{
			"version": "0", "bucket": map[string]string{"name": bucket}, "object": object, "reason": reason,
			"request-id": answer.Header.Get("X-Amz-Request-Id"), "requester": s.keys.callerOf(r.AccessKey).account, "source-ip-address": source,
		},
	}))
	return answer
}

// creation names the operation if it is one that makes an object.
func creation(r *wire.Request) string {
	multipart := r.URL.Query().Has("uploadId")
	switch {
	case r.Method == http.MethodPost && multipart:
		return "CompleteMultipartUpload"
	case r.Method != http.MethodPut || multipart || r.Subresource() != "":
		return ""
	case r.Header.Get("X-Amz-Copy-Source") != "":
		return "CopyObject"
	}
	return "PutObject"
}
