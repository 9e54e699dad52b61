package inbox

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/job"
	"github.com/stackrun/stackrun/events"
)

// needs finds the assets of the stacks that a deploy selects, less the images that ECR is known to have.
func (b Inbox) needs(request events.Request) job.Needs {
	return func(ctx context.Context, a *assembly.Assembly) (images []assembly.ImageAsset, files []assembly.FileAsset) {
		app := b.Installation.App(a, request)
		stacks, _ := app.Select(!request.Exclusively) // the pipeline meets the same error, and records it
		for _, s := range stacks {
			if contents, err := s.Load(); err == nil {
				images, files = append(images, contents.Images...), append(files, contents.Files...)
			}
		}
		return images, files
	}
}
