package ecr

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// upload is a blob on its way to a file.
type upload struct {
	mu   sync.Mutex
	file string
	size int64
	sum  hash.Hash
}

// blobFile is for a digest that the service has worked out itself. Repositories share the files.
func (s *Service) blobFile(digest string) string {
	return filepath.Join(s.dir, strings.TrimPrefix(digest, "sha256:"))
}

func (q *Request) getBlob(w http.ResponseWriter, request *http.Request) {
	var file string
	exists := q.inRepository(w, func(r *repository) {
		if _, has := r.blobs[q.object]; has {
			file = q.service.blobFile(q.object)
		}
	})
	switch {
	case !exists:
	case file == "":
		refuse(w, http.StatusNotFound, "BLOB_UNKNOWN", "The layer is not in the repository")
	default:
		w.Header().Set("Docker-Content-Digest", q.object)
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeFile(w, request, file)
	}
}

func (q *Request) beginUpload(w http.ResponseWriter, _ *http.Request) {
	q.inRepository(w, func(r *repository) {
		if s := q.service; s.dir == "" {
			var err error
			if s.dir, err = os.MkdirTemp("", "stackrun-registry-"); err != nil {
				refuse(w, http.StatusInternalServerError, "UNKNOWN", err.Error())
				return
			}
		}
		id := rand.Text()
		r.uploads[id] = &upload{file: filepath.Join(q.service.dir, "upload-"+id), sum: sha256.New()}
		q.accept(w, id, 0)
	})
}

func (q *Request) accept(w http.ResponseWriter, id string, size int64) {
	w.Header().Set("Location", "/v2/"+q.Repository+"/blobs/uploads/"+id)
	w.Header().Set("Range", fmt.Sprintf("0-%d", max(size-1, 0)))
	w.WriteHeader(http.StatusAccepted)
}

// continueUpload adds a part. A PUT's is the last, and may be empty.
func (q *Request) continueUpload(w http.ResponseWriter, request *http.Request) {
	var u *upload
	if exists := q.inRepository(w, func(r *repository) { u = r.uploads[q.object] }); !exists {
		return
	}
	if u == nil {
		refuse(w, http.StatusNotFound, "BLOB_UPLOAD_UNKNOWN", "The upload does not exist")
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	err := u.add(cmp.Or[io.ReadCloser](request.Body, http.NoBody))
	if err == nil && request.Method == http.MethodPatch {
		q.accept(w, q.object, u.size)
		return
	}
	defer os.Remove(u.file) //nolint:errcheck // it is gone if the upload was completed
	q.inRepository(w, func(r *repository) {
		delete(r.uploads, q.object)
		digest := fmt.Sprintf("sha256:%x", u.sum.Sum(nil))
		if err == nil && digest != request.URL.Query().Get("digest") {
			refuse(w, http.StatusBadRequest, "DIGEST_INVALID", "The layer does not have the digest that was given")
			return
		}
		if err == nil {
			err = os.Rename(u.file, q.service.blobFile(digest))
		}
		if err != nil {
			refuse(w, http.StatusInternalServerError, "UNKNOWN", err.Error())
			return
		}
		r.blobs[digest] = u.size
		w.Header().Set("Docker-Content-Digest", digest)
		w.WriteHeader(http.StatusCreated)
	})
}

func (u *upload) add(part io.Reader) error {
	file, err := os.OpenFile(u.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	n, err := io.Copy(io.MultiWriter(file, u.sum), part)
	u.size += n
	return errors.Join(err, file.Close())
}
