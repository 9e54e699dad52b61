package build

import (
	"archive/zip"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

// Rehearsal is an engine.Builder that executes nothing, for a sandbox that simulates. Such a sandbox asks for no image,
// and gets an empty zip archive for each command asset.
type Rehearsal struct{ builder *Builder }

// NewRehearsal tells stoodIn of each asset that it stands in for, from many goroutines.
func NewRehearsal(stoodIn func(asset string)) Rehearsal {
	return Rehearsal{New(Options{Began: stoodIn})}
}

// Close removes the temporary files.
func (r Rehearsal) Close() { r.builder.Close() }

// Image implements engine.Builder.
func (Rehearsal) Image(_ context.Context, recipe *assembly.Recipe) (string, error) {
	return "", fault.New(fault.ImageNotPublished, "Pass --skip-assets.", "a rehearsal does not build the image %q", recipe.ID)
}

// File implements engine.Builder.
func (r Rehearsal) File(ctx context.Context, recipe *assembly.Recipe) (string, error) {
	return r.builder.once(ctx, "file", recipe, (*task).emptyArchive)
}

func (t *task) emptyArchive(context.Context) (string, error) {
	f, err := os.Create(filepath.Join(t.scratch, "empty.zip"))
	if err == nil {
		err = errors.Join(zip.NewWriter(f).Close(), f.Close())
	}
	if err != nil {
		return "", unwritable(err)
	}
	return f.Name(), nil
}
