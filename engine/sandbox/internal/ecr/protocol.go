package ecr

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const maxManifestBytes = 4 << 20

// IsRegistry reports whether a request is of the registry protocol. API Gateway has such paths too, but signs its requests.
func IsRegistry(r *http.Request) bool {
	authorization := r.Header.Get("Authorization")
	return strings.HasPrefix(r.URL.Path, "/v2/") && (authorization == "" || strings.HasPrefix(authorization, "Basic "))
}

// Request is a request of the registry protocol that has a valid token. Its body has not been read.
type Request struct {
	Grant
	Repository string
	// Operation is the one of ECR's API for which IAM would be asked.
	Operation string
	Mutating  bool

	service *Service
	object  string // a digest, a tag or an upload's id
	serve   func(*Request, http.ResponseWriter, *http.Request)
}

var path = regexp.MustCompile(`^/v2/(.+?)/(blobs/uploads|blobs|manifests|referrers|tags)/([^/]*)$`)

var routes = map[string]struct {
	operation string
	serve     func(*Request, http.ResponseWriter, *http.Request)
}{
	"HEAD blobs":          {"BatchCheckLayerAvailability", (*Request).getBlob},
	"GET blobs":           {"GetDownloadUrlForLayer", (*Request).getBlob},
	"POST blobs/uploads":  {"InitiateLayerUpload", (*Request).beginUpload},
	"PATCH blobs/uploads": {"UploadLayerPart", (*Request).continueUpload},
	"PUT blobs/uploads":   {"CompleteLayerUpload", (*Request).continueUpload},
	"HEAD manifests":      {"BatchGetImage", (*Request).getManifest},
	"GET manifests":       {"BatchGetImage", (*Request).getManifest},
	"PUT manifests":       {"PutImage", (*Request).putManifest},
	"GET referrers":       {"BatchGetImage", (*Request).listReferrers},
	"GET tags":            {"ListImages", (*Request).listTags},
}

// Admit checks a request's token and path. If it gives nil, it has answered.
func (s *Service) Admit(w http.ResponseWriter, r *http.Request) *Request {
	_, password, _ := r.BasicAuth()
	s.mu.Lock()
	grant, known := s.tokens[password]
	s.mu.Unlock()
	w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
	parts := path.FindStringSubmatch(r.URL.Path)
	switch {
	case !known:
		w.Header().Set("WWW-Authenticate", `Basic realm="http://`+r.Host+`/",service="ecr.amazonaws.com"`)
		refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "Not Authorized")
	case s.Now().After(grant.expires):
		refuse(w, http.StatusForbidden, "DENIED", "Your authorization token has expired. Reauthenticate and try again.")
	case r.URL.Path == "/v2/":
		w.WriteHeader(http.StatusOK)
	case parts == nil || routes[r.Method+" "+parts[2]].serve == nil:
		refuse(w, http.StatusMethodNotAllowed, "UNSUPPORTED", "The sandbox's registry does not serve this")
	default:
		route, reads := routes[r.Method+" "+parts[2]], r.Method == http.MethodGet || r.Method == http.MethodHead
		return &Request{grant, parts[1], route.operation, !reads, s, parts[3], route.serve}
	}
	return nil
}

// ServeHTTP answers the request.
func (q *Request) ServeHTTP(w http.ResponseWriter, r *http.Request) { q.serve(q, w, r) }

func refuse(w http.ResponseWriter, status int, code, message string) {
	reply(w, status, "application/json", wire.Marshal(object{"errors": []object{{"code": code, "message": message}}}))
}

func reply(w http.ResponseWriter, status int, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client has gone, or asked only for the header
}

// inRepository does something under the service's lock. It reports false, and has answered, if there is no such repository.
func (q *Request) inRepository(w http.ResponseWriter, do func(*repository)) bool {
	q.service.mu.Lock()
	defer q.service.mu.Unlock()
	r := q.service.repositories[place{q.Account, q.Region, q.Repository}]
	if r == nil {
		refuse(w, http.StatusNotFound, "NAME_UNKNOWN", "The repository with name '"+q.Repository+"' does not exist")
		return false
	}
	do(r)
	return true
}

func (q *Request) getManifest(w http.ResponseWriter, _ *http.Request) {
	q.inRepository(w, func(r *repository) {
		found := r.find(q.object)
		if found == nil {
			refuse(w, http.StatusNotFound, "MANIFEST_UNKNOWN", "Requested image not found")
			return
		}
		w.Header().Set("Docker-Content-Digest", found.digest)
		reply(w, http.StatusOK, found.mediaType, found.manifest)
	})
}

func (q *Request) putManifest(w http.ResponseWriter, request *http.Request) {
	manifest, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxManifestBytes))
	if err != nil {
		refuse(w, http.StatusBadRequest, "MANIFEST_INVALID", err.Error())
		return
	}
	tag := q.object
	if isDigest := strings.Contains(tag, ":"); isDigest {
		tag = ""
	}
	q.inRepository(w, func(r *repository) {
		stored, refused := r.put(manifest, request.Header.Get("Content-Type"), tag, q.service.Now())
		if refused != nil {
			refuse(w, http.StatusBadRequest, refused.code, refused.message)
			return
		}
		w.Header().Set("Docker-Content-Digest", stored.digest)
		w.WriteHeader(http.StatusCreated)
	})
}

// listReferrers only tells a client that it need not keep a list of its own. The sandbox keeps none either.
func (q *Request) listReferrers(w http.ResponseWriter, _ *http.Request) {
	const index = "application/vnd.oci.image.index.v1+json"
	reply(w, http.StatusOK, index, wire.Marshal(object{"schemaVersion": 2, "mediaType": index, "manifests": []object{}}))
}

func (q *Request) listTags(w http.ResponseWriter, _ *http.Request) {
	q.inRepository(w, func(r *repository) {
		tags := []string{}
		for _, i := range r.images {
			tags = append(tags, i.tags...)
		}
		slices.Sort(tags)
		reply(w, http.StatusOK, "application/json", wire.Marshal(object{"name": r.name, "tags": tags}))
	})
}
