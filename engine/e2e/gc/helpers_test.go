// Package gc tests the command that deletes unused assets.
package gc

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const day = 24 * time.Hour

var (
	collect = events.Request{Command: events.GC}
	atOnce  = events.Request{Command: events.GC, GCOptions: events.GCOptions{Grace: "0"}}
)

func hash(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

func key(name string) string { return hash(name) + ".zip" }

// user is a parameter that names an asset.
func user(logicalID, asset string, attributes ...string) string {
	return holder(logicalID, fmt.Sprintf("%q", key(asset)), attributes...)
}

func holder(logicalID, json string, attributes ...string) string {
	return fmt.Sprintf(`%q: {%s}`, logicalID, strings.Join(append(attributes,
		`"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": `+json+`}`), ","))
}

// publishing is an app with the stack App, which publishes an asset.
func publishing(asset string, resources ...string) fstest.MapFS {
	app := rig.App(rig.Stack{Name: "App", Needs: []string{"assets"}, Template: `{"Resources": {` + strings.Join(resources, ",") + `}}`})
	rig.Edit(app, "manifest.json", func(manifest value.Object) {
		manifest["artifacts"].(value.Object)["assets"] = value.Object{"type": "cdk:asset-manifest", "properties": value.Object{"file": "assets.json"}}
	})
	app["code.zip"] = &fstest.MapFile{Data: []byte(asset)}
	app["assets.json"] = &fstest.MapFile{Data: []byte(`{"files": {"code": {"source": {"path": "code.zip"}, "destinations": {"d": {
		"bucketName": "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}", "objectKey": "` + key(asset) + `"}}}}}`)}
	return app
}

func release(asset string) fstest.MapFS { return publishing(asset, user("Code", asset)) }

// site is a rig and one of its asset buckets.
type site struct {
	*rig.Rig
	bucket string
}

func newSite(t testing.TB, options ...rig.Option) site { return siteOf(rig.New(t, options...)) }

func siteOf(r *rig.Rig) site { return site{r, "stackrun-assets-" + r.Account + "-" + rig.Region} }

var asPublished = map[string]string{store.PublisherMetadata: "app=", store.ChecksumMetadata: "any"}

func (s site) putAs(key, content string, metadata map[string]string) {
	rig.Must(s.Cloud.S3().PutObject(s.T.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: strings.NewReader(content), Metadata: metadata}))
}

// put leaves assets as earlier deploys would have. Each is as large as its name is long.
func (s site) put(assets ...string) {
	rig.Must(0, store.Each(assets, func(_ int, name string) error { s.putAs(key(name), name, asPublished); return nil }))
}

// holds fails the test unless the bucket has just these assets.
func (s site) holds(assets ...string) {
	s.T.Helper()
	want := make([]string, len(assets))
	for i, name := range assets {
		want[i] = key(name)
	}
	slices.Sort(want)
	if got := rig.Must((&store.Store{Cloud: s.Cloud, Bucket: s.bucket}).List(s.T.Context(), "", "")); !slices.Equal(got, want) {
		s.T.Fatalf("the bucket has %.8q, want %q, which is %.8q", got, assets, want)
	}
}

func (s site) write(key, text string) { rig.Must(s.Store.Put(s.T.Context(), key, []byte(text))) }

// gc is a direct run that must succeed. It gives what it says of the bucket.
func (s site) gc(request events.Request) events.Garbage {
	s.T.Helper()
	return s.found(s.Succeeded(s.Direct(nil, request)), events.AssetBucket)
}

func (s site) found(run *events.Run, kind events.AssetStoreKind) events.Garbage {
	s.T.Helper()
	at := slices.IndexFunc(run.Garbage, func(g events.Garbage) bool { return g.Kind == kind && g.Name == s.bucket })
	if at < 0 {
		s.T.Fatalf("the run says nothing of the %s %s: %+v", kind, s.bucket, run.Garbage)
	}
	return run.Garbage[at]
}

func stateNaming(text string) string {
	return `{"version": 9, "resources": {"R": {"physicalId": "r", "resourceType": "AWS::SNS::Topic", "properties": {"P": "` + text + `"}}}}`
}

func numbered(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%05d", i)
	}
	return names
}
