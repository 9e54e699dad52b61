package registry

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	media "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// ErrTagTaken says that another image has a tag.
var ErrTagTaken = errors.New("another image has the tag")

// chunk is how much of a blob is read at once. Each read of an archive or of another repository is a request.
const chunk = 4 << 20

// PushContent sends all of an image that the repository lacks, short of naming it. Once it has sent a blob, it
// stops early if enough says so. What it has sent stays, so a later call goes on from there.
func (c *Client) PushContent(ctx context.Context, image *Image, enough func() bool) (complete bool, err error) {
	sentAny := false
	for _, d := range image.blobs {
		if sentAny && enough() {
			return false, nil
		}
		b := &blob{image: image, descriptor: d}
		if err := c.loggedIn(ctx, func() error { return c.upload(ctx, b) }); err != nil {
			return false, err
		}
		sentAny = sentAny || b.opened.Load()
	}
	for _, m := range image.manifests[:len(image.manifests)-1] {
		digest := m.descriptor.Digest.String()
		byDigest := func(r name.Repository) name.Reference { return r.Digest(digest) }
		if err := c.put(ctx, m, byDigest, types.ImageIdentifier{ImageDigest: &digest}); err != nil {
			return false, err
		}
	}
	return true, nil
}

// Tag names an image whose content the repository has.
func (c *Client) Tag(ctx context.Context, image *Image, tag string) error {
	byTag := func(r name.Repository) name.Reference { return r.Tag(tag) }
	return c.put(ctx, image.root(), byTag, types.ImageIdentifier{ImageTag: &tag})
}

// put looks at the repository after any error: ECR may refuse to set an immutable tag again, even to the same image.
func (c *Client) put(ctx context.Context, m manifest, at func(name.Repository) name.Reference, id types.ImageIdentifier) error {
	return c.loggedIn(ctx, func() error {
		refusal := c.pusher.Put(ctx, at(c.login.repository), m)
		if refusal == nil {
			return nil
		}
		switch held, _ := c.find(ctx, id); { // the refusal tells of any fault
		case held == nil:
			return refusal
		case held.Digest != m.descriptor.Digest.String():
			return ErrTagTaken
		}
		return nil
	})
}

func (c *Client) upload(ctx context.Context, b *blob) error {
	layer, err := partial.CompressedToLayer(b)
	if err == nil {
		err = c.pusher.Upload(ctx, c.login.repository, layer)
	}
	if damage := b.damage.Load(); damage != nil {
		return *damage
	}
	return err
}

// blob is a layer or a configuration, as the pusher takes it.
type blob struct {
	image      *Image
	descriptor v1.Descriptor
	opened     atomic.Bool
	// damage is kept here, since an HTTP client may report only the broken request that follows from it.
	damage atomic.Pointer[error]
}

func (b *blob) Digest() (v1.Hash, error)            { return b.descriptor.Digest, nil }
func (b *blob) Size() (int64, error)                { return b.descriptor.Size, nil }
func (b *blob) MediaType() (media.MediaType, error) { return b.descriptor.MediaType, nil }

func (b *blob) Compressed() (io.ReadCloser, error) {
	b.opened.Store(true)
	content, err := b.image.verified(b.descriptor)
	if err != nil {
		return nil, err
	}
	return blobReader{bufio.NewReaderSize(content, int(min(b.descriptor.Size, chunk))), content, b}, nil
}

type blobReader struct {
	buffered io.Reader
	io.Closer
	blob *blob
}

func (r blobReader) Read(p []byte) (int, error) {
	n, err := r.buffered.Read(p)
	if fault.Coded(err) {
		r.blob.damage.Store(&err)
	}
	return n, err
}
