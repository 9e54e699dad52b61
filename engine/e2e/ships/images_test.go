package ships

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/events"
)

func withImage(layout rig.Layout) fstest.MapFS {
	user := `"User": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": ` + rig.ImageURI("v1") + `}}`
	return rig.WithImage(rig.Resources(user), "App", rig.CDKRepository, "v1", layout)
}

// tourImages pushes an image to a region that has no repository yet, and then copies it to the CDK's.
func tourImages(in *installation) {
	ctx, account := in.T.Context(), in.site.Account
	rig.Must(in.site.ECR().DeleteRepository(ctx, &ecr.DeleteRepositoryInput{RepositoryName: new(trust.ImageRepository(account, rig.Region))}))
	rig.Must(in.site.ECR().CreateRepository(ctx, &ecr.CreateRepositoryInput{
		RepositoryName: new("cdk-hnb659fds-container-assets-" + account + "-" + rig.Region),
	}))
	in.carryOut(withImage(rig.Image("layer")), events.Request{})
	in.carryOut(withImage(nil), events.Request{UseCdkBootstrapAssets: true})
}

func TestTheDeployRoleMayPushImagesAndTheUploaderNeedsNoRightToECR(t *testing.T) {
	t.Parallel()
	in := install(t)
	tourImages(in)
	const id = "PushImagesPolicy"
	needs := stackrunsOwn(append(in.needed("apply"+asDeployer), in.needed("plan"+asReader)...))
	hold(t, "the deploy role", all[policy](in.template, "AWS::IAM::Policy")[id].grants(id), needs, nil)
	for _, n := range missing(all[policy](in.template, "AWS::IAM::ManagedPolicy")["UploaderPolicy"].grants("UploaderPolicy"), in.needed("uploader")) {
		t.Errorf("the uploader may not %s", n)
	}
}

func TestOnSkopeoAPushedImageIsWhatWasUploaded(t *testing.T) {
	if _, err := exec.LookPath("skopeo"); err != nil {
		t.Skip("skopeo is not installed")
	}
	r, layout, pulled := rig.New(t), rig.Image("base", "top"), t.TempDir()
	r.Succeeded(r.Await(r.Upload(withImage(layout), events.Request{})))
	access := rig.Must(r.ECR().GetAuthorizationToken(t.Context(), &ecr.GetAuthorizationTokenInput{})).AuthorizationData[0]
	source := strings.Replace(*access.ProxyEndpoint, "http:", "docker:", 1) + "/" + trust.ImageRepository(r.Account, rig.Region) + ":v1"
	credentials := string(rig.Must(base64.StdEncoding.DecodeString(*access.AuthorizationToken)))
	pull := exec.Command("skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "--src-creds", credentials,
		"--dest-oci-accept-uncompressed-layers", source, "oci:"+pulled)
	if out, err := pull.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for name, file := range layout {
		if strings.HasPrefix(name, "blobs/") {
			equal(t, name, string(rig.Must(os.ReadFile(filepath.Join(pulled, name)))), string(file.Data))
		}
	}
}

// BenchmarkImageOnLambda uploads an image whose one layer is 1 GiB of random bytes. Each handler is the binary that ships,
// in a process of its own, whose peak resident memory is reported. The sandbox keeps the upload in this process's.
func BenchmarkImageOnLambda(b *testing.B) {
	const size = 1 << 30
	layer := make([]byte, size)
	_, _ = rand.Read(layer) // it never fails
	app := withImage(rig.Image(string(layer)))
	b.SetBytes(size)
	for b.Loop() {
		in := installOnLambda(b)
		in.carryOut(app, events.Request{})
		pushed := rig.Must(in.ECR().DescribeImages(b.Context(), &ecr.DescribeImagesInput{
			RepositoryName: new(trust.ImageRepository(in.Account, rig.Region)),
		}))
		equal(b, "the image's size", *pushed.ImageDetails[0].ImageSizeInBytes, int64(size))
		for handler, process := range in.running.Range {
			b.ReportMetric(float64(process.(*emulated).peak()), fmt.Sprint(handler, "-peak-MiB"))
		}
	}
}
