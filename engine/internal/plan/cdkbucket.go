package plan

import (
	"cmp"

	"github.com/stackrun/stackrun/engine/internal/assembly"
)

// Redirected is a template's text as stackrun deploys it, with its own asset bucket in the place of the CDK's.
func (a *App) Redirected(region, text string) string { return a.redirect(region, text) }

// InCDKBucket gives a file's destination as the CDK CLI would publish it for a stack in a region. It reports false if
// that is not the CDK's bucket.
func (a *App) InCDKBucket(region string, f assembly.FileAsset) (Asset, bool) {
	region = cmp.Or(a.fill(region, f.Region), region)
	bucket := a.fill(region, f.Bucket)
	match := cdkBucket.FindStringSubmatch(bucket)
	isOwn := match != nil && match[0] == bucket && match[1] == a.Account
	return Asset{Source: f.Source, Zip: f.Zip, Bucket: bucket, Key: a.fill(region, f.Key), Region: region}, isOwn
}
