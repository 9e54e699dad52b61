//go:build unix

package images

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/build"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// obliging answers every custom resource with success. A sandbox that simulates them would push no image.
func obliging(o *local.Options) {
	function := sandbox.Function(lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
		return e.LogicalResourceID, nil, nil
	})).Invoke)
	o.Sandbox.Functions = func(string) http.Handler { return function }
}

// editImage changes a copy of the app as a new synthesis would after an edit of the image's source, and gives the new tag.
func editImage(dir string) (tag string) {
	source := filepath.Dir(rig.Must(filepath.Glob(filepath.Join(dir, "asset.*", "Dockerfile")))[0])
	old := strings.TrimPrefix(filepath.Base(source), "asset.")
	tag = rig.Unique() + old[10:]
	rig.Must(0, os.WriteFile(filepath.Join(source, "edit"), []byte(tag), 0o666))
	rig.Must(0, os.Rename(source, filepath.Join(dir, "asset."+tag)))
	for _, name := range rig.Must(fs.Glob(os.DirFS(dir), "assembly-*/*.json")) {
		name = filepath.Join(dir, name)
		rig.Must(0, os.WriteFile(name, []byte(strings.ReplaceAll(string(rig.Must(os.ReadFile(name))), old, tag)), 0o666))
	}
	return tag
}

// wantService checks that the shop's task definition names an image which ECR has.
func wantService(r *rig.Rig, tag string) {
	const region = "eu-west-1"
	t, repository := r.T, "stackrun-assets-"+r.Account+"-"+region
	t.Helper()
	rig.Must(cloud.Client(r.Cloud.In(region), ecr.NewFromConfig).DescribeImages(t.Context(), &ecr.DescribeImagesInput{
		RepositoryName: &repository, ImageIds: []types.ImageIdentifier{{ImageTag: &tag}},
	}))
	for _, record := range rig.Must(r.Store.State(t.Context(), state.ID{Name: "Dev-Containers", Region: region})).Resources {
		if record.Type != "AWS::ECS::TaskDefinition" {
			continue
		}
		if live, _ := r.LiveIn(region, record); !strings.Contains(value.JSON(live), "/"+repository+":"+tag) {
			t.Errorf("the task definition does not name %s: %s", tag, value.JSON(live))
		}
		return
	}
	t.Error("there is no task definition")
}

func TestACompanysFargateServiceIsBuiltDeployedUpdatedAndDestroyed(t *testing.T) {
	t.Parallel()
	for name, carryOut := range map[string]func(*rig.Rig, engine.Job) *events.Run{
		"directly": func(r *rig.Rig, j engine.Job) *events.Run { return rig.Must(local.Run(r.T.Context(), r.Engine, j)) },
		"by upload": func(r *rig.Rig, j engine.Job) *events.Run {
			pipeline := rig.Must(engine.FindPipeline(r.T.Context(), engine.Config{AWS: r.Config()}, "stackrun"))
			return r.Await(rig.Must(pipeline.Submit(r.T.Context(), "shop", j)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, docker := t.TempDir(), filepath.Join(t.TempDir(), "docker")
			rig.Must(0, os.CopyFS(app, os.DirFS(rig.Outside(t, "workloads", "shop", "containers"))))
			rig.Must(0, os.Symlink(rig.Must(filepath.Abs("../../../testdata/fake-builder")), docker))
			r := rig.New(t, obliging)
			run := func(request events.Request) {
				t.Helper()
				builder := build.New(build.Options{Program: docker})
				defer builder.Close()
				request.Yes = true
				r.Succeeded(carryOut(r, engine.Job{App: app, Request: request, Builder: builder}))
			}
			deploy := events.Request{Stacks: []string{"Dev/Containers"}}

			first := editImage(app)
			r.Failed(carryOut(r, engine.Job{App: app, Request: deploy}), "IMAGE_NOT_PUBLISHED") // it has no Builder
			run(deploy)
			wantService(r, first)
			second := editImage(app)
			run(deploy)
			wantService(r, second)
			run(deploy)
			if builds := strings.Fields(string(rig.Must(os.ReadFile(filepath.Join(filepath.Dir(docker), "builds"))))); len(builds) != 2 {
				t.Errorf("two sources were built as %v", builds)
			}

			run(events.Request{Command: events.Destroy, Stacks: []string{"Dev/Containers", "Dev/Data", "Dev/Network"}})
			if left := rig.Must(r.Store.StateIDs(t.Context())); len(left) > 0 {
				t.Errorf("%v are left", left)
			}
		})
	}
}
