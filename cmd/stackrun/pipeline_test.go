package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/events"
)

func zipped(folder string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(0, errors.Join(w.AddFS(os.DirFS(folder)), w.Close()))
	return archive.Bytes()
}

func (u *user) put(config aws.Config, bucket, key string, data []byte) {
	client := s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true })
	must(client.PutObject(u.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(data)}))
}

// startLocal starts `stackrun local`, and exports what it prints.
func (u *user) startLocal(flags ...string) (*process, aws.Config) {
	server := u.command(append([]string{"local", "--listen", "127.0.0.1:0"}, flags...)...).start().says("Ctrl-C", "AWS_EC2_METADATA_DISABLED=true\n")
	exported := map[string]string{}
	for line := range strings.Lines(server.stdout.String()) {
		variable := strings.TrimSpace(strings.TrimPrefix(line, "export "))
		name, text, _ := strings.Cut(variable, "=")
		u.env, exported[name] = append(u.env, variable), text
	}
	return server, aws.Config{
		Region: exported["AWS_REGION"], BaseEndpoint: new(exported["AWS_ENDPOINT_URL"]),
		Credentials: credentials.NewStaticCredentialsProvider(exported["AWS_ACCESS_KEY_ID"], exported["AWS_SECRET_ACCESS_KEY"], ""),
	}
}

func TestAnUploadToLocalIsDeployedOnceApproved(t *testing.T) {
	u := newUser(t)
	server, config := u.startLocal()
	u.put(config, "stackrun-inbox", "shop/my build.zip", zipped(workload("serverless")))
	run := u.waitingRun()
	equal(t, "app", run.App, "shop")
	server.says("stackrun approve " + run.ID)
	u.run(0, "runs", "show", run.ID).says("22 to create", "Permissions gained", "--digest "+run.Digest)
	u.run(1, "approve", run.ID, "--digest", "0123").says("PLAN_CHANGED")
	equal(t, "functions before approval", holdings(t, config)["AWS::Lambda::Function"], 0)

	u.run(0, "approve", run.ID, "--digest", run.Digest, "--reason", "<b>fine</b>")
	u.run(0, "runs", "follow", run.ID).says("22 created")
	u.holdsServerless(config)
	u.run(1, "reject", run.ID).says("ALREADY_DECIDED")
	u.run(0, "runs", "show").says("Approved by", "<b>fine</b>", "AWS::Lambda::Function")
	u.run(0, "runs", "show", run.ID, "--html").says("<!doctype html>", "&lt;b&gt;fine").neverSays("<b>fine")

	u.put(config, "stackrun-inbox", "shop/cut short.zip", zipped(workload("serverless"))[:500])
	server.says("Deploy succeeded", "INVALID_ARCHIVE")
	u.run(1, "runs", "follow").says("INVALID_ARCHIVE")
	u.run(1, "runs", "show", "nonesuch").says("RUN_NOT_FOUND")
	must(sfn.NewFromConfig(config).StartExecution(t.Context(), &sfn.StartExecutionInput{
		StateMachineArn: new(regexp.MustCompile(`arn:\S+`).FindString(regexp.MustCompile(`--state-machine-arn .*`).FindString(u.run(0, "local", "--help").stdout.String()))), Input: new(`{"mode":"audit"}`),
	}))
	u.run(0, "runs", "follow", u.awaitRun(func(r events.Run) bool { return r.Command == events.Scrub }).ID).says("Serverless (us-east-1): clean")
	must(0, server.cmd.Process.Signal(os.Interrupt))
	server.exits(0)
}

func TestPipelineModeWorksAgainstLocal(t *testing.T) {
	u := newUser(t).app("App", greeting)
	u.startLocal("--approval", "never")
	u.run(1, "deploy", "--pipeline", "nonesuch").says("PIPELINE_NOT_FOUND")
	run := printed[events.Run](u.run(0, "deploy", "--pipeline", "stackrun", "--app-name", "shop", "--parameters", "Text=hi", "--json", "-O", "outputs.json"))
	equal(t, "the run", []string{run.App, string(run.Status)}, []string{"shop", "succeeded"})
	equal(t, "outputs", strings.Contains(u.read("outputs.json"), `"Said": "hi"`), true)
	u.run(0, "diff", "--pipeline", "stackrun", "--fail", "--parameters", "Text=hi")
	u.run(0, "deploy", "--pipeline", "stackrun", "--app-name", "shop", "--dry-run").says(`"hi" → "hello"`, "Deploy (dry run) succeeded")
	u.run(1, "deploy", "--pipeline", "stackrun", "--app-name", "other").says("STACK_OWNED_BY_OTHER_APP")
	u.run(1, "state", "destroy", "--pipeline", "stackrun", "--app-name", "shop").says("STACK_NOT_SELECTED")
	u.run(0, "state", "destroy", "App", "--pipeline", "stackrun", "--app-name", "shop").says("1 deleted")
	u.run(0, "state", "list", "--pipeline", "stackrun").says("No stack has state")
}

func TestYesDoesNotAnswerForAnApprover(t *testing.T) {
	u := newUser(t).withCloud().app("App", greeting)
	for answer, verdict := range map[string]string{"reject": "was rejected", "cancel": "was cancelled"} {
		p := u.command("deploy", "--pipeline", "stackrun", "--yes").start().says("stackrun approve")
		u.run(0, answer, u.waitingRun().ID, "--pipeline", "stackrun")
		p.exits(1).says(verdict)
		u.greets(absent)
	}
	p := u.command("deploy", "--pipeline", "stackrun").start().says("stackrun approve")
	u.run(0, "approve", u.waitingRun().ID, "--pipeline", "stackrun")
	p.exits(0).says("created    App/Greeting")
	u.greets("hello")
}

func TestTheDemoRunsAnywhereAndUsesNothingOfTheUsers(t *testing.T) {
	u := newUser(t)
	u.write("cdk.json", "{broken")
	u.env = append(u.env, "AWS_PROFILE=nonesuch", "AWS_REGION=eu-west-1", "STACKRUN_STATE_BUCKET=nonesuch", "TMPDIR="+u.folder)
	u.run(0, "demo").says("1 of 7: upload", "7 of 7: destroy", "every check held")
	equal(t, "files left", len(must(os.ReadDir(u.folder))), 1)
}

func TestPlainLocalSaysAtOnceThatACustomResourceNeedsSimulate(t *testing.T) {
	u := newUser(t).app("App", `{"Resources": {"Topic": {"Type": "AWS::SNS::Topic"},
		"Seed": {"Type": "Custom::Seed", "Properties": {"ServiceToken": {"Ref": "Topic"}}}}}`)
	server, config := u.startLocal()
	const advice = "Next: Start the sandbox again as `stackrun local --simulate`"
	u.run(1, "deploy").says("SANDBOX_RUNS_NO_CODE", "Seed", advice)
	u.put(config, "stackrun-inbox", "shop/1.zip", zipped(u.folder+"/cdk.out"))
	server.says(advice)
	equal(t, "topics", holdings(t, config)["AWS::SNS::Topic"], 0)

	u.startLocal("--simulate")
	u.run(0, "deploy").says("2 created")
}
