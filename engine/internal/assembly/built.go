package assembly

import (
	"context"
	"io"
	"io/fs"
	"net/url"
	"os"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// builtFolder is where an archive carries what was built for it: an OCI image layout for each image, and a file
// for each command asset.
const builtFolder = "stackrun.built"

const packAdvice = "Run `stackrun deploy` on the app or its cdk.out folder, also with --pipeline, or make the archive with `stackrun pack`. " +
	"Both build it. If it is published by other means, pass --skip-assets."

// Builder makes the assets that an assembly only describes. Only a caller on the user's own machine has one.
// What it gives stays until it is closed, and asking again builds nothing.
type Builder interface {
	// Image gives the folder of an OCI image layout, whose index.json has one entry.
	Image(ctx context.Context, recipe *Recipe) (dir string, err error)
	// File gives the file that a command asset's command has made.
	File(ctx context.Context, recipe *Recipe) (name string, err error)
}

func imagePath(id string) string { return builtFolder + "/image." + url.QueryEscape(id) }
func filePath(id string) string  { return builtFolder + "/file." + url.QueryEscape(id) }

func (a *Assembly) carries(name string) (bool, error) {
	_, err := a.locate(".", name)
	if fault.Is(err, fault.MissingFile) {
		return false, nil
	}
	return err == nil, err
}

func (a *Assembly) mayBeBuilt() bool { return a.Builder != nil || a.believes }

// CarriesImage reports whether the image is in the assembly, already built.
func (a *Assembly) CarriesImage(id string) (bool, error) {
	return a.carries(imagePath(id) + "/index.json")
}

// CarriesFile reports whether a command asset's file is in the assembly, already built.
func (a *Assembly) CarriesFile(id string) (bool, error) { return a.carries(filePath(id)) }

// CheckImage reports what would keep OpenImage from giving an image, and builds nothing. It matters only if ECR lacks the image.
func (a *Assembly) CheckImage(image ImageAsset) error {
	if carried, err := a.CarriesImage(image.ID); carried || err != nil {
		return err
	}
	if !a.mayBeBuilt() {
		return imageNotBuilt(image.ID)
	}
	return image.Recipe.Unusable
}

// OpenImage gives an image as an OCI image layout: the one that the assembly carries, or else a new build, which may take
// minutes. The one entry of its index.json is an image or an index of images. Its files are io.ReaderAt and io.Seeker,
// unless someone has zipped the archive again with compression. Nothing has checked the digests of a carried image.
func (a *Assembly) OpenImage(ctx context.Context, id string) (fs.FS, error) {
	carried, err := a.CarriesImage(id)
	if err != nil {
		return nil, err
	}
	if carried {
		return fs.Sub(a.fsys, imagePath(id))
	}
	recipe := a.recipe(imagePath(id))
	if a.Builder == nil || recipe == nil {
		return nil, imageNotBuilt(id)
	}
	dir, err := a.Builder.Image(ctx, recipe)
	if err != nil {
		return nil, err
	}
	return os.DirFS(dir), nil
}

func imageNotBuilt(id string) error {
	return fault.New(fault.ImageNotPublished, packAdvice, "the image %q is neither in ECR nor in the assembly, and this run builds nothing", id)
}

func (a *Assembly) checkBuiltFile(id string) error {
	if carried, err := a.CarriesFile(id); carried || err != nil {
		return err
	}
	if !a.mayBeBuilt() {
		return fileNotBuilt(id)
	}
	return nil
}

func (a *Assembly) writeBuiltFile(ctx context.Context, w io.Writer, id string) error {
	carried, err := a.CarriesFile(id)
	if err != nil {
		return err
	}
	if carried {
		return a.WriteAsset(ctx, w, FileAsset{Source: filePath(id)})
	}
	recipe := a.recipe(filePath(id))
	if a.Builder == nil || recipe == nil {
		return fileNotBuilt(id)
	}
	name, err := a.Builder.File(ctx, recipe)
	if err != nil {
		return err
	}
	return copyLocal(w, name)
}

func fileNotBuilt(id string) error {
	return fault.New(fault.UnsupportedAsset, packAdvice, "asset %q is made by a command, and nothing in an assembly is executed here", id)
}

// recipe finds the recipe of what belongs at a path, among the stacks that have been loaded.
func (a *Assembly) recipe(builtPath string) *Recipe {
	found, _ := a.recipes.Load(builtPath)
	recipe, _ := found.(*Recipe)
	return recipe
}
