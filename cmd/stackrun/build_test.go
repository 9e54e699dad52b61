//go:build unix

package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	buildArgument = "argument-that-is-secret"
	ourAssets     = "stackrun-assets-" + sandbox.Account + "-us-east-1"
)

// withImage writes an app with an image and a command asset, whose greeting names the image, and gives the user a fake docker.
func (u *user) withImage(tag string) *user {
	const repository = "cdk-hnb659fds-container-assets-${AWS::AccountId}-${AWS::Region}"
	u.write("cdk.json", `{"app": "cdk.out"}`)
	u.write("cdk.out/web/page", tag)
	u.write("cdk.out/manifest.json", `{"version": "36.0.0", "artifacts": {
		"assets": {"type": "cdk:asset-manifest", "properties": {"file": "assets.json"}},
		"App": {"type": "aws:cloudformation:stack", "dependencies": ["assets"], "properties": {"templateFile": "App.json"}}}}`)
	u.write("cdk.out/App.json", fmt.Sprintf(`{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"},
		"Greeting": {"Type": "AWS::SSM::Parameter", "Properties": {"Name": "/greeting", "Type": "String", "Value": %q,
			"Description": {"Fn::Sub": "${AWS::AccountId}.dkr.ecr.${AWS::Region}.${AWS::URLSuffix}/%s:%[1]s"}}}}}`, tag, repository))
	u.write("cdk.out/assets.json", fmt.Sprintf(`{
		"dockerImages": {%[1]q: {"displayName": "Web", "source": {"directory": "web", "dockerBuildArgs": {"KEY": %q}},
			"destinations": {"d": {"repositoryName": %q, "imageTag": %[1]q}}}},
		"files": {"code": {"source": {"executable": ["sh", "-c", "printf made >code.zip; echo code.zip"]},
			"destinations": {"d": {"bucketName": "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}", "objectKey": "code.zip"}}}}}`,
		tag, buildArgument, repository))
	if docker := filepath.Join(u.folder, "store", "docker"); !u.has("store") {
		u.write("store/builds", "")
		must(0, os.Symlink(must(filepath.Abs("../../testdata/fake-builder")), docker))
		u.env = append(u.env, "CDK_DOCKER="+docker)
	}
	return u
}

func (u *user) has(file string) bool {
	_, err := os.Stat(filepath.Join(u.folder, file))
	return err == nil
}

func (u *user) hasBuilt(times int) {
	u.Helper()
	equal(u.T, "builds", len(strings.Fields(u.read("store/builds"))), times)
}

func (u *user) object(bucket, key string) string {
	client := s3.NewFromConfig(u.cloud.Config(), func(o *s3.Options) { o.UsePathStyle = true })
	out := must(client.GetObject(u.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: &key}))
	defer func() { _ = out.Body.Close() }()
	return string(must(io.ReadAll(out.Body)))
}

// stored joins all that the state bucket holds, unpacked.
func (u *user) stored() (all string) {
	bucket := "stackrun-state-" + sandbox.Account
	client := s3.NewFromConfig(u.cloud.Config(), func(o *s3.Options) { o.UsePathStyle = true })
	for _, entry := range must(client.ListObjectsV2(u.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})).Contents {
		text := u.object(bucket, *entry.Key)
		if packed, err := gzip.NewReader(strings.NewReader(text)); err == nil {
			text = string(must(io.ReadAll(packed)))
		}
		all += text
	}
	return all
}

// runsImage checks that the app is deployed with the image that has a tag, and with its command's file.
func (u *user) runsImage(tag string) {
	u.Helper()
	u.greets(tag)
	equal(u.T, "the command's file", u.object(ourAssets, "code.zip"), "made")
	images := must(ecr.NewFromConfig(u.cloud.Config()).DescribeImages(u.Context(), &ecr.DescribeImagesInput{RepositoryName: new(ourAssets)}))
	var tags []string
	for _, image := range images.ImageDetails {
		tags = append(tags, image.ImageTags...)
	}
	equal(u.T, "the tag "+tag+" is among "+fmt.Sprint(tags), strings.Contains(" "+strings.Join(tags, " ")+" ", " "+tag+" "), true)
}

func (u *user) approveNext() {
	id := u.waitingRun().ID
	u.run(0, "approve", id)
	u.run(0, "runs", "follow", id)
}

func TestOnlyARealDeployBuildsAndOnlyWhatECRLacks(t *testing.T) {
	u := newUser(t).withCloud().withImage("one")
	u.run(0, "diff")
	u.run(0, "deploy", "--dry-run")
	u.run(0, "deploy", "--dry-run", "--pipeline", "stackrun")
	u.run(0, "deploy", "--local").says("container images", "the file code: its command was not run")
	u.hasBuilt(0)
	equal(t, "the command has run", u.has("code.zip"), false)

	u.run(0, "deploy").says("Building the image Web")
	u.runsImage("one")
	u.run(0, "destroy", "--yes")
	u.run(0, "deploy")
	u.runsImage("one")
	u.hasBuilt(1)
}

