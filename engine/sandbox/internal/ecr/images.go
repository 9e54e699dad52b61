package ecr

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// find gives the image that has all that an id names, or nil.
func (c *call) find(id imageID) *image {
	found := c.repository.find(cmp.Or(id.ImageTag, id.ImageDigest))
	if found == nil || id.ImageDigest != "" && id.ImageDigest != found.digest {
		return nil
	}
	return found
}

func (c *call) withManifest(i *image, tag string) object {
	return object{
		"repositoryName": c.repository.name, "registryId": c.account, "imageId": imageID{i.digest, tag},
		"imageManifest": string(i.manifest), "imageManifestMediaType": i.mediaType,
	}
}

func (c *call) putImage() *wire.Response {
	if holder := c.repository.find(c.in.ImageTag); holder != nil && string(holder.manifest) == c.in.ImageManifest {
		return c.fail("ImageAlreadyExistsException", "Image with digest '%s' and tag '%s' already exists", holder.digest, c.in.ImageTag)
	}
	stored, refused := c.repository.put([]byte(c.in.ImageManifest), c.in.ImageManifestMediaType, c.in.ImageTag, c.Now())
	if refused != nil {
		return c.fail(refused.exception, "%s", refused.message)
	}
	return wire.Reply(object{"image": c.withManifest(stored, c.in.ImageTag)})
}

func (c *call) describeImages() *wire.Response {
	images := c.repository.images
	if len(c.in.ImageIDs) > 0 {
		images = nil
	}
	for _, id := range c.in.ImageIDs {
		found := c.find(id)
		if found == nil {
			return c.fail("ImageNotFoundException", "The image %s does not exist within the repository '%s'", wire.Marshal(id), c.repository.name)
		}
		images = append(images, found)
	}
	var details []object
	for _, i := range images {
		var size int64
		for _, layer := range i.references().Layers {
			size += layer.Size
		}
		details = append(details, object{
			"repositoryName": c.repository.name, "registryId": c.account, "imageDigest": i.digest, "imageTags": i.tags,
			"imagePushedAt": i.pushed.Unix(), "imageSizeInBytes": size, "imageManifestMediaType": i.mediaType,
		})
	}
	return c.page("imageDetails", details)
}

func (c *call) listImages() *wire.Response {
	var ids []object
	for _, i := range c.repository.images {
		if len(i.tags) == 0 {
			ids = append(ids, object{"imageDigest": i.digest})
		}
		for _, tag := range i.tags {
			ids = append(ids, object{"imageDigest": i.digest, "imageTag": tag})
		}
	}
	return c.page("imageIds", ids)
}

func failure(id imageID, code, reason string) object {
	return object{"imageId": id, "failureCode": code, "failureReason": reason}
}

func notFound(id imageID) object { return failure(id, "ImageNotFound", "Requested image not found") }

func (c *call) getImages() *wire.Response {
	images, failures := []object{}, []object{}
	for _, id := range c.in.ImageIDs {
		if found := c.find(id); found != nil {
			images = append(images, c.withManifest(found, id.ImageTag))
		} else {
			failures = append(failures, notFound(id))
		}
	}
	return wire.Reply(object{"images": images, "failures": failures})
}

// deleteImages takes away a tag, and the image with its last one. By digest, it deletes the image with all its tags.
func (c *call) deleteImages() *wire.Response {
	const most = 100
	if n := len(c.in.ImageIDs); n == 0 || n > most {
		return c.fail("InvalidParameterException", "imageIds must have between 1 and %d members", most)
	}
	deleted, failures := []imageID{}, []object{}
	for _, id := range c.in.ImageIDs {
		switch found := c.find(id); {
		case found == nil:
			failures = append(failures, notFound(id))
		case id.ImageTag != "" && len(found.tags) > 1:
			found.untag(id.ImageTag)
			deleted = append(deleted, imageID{found.digest, id.ImageTag})
		case c.repository.isListed(found.digest):
			failures = append(failures, failure(id, "ImageReferencedByManifestList", "Requested image referenced by manifest list"))
		default:
			c.repository.images = slices.DeleteFunc(c.repository.images, func(i *image) bool { return i == found })
			deleted = append(deleted, imageID{found.digest, id.ImageTag})
		}
	}
	return wire.Reply(object{"imageIds": deleted, "failures": failures})
}
