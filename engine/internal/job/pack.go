package job

import (
	"context"
	"encoding/json"
	"io"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// Needs gives the assets that an upload of an assembly must carry.
type Needs func(context.Context, *assembly.Assembly) ([]assembly.ImageAsset, []assembly.FileAsset)

// Pack writes the job as an upload. If the job has a Builder, a deploy's upload carries what it needs.
func (j Job) Pack(ctx context.Context, w io.Writer, needs Needs) error {
	j.Request.Origin = TidyOrigin(j.Request.Origin)
	request, err := json.Marshal(j.Request)
	if err != nil {
		return err
	}
	opened, err := j.Open()
	if err != nil {
		return err
	}
	if opened == nil {
		// An upload that names no stack means all of them, which a user must ask for.
		if len(j.Request.Stacks)+len(j.Request.Forget) == 0 && !j.Request.All && j.Request.Command != events.GC {
			return fault.New(fault.StackNotSelected, "Name a stack; `stackrun state list` shows them.", "no stack is named")
		}
		return assembly.WriteRequest(w, request)
	}
	defer opened.Close() //nolint:errcheck // it is only read
	if _, err := opened.Select(j.Request.Stacks, j.Request.All); err != nil {
		return err
	}
	publishes := j.WithDefaults().Request.Command == events.Deploy && !j.Request.SkipAssets
	switch {
	case opened.Builder == nil || !publishes:
	case j.Request.DryRun:
		opened.PromiseBuilds()
	default:
		images, files := needs(ctx, opened)
		if err := opened.Prebuild(ctx, images, files); err != nil {
			return err
		}
	}
	return opened.WriteZip(w, request)
}

// Archive writes the assembly with its own stackrun.json, if it has one, and with the built assets of all its stacks.
func (j Job) Archive(ctx context.Context, w io.Writer) error {
	opened, err := j.Open()
	if err != nil {
		return err
	}
	if opened == nil {
		return fault.New(fault.UsageError, "Name the folder that cdk synth wrote.", "there is no assembly to pack")
	}
	defer opened.Close() //nolint:errcheck // it is only read
	if opened.Builder != nil {
		if err := prebuildAll(ctx, opened); err != nil {
			return err
		}
	}
	return opened.WriteZip(w, nil)
}

func prebuildAll(ctx context.Context, a *assembly.Assembly) error {
	var images []assembly.ImageAsset
	var files []assembly.FileAsset
	for _, s := range a.Stacks {
		contents, err := s.Load()
		if err != nil {
			return err
		}
		images, files = append(images, contents.Images...), append(files, contents.Files...)
	}
	return a.Prebuild(ctx, images, files)
}
