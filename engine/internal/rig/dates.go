package rig

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"time"
)

// SkipAhead advances the clock, and has S3 date every upload to the new time. A run begins when its upload was made.
func (r *Rig) SkipAhead(d time.Duration) {
	r.Clock.Advance(d)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.uploadDate = r.Clock.Now()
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
