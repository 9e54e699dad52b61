package inbox

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/registry"
	"github.com/stackrun/stackrun/events"
)

const (
	looksAtOnce = 8
	// longestLook bounds the wait for ECR. Without an answer, the image is built.
	longestLook = 20 * time.Second
)

// needs finds the assets of the stacks that an app's deploy selects, less the images that ECR is known to have.
func (b Inbox) needs(name string, request events.Request) job.Needs {
	return func(ctx context.Context, a *assembly.Assembly) (images []assembly.ImageAsset, files []assembly.FileAsset) {
		app := b.Installation.App(a, request)
		stacks, _ := app.Select(!request.Exclusively) // the pipeline meets the same error, and records it
		var bound []plan.BoundImage
		for _, s := range stacks {
			if contents, err := s.Load(); err == nil {
				bound, files = append(bound, app.BoundImages(s)...), append(files, contents.Files...)
			}
		}
		if app.Rehearsal { // it pushes nothing
			return nil, files
		}
		return b.lacking(ctx, name, bound), files
	}
}

func (b Inbox) lacking(ctx context.Context, app string, bound []plan.BoundImage) (images []assembly.ImageAsset) {
	ctx, cancel := context.WithTimeout(ctx, longestLook)
	defer cancel()
	present := make([]bool, len(bound))
	var looks errgroup.Group
	looks.SetLimit(looksAtOnce)
	for i, image := range bound {
		looks.Go(func() error {
			present[i] = b.isKnownPresent(ctx, app, image)
			return nil
		})
	}
	_ = looks.Wait() // none fails
	for i, image := range bound {
		if !present[i] {
			images = append(images, image.Asset)
		}
	}
	return images
}

// isKnownPresent takes a refusal, or any other error, for a no: an uploader needs no right to ECR. Either of the two
// repositories will do, since the pipeline copies from one to the other.
func (b Inbox) isKnownPresent(ctx context.Context, app string, image plan.BoundImage) bool {
	holds := func(repository string) bool {
		if repository == "" {
			return false
		}
		held, _ := registry.Repository{Session: b.Installation.Own.In(image.Region), Name: repository}.Find(ctx, image.Tag)
		return held != nil && !held.OnlyOthersClaim(app, image.Tag)
	}
	return image.Account == b.Installation.Account && slices.ContainsFunc([]string{image.Twin, image.Repository}, holds)
}
