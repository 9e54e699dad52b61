package ships

import (
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// tourGC deletes a file and an image beside the state of another prefix. It comes last, as it skips a month.
func tourGC(in *installation) {
	ctx, hash := in.T.Context(), strings.Repeat("a", 64)
	app := rig.App(rig.Stack{Name: "Brief", Template: `{"Resources": {
		"User": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": ` + rig.ImageURI(hash) + `}}}}`})
	app = rig.WithImage(app, "Brief", rig.CDKRepository, hash, rig.Image("brief"))
	in.carryOut(app, events.Request{})
	in.carryOut(app, events.Request{Command: events.Destroy})
	rig.Must(in.site.Cloud.S3().PutObject(ctx, &s3.PutObjectInput{
		Bucket: new(in.site.Store.OwnAssetBucket(rig.Region)), Key: &hash, Body: strings.NewReader("old"),
		Metadata: map[string]string{store.PublisherMetadata: "app=", store.ChecksumMetadata: hash},
	}))
	rig.Must(in.site.Store.Put(ctx, "other/Stack/us-east-1/state.json", []byte(`{"version": 9, "resources": {}}`)))
	rig.Must(0, store.CreateBucket(ctx, in.site.Cloud, "perhaps-state-"+in.site.Account))

	collect := func() *events.Run {
		job := engine.Job{Request: events.Request{Command: events.GC}}
		return in.Succeeded(in.approve(rig.Must(in.person("uploader").Submit(ctx, "app", job))))
	}
	collect()
	in.Clock.Advance(31 * 24 * time.Hour)
	deleted := map[events.AssetStoreKind]bool{}
	for _, g := range collect().Garbage {
		deleted[g.Kind] = deleted[g.Kind] || g.Deleted.Count > 0
	}
	equal(in.T, "where it has deleted", deleted, map[events.AssetStoreKind]bool{events.AssetBucket: true, events.AssetRepository: true})
}
