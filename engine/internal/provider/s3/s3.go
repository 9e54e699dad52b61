// Package s3 provides buckets and their policies.
package s3

import (
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::S3::Bucket":       kit.Spec[bucket]{Create: create, Update: update, Delete: remove, Read: read, Find: find}.Inspecting(HoldsData),
	"AWS::S3::BucketPolicy": policies.Provider(),
}
