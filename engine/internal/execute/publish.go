package execute

import (
	"fmt"
	"io"
	"net/url"
	"os"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// publisherKey is the metadata that says which app published an object. A key is only the
// hash that an assembly claims, so another app's object could hold anything.
const publisherKey = "stackrun-app"

// publish uploads an asset unless the same app has. It needs no intent: doing it twice is harmless.
func (t *turn) publish() error {
	t.uploads <- struct{}{}
	defer func() { <-t.uploads }()
	a, started := t.Asset, t.Clock.Now()
	session, publisher := t.World.Cloud.In(a.Region), "app="+url.QueryEscape(t.Publisher)
	var owner *string
	if a.Ours {
		owner = &session.Account
	}
	head, err := session.S3().HeadObject(t.ctx, &s3.HeadObjectInput{Bucket: &a.Bucket, Key: &a.Key, ExpectedBucketOwner: owner})
	if err == nil && head.Metadata[publisherKey] == publisher {
		t.finish("")
		return nil
	}

	app, err := t.App()
	if err != nil {
		return err
	}
	// A file keeps memory flat, and lets the SDK read the content again to sign and retry.
	spool, err := os.CreateTemp("", "stackrun-asset-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name()) //nolint:errcheck // it is in the temporary folder
	defer spool.Close()           //nolint:errcheck // it is only read back
	if err := app.Assembly.WriteAsset(spool, a.File()); err != nil {
		return err
	}
	put := func() error {
		if _, err := spool.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err := session.S3().PutObject(t.ctx, &s3.PutObjectInput{
			Bucket: &a.Bucket, Key: &a.Key, Body: spool, ExpectedBucketOwner: owner, Metadata: map[string]string{publisherKey: publisher},
		})
		return err
	}
	mayCreateBucket := a.Ours || t.World.Leniency().AnyBucket
	err = put()
	if cloud.Code(err) == "NoSuchBucket" && mayCreateBucket {
		if err = store.CreateBucket(t.ctx, session, a.Bucket); err == nil {
			err = put()
		}
	}
	place := fmt.Sprintf("s3://%s/%s", a.Bucket, a.Key)
	if err != nil {
		return fault.New(fault.AssetPublishFailed, "Check that the bucket exists, and that the deploy role may write to it.", "%s could not be published to %s: %v", a.Source, place, err)
	}
	end := &End{Operation: events.Operation{
		Stack: t.Stack.Name, Region: t.Stack.Region, LogicalID: a.Source, Action: publish, PhysicalID: place, Outcome: events.Done, Started: started, Ended: t.Clock.Now(),
	}}
	t.write(t.Stack, Entry{Step: t.Key, End: end, Result: &Result{Stack: t.Stack}})
	t.observe(end.Operation)
	return nil
}
