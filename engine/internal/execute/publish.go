package execute

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// publish uploads an asset unless its key has it. It needs no intent: doing it twice is harmless.
func (t *turn) publish() error {
	a, u := t.Asset, t.newUpload()
	open := t.openings[t.Key]
	if open == nil {
		open = u.open
	}
	place, first := fmt.Sprintf("s3://%s/%s", a.Bucket, a.Key), open()
	written, err := u.complete(first)
	switch {
	case errors.Is(err, errStopped):
		t.pause = yield // the scheduler drops the step
		return nil
	case errors.Is(err, errOtherContent):
		return fault.New(fault.AssetConflict, "Change the asset so that it gets another key, or use what is there with --skip-assets.",
			"%s holds other content than %s, and this app did not publish it", place, a.Source)
	case fault.Coded(err):
		return err
	case err != nil:
		return fault.New(fault.AssetPublishFailed, "Check that the bucket exists, and that the deploy role may read and write it.",
			"%s could not be published to %s: %v", a.Source, place, err)
	case !written:
		t.finish("")
		return nil
	}
	end := &End{Operation: events.Operation{
		Stack: t.Stack.Name, Region: t.Stack.Region, LogicalID: a.Source, Action: publish, PhysicalID: place, Outcome: events.Done, Started: first.at, Ended: t.Clock.Now(),
	}}
	t.write(t.Stack, Entry{Step: t.Key, End: end, Result: &Result{Stack: t.Stack}})
	t.observe(end.Operation)
	return nil
}

var errOtherContent = errors.New("the key holds other content")

// upload is the publishing of a step's asset.
type upload struct {
	*turn
	session   *cloud.Session
	owner     *string // of the bucket, if that is stackrun's
	publisher string
}

func (t *turn) newUpload() *upload {
	u := &upload{turn: t, session: t.World.Cloud.In(t.Asset.Region), publisher: "app=" + url.QueryEscape(t.Publisher)}
	if t.Asset.Ours {
		u.owner = &u.session.Account
	}
	return u
}

// opening is what the start of an upload has done or found. Most uploads need no more.
type opening struct {
	at       time.Time
	written  bool
	existing *s3.HeadObjectOutput
}

// openUploads opens the uploads that wait only for their stack to begin, so that this goes beside the opening of the journals.
func (l *lane) openUploads(ctx context.Context, steps []plan.Step) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	waitsForMore := func(before int) bool { return steps[before].Action != plan.Edit || len(steps[before].After) > 0 }
	var all []func() opening
	for i := range steps {
		step := &steps[i]
		if step.Action == plan.Publish && step.Asset != nil && !slices.ContainsFunc(step.After, waitsForMore) {
			l.openings[step.Key] = sync.OnceValue((&turn{lane: l, Step: step, ctx: ctx}).newUpload().open)
			all = append(all, l.openings[step.Key])
		}
	}
	var work sync.WaitGroup
	work.Go(func() { _ = store.Each(all, func(_ int, open func() opening) error { open(); return nil }) })
	return func() { cancel(); work.Wait() }
}

// open sends a new asset unless its key is taken, and looks at the key of any other. complete tells of any fault.
func (u *upload) open() opening {
	first := opening{at: u.Clock.Now()}
	if u.Asset.New {
		first.written = u.sendIfAbsent() == nil
	}
	if !first.written {
		first.existing, _ = u.head()
	}
	return first
}

func (u *upload) sendIfAbsent() error {
	u.uploads <- struct{}{}
	defer func() { <-u.uploads }()
	ours, err := u.spool()
	if err != nil {
		return err
	}
	defer ours.discard()
	return u.put(ours, new("*"))
}

func (u *upload) spool() (*spool, error) {
	app, err := u.App()
	if err != nil {
		return nil, err
	}
	return newSpool(func(w io.Writer) error { return u.writeContent(w, app.Assembly) })
}

func (u *upload) complete(first opening) (written bool, err error) {
	existing := first.existing
	if isOurs := existing != nil && existing.Metadata[publisherKey] == u.publisher; isOurs || first.written {
		return first.written, nil
	}
	u.uploads <- struct{}{}
	defer func() { <-u.uploads }()
	ours, err := u.spool()
	if err != nil {
		return false, err
	}
	defer ours.discard()

	// What another tool has published is no app's, and a direct run's caller could overwrite it anyway.
	if existing != nil && u.Publisher == "" && existing.Metadata[publisherKey] == "" {
		return true, u.put(ours, nil)
	}
	const tries = 3 // S3 answers 409 while another write of the key is under way
	for try := 1; existing == nil; try++ {
		err := u.put(ours, new("*"))
		if status := cloud.Status(err); status != http.StatusPreconditionFailed && status != http.StatusConflict || try == tries {
			return true, err
		}
		if existing, err = u.head(); cloud.IgnoreMissing(err) != nil {
			return false, err
		}
	}
	return false, u.requireSame(ours, existing)
}

// writeContent may run a command asset's command, which ends if the lane stops.
func (u *upload) writeContent(w io.Writer, from *assembly.Assembly) error {
	ctx, done := u.untilStopped()
	defer done()
	err := from.WriteAsset(ctx, w, u.Asset.File())
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (u *upload) head() (*s3.HeadObjectOutput, error) {
	return u.session.S3().HeadObject(u.ctx, &s3.HeadObjectInput{Bucket: &u.Asset.Bucket, Key: &u.Asset.Key, ExpectedBucketOwner: u.owner})
}

func (u *upload) put(content *spool, ifNoneMatch *string) error {
	send := func() error {
		_, err := u.session.S3().PutObject(u.ctx, &s3.PutObjectInput{
			Bucket: &u.Asset.Bucket, Key: &u.Asset.Key, Body: content.content(), ExpectedBucketOwner: u.owner, IfNoneMatch: ifNoneMatch,
			Metadata: map[string]string{publisherKey: u.publisher, checksumKey: content.checksum},
		})
		return err
	}
	err := send()
	if mayCreateBucket := u.Asset.Ours || u.World.Leniency().AnyBucket; cloud.Code(err) != "NoSuchBucket" || !mayCreateBucket {
		return err
	}
	if err := store.CreateBucket(u.ctx, u.session, u.Asset.Bucket); err != nil {
		return err
	}
	return send()
}

// requireSame reads the existing object only if its checksum does not settle the question.
func (u *upload) requireSame(ours *spool, existing *s3.HeadObjectOutput) error {
	if existing.Metadata[checksumKey] == ours.checksum || existing.Metadata[publisherKey] == u.publisher {
		return nil
	}
	theirs, err := newSpool(func(w io.Writer) error {
		out, err := u.session.S3().GetObject(u.ctx, &s3.GetObjectInput{Bucket: &u.Asset.Bucket, Key: &u.Asset.Key, ExpectedBucketOwner: u.owner})
		if err != nil {
			return err
		}
		defer out.Body.Close() //nolint:errcheck // it is only read
		_, err = io.Copy(w, out.Body)
		return err
	})
	if err != nil {
		return err
	}
	defer theirs.discard()
	if theirs.checksum == ours.checksum || u.Asset.Zip && sameFiles(ours, theirs) {
		return nil
	}
	return errOtherContent
}
