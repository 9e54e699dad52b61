// Package codebuild provides build projects with their webhooks.
package codebuild

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codebuild"
	"github.com/aws/aws-sdk-go-v2/service/codebuild/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::CodeBuild::Project": kit.Spec[project]{
		Create: createProject, Update: updateProject, Delete: deleteProject, Read: readProject, Find: findProject,
	}.Provider(),
}

func client(s *cloud.Session) *codebuild.Client { return cloud.Client(s, codebuild.NewFromConfig) }

type project struct {
	codebuild.CreateProjectInput
	Tags               kit.Tags
	Triggers           triggers
	Visibility         types.ProjectVisibilityType
	ResourceAccessRole *string
}

// awsKey encrypts the output of a project that names no key.
const awsKey = "alias/aws/s3"

var resets = value.Object{
	"AutoRetryLimit":          "0",
	"BadgeEnabled":            false,
	"BuildBatchConfig":        value.Object{},
	"Cache":                   value.Object{"Type": "NO_CACHE"},
	"ConcurrentBuildLimit":    "-1",
	"Description":             "",
	"EncryptionKey":           awsKey,
	"Environment":             value.Object{"EnvironmentVariables": []any{}, "PrivilegedMode": false},
	"FileSystemLocations":     []any{},
	"LogsConfig":              value.Object{"CloudWatchLogs": value.Object{"Status": "ENABLED"}, "S3Logs": value.Object{"Status": "DISABLED"}},
	"QueuedTimeoutInMinutes":  "480",
	"SecondaryArtifacts":      []any{},
	"SecondarySourceVersions": []any{},
	"SecondarySources":        []any{},
	"SourceVersion":           "",
	"TimeoutInMinutes":        "60",
	"VpcConfig":               value.Object{},
}

func projectResult(s *cloud.Session, name string) resource.Result {
	return resource.Result{ID: name, Attributes: value.Object{"Arn": s.ARN("codebuild", "project/"+name), "Id": name}}
}

func tagList(tags kit.Tags) []types.Tag {
	return kit.TagList(tags, func(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} })
}

func tagsOf(p types.Project) kit.Tags {
	return kit.TagMap(p.Tags, func(t types.Tag) (key, val *string) { return t.Key, t.Value })
}

func createProject(ctx context.Context, c *kit.Call[project]) (resource.Result, error) {
	in := c.New.CreateProjectInput
	in.Tags = tagList(c.Owned(c.New.Tags))
	if _, err := client(c.Cloud).CreateProject(ctx, &in); err != nil {
		return resource.Result{}, err
	}
	c.ID = aws.ToString(in.Name)
	var err error
	if c.New.Triggers.Webhook {
		err = createWebhook(ctx, c)
	}
	if err == nil && (c.New.Visibility == types.ProjectVisibilityTypePublicRead || c.New.ResourceAccessRole != nil) {
		err = setVisibility(ctx, c)
	}
	return projectResult(c.Cloud, c.ID), err
}

func setVisibility(ctx context.Context, c *kit.Call[project]) error {
	return kit.Err(client(c.Cloud).UpdateProjectVisibility(ctx, &codebuild.UpdateProjectVisibilityInput{
		ProjectArn:        new(c.Cloud.ARN("codebuild", "project/"+c.ID)),
		ProjectVisibility: cmp.Or(c.New.Visibility, types.ProjectVisibilityTypePrivate), ResourceAccessRole: c.New.ResourceAccessRole,
	}))
}

