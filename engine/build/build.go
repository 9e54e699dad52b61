// Package build makes the assets that a cloud assembly only describes: container images, and files that a command writes.
//
// It executes what the assembly's manifests say, with the caller's environment, so use it only on an assembly that you
// would also synthesize. No program is started through a shell. A job builds nothing unless it is given a Builder.
package build

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

const defaultAtOnce = 4

// Options are all optional.
type Options struct {
	// Program builds images: docker, podman, finch, nerdctl or buildah, by name or path. The default is $CDK_DOCKER, else docker.
	Program string
	// AtOnce is the most builds that run at a time. The default is 4.
	AtOnce int
	// Began hears of each build as it begins, from many goroutines.
	Began func(asset string)
	// Failed gets the end of a failed build's output, from many goroutines. No error holds that output, since it may
	// repeat build arguments, and errors are stored.
	Failed func(asset, output string)
}

// Builder is an engine.Builder for one job. It builds each asset once, and is safe for concurrent use.
type Builder struct {
	options Options
	slots   chan struct{}

	mu      sync.Mutex
	results map[resultKey]*result
	folders []string
}

type resultKey struct{ kind, id string }

// result is the outcome of one asset's build.
type result struct {
	turn chan struct{} // held by whoever builds, or reads the fields below
	done bool
	path string
	err  error
}

// New starts nothing. Close the Builder when the job has ended.
func New(options Options) *Builder {
	options.Program = cmp.Or(options.Program, os.Getenv("CDK_DOCKER"), "docker")
	if options.AtOnce <= 0 {
		options.AtOnce = defaultAtOnce
	}
	return &Builder{options: options, slots: make(chan struct{}, options.AtOnce), results: map[resultKey]*result{}}
}

// Close removes the temporary files. The images stay in the program's own store, where they speed up the next build.
func (b *Builder) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, folder := range b.folders {
		_ = os.RemoveAll(folder) // it is in the temporary folder
	}
	b.folders = nil
}

// Image implements engine.Builder.
func (b *Builder) Image(ctx context.Context, recipe *assembly.Recipe) (string, error) {
	return b.once(ctx, "image", recipe, (*task).image)
}

// File implements engine.Builder.
func (b *Builder) File(ctx context.Context, recipe *assembly.Recipe) (string, error) {
	return b.once(ctx, "file", recipe, (*task).file)
}

// maker builds one kind of asset, and gives the path of the result.
type maker func(*task, context.Context) (string, error)

// once remembers every outcome but a cancellation, which is one caller's alone: another stack may still want the asset.
func (b *Builder) once(ctx context.Context, kind string, recipe *assembly.Recipe, build maker) (string, error) {
	if recipe.Unusable != nil {
		return "", recipe.Unusable
	}
	r := b.result(resultKey{kind, recipe.ID})
	if err := acquire(ctx, r.turn); err != nil {
		return "", err
	}
	defer func() { <-r.turn }()
	if r.done {
		return r.path, r.err
	}
	path, err := b.inSlot(ctx, &task{Recipe: recipe, options: b.options, name: kind + " " + cmp.Or(recipe.Name, recipe.ID)}, build)
	if err != nil && ctx.Err() != nil {
		return "", ctx.Err()
	}
	r.done, r.path, r.err = true, path, err
	return path, err
}

func (b *Builder) result(key resultKey) *result {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.results[key] == nil {
		b.results[key] = &result{turn: make(chan struct{}, 1)}
	}
	return b.results[key]
}

func (b *Builder) inSlot(ctx context.Context, t *task, build maker) (path string, err error) {
	if err := acquire(ctx, b.slots); err != nil {
		return "", err
	}
	defer func() { <-b.slots }()
	if t.scratch, err = b.newFolder(); err != nil {
		return "", err
	}
	if b.options.Began != nil {
		b.options.Began(t.name)
	}
	return build(t, ctx)
}

func (b *Builder) newFolder() (string, error) {
	folder, err := os.MkdirTemp("", "stackrun-build-")
	if err != nil {
		return "", unwritable(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.folders = append(b.folders, folder)
	return folder, nil
}

func acquire(ctx context.Context, places chan<- struct{}) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func unwritable(err error) error {
	return fault.New(fault.UnwritableFile, "Set TMPDIR to a folder that you may write to, with room for twice the image.", "%v", err)
}
