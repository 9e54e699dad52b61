package ships

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
)

func TestBootstrapOutlastsABucketThatDoesNotShowAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var looks, settings atomic.Int32
	r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		configures := call.Mutating && strings.Contains(call.Operation, "?")
		unseen := call.Path == "/fresh" && (!call.Mutating && looks.Add(1) <= 4 || configures && settings.Add(1) <= 2)
		if !unseen {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>NoSuchBucket</Code></Error>", http.StatusNotFound)
		})
	})
	made := rig.Must(engine.Bootstrap(t.Context(), engine.Config{AWS: r.Config(), Clock: r.Clock, StateBucket: "fresh"}))
	versioning := rig.Must(r.Cloud.S3().GetBucketVersioning(t.Context(), &s3.GetBucketVersioningInput{Bucket: &made.StateBucket}))
	equal(t, "versioning", versioning.Status, "Enabled")
	equal(t, "whether S3 refused both looks and settings", looks.Load() > 4 && settings.Load() > 2, true)
}
