package codebuild

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/codebuild"
	"github.com/aws/aws-sdk-go-v2/service/codebuild/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	kind      = "AWS::CodeBuild::Project"
	role      = `"arn:aws:iam::${account}:role/a"`
	source    = `{"Type": "GITHUB", "Location": "https://github.com/example/a", "BuildSpec": "build.yml"}`
	artifacts = `{"Type": "NO_ARTIFACTS"}`
	image     = `"Type": "LINUX_CONTAINER", "ComputeType": "BUILD_GENERAL1_SMALL", "Image": "aws/codebuild/standard:7.0"`
	required  = `"Name": "${name}", "ServiceRole": ` + role + `, "Source": ` + source + `, "Artifacts": ` + artifacts + `, "Environment": {` + image + `}`
	logs      = `{"CloudWatchLogs": {"Status": "ENABLED", "GroupName": "a"}}`
	network   = `{"VpcId": "vpc-a", "Subnets": ["subnet-a"], "SecurityGroupIds": ["sg-a"]}`
)

var stubs = map[string]any{
	"UpdateProject":           &codebuild.UpdateProjectOutput{},
	"UpdateProjectVisibility": &codebuild.UpdateProjectVisibilityOutput{},
	"CreateWebhook":           &codebuild.CreateWebhookOutput{},
	"UpdateWebhook":           &codebuild.UpdateWebhookOutput{},
	"DeleteWebhook":           &codebuild.DeleteWebhookOutput{},
}

func TestConformance(t *testing.T) {
	sent := func(name, a, b, reset string) prop {
		return prop{Name: name, A: a, B: b, Default: reset, Required: reset == ""}.Sent("CreateProject", "UpdateProject")
	}
	environment := sent("Environment", `{`+image+`, "PrivilegedMode": true, "EnvironmentVariables": [{"Name": "A", "Value": "1"}]}`, `{`+image+`}`, "")
	environment.Wire.B = `UpdateProject {"Environment": {"PrivilegedMode": false, "EnvironmentVariables": []}}`
	providertest.Run(t, Providers,
		providertest.Case{
			Type: kind, Named: true, Calls: 1, Stubs: stubs, ID: "${name}", Attributes: `{"Arn": "arn:aws:codebuild:${region}:${account}:project/${name}"}`,
			Base: `{` + required + `, "Description": "a", "Cache": {"Type": "LOCAL", "Modes": ["LOCAL_SOURCE_CACHE"]}, "TimeoutInMinutes": "10",
				"QueuedTimeoutInMinutes": 20, "SourceVersion": "main", "LogsConfig": ` + logs + `, "VpcConfig": ` + network + `,
				"Tags": [{"Key": "team", "Value": "a"}]}`,
		},
		providertest.Case{
			Type: kind, Variant: "updated", Named: true, Stubs: stubs, Base: `{"Name": "${name}"}`,
			Props: []prop{
				sent("ServiceRole", role, `"arn:aws:iam::${account}:role/b"`, ""),
				sent("Source", source, `{"Type": "S3", "Location": "b/k.zip"}`, ""),
				sent("Artifacts", artifacts, `{"Type": "S3", "Location": "b"}`, ""),
				environment,
				sent("AutoRetryLimit", `1`, `2`, `0`),
				sent("BadgeEnabled", `false`, `true`, `false`),
				sent("BuildBatchConfig", `{"TimeoutInMins": 10}`, `{"CombineArtifacts": true}`, `{}`),
				sent("Cache", `{"Type": "S3", "Location": "b/a"}`, `{"Type": "S3", "Location": "b/b"}`, `{"Type": "NO_CACHE"}`),
				sent("ConcurrentBuildLimit", `1`, `2`, `-1`),
				sent("Description", `"a"`, `"b"`, `""`),
				sent("EncryptionKey", `"alias/a"`, `"alias/b"`, `"alias/aws/s3"`),
				sent("FileSystemLocations", `[{"Type": "EFS", "Identifier": "a"}]`, `[{"Type": "EFS", "Identifier": "b"}]`, `[]`),
				sent("LogsConfig", logs, `{"CloudWatchLogs": {"Status": "DISABLED"}}`, `{"CloudWatchLogs": {"Status": "ENABLED"}}`),
				sent("QueuedTimeoutInMinutes", `10`, `20`, `480`),
				sent("SecondaryArtifacts", `[{"Type": "S3", "ArtifactIdentifier": "a"}]`, `[{"Type": "S3", "ArtifactIdentifier": "b"}]`, `[]`),
				sent("SecondarySources", `[{"Type": "S3", "SourceIdentifier": "a"}]`, `[{"Type": "S3", "SourceIdentifier": "b"}]`, `[]`),
				sent("SecondarySourceVersions", `[{"SourceIdentifier": "a", "SourceVersion": "1"}]`, `[{"SourceIdentifier": "b", "SourceVersion": "2"}]`, `[]`),
				sent("SourceVersion", `"main"`, `"next"`, `""`),
				sent("TimeoutInMinutes", `10`, `20`, `60`),
				sent("VpcConfig", network, `{"VpcId": "vpc-b"}`, `{}`),
				{Name: "Visibility", A: `"PUBLIC_READ"`, B: `"PRIVATE"`, Wire: &wire{
					A: `UpdateProjectVisibility {"ProjectVisibility": "PUBLIC_READ"}`, B: `UpdateProjectVisibility {"ProjectVisibility": "PRIVATE"}`,
					Removed: `UpdateProjectVisibility {"ProjectVisibility": "PRIVATE"}`,
				}},
				prop{Name: "ResourceAccessRole", A: role}.Sent("UpdateProjectVisibility", ""),
			},
		},
		providertest.Case{
			Type: kind, Variant: "webhook", Named: true, Stubs: stubs, Deleted: `DeleteWebhook {"ProjectName": "${name}"}`,
			Base:  `{` + required + `, "TimeoutInMinutes": 10, "QueuedTimeoutInMinutes": 20}`, // moto's defaults are 0
			Setup: showWebhook,
			Props: []prop{{
				Name: "Triggers", A: `{"Webhook": true, "FilterGroups": [[{"Type": "EVENT", "Pattern": "PUSH"}]]}`, B: `{"Webhook": "true", "BuildType": "BUILD_BATCH"}`,
				Wire: &wire{
					A:       `CreateWebhook {"FilterGroups": [[{"Type": "EVENT", "Pattern": "PUSH"}]]}`,
					B:       `UpdateWebhook {"BuildType": "BUILD_BATCH", "FilterGroups": []}`,
					Removed: `DeleteWebhook {"ProjectName": "${name}"}`,
				},
			}},
		},
	)
}

