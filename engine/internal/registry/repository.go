// Package registry puts container images in the account's ECR.
//
// A repository is made and looked into through ECR's API. Images travel by the registry protocol, one blob at a time,
// and none is held in memory. An image may come from an upload, so nothing in it is trusted or followed.
//
// A claim is a further tag on an image, which says that an app's upload has given it a tag. See claim.go.
package registry

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// Maker is the value of the tag trust.MakerTag on a repository that stackrun has made.
const Maker = "stackrun"

// Repository is one of the session's account and region.
type Repository struct {
	Session *cloud.Session
	Name    string
}

func (r Repository) api() *ecr.Client { return cloud.Client(r.Session, ecr.NewFromConfig) }

// pullers lets in the two services that pull as themselves, and not with a role of the app.
const pullers = `{"Version":"2012-10-17","Statement":[` +
	`{"Sid":"Lambda","Effect":"Allow","Principal":{"Service":"lambda.amazonaws.com"},` +
	`"Action":["ecr:BatchGetImage","ecr:GetDownloadUrlForLayer"],"Condition":{"ArnLike":{"aws:SourceArn":%q}}},` +
	`{"Sid":"EmrServerless","Effect":"Allow","Principal":{"Service":"emr-serverless.amazonaws.com"},` +
	`"Action":["ecr:BatchGetImage","ecr:GetDownloadUrlForLayer","ecr:DescribeImages"],"Condition":{"ArnLike":{"aws:SourceArn":%q}}}]}`

// Ensure creates the repository if it is missing, and gives it a policy if it has none. It finishes what a killed call began.
// ECR may answer that a repository is missing just after it was made; the caller then tries again.
func (r Repository) Ensure(ctx context.Context) error {
	_, err := r.api().GetRepositoryPolicy(ctx, &ecr.GetRepositoryPolicyInput{RepositoryName: &r.Name})
	if !cloud.Missing(err) {
		return err
	}
	if cloud.Code(err) == "RepositoryNotFoundException" {
		_, err := r.api().CreateRepository(ctx, &ecr.CreateRepositoryInput{
			RepositoryName: &r.Name, ImageTagMutability: types.ImageTagMutabilityImmutable,
			Tags: []types.Tag{{Key: new(trust.MakerTag), Value: new(Maker)}},
		})
		if err != nil && cloud.Classify(err) != cloud.Exists { // another step is creating it
			return err
		}
	}
	policy := fmt.Sprintf(pullers, r.Session.ARN("lambda", "function:*"), r.Session.ARN("emr-serverless", "/applications/*"))
	_, err = r.api().SetRepositoryPolicy(ctx, &ecr.SetRepositoryPolicyInput{RepositoryName: &r.Name, PolicyText: &policy})
	return err
}

// Held is an image as a repository has it.
type Held struct {
	Digest string
	Tags   []string
}

// Find gives the image that has a tag. It is nil if there is none, or no repository.
func (r Repository) Find(ctx context.Context, tag string) (*Held, error) {
	return r.find(ctx, types.ImageIdentifier{ImageTag: &tag})
}

func (r Repository) find(ctx context.Context, id types.ImageIdentifier) (*Held, error) {
	out, err := r.api().DescribeImages(ctx, &ecr.DescribeImagesInput{RepositoryName: &r.Name, ImageIds: []types.ImageIdentifier{id}})
	if err != nil || len(out.ImageDetails) == 0 {
		return nil, cloud.IgnoreMissing(err)
	}
	return &Held{aws.ToString(out.ImageDetails[0].ImageDigest), out.ImageDetails[0].ImageTags}, nil
}
