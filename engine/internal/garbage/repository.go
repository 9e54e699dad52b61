package garbage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// mostForECR is how many images one call may name.
const mostForECR = 100

var (
	indexTypes  = []string{"application/vnd.oci.image.index.v1+json", "application/vnd.docker.distribution.manifest.list.v2+json"}
	configTypes = []string{"", "application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"}
)

// repository is a shelf of images.
type repository struct {
	api       *ecr.Client
	name, arn string
}

func newRepository(session *cloud.Session, name string) repository {
	return repository{cloud.Client(session, ecr.NewFromConfig), name, session.ARN("ecr", "repository/"+name)}
}

func (r repository) list(ctx context.Context) (assets []*asset, skipped string, err error) {
	tags, err := r.api.ListTagsForResource(ctx, &ecr.ListTagsForResourceInput{ResourceArn: &r.arn})
	if err != nil {
		return nil, "", fmt.Errorf("looking at the repository %s: %w", r.name, err)
	}
	if !slices.ContainsFunc(tags.Tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == trust.MakerTag }) {
		return nil, "stackrun did not make it: it has no tag " + trust.MakerTag, nil
	}
	var indexes []*asset
	in := &ecr.DescribeImagesInput{RepositoryName: &r.name, MaxResults: new(int32(1000))}
	for pages := ecr.NewDescribeImagesPaginator(r.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, "", fmt.Errorf("listing the repository %s: %w", r.name, err)
		}
		for _, image := range page.ImageDetails {
			a := &asset{
				id: aws.ToString(image.ImageDigest), names: slices.DeleteFunc(image.ImageTags, isClaim), uploaded: aws.ToTime(image.ImagePushedAt),
				bytes: aws.ToInt64(image.ImageSizeInBytes), isAttachment: !slices.Contains(configTypes, aws.ToString(image.ArtifactMediaType)),
			}
			if slices.Contains(indexTypes, aws.ToString(image.ImageManifestMediaType)) {
				a.bytes = 0 // ECR gives the size of its largest image, which is counted by itself
				indexes = append(indexes, a)
			}
			assets = append(assets, a)
		}
	}
	slices.SortFunc(assets, func(a, b *asset) int { return strings.Compare(a.id, b.id) }) // for a stable digest
	for batch := range slices.Chunk(indexes, mostForECR) {
		if err := r.readChildren(ctx, batch); err != nil {
			return nil, "", err
		}
	}
	return assets, "", nil
}

// isClaim reports whether a tag only says which app has pushed the image.
func isClaim(tag string) bool { return strings.HasPrefix(tag, trust.ClaimPrefix) }

func (r repository) readChildren(ctx context.Context, indexes []*asset) error {
	out, err := r.api.BatchGetImage(ctx, &ecr.BatchGetImageInput{RepositoryName: &r.name, ImageIds: byDigest(indexes), AcceptedMediaTypes: indexTypes})
	if err != nil {
		return fmt.Errorf("reading the indexes of the repository %s: %w", r.name, err)
	}
	manifests := map[string]string{}
	for _, image := range out.Images {
		manifests[aws.ToString(image.ImageId.ImageDigest)] = aws.ToString(image.ImageManifest)
	}
	for _, a := range indexes {
		var index struct{ Manifests []struct{ Digest string } }
		if json.Unmarshal([]byte(manifests[a.id]), &index) != nil {
			return fmt.Errorf("ECR does not say which images the index %s@%s lists", r.name, a.id)
		}
		for _, child := range index.Manifests {
			a.children = append(a.children, child.Digest)
		}
	}
	return nil
}

func byDigest(images []*asset) []types.ImageIdentifier {
	ids := make([]types.ImageIdentifier, len(images))
	for i, a := range images {
		ids[i].ImageDigest = &a.id
	}
	return ids
}

// vet has nothing to ask: an image does not say who pushed it.
func (repository) vet(context.Context, []*asset) (string, error) { return "", nil }

// batches puts the indexes first, since ECR keeps an image for as long as one lists it.
func (repository) batches(assets []*asset) [][]*asset {
	var indexes, images []*asset
	for _, a := range assets {
		if len(a.children) > 0 {
			indexes = append(indexes, a)
		} else {
			images = append(images, a)
		}
	}
	return slices.AppendSeq(slices.Collect(slices.Chunk(indexes, mostForECR)), slices.Chunk(images, mostForECR))
}

func (r repository) remove(ctx context.Context, batch []*asset) (map[string]string, error) {
	out, err := r.api.BatchDeleteImage(ctx, &ecr.BatchDeleteImageInput{RepositoryName: &r.name, ImageIds: byDigest(batch)})
	if err != nil {
		return nil, err
	}
	refused := map[string]string{}
	for _, f := range out.Failures {
		if f.FailureCode != types.ImageFailureCodeImageNotFound {
			digest := aws.ToString(cmp.Or(f.ImageId, new(types.ImageIdentifier)).ImageDigest)
			refused[digest] = string(f.FailureCode) + ": " + aws.ToString(f.FailureReason)
		}
	}
	return refused, nil
}