// showWebhook keeps track of the project's webhook, which moto does not.
func showWebhook(e *providertest.Env) {
	moto := client(providertest.New(e.T).Cloud)
	var webhook *types.Webhook
	e.Stub("CreateWebhook", func(*providertest.Env, any) any {
		webhook = &types.Webhook{}
		return &codebuild.CreateWebhookOutput{}
	})
	e.Stub("DeleteWebhook", func(*providertest.Env, any) any {
		webhook = nil
		return &codebuild.DeleteWebhookOutput{}
	})
	e.Stub("BatchGetProjects", func(e *providertest.Env, in any) any {
		out, err := moto.BatchGetProjects(e.Ctx, in.(*codebuild.BatchGetProjectsInput))
		e.Check(err)
		for i := range out.Projects {
			out.Projects[i].Webhook = webhook
		}
		return out
	})
}

// D65
func TestRetaggingKeepsTagsThatNoTemplateMentions(t *testing.T) {
	e := providertest.New(t)
	e.Stub("UpdateProject", stubs["UpdateProject"])
	project := e.Create(Providers, kind, `{`+required+`, "Tags": [{"Key": "old", "Value": "x"}, {"Key": "theirs", "Value": "y"}]}`)
	project.Properties = e.Object(`{` + required + `, "Tags": [{"Key": "old", "Value": "x"}]}`)
	e.Check(project.Update(`{` + required + `, "Tags": [{"Key": "new", "Value": "z"}]}`))
	e.Sent(e.Calls(), `UpdateProject {"Tags": [{"Key": "new"}, {"Key": "theirs"}, {"Key": "stackrun:create"}]}`)
}
