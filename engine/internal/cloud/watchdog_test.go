package cloud

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func TestAnAnswerThatStallsOrIsCutIsAskedForAgain(t *testing.T) {
	const whole = "the whole state file"
	begin := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "20")
		_, _ = io.WriteString(w, whole[:5])
		w.(http.Flusher).Flush()
	}
	for name, mishap := range map[string]http.HandlerFunc{
		"silent":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"stalled": func(w http.ResponseWriter, r *http.Request) { begin(w); <-r.Context().Done() },
		"cut":     func(w http.ResponseWriter, _ *http.Request) { begin(w); panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var healthy atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if healthy.Swap(true) {
					_, _ = io.Copy(w, strings.NewReader(whole))
				} else {
					mishap(w, r)
				}
			}))
			defer server.Close()
			cfg := Patient(aws.Config{
				Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{},
				HTTPClient: watchdog{server.Client(), time.Second, time.Second},
			})
			in := &s3.GetObjectInput{Bucket: new("bucket"), Key: new("key")}
			if _, err := NewSession(Mutating(cfg), "1").S3().GetObject(t.Context(), in); Classify(err) != Ambiguous {
				t.Errorf("a call that must not be repeated gave %v", err)
			}
			healthy.Store(false)
			out, err := NewSession(cfg, "1").S3().GetObject(t.Context(), in)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := io.ReadAll(out.Body); string(got) != whole {
				t.Errorf("read %q, %v", got, err)
			}
		})
	}
}
