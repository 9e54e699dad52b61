package main

import (
	"bytes"
	"io"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/events"
)

const password = "correct-horse-battery"

// exposedUser has deployed a stack, whose state holds a secret as an older tool would leave it.
func exposedUser(t *testing.T) *user {
	const reference = "{{resolve:secretsmanager:db}}"
	u := newUser(t).withCloud().app("App", `{"Resources": {"Url": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": "`+reference+`"}}}}`)
	must(secretsmanager.NewFromConfig(u.cloud.Config()).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: new(password)}))
	u.run(0, "deploy")
	files := s3.NewFromConfig(u.cloud.Config(), func(o *s3.Options) { o.UsePathStyle = true })
	bucket, key := new(u.cloud.Engine.Location().StateBucket), new("cdkd/App/us-east-1/state.json")
	stored := must(io.ReadAll(must(files.GetObject(t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: key})).Body))
	must(files.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: key, Body: bytes.NewReader(bytes.ReplaceAll(stored, []byte(reference), []byte(password)))}))
	return u
}

func TestScrubsExitStatusTellsPlaintextFromFailure(t *testing.T) {
	// S3, S14, S22, S57, S58
	u := exposedUser(t)
	u.run(0, "scrub", "--dry-run").says("found state.resources.Url.properties.Value").neverSays(password, "No changes")
	equal(t, "clean", printed[events.Run](u.run(1, "scrub", "--dry-run", "--fail", "--json").neverSays(password)).Scrubbed[0].Clean(), false)
	u.run(2, "scrub", "--dry-run", "--fial").says("USAGE_ERROR")
	u.run(2, "scrub", "--app", "missing.zip", "--fail")
	u.run(2, "scrub", "App~Child").says("Name App instead")
	u.run(0, "scrub", "--fail", "--verbose").says("scrubbed state.resources.Url.properties.Value", "--purge-history").neverSays(password)
	u.run(0, "scrub", "--dry-run", "--fail").says("clean")
}
