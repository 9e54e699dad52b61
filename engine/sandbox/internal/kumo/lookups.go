package kumo

import (
	"net/http"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

func zones(r *wire.Request) *wire.Response {
	var items string
	for _, letter := range []string{"a", "b", "c"} {
		items += wire.Nest("item", wire.Tags("zoneName", r.Region+letter, "regionName", r.Region,
			"zoneState", "available", "zoneType", "availability-zone", "optInStatus", "opt-in-not-required"))
	}
	return wire.XML(wire.Nest("DescribeAvailabilityZonesResponse", wire.Nest("availabilityZoneInfo", items)))
}

// images is DescribeImages, for images named by tag or digest.
func (c *Cloud) images(r *wire.Request) *wire.Response {
	in := r.Fields()
	answer := c.raw(r.As("BatchGetImage", in))
	if !answer.OK() {
		return answer
	}
	details := []doc{}
	for _, image := range list(answer.Fields()["images"]) {
		id := object(object(image)["imageId"])
		details = append(details, doc{"repositoryName": in["repositoryName"], "imageDigest": id["imageDigest"], "imageTags": []any{id["imageTag"]}})
	}
	if len(details) < len(list(in["imageIds"])) {
		return r.Fail(http.StatusBadRequest, "ImageNotFoundException", "The image does not exist within the repository %s", in["repositoryName"])
	}
	return wire.Reply(doc{"imageDetails": details})
}
