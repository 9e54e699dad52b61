package apps

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	cdkAssets = "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}"
	ourAssets = "stackrun-assets-" + sandbox.Account + "-" + rig.Region
)

// withAsset is a stack whose folder "code" goes to a bucket as code.zip, and whose probe names the bucket.
func withAsset(name, bucket, images string, members ...member) fstest.MapFS {
	s := stack(name, append(members, probe(name, `{"Fn::Sub": `+quoted(bucket)+`}`))...)
	s.Needs = []string{"assets"}
	app := rig.App(s)
	editArtifact(app, "assets", "type", "cdk:asset-manifest")
	editArtifact(app, "assets", "properties", value.Object{"file": "assets.json"})
	app["code/index.js"] = &fstest.MapFile{Data: []byte("code of " + name)}
	app["assets.json"] = &fstest.MapFile{Data: []byte(`{"dockerImages": {` + images + `}, "files": {
		"code": {"source": {"path": "code", "packaging": "zip"}, "destinations": {"d": {"bucketName": "` + bucket + `", "objectKey": "code.zip"}}},
		"template": {"source": {"path": "` + name + `.template.json"}, "destinations": {"d": {"bucketName": "` + bucket + `", "objectKey": "template.json"}}}}}`)}
	return app
}

func published(r *rig.Rig, bucket string) string {
	r.T.Helper()
	if out := rig.Must(r.Cloud.S3().ListObjectsV2(r.T.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})); len(out.Contents) != 1 {
		r.T.Fatalf("%s has %d objects", bucket, len(out.Contents))
	}
	data := object(r, bucket, "code.zip", nil)
	return string(rig.Must(fs.ReadFile(rig.Must(zip.NewReader(bytes.NewReader(data), int64(len(data)))), "index.js")))
}

// D6, D7
func TestAssetsAndTemplatesAgreeOnTheBucket(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		declared, marker, want string
		request                events.Request
	}{
		"redirected":  {declared: cdkAssets, want: ourAssets},
		"cdkd marker": {declared: cdkAssets, marker: `{"assetBucket": "cdkd-assets"}`, want: "cdkd-assets"},
		"kept":        {declared: cdkAssets, request: events.Request{UseCdkBootstrapAssets: true}, want: "cdk-hnb659fds-assets-" + sandbox.Account + "-" + rig.Region},
		"custom":      {declared: "mine-${AWS::Partition}-${AWS::Region}", want: "mine-aws-" + rig.Region},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			rig.Must(0, store.CreateBucket(t.Context(), r.Cloud, c.want))
			if c.marker != "" {
				rig.Must(r.Store.Put(t.Context(), "cdkd-bootstrap/"+rig.Region+".json", []byte(c.marker)))
			}
			r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
				if c.Mutating && strings.HasSuffix(c.Path, "/code.zip") {
					time.Sleep(100 * time.Millisecond)
				}
				return next
			})
			precedes(t, r.Succeeded(r.Direct(withAsset("App", c.declared, ""), c.request)), "publish code", "create App")
			if holds(r, map[string]string{"App": c.want}); published(r, c.want) != "code of App" {
				t.Error("the archive has other content")
			}
		})
	}
}

// D6
func TestAnAssetIsUploadedOnceAndNoOtherAppReliesOnIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	deploy := func(app, name string, members ...member) bool {
		r.Calls()
		r.Succeeded(r.Await(r.Put(app+"/cdk.zip", rig.Zip(t, withAsset(name, cdkAssets, "", members...), events.Request{}))))
		return slices.ContainsFunc(r.Calls(), func(c sandbox.Call) bool { return c.Mutating && strings.HasSuffix(c.Path, "/code.zip") })
	}
	if !deploy("one", "One") || deploy("one", "One", queue("Queue")) {
		t.Error("one app did not upload its asset exactly once")
	}
	r.Failed(r.Await(r.Put("two/cdk.zip", rig.Zip(t, withAsset("Two", cdkAssets, ""), events.Request{}))), "ASSET_CONFLICT")
	if published(r, ourAssets) != "code of One" {
		t.Error("an app replaced another's object")
	}
}

// D6, D7
func TestAnAssetThatCannotBeHadIsRefusedUnlessAssetsAreSkipped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := withAsset("App", cdkAssets, `"i": {"source": {"directory": "image"}, "destinations": {"d": {"repositoryName": "images-${AWS::Region}", "imageTag": "abc"}}}`)
	delete(app, "code/index.js")
	r.Failed(refused(r, app, events.Request{}, "IMAGE_NOT_PUBLISHED", "images-us-east-1:abc"), "MISSING_FILE")
	r.Succeeded(r.Direct(app, events.Request{SkipAssets: true}))
	holds(r, map[string]string{"App": ourAssets})

	r.Failed(r.Direct(withAsset("Other", "no-such-bucket", ""), events.Request{}), "ASSET_PUBLISH_FAILED")
	holds(r, map[string]string{"Other": absent})
}
