package sandbox

import (
	"archive/zip"
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// rehearse passes a call to another emulator than kumo, and keeps that from refusing what
// AWS accepts and most CDK apps do.
func (a *account) rehearse(r *wire.Request, backend wire.Handler) *wire.Response {
	switch {
	case r.Service == "lambda" && takesCode.MatchString(r.Operation):
		r = a.withCode(r)
	case r.Service == "codebuild" && (r.Operation == "CreateProject" || r.Operation == "UpdateProject"):
		r = withLocations(r)
	case r.Service == "s3" && r.Method == http.MethodPut && r.Subresource() == "logging":
		allowLogDelivery(r, backend)
	// These parents are only models in the Cloud Control stand-in. If one exists already, the call fails and changes nothing.
	case r.Service == "glue" && r.Operation == "CreateTable":
		backend(r.As("CreateDatabase", value.Object{"DatabaseInput": value.Object{"Name": r.Field("DatabaseName")}}))
	case r.Service == "lambda" && r.Method == http.MethodPost && streamARN.MatchString(r.Field("EventSourceArn")):
		backend(createStream(r, streamARN.FindStringSubmatch(r.Field("EventSourceArn"))[1]))
	}
	return withAWSDefaults(r, backend)
}

var streamARN = regexp.MustCompile(`^arn:[^:]+:kinesis:.*:stream/([^/]+)$`)

// createStream is a call to Kinesis from the caller of r.
func createStream(r *wire.Request, name string) *wire.Request {
	call := r.At(http.MethodPost, "/")
	call.Header = http.Header{
		"Authorization": {strings.Replace(r.Header.Get("Authorization"), "/"+r.Service+"/", "/kinesis/", 1)},
		"X-Amz-Target":  {"Kinesis_20131202.CreateStream"}, "Content-Type": {"application/x-amz-json-1.1"},
	}
	call.Payload = wire.Marshal(value.Object{"StreamName": name, "ShardCount": 1})
	return call
}

// withLocations gives a location to a project's source and artifacts where AWS needs none.
func withLocations(r *wire.Request) *wire.Request {
	fields := r.Fields()
	for _, key := range []string{"source", "artifacts"} {
		if part, _ := fields[key].(value.Object); part["location"] == nil && (part["type"] == "CODEPIPELINE" || part["type"] == "NO_SOURCE") {
			part["location"] = placeholder
		}
	}
	return r.As(r.Operation, fields)
}

var logTarget = regexp.MustCompile(`<TargetBucket>([^<]+)</TargetBucket>`)

// allowLogDelivery lets S3 write access logs to their bucket. The CDK grants that in a policy
// which names the logged bucket, and so comes after it.
func allowLogDelivery(r *wire.Request, backend wire.Handler) {
	if target := logTarget.FindSubmatch(r.Payload); target != nil {
		grant := r.At(http.MethodPut, "/"+string(target[1]))
		grant.URL.RawQuery = "acl"
		grant.Header.Set("X-Amz-Acl", "log-delivery-write")
		backend(grant) // if the bucket is missing, the call itself says so
	}
}

var takesCode = regexp.MustCompile(`^(POST /[\d-]+/(functions/?|layers/.+/versions)|PUT /[\d-]+/functions/.+/code)$`)

// withCode puts an empty archive in the place of a code object that is absent.
func (a *account) withCode(r *wire.Request) *wire.Request {
	fields := r.Fields()
	for _, holder := range []any{fields, fields["Code"], fields["Content"]} {
		code, _ := holder.(value.Object)
		bucket, _ := code["S3Bucket"].(string)
		key, _ := code["S3Key"].(string)
		if bucket == "" {
			continue
		}
		if _, err := a.control.Cloud.In(r.Region).S3().HeadObject(r.Context(), &s3.HeadObjectInput{Bucket: &bucket, Key: &key}); err == nil {
			break
		}
		var archive bytes.Buffer
		_ = zip.NewWriter(&archive).Close() // a buffer takes every write
		for _, name := range []string{"S3Bucket", "S3Key", "S3ObjectVersion"} {
			delete(code, name)
		}
		code["ZipFile"] = archive.Bytes()
		return r.As(r.Operation, fields)
	}
	return r
}
