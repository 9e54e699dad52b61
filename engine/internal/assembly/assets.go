package assembly

import (
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// FileAsset is one destination of a file asset. Its placeholders are left in.
type FileAsset struct {
	Source              string // from the assembly's root
	Zip                 bool
	Bucket, Key, Region string
	// Built says that a command makes the file. Source is then the asset's id.
	Built bool
	// Unusable says why the asset cannot be published, which matters only if it must be.
	Unusable error
}

// ImageAsset is one destination of a container image. Its placeholders are left in.
type ImageAsset struct {
	ID                      string // the destinations of one image share it
	Source                  string // its folder, or else its id; only to be shown
	Repository, Tag, Region string
	Recipe                  *Recipe
}

type assetManifest struct {
	Files, DockerImages map[string]assetEntry
}

type assetEntry struct {
	DisplayName string
	Source      struct {
		Path, Packaging string
		Instructions
	}
	Destinations map[string]struct {
		BucketName, ObjectKey, RepositoryName, ImageTag, Region string
	}
}

func (l *loader) assets(relative string) error {
	var m assetManifest
	name, err := l.readInto(relative, &m)
	if err != nil {
		return err
	}
	for _, id := range value.Keys(m.Files) {
		entry := m.Files[id]
		asset := fileSource(path.Dir(name), id, entry)
		if asset.Built {
			l.stack.assembly.recipes.LoadOrStore(filePath(id), l.recipe(path.Dir(name), id, entry))
		}
		for _, key := range value.Keys(entry.Destinations) {
			to := entry.Destinations[key]
			if to.BucketName == "" || to.ObjectKey == "" {
				return invalid("%s: asset %q needs a bucketName and an objectKey", name, id)
			}
			asset.Bucket, asset.Key, asset.Region = to.BucketName, to.ObjectKey, to.Region
			l.Files = append(l.Files, asset)
			if !asset.Zip && !asset.Built && asset.Unusable == nil {
				l.sources[asset.Key] = asset.Source
			}
		}
	}
	for _, id := range value.Keys(m.DockerImages) {
		entry := m.DockerImages[id]
		image := l.imageSource(path.Dir(name), id, entry)
		l.stack.assembly.recipes.LoadOrStore(imagePath(id), image.Recipe)
		for _, key := range value.Keys(entry.Destinations) {
			to := entry.Destinations[key]
			if to.RepositoryName == "" || to.ImageTag == "" {
				return invalid("%s: image %q needs a repositoryName and an imageTag", name, id)
			}
			image.Repository, image.Tag, image.Region = to.RepositoryName, to.ImageTag, to.Region
			l.Images = append(l.Images, image)
		}
	}
	return nil
}

func (l *loader) recipe(dir, id string, entry assetEntry) *Recipe {
	local := filepath.Join(l.stack.assembly.dir, filepath.FromSlash(dir))
	return &Recipe{ID: id, Name: entry.DisplayName, Dir: local, Instructions: entry.Source.Instructions}
}

func (l *loader) imageSource(dir, id string, entry assetEntry) ImageAsset {
	from := entry.Source
	image := ImageAsset{ID: id, Source: id, Recipe: l.recipe(dir, id, entry)}
	switch source, err := inside(dir, from.Directory); {
	case len(from.Executable) > 0:
	case from.Directory == "":
		image.Recipe.Unusable = invalid("image %q has neither a directory nor an executable", id)
	case strings.Contains(from.Platform, ","): // a builder saves only one of them
		image.Recipe.Unusable = fault.New(fault.UnsupportedAsset, "Name one platform, or publish the image with cdk-assets first.",
			"image %q is for several platforms", id)
	case err != nil:
		image.Source = from.Directory // the app was synthesized without staging
	default:
		image.Source = source
	}
	return image
}

func fileSource(dir, id string, entry assetEntry) FileAsset {
	from := entry.Source
	asset := FileAsset{Source: from.Path, Zip: from.Packaging == "zip"}
	switch source, err := inside(dir, from.Path); {
	case len(from.Executable) > 0:
		return FileAsset{Source: id, Built: true}
	case from.Path == "":
		asset.Unusable = invalid("asset %q has no source path", id)
	case !asset.Zip && from.Packaging != "" && from.Packaging != "file":
		asset.Unusable = invalid("asset %q has the packaging %q, not file or zip", id, from.Packaging)
	case err != nil:
		asset.Unusable = err
	default:
		asset.Source = source
	}
	return asset
}

// CheckAsset reports what would keep an asset from being written, without reading its content.
func (a *Assembly) CheckAsset(f FileAsset) error {
	if f.Built {
		return a.checkBuiltFile(f.Source)
	}
	source, err := a.assetSource(f)
	if err != nil || !f.Zip {
		return err
	}
	return a.walk(source, true, func(string, file) error { return nil })
}

// IsWithin reports whether an asset is known to have no more than so many bytes, before any compression.
func (a *Assembly) IsWithin(f FileAsset, limit int64) bool {
	if f.Built {
		return false
	}
	source, err := a.assetSource(f)
	if err != nil || !f.Zip {
		return err == nil && source.info.Size() <= limit
	}
	err = a.walk(source, true, func(_ string, entry file) error {
		if limit -= entry.info.Size(); limit < 0 {
			return fs.SkipAll
		}
		return nil
	})
	return err == nil && limit >= 0
}

// WriteAsset streams an asset. A folder becomes a zip archive whose bytes depend only on
// its files' names, contents and executable bits. Links are followed, as the CDK does.
func (a *Assembly) WriteAsset(ctx context.Context, w io.Writer, f FileAsset) error {
	if f.Built {
		return a.writeBuiltFile(ctx, w, f.Source)
	}
	source, err := a.assetSource(f)
	if err != nil {
		return err
	}
	if !f.Zip {
		return a.copyFile(w, source.path)
	}
	p := a.packer(w)
	err = a.walk(source, true, func(name string, entry file) error {
		if entry.info.IsDir() {
			return nil
		}
		return p.add(name, entry)
	})
	if err != nil {
		return err
	}
	return p.Close()
}

func (a *Assembly) assetSource(f FileAsset) (file, error) {
	if f.Unusable != nil {
		return file{}, f.Unusable
	}
	source, err := a.locate(".", f.Source)
	switch {
	case err != nil:
	case f.Zip && !source.info.IsDir():
		err = invalid("asset %q is to be zipped, but is not a folder", f.Source)
	case !f.Zip && !source.info.Mode().IsRegular():
		err = invalid("asset %q is not a file", f.Source)
	}
	return source, err
}
