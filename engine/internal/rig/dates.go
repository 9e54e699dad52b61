package rig

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
)

// dateByClock has S3 date an upload by the rig's clock. A run begins when its upload was made, so by
// real time it would seem older than a direct run before it.
func (r *Rig) dateByClock(call sandbox.Call, next http.Handler) http.Handler {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call.Mutating {
		r.uploadDates[call.Path] = r.Clock.Now()
		return next
	}
	if date, known := r.uploadDates[call.Path]; known {
		return modifiedAt(date, next)
	}
	return next
}

func modifiedAt(date time.Time, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, request)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Set("Last-Modified", date.UTC().Format(http.TimeFormat))
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes())
	})
}
