package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/assetref"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

type fileAsset struct {
	Asset
	source assembly.FileAsset
	custom bool
}

// assets gives the stack's files their destinations.
func (d *deployment) assets(r *root, contents *assembly.Contents) []fileAsset {
	var all []fileAsset
	seen := map[[2]string]bool{}
	for _, f := range contents.Files {
		region := cmp.Or(d.app.fill(r.id.Region, f.Region), r.id.Region)
		declared := d.app.fill(region, f.Bucket)
		a := Asset{Source: f.Source, Zip: f.Zip, Built: f.Built, Key: d.app.fill(region, f.Key), Region: region}
		a.Bucket = d.app.redirect(region, declared)
		a.Ours = a.Bucket != declared
		if !seen[[2]string{a.Bucket, a.Key}] {
			seen[[2]string{a.Bucket, a.Key}] = true
			all = append(all, fileAsset{a, f, cdkBucket.FindString(declared) != declared})
		}
		if !slices.Contains(r.buckets, a.Bucket) {
			r.buckets = append(r.buckets, a.Bucket)
		}
	}
	return all
}

func (d *deployment) publish(r *root, files []fileAsset) {
	newlyNamed := d.newlyNamed(r)
	for _, f := range files {
		d.ask(r.id, "", func() error { return d.app.Assembly.CheckAsset(f.source) })
		isNew := slices.ContainsFunc(slices.Collect(maps.Keys(assetref.Of(f.Key))), func(asset assetref.Fingerprint) bool { return newlyNamed[asset] })
		f.New = isNew && d.app.Assembly.IsWithin(f.source, smallAsset)
		if f.custom {
			d.review.AddUse(events.Use{Kind: "asset destination", Name: "s3://" + f.Bucket + "/" + f.Key, Stack: r.id.Name})
			d.found(events.PublishesElsewhere, r.id.Name, "")
		}
		r.assets.Follows(d.Add(Step{Action: Publish, Stack: r.id, Asset: &f.Asset}, f.Bucket+"/"+f.Key).Follows(r.start))
	}
	r.last.Follows(r.assets)
}

// smallAsset is the most bytes that are sent on a guess. A larger upload dwarfs the round trip that this saves.
const smallAsset = 4 << 20

// newlyNamed has the assets that a stack's steps name, and its state does not. For a stack with no state
// it has none, as its assets are often left from an earlier life.
func (d *deployment) newlyNamed(r *root) assetref.Set {
	named, recorded := assetref.Set{}, assetref.Set{}
	if d.old(r.id) == nil {
		return named
	}
	for _, props := range r.assetUsers {
		addNamedAssets(named, props)
	}
	if len(named) == 0 {
		return named
	}
	for _, s := range d.States[r.id] {
		for _, record := range s.Resources {
			addNamedAssets(recorded, record.Properties)
		}
	}
	maps.DeleteFunc(named, func(asset assetref.Fingerprint, _ bool) bool { return recorded[asset] })
	return named
}

func addNamedAssets(to assetref.Set, props value.Object) {
	value.Any(props, func(leaf any) bool {
		if text, isText := leaf.(string); isText {
			maps.Copy(to, assetref.Of(text))
		}
		return false
	})
}

// needsAssets reports whether properties name an asset bucket, or could once they are known.
func (r *root) needsAssets(props value.Object) bool {
	return len(r.buckets) > 0 && value.Any(value.Unhide(props), func(leaf any) bool {
		text, _ := leaf.(string)
		const encoded = 128 // text this long may be user data in base64
		mayBeEncoded := len(text) > encoded && !strings.Contains(text, " ")
		namesBucket := slices.ContainsFunc(r.buckets, func(bucket string) bool { return strings.Contains(text, bucket) })
		return !value.Known(leaf) || mayBeEncoded || namesBucket
	})
}