// G4
func TestAFailedBuildIsShownAndRolledBackAndNothingStoresItsArguments(t *testing.T) {
	u := newUser(t).withCloud().withImage("one")
	u.write("cdk.out/web/fail", "")
	failed := u.run(1, "deploy").says("  | step 1 of 2\n", "BUILD_FAILED", buildArgument)
	equal(t, "queues after "+failed.String(), len(u.queues()), 0)
	u.greets(absent)
	u.run(0, "runs", "show").says("BUILD_FAILED").neverSays(buildArgument)
	stored := u.stored()
	equal(t, "the plan is stored", strings.Contains(stored, `"steps"`), true)
	equal(t, "the argument is stored", strings.Contains(stored, buildArgument), false)
	equal(t, "the error is stored", strings.Contains(stored, "BUILD_FAILED"), true)

	u.run(1, "deploy", "--pipeline", "stackrun").says("  | step 1 of 2\n", "BUILD_FAILED")
	u.run(1, "pack", "app.zip").says("BUILD_FAILED")
	equal(t, "runs", len(printed[[]events.Run](u.run(0, "runs", "list", "--json"))), 1)
	equal(t, "an archive is left", u.has("app.zip") || u.has("app.zip.part"), false)
}

func TestASignalEndsABuild(t *testing.T) {
	u := newUser(t).withCloud().withImage("one")
	u.write("cdk.out/web/hang", "")
	interrupt := func(args ...string) *process {
		p := u.command(args...).start().says("Building the")
		for !u.has("store/hanging") {
			time.Sleep(5 * time.Millisecond)
		}
		must(0, os.Remove(filepath.Join(u.folder, "store", "hanging")))
		must(0, p.cmd.Process.Signal(os.Interrupt))
		return p
	}
	interrupt("deploy", "--pipeline", "stackrun").exits(130).says("nothing was uploaded")
	equal(t, "status", printed[events.Run](interrupt("deploy", "--json").exits(1).neverSays("BUILD_FAILED")).Status, events.Cancelled)
	u.greets(absent)

	must(0, os.Remove(filepath.Join(u.folder, "cdk.out", "web", "hang")))
	u.write("cdk.out/assets.json", strings.Replace(u.read("cdk.out/assets.json"), "printf made", "touch store/hanging; exec sleep 600;", 1))
	u.write("cdk.out/assets.json", strings.Replace(u.read("cdk.out/assets.json"), `"code.zip"`, `"other.zip"`, 1))
	equal(t, "status", printed[events.Run](interrupt("deploy", "--json").exits(1).neverSays("BUILD_FAILED")).Status, events.Cancelled)
}

func TestAnUploadCarriesTheImagesThatECRIsNotKnownToHave(t *testing.T) {
	u := newUser(t).withCloud().withImage("one")
	upload := []string{"deploy", "--pipeline", "stackrun", "--app-name", "shop", "--detach"}
	u.run(0, upload...)
	u.approveNext()
	u.runsImage("one")
	u.run(0, upload...).neverSays("Building the image")
	u.hasBuilt(1)

	u.withImage("two").deny("DescribeImages")
	u.command(upload...).start().says("Building the image").exits(0)
	id := u.waitingRun().ID
	u.intercept.Store(nil)
	u.run(0, "approve", id)
	u.run(0, "runs", "follow", id)
	u.runsImage("two")
}

func TestAPlainZipIsRefusedAndAPackedOneIsDeployed(t *testing.T) {
	u := newUser(t).withCloud().withImage("one")
	u.put(u.cloud.Config(), "stackrun-inbox", "shop/plain.zip", zipped(filepath.Join(u.folder, "cdk.out")))
	refused := u.awaitRun(func(r events.Run) bool { return r.Status == events.Failed })
	u.run(0, "runs", "show", refused.ID).says("IMAGE_NOT_PUBLISHED", "UNSUPPORTED_ASSET", "stackrun pack")
	u.hasBuilt(0)
	equal(t, "the command has run", u.has("code.zip"), false)

	u.run(1, "pack", "cdk.out/app.zip").says("would lie in the assembly")
	u.run(1, "pack", "app.tar").says("ends in .zip")
	u.run(0, "pack", "app.zip")
	u.put(u.cloud.Config(), "stackrun-inbox", "shop/app.zip", []byte(u.read("app.zip")))
	u.approveNext()
	u.runsImage("one")
	u.hasBuilt(1)
}
