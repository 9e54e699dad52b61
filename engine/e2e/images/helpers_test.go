// Package images tests how container images get to ECR.
package images

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const (
	ours = "stackrun-assets-" + sandbox.Account + "-" + rig.Region
	cdks = "cdk-hnb659fds-container-assets-" + sandbox.Account + "-" + rig.Region
	host = sandbox.Account + ".dkr.ecr." + rig.Region + ".amazonaws.com/"

	queue = `"Queue": {"Type": "AWS::SQS::Queue"}`
)

// probe is a parameter that holds an expression's value under its logical id.
func probe(id, expression string) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::SSM::Parameter", "Properties": {"Name": %[1]q, "Type": "String", "Value": %s}}`, id, expression)
}

func probed(r *rig.Rig, id string) string {
	out, err := cloud.Client(r.Cloud, ssm.NewFromConfig).GetParameter(r.T.Context(), &ssm.GetParameterInput{Name: &id})
	if rig.Must(0, cloud.IgnoreMissing(err)); err != nil {
		return ""
	}
	return *out.Parameter.Value
}

func stack(name string, members ...string) rig.Stack {
	return rig.Stack{Name: name, Template: `{"Resources": {` + strings.Join(members, ",") + `}}`}
}

// using is an app with one stack, which has an image and a probe of its own name for that image's URI.
func using(name, tag string, layout rig.Layout, members ...string) fstest.MapFS {
	return rig.WithImage(rig.App(stack(name, append(members, probe(name, rig.ImageURI(tag)))...)), name, rig.CDKRepository, tag, layout)
}

func upload(r *rig.Rig, name string, app fs.FS) *events.Run {
	return r.Await(r.Put(name+"/cdk.zip", rig.Zip(r.T, app, events.Request{})))
}

func createRepository(r *rig.Rig, name string) {
	rig.Must(r.ECR().CreateRepository(r.T.Context(), &ecr.CreateRepositoryInput{RepositoryName: &name, ImageTagMutability: "IMMUTABLE"}))
}

// publishAsTheCDKDoes leaves an image in the CDK's repository, which must exist.
func publishAsTheCDKDoes(r *rig.Rig, tag string, layout rig.Layout) {
	app, request := using("Publisher", tag, layout), events.Request{UseCdkBootstrapAssets: true}
	r.Succeeded(r.Direct(app, request))
	r.Destroy(app)
}

func count(calls []sandbox.Call, operation string) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return c.Service != "ecr" || c.Operation != operation }))
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// builder makes images by a function.
type builder struct {
	assembly.Builder
	t     testing.TB
	build func(context.Context) (rig.Layout, error)
}

func (b builder) Image(ctx context.Context, _ *assembly.Recipe) (string, error) {
	layout, err := b.build(ctx)
	if err != nil {
		return "", err
	}
	dir := b.t.TempDir()
	return dir, os.CopyFS(dir, fstest.MapFS(layout))
}

func deployBuilding(r *rig.Rig, app fs.FS, build func(context.Context) (rig.Layout, error)) *events.Run {
	dir := r.T.TempDir()
	rig.Must(0, os.CopyFS(dir, app))
	job := engine.Job{App: dir, Builder: builder{t: r.T, build: build}, Request: events.Request{All: true, Yes: true}}
	return rig.Must(local.Run(r.T.Context(), r.Engine, job))
}
