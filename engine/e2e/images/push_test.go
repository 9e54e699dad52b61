package images

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// G2
func TestAnUploadsImageIsPushedOnlyAfterApprovalAndOnlyOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Approval(engine.ApproveAlways))
	deploy := func(app fstest.MapFS) (uploads int) {
		r.Calls()
		run := r.Await(r.Upload(app, events.Request{}), events.AwaitingApproval)
		equal(t, "a write to ECR ahead of the approval", slices.ContainsFunc(r.Calls(), func(c sandbox.Call) bool {
			return c.Service == "ecr" && c.Mutating
		}), false)
		rig.Must(0, r.Engine.Decide(t.Context(), run.ID, events.Decision{Approved: true, Digest: run.Digest, By: "reviewer"}))
		r.Succeeded(r.Await(run.ID))
		return count(r.Calls(), "UploadLayerPart")
	}
	equal(t, "blobs of the first image", deploy(using("App", "v1", rig.Image("base", "one"))), 3)
	equal(t, "blobs of the same tag", deploy(using("App", "v1", rig.Image("base", "built again"), queue)), 0)
	equal(t, "blobs of an image on the same base", deploy(using("App", "v2", rig.Image("base", "two"))), 2)
	equal(t, "the first image", r.Layers(ours, "v1"), "base one")
	equal(t, "the second image", r.Layers(ours, "v2"), "base two")
	equal(t, "its URI", probed(r, "App"), host+ours+":v2")
}

func TestAnIndexIsPushedWithItsImages(t *testing.T) {
	t.Parallel()
	r, l := rig.New(t), rig.Layout{}
	shared := l.Add(rig.LayerType, "shared")
	l.Of(l.Add(rig.IndexType, rig.Index(l.Manifest(shared, l.Add(rig.LayerType, "amd")), l.Manifest(shared, l.Add(rig.LayerType, "arm")))))
	r.Succeeded(upload(r, "app", using("App", "v1", l)))
	equal(t, "layers", r.Layers(ours, "v1"), "shared amd shared arm")
}

func TestAPushGoesOnInTheNextSlice(t *testing.T) {
	t.Parallel()
	r := rig.New(t, func(o *local.Options) { o.Engine.Slice = time.Nanosecond })
	r.Succeeded(upload(r, "app", using("App", "v1", rig.Image("a", "b", "c"))))
	calls := r.Calls()
	equal(t, "blobs sent", count(calls, "UploadLayerPart"), 4)
	equal(t, "turns, each with its own token", count(calls, "GetAuthorizationToken"), 4)
	equal(t, "layers", r.Layers(ours, "v1"), "a b c")
}

func TestOnlyWhatNamesAnImageWaitsForItsBuild(t *testing.T) {
	t.Parallel()
	r, unrelatedExists := rig.New(t), make(chan struct{})
	var early atomic.Bool
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		switch {
		case c.Operation != "PutParameter":
		case strings.Contains(string(c.Body), `"Unrelated"`):
			close(unrelatedExists)
		case r.Layers(ours, "v1") == "":
			early.Store(true)
		}
		return next
	})
	const row = `"Child": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "child.json"},
		"Properties": {"TemplateURL": "https://example.com/child.json", "Parameters": {"Image": %s}}}`
	joined := `{"Fn::Join": ["", [{"Ref": "Queue"}, ` + rig.ImageURI("v1") + `]]}`
	app := using("App", "v1", nil, queue, probe("Unrelated", `{"Ref": "Queue"}`), probe("Encoded", `{"Fn::Base64": `+joined+`}`), fmt.Sprintf(row, joined))
	app["child.json"] = &fstest.MapFile{Data: []byte(`{"Parameters": {"Image": {"Type": "String"}}, "Resources": {` + probe("Inner", `{"Ref": "Image"}`) + `}}`)}
	r.Succeeded(deployBuilding(r, app, func(context.Context) (rig.Layout, error) {
		select {
		case <-unrelatedExists:
			return rig.Image("built"), nil
		case <-time.After(time.Minute):
			return nil, errors.New("a resource that does not name the image waits for it")
		}
	}))
	equal(t, "a resource came ahead of its image", early.Load(), false)
	equal(t, "the nested stack has the URI", strings.HasSuffix(probed(r, "Inner"), host+ours+":v1"), true)

	r.Intercept(nil)
	r.Succeeded(deployBuilding(r, using("App", "v1", nil), func(context.Context) (rig.Layout, error) {
		return nil, errors.New("ECR has the image, so nothing is to be built")
	}))
}

func TestAFailedBuildOrPushIsRolledBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(using("App", "v1", rig.Image("one")))
	isAsBefore := func() {
		t.Helper()
		equal(t, "the URI", probed(r, "App"), host+ours+":v1")
		equal(t, "resources", len(r.State("App").Resources), 1)
		equal(t, "the new image", r.Layers(ours, "v2"), "")
	}
	run := deployBuilding(r, using("App", "v2", nil, queue), func(context.Context) (rig.Layout, error) { return nil, errors.New("no space") })
	equal(t, "the cause is named", strings.Contains(r.Failed(run, "ASSET_PUBLISH_FAILED").Message, "no space"), true)
	isAsBefore()

	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "PutImage" {
			return registryError(http.StatusForbidden, "DENIED", "not authorized to perform: ecr:PutImage")
		}
		return next
	})
	problem := r.Failed(upload(r, "app", using("App", "v2", rig.Image("two"), queue)), "ASSET_PUBLISH_FAILED")
	equal(t, "the permission is named", strings.Contains(problem.Message, "ecr:PutImage"), true)
	isAsBefore()
}

func TestAFailureElsewhereEndsABuild(t *testing.T) {
	t.Parallel()
	r, building := rig.New(t), make(chan struct{})
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "CreateQueue" {
			return next
		}
		<-building
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"__type": "InvalidAttributeValue", "message": "no"}`, http.StatusBadRequest)
		})
	})
	run := deployBuilding(r, using("App", "v1", nil, queue), func(ctx context.Context) (rig.Layout, error) {
		close(building)
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
			t.Error("the build went on")
		}
		return nil, errors.New("killed")
	})
	r.Failed(run, "RESOURCE_FAILED")
	equal(t, "errors", len(run.Errors), 1)
}

func registryError(status int, code, message string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, fmt.Sprintf(`{"errors": [{"code": %q, "message": %q}]}`, code, message), status)
	})
}

func TestAPushOutlastsThrottlingLagAnExpiredTokenAndLostAnswers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var seen sync.Map
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		lost := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			next.ServeHTTP(httptest.NewRecorder(), request)
			w.WriteHeader(http.StatusBadGateway)
		})
		mishaps := map[string][]http.Handler{
			"BatchCheckLayerAvailability": {registryError(http.StatusForbidden, "DENIED", "Your authorization token has expired.")},
			"InitiateLayerUpload":         {registryError(http.StatusNotFound, "NAME_UNKNOWN", "no repository")},
			"UploadLayerPart":             {registryError(http.StatusTooManyRequests, "TOOMANYREQUESTS", "Rate exceeded"), lost},
			"CompleteLayerUpload":         {lost},
			"PutImage":                    {registryError(http.StatusTooManyRequests, "TOOMANYREQUESTS", "Rate exceeded"), lost, lost},
		}[c.Operation]
		tries, _ := seen.LoadOrStore(c.Operation, new(atomic.Int64))
		if try := int(tries.(*atomic.Int64).Add(1)); try <= len(mishaps) {
			return mishaps[try-1]
		}
		return next
	})
	r.Succeeded(upload(r, "app", using("App", "v1", rig.Image("a", "b"))))
	equal(t, "layers", r.Layers(ours, "v1"), "a b")
}

// G2
func TestAnImageThatIsNotWhatItSaysIsNeverTagged(t *testing.T) {
	t.Parallel()
	var fetched atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	defer elsewhere.Close()
	withLayer := func(change func(l rig.Layout, layer value.Object, file string)) rig.Layout {
		l := rig.Layout{}
		layer := l.Add(rig.LayerType, "approved")
		change(l, layer, "blobs/sha256/"+strings.TrimPrefix(layer["digest"].(string), "sha256:"))
		return l.Of(l.Manifest(layer))
	}
	swapped := rig.Image("approved")
	for _, file := range swapped {
		if strings.Contains(string(file.Data), `"layers":[`) {
			file.Data = []byte(strings.Replace(string(file.Data), "schemaVersion", "schemaversion", 1))
		}
	}
	r := rig.New(t)
	for cause, layout := range map[string]rig.Layout{
		"its digest names":  withLayer(func(l rig.Layout, _ value.Object, file string) { l[file].Data = []byte("replaced") }),
		"not have the":      withLayer(func(l rig.Layout, _ value.Object, file string) { l[file].Data = []byte("short") }),
		"lacks its file":    withLayer(func(l rig.Layout, _ value.Object, file string) { delete(l, file) }),
		"is foreign":        withLayer(func(_ rig.Layout, layer value.Object, _ string) { layer["urls"] = []string{elsewhere.URL} }),
		"cannot be read":    withLayer(func(_ rig.Layout, layer value.Object, _ string) { layer["digest"] = "sha256:../../manifest.json" }),
		"one true size":     withLayer(func(_ rig.Layout, layer value.Object, _ string) { layer["size"] = -1 }),
		"too large":         rig.Layout{}.Of(value.With(rig.Layout{}.Add(rig.ManifestType, "{}"), 1<<30, "size")),
		"the content that ": swapped,
	} {
		problem := r.Failed(upload(r, "app", using("App", "v1", layout)), "IMAGE_INVALID")
		if !strings.Contains(problem.Message, cause) {
			t.Errorf("%q does not say %q", problem.Message, cause)
		}
	}
	equal(t, "images", len(rig.Must(r.ECR().ListImages(t.Context(), &ecr.ListImagesInput{RepositoryName: new(ours)})).ImageIds), 0)
	equal(t, "another host was asked", fetched.Load(), false)
}

func TestAnUploadIsNotSentOnToAnotherHost(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	r := rig.New(t)
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "InitiateLayerUpload" {
			return http.RedirectHandler(elsewhere.URL, http.StatusAccepted)
		}
		return next
	})
	problem := r.Failed(upload(r, "app", using("App", "v1", rig.Image("a"))), "ASSET_PUBLISH_FAILED")
	equal(t, "the cause is named", strings.Contains(problem.Message, "is not the account's registry"), true)
	equal(t, "the other host was reached", reached.Load(), false)
}

// G3
func TestNoAppRunsWhatAnotherHasPushedUnderItsTag(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Succeeded(upload(r, "one", using("One", "v1", rig.Image("of one"))))
	r.Failed(upload(r, "two", using("Two", "v1", rig.Image("of two"))), "ASSET_CONFLICT")
	r.Failed(r.Direct(using("Two", "v1", rig.Image("of two")), events.Request{}), "ASSET_CONFLICT")
	r.Failed(upload(r, "two", using("Two", "v1", nil)), "ASSET_CONFLICT")
	equal(t, "the second app's URI", probed(r, "Two"), "")

	r.Succeeded(upload(r, "one", using("Another", "v1", rig.Image("of one, built again"))))
	r.Succeeded(upload(r, "two", using("Two", "v1", rig.Image("of one"))))
	r.Deploy(using("One", "v1", rig.Image("of one, built at a desk"), queue))
	equal(t, "layers", r.Layers(ours, "v1"), "of one")

	r.Deploy(using("Desk", "v2", rig.Image("by someone with a right to ECR")))
	r.Succeeded(upload(r, "three", using("Three", "v2", rig.Image("of three"))))
	r.Failed(upload(r, "three", using("Three", "stackrun-claim-1", rig.Image("a claim"))), "IMAGE_INVALID")
}

func TestOnMotoTheSandboxServesARegistry(t *testing.T) {
	r, name, tag := rig.New(t, rig.OnMoto(t)), "App"+rig.Unique(), rig.Unique()
	r.Succeeded(upload(r, "app", using(name, tag, rig.Image("a", "b"))))
	equal(t, "layers", r.Layers(ours, tag), "a b")
}
