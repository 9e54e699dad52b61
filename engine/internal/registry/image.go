package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// These bound the memory and the calls that an upload can ask for. Real images are far below them.
const (
	maxManifestBytes = 4 << 20 // of all an image's manifests together
	maxParts         = 2000
	maxDepth         = 3
)

// Image is an image, or an index of images, whose manifests have been checked. Its blobs are checked as they are read.
type Image struct {
	open opener
	// manifests has each after those that it lists, so the image's own comes last.
	manifests []manifest
	blobs     []v1.Descriptor
}

// opener gives the content that a descriptor names.
type opener func(v1.Descriptor) (io.ReadCloser, error)

type manifest struct {
	descriptor v1.Descriptor
	raw        []byte
}

func (m manifest) RawManifest() ([]byte, error)        { return m.raw, nil }
func (m manifest) MediaType() (types.MediaType, error) { return m.descriptor.MediaType, nil }

// Digest names the image's content.
func (i *Image) Digest() string { return i.root().descriptor.Digest.String() }

func (i *Image) root() manifest { return i.manifests[len(i.manifests)-1] }

func invalid(format string, args ...any) error {
	return fault.New(fault.ImageInvalid, "Build the image again, and upload the whole archive as it was made.", format, args...)
}

// FromLayout reads the one image of an OCI image layout.
func FromLayout(layout fs.FS) (*Image, error) {
	open := func(name string) (io.ReadCloser, error) {
		file, err := layout.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, invalid("the image lacks its file %s", name)
		}
		return file, err
	}
	file, err := open("index.json")
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	raw, err := io.ReadAll(io.LimitReader(file, maxManifestBytes))
	if err != nil {
		return nil, err
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(raw))
	switch {
	case err != nil:
		return nil, invalid("the image's index.json cannot be read: %v", err)
	case len(index.Manifests) != 1:
		return nil, invalid("the image's index.json has %d entries, and needs one", len(index.Manifests))
	}
	return read(index.Manifests[0], func(d v1.Descriptor) (io.ReadCloser, error) { return open("blobs/sha256/" + d.Digest.Hex) })
}

// reader gathers the parts of an image.
type reader struct {
	Image
	sizes map[v1.Hash]int64
	left  int64 // of maxManifestBytes
}

func read(root v1.Descriptor, open opener) (*Image, error) {
	r := &reader{Image: Image{open: open}, sizes: map[v1.Hash]int64{}, left: maxManifestBytes}
	if err := r.addManifest(root, 1); err != nil {
		return nil, err
	}
	return &r.Image, nil
}

// admit checks a descriptor, and reports whether it is the first for its content.
func (r *reader) admit(d v1.Descriptor) (isNew bool, err error) {
	size, seen := r.sizes[d.Digest]
	switch {
	case d.Digest.Algorithm != "sha256" || d.Size < 0 || seen && size != d.Size:
		return false, invalid("the image names a part without a SHA-256 digest, or without one true size")
	case len(d.URLs) > 0 || !d.MediaType.IsDistributable():
		return false, fault.New(fault.ImageInvalid, "Use a base image that holds all its layers, or publish the image yourself.",
			"the image's part %s is foreign: it would have to be fetched from elsewhere", d.Digest)
	case !seen && len(r.sizes) == maxParts:
		return false, invalid("the image has over %d parts", maxParts)
	}
	r.sizes[d.Digest] = d.Size
	return !seen, nil
}

func (r *reader) addManifest(d v1.Descriptor, depth int) error {
	if isNew, err := r.admit(d); !isNew {
		return err
	}
	if r.left -= d.Size; r.left < 0 || depth > maxDepth {
		return invalid("the image's manifests are too large, or nested too deeply")
	}
	raw, err := r.whole(d)
	if err != nil {
		return err
	}
	children, blobs, err := partsOf(d.MediaType, raw)
	if err != nil {
		return invalid("the image's manifest %s cannot be read: %v", d.Digest, err)
	}
	for _, child := range children {
		if err := r.addManifest(child, depth+1); err != nil {
			return err
		}
	}
	for _, blob := range blobs {
		isNew, err := r.admit(blob)
		if err != nil {
			return err
		} else if isNew {
			r.blobs = append(r.blobs, blob)
		}
	}
	r.manifests = append(r.manifests, manifest{d, raw})
	return nil
}

func partsOf(kind types.MediaType, raw []byte) (children, blobs []v1.Descriptor, err error) {
	switch {
	case kind.IsIndex():
		index, err := v1.ParseIndexManifest(bytes.NewReader(raw))
		if err != nil {
			return nil, nil, err
		}
		return index.Manifests, nil, nil
	case kind.IsImage():
		image, err := v1.ParseManifest(bytes.NewReader(raw))
		if err != nil {
			return nil, nil, err
		}
		return nil, append(image.Layers, image.Config), nil
	}
	return nil, nil, fmt.Errorf("its type %.100q is neither an image's nor an index's", kind)
}

func (i *Image) whole(d v1.Descriptor) ([]byte, error) {
	content, err := i.verified(d)
	if err != nil {
		return nil, err
	}
	defer content.Close() //nolint:errcheck // it is only read
	return io.ReadAll(content)
}

func (i *Image) verified(d v1.Descriptor) (io.ReadCloser, error) {
	content, err := i.open(d)
	if err != nil {
		return nil, err
	}
	return &verifier{ReadCloser: content, digest: d.Digest, left: d.Size, sum: sha256.New()}, nil
}

// verifier holds back the last bytes of content that does not have its digest, so that no receiver gets all of it.
type verifier struct {
	io.ReadCloser
	digest v1.Hash
	left   int64
	sum    hash.Hash
}

func (v *verifier) Read(p []byte) (n int, err error) {
	if v.left > 0 {
		n, err = v.ReadCloser.Read(p[:min(int64(len(p)), v.left)])
		v.sum.Write(p[:n])
		v.left -= int64(n)
	}
	switch {
	case v.left > 0 && !errors.Is(err, io.EOF):
		return n, err
	case v.left > 0 || hex.EncodeToString(v.sum.Sum(nil)) != v.digest.Hex:
		return 0, invalid("the image's part %s does not have the content that its digest names", v.digest)
	}
	return n, io.EOF
}
