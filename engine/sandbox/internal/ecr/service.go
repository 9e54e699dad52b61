// Package ecr is the sandbox's container registry: the part of ECR's API that is about images, and the registry protocol
// by which they are pushed and pulled. Manifests are kept in memory and blobs on disk. As on AWS, a repository has only
// the blobs that were pushed to it, and an immutable tag cannot be set again.
package ecr

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

// Service holds the repositories of all accounts.
type Service struct {
	Now func() time.Time

	mu           sync.Mutex
	dir          string // made with the first upload
	repositories map[place]*repository
	tokens       map[string]Grant
}

type place struct{ account, region, name string }

// Grant is whom a registry's token stands for.
type Grant struct {
	Account, Region, AccessKey string
	expires                    time.Time
}

type repository struct {
	place
	immutable bool
	created   time.Time
	policy    string
	tags      []tag
	images    []*image
	blobs     map[string]int64 // their sizes, by digest
	uploads   map[string]*upload
}

type tag struct{ Key, Value string }

type image struct {
	digest, mediaType string
	manifest          []byte
	tags              []string
	pushed            time.Time
}

// references is what a manifest or an index lists.
type references struct {
	MediaType         string
	Config            *reference
	Layers, Manifests []reference
}

type reference struct {
	Digest string
	Size   int64
}

func (r references) blobs() []reference {
	if r.Config == nil {
		return r.Layers
	}
	return append(r.Layers, *r.Config)
}

func (i *image) references() (listed references) {
	_ = json.Unmarshal(i.manifest, &listed) // put has checked it
	return listed
}

// Close removes the blobs.
func (s *Service) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repositories = nil
	return os.RemoveAll(s.dir)
}

// find gives the image with a tag or a digest, or nil.
func (r *repository) find(name string) *image {
	for _, i := range r.images {
		if i.digest == name || slices.Contains(i.tags, name) {
			return i
		}
	}
	return nil
}

// refusal is an error as ECR's API and as the registry protocol name it.
type refusal struct{ exception, code, message string }

// put stores a manifest. Its tag may be empty.
func (r *repository) put(manifest []byte, mediaType, tag string, now time.Time) (*image, *refusal) {
	var listed references
	if json.Unmarshal(manifest, &listed) != nil {
		return nil, &refusal{"InvalidParameterException", "MANIFEST_INVALID", "Invalid JSON syntax in the manifest"}
	}
	lacksBlob := slices.ContainsFunc(listed.blobs(), func(b reference) bool { _, has := r.blobs[b.Digest]; return !has })
	lacksChild := slices.ContainsFunc(listed.Manifests, func(m reference) bool { return r.find(m.Digest) == nil })
	holder := r.find(tag)
	switch {
	case lacksBlob:
		return nil, &refusal{"LayersNotFoundException", "MANIFEST_BLOB_UNKNOWN", "Layers of the manifest are not in the repository"}
	case lacksChild:
		return nil, &refusal{"ReferencedImagesNotFoundException", "MANIFEST_BLOB_UNKNOWN", "Images of the index are not in the repository"}
	case holder != nil && r.immutable:
		return nil, &refusal{"ImageTagAlreadyExistsException", "TAG_INVALID",
			fmt.Sprintf("The image tag '%s' already exists in the '%s' repository and cannot be overwritten", tag, r.name)}
	case holder != nil:
		holder.untag(tag)
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(manifest))
	stored := r.find(digest)
	if stored == nil {
		stored = &image{digest: digest, mediaType: mediaType, manifest: manifest, pushed: now}
		if mediaType == "" {
			stored.mediaType = listed.MediaType
		}
		r.images = append(r.images, stored)
	}
	if tag != "" {
		stored.tags = append(stored.tags, tag)
	}
	return stored, nil
}

func (i *image) untag(tag string) {
	i.tags = slices.DeleteFunc(slices.Clone(i.tags), func(other string) bool { return other == tag })
}

// isListed reports whether an index of the repository has an image.
func (r *repository) isListed(digest string) bool {
	return slices.ContainsFunc(r.images, func(i *image) bool {
		return slices.ContainsFunc(i.references().Manifests, func(m reference) bool { return m.Digest == digest })
	})
}
