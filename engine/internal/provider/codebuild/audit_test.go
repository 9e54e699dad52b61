package codebuild

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/codebuild"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: "AWS::CodeBuild::Project", ID: "test-project",
		Declared: `{"Name": "test-project", "Description": "test_codebuild_project", "SourceVersion": "master", "Artifacts": {"Type": "NO_ARTIFACTS"},
			"Source": {"Type": "GITHUB", "Location": "https://github.com/mitchellh/packer.git", "GitCloneDepth": 1, "GitSubmodulesConfig": {"FetchSubmodules": true}},
			"Environment": {"Type": "LINUX_CONTAINER", "Image": "aws/codebuild/standard:1.0", "ComputeType": "BUILD_GENERAL1_SMALL", "EnvironmentVariables": [
				{"Name": "SOME_KEY2", "Value": "SOME_VALUE2", "Type": "PARAMETER_STORE"}, {"Name": "SOME_KEY1", "Value": "SOME_VALUE1"}]},
			"ServiceRole": "arn:aws:iam::${account}:role/example", "TimeoutInMinutes": 5, "Tags": [{"Key": "Environment", "Value": "Test"}],
			"VpcConfig": {"VpcId": "vpc-0ef5a04184aee6026", "Subnets": ["subnet-06a50bc476820b18c"], "SecurityGroupIds": ["sg-0d4546977e35db448"]},
			"LogsConfig": {"CloudWatchLogs": {"Status": "ENABLED", "GroupName": "log-group", "StreamName": "log-stream"}}}`,
		Answers: map[string]any{"BatchGetProjects": providertest.Recorded[codebuild.BatchGetProjectsOutput](t, "codebuild", "test_codebuild_config")},
		Otherwise: map[string]string{
			"TimeoutInMinutes": "", "VpcConfig": "", "EncryptionKey": `"alias/ours"`,
			"Environment": `{"Type": "LINUX_CONTAINER", "Image": "aws/codebuild/standard:1.0", "ComputeType": "BUILD_GENERAL1_SMALL"}`,
		},
	})
}