func updateProject(ctx context.Context, c *kit.Call[project]) (resource.Result, error) {
	var live types.Project
	var err error
	rehook := (c.Old.Triggers.Webhook || c.New.Triggers.Webhook) && c.Changed("Triggers", "Source")
	if rehook || c.Changed("Tags") {
		if live, err = getProject(ctx, c); err != nil {
			return resource.Result{}, err
		}
	}
	// A webhook lives in the source's repository, so it goes before the source changes.
	if rehook && live.Webhook != nil && !keepsWebhook(c, live) {
		if err := deleteWebhook(ctx, c); err != nil {
			return resource.Result{}, err
		}
		live.Webhook = nil
	}
	err = updateSettings(ctx, c, live)
	if err == nil && rehook && c.New.Triggers.Webhook {
		if live.Webhook == nil {
			err = createWebhook(ctx, c)
		} else if c.Changed("Triggers") {
			err = updateWebhook(ctx, c)
		}
	}
	if err == nil && c.Changed("Visibility", "ResourceAccessRole") {
		err = setVisibility(ctx, c)
	}
	return projectResult(c.Cloud, c.ID), err
}

func updateSettings(ctx context.Context, c *kit.Call[project], live types.Project) error {
	delta := value.Without(c.Delta(resets), "Name", "Tags", "Triggers", "Visibility", "ResourceAccessRole")
	if len(delta) == 0 && !c.Changed("Tags") {
		return nil
	}
	in := &codebuild.UpdateProjectInput{Name: &c.ID}
	if err := kit.Bind(delta, in); err != nil {
		return err
	}
	if c.Changed("Source", "Artifacts") { // a pipeline's project must have both of its type
		in.Source, in.Artifacts = c.New.Source, c.New.Artifacts
	}
	if c.Changed("Tags") { // the list replaces all tags, also those that others set
		tags := tagsOf(live)
		maps.DeleteFunc(tags, func(key, _ string) bool {
			_, declared := c.Old.Tags[key]
			return declared || strings.HasPrefix(key, "aws:")
		})
		maps.Copy(tags, c.New.Tags)
		in.Tags = append([]types.Tag{}, tagList(tags)...)
	}
	return kit.Err(client(c.Cloud).UpdateProject(ctx, in))
}

func deleteProject(ctx context.Context, c *kit.Call[project]) (resource.Result, error) {
	var result resource.Result
	if c.New.Triggers.Webhook {
		if err := deleteWebhook(ctx, c); cloud.Code(err) == "OAuthProviderException" {
			result.Warnings = []string{"the webhook is still in the source repository; remove it there: " + err.Error()}
		} else if err != nil {
			return result, err
		}
	}
	return result, kit.Err(client(c.Cloud).DeleteProject(ctx, &codebuild.DeleteProjectInput{Name: &c.ID}))
}

func getProject(ctx context.Context, c *kit.Call[project]) (types.Project, error) {
	out, err := client(c.Cloud).BatchGetProjects(ctx, &codebuild.BatchGetProjectsInput{Names: []string{cmp.Or(c.ID, aws.ToString(c.New.Name))}})
	if err != nil || len(out.Projects) == 0 {
		return types.Project{}, cmp.Or(err, resource.ErrNotFound)
	}
	return out.Projects[0], nil
}

func readProject(ctx context.Context, c *kit.Call[project]) (resource.Result, error) {
	p, err := getProject(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[project](p)
	live.Visibility = cmp.Or(p.ProjectVisibility, types.ProjectVisibilityTypePrivate)
	live.BadgeEnabled = new(p.Badge != nil && p.Badge.BadgeEnabled)
	if p.Webhook != nil {
		live.Triggers = kit.Reshape[triggers](p.Webhook)
		live.Triggers.Webhook = true
	}
	if alias := cmp.Or(aws.ToString(c.New.EncryptionKey), awsKey); aws.ToString(p.EncryptionKey) == c.Cloud.ARN("kms", alias) {
		live.EncryptionKey = &alias
	}
	return c.AsDeclared(projectResult(c.Cloud, aws.ToString(p.Name)), live), nil
}

func findProject(ctx context.Context, c *kit.Call[project]) (resource.Result, error) {
	p, err := getProject(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	return c.Claim(projectResult(c.Cloud, aws.ToString(p.Name)), func() (kit.Tags, error) { return tagsOf(p), nil })
}
