package rig

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
)

// upload is an object in the inbox. Without a version, it is whatever was put at the path last.
type upload struct{ path, version string }

// dateByClock has S3 date an upload by the rig's clock. A run begins when its upload was made, so by
// real time it would seem older than a direct run before it.
func (r *Rig) dateByClock(call sandbox.Call, next http.Handler) http.Handler {
	if call.Mutating { // now, as the upload's event may come before its answer
		r.mu.Lock()
		r.uploadDates[upload{path: call.Path}] = r.Clock.Now()
		r.mu.Unlock()
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, request)
		maps.Copy(w.Header(), answer.Header())
		version := cmp.Or(request.URL.Query().Get("versionId"), answer.Header().Get("X-Amz-Version-Id"))
		if date, known := r.dateOf(upload{call.Path, version}); known {
			w.Header().Set("Last-Modified", date.UTC().Format(http.TimeFormat))
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}

// dateOf fixes a version's date when it is first seen. A run's id has that date, so a later upload must not move it.
func (r *Rig) dateOf(u upload) (date time.Time, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if date, known = r.uploadDates[u]; known {
		return date, true
	}
	if date, known = r.uploadDates[upload{path: u.path}]; known {
		r.uploadDates[u] = date
	}
	return date, known
}
