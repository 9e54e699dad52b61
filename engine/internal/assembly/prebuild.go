package assembly

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// promiseFile marks the archive of a dry run whose packer would have built the assets for a deploy.
const promiseFile = builtFolder + "/not-for-a-dry-run"

// Prebuild has the Builder make assets, for WriteZip to carry. Files that no command makes are ignored. The first failure
// cancels the other builds.
func (a *Assembly) Prebuild(ctx context.Context, images []ImageAsset, files []FileAsset) error {
	builds := map[string]func(context.Context, *Recipe) (string, error){}
	for _, image := range images {
		builds[imagePath(image.ID)] = a.Builder.Image
	}
	for _, f := range files {
		if f.Built {
			builds[filePath(f.Source)] = a.Builder.File
		}
	}
	var mu sync.Mutex
	a.prebuilt = map[string]string{}
	group, ctx := errgroup.WithContext(ctx)
	for name, build := range builds {
		group.Go(func() error {
			if carried, err := a.carries(name); carried || err != nil {
				return err
			}
			local, err := build(ctx, a.recipe(name))
			mu.Lock()
			defer mu.Unlock()
			a.prebuilt[name] = local
			return err
		})
	}
	return group.Wait()
}

// PromiseBuilds has WriteZip say that a deploy's archive would carry what this one lacks.
func (a *Assembly) PromiseBuilds() { a.promises = true }

// BelievePromise has the checks pass what an archive only promises. It is for a dry run, which opens no asset.
func (a *Assembly) BelievePromise() (err error) {
	a.believes, err = a.carries(promiseFile)
	return err
}

// addBuilt adds what Prebuild has made, and any promise.
func (p packer) addBuilt() error {
	for _, name := range value.Keys(p.from.prebuilt) {
		top := p.from.prebuilt[name]
		err := filepath.WalkDir(top, func(local string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return fileError(local, err)
			}
			return p.addLocal(path.Join(name, filepath.ToSlash(local[len(top):])), local)
		})
		if err != nil {
			return err
		}
	}
	if promised, err := p.from.carries(promiseFile); promised || err != nil || !p.from.promises {
		return err
	}
	return p.addBytes(promiseFile, 0o644, nil)
}

func (p packer) addLocal(name, local string) error {
	w, err := p.create(name, 0o644)
	if err != nil {
		return err
	}
	return copyLocal(w, local)
}

// copyLocal streams a file that the Builder has made.
func copyLocal(w io.Writer, name string) error {
	f, err := os.Open(name)
	if err != nil {
		return fileError(name, err)
	}
	defer f.Close() //nolint:errcheck // it is only read
	_, err = io.Copy(w, namedReader{f, name})
	return err
}
