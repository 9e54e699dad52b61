package registry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Pull opens an image of the repository, so that it can be pushed to another.
func (c *Client) Pull(ctx context.Context, digest string) (*Image, error) {
	root, err := c.manifest(ctx, digest)
	if err != nil {
		return nil, err
	}
	return read(root.Descriptor, func(d v1.Descriptor) (io.ReadCloser, error) {
		if !d.MediaType.IsImage() && !d.MediaType.IsIndex() {
			own := *c // the HTTP client reads a request's body in a goroutine of its own
			return io.NopCloser(&ranges{ctx: ctx, client: &own, blob: d}), nil
		}
		m, err := c.manifest(ctx, d.Digest.String())
		if err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(m.Manifest)), nil
	})
}

func (c *Client) manifest(ctx context.Context, digest string) (m *remote.Descriptor, err error) {
	err = c.loggedIn(ctx, func() (err error) {
		m, err = remote.Get(c.login.repository.Digest(digest), c.login.options(ctx)...)
		return err
	})
	return m, err
}

// ranges reads a blob with one request for each Read, as the session's HTTP client keeps a whole answer in memory.
// That client also follows ECR's redirect to where the blob is stored.
type ranges struct {
	ctx    context.Context
	client *Client
	blob   v1.Descriptor
	at     int64
}

func (r *ranges) Read(p []byte) (int, error) {
	if r.at == r.blob.Size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.blob.Size-r.at)]
	if err := r.client.loggedIn(r.ctx, func() error { return r.fill(p) }); err != nil {
		return 0, err
	}
	r.at += int64(len(p))
	return len(p), nil
}

func (r *ranges) fill(p []byte) error {
	l := r.client.login
	address := l.endpoint.JoinPath("v2", r.client.Name, "blobs", r.blob.Digest.String())
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.at, r.at+int64(len(p))-1))
	response, err := (&http.Client{Transport: l}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	accepted := []int{http.StatusPartialContent}
	if r.at == 0 {
		accepted = append(accepted, http.StatusOK)
	}
	if err := transport.CheckError(response, accepted...); err != nil {
		return err
	}
	_, err = io.ReadFull(response.Body, p)
	return err
}
