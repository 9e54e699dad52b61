package build

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

var (
	validTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	// imageName keeps what a command prints from being taken for an option.
	imageName = regexp.MustCompile(`^\w[\w.:/@+-]*$`)
)

// image builds an image, takes it out of the program's store, and gives the folder of its layout.
func (t *task) image(ctx context.Context) (string, error) {
	program, err := locate(t.options.Program, "")
	if err != nil {
		return "", fault.New(fault.BuilderMissing, "Install Docker, or set CDK_DOCKER to podman, finch or buildah. It names one program, without arguments.",
			"the %s cannot be built: %v", t.name, err)
	}
	name, err := t.localImage(ctx, program)
	if err != nil {
		return "", err
	}
	const archive = "image.tar"
	saved, folder := filepath.Join(t.scratch, archive), filepath.Join(t.scratch, "layout")
	defer os.Remove(saved) //nolint:errcheck // it is in the temporary folder

	// Docker, podman, finch and nerdctl all save to their output, which also works from within a virtual machine.
	export := invocation{words: []string{program, "save", name}, stdout: saved}
	if t.isBuildah(ctx, program) {
		export = invocation{words: []string{program, "push", name, "docker-archive:" + archive}, dir: t.scratch}
	}
	if err := t.run(ctx, export); err != nil {
		return "", err
	}
	if err := toLayout(ctx, saved, folder); err != nil {
		return "", fault.New(fault.BuildFailed, "Check that TMPDIR has room for twice the image, and that the program saves one image in Docker's format.",
			"the %s was built, but what %s saved cannot be taken in: %v", t.name, filepath.Base(program), err)
	}
	return folder, nil
}

// localImage puts the image in the program's store, and gives its name there.
func (t *task) localImage(ctx context.Context, program string) (string, error) {
	if len(t.Executable) > 0 {
		name, err := t.ask(ctx, t.Executable, t.Dir)
		if err == nil && !imageName.MatchString(name) {
			err = t.wrongAnswer(name, "the name of a local image")
		}
		return name, err
	}
	dir := t.Directory
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(t.Dir, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fault.New(fault.MissingFile, "Synthesize the app again.", "the %s is built from %q, which is no folder", t.name, dir)
	}
	name := localName(t.ID)
	return name, t.run(ctx, invocation{words: append([]string{program}, buildArguments(t.Instructions, name)...), dir: dir})
}

func localName(id string) string {
	if !validTag.MatchString(id) {
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
	}
	return "stackrun-asset:" + id
}

// isBuildah asks the program, since CDK_DOCKER often names a wrapper. Buildah has no save.
func (t *task) isBuildah(ctx context.Context, program string) bool {
	quiet := *t
	quiet.options.Failed = nil
	version, _ := quiet.ask(ctx, []string{program, "--version"}, "") // a wrapper need not know the option
	return strings.HasPrefix(version, "buildah")
}

// toLayout turns Docker's archive into an OCI image layout with compressed layers, as a registry takes them.
func toLayout(ctx context.Context, archive, folder string) error {
	image, err := tarball.Image(func() (io.ReadCloser, error) {
		f, err := os.Open(archive)
		return cancellableFile{f, ctx}, err
	}, nil)
	if err != nil {
		return err
	}
	written, err := layout.Write(folder, empty.Index)
	if err != nil {
		return err
	}
	return written.AppendImage(image)
}

type cancellableFile struct {
	io.ReadSeekCloser
	ctx context.Context
}

func (f cancellableFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.ReadSeekCloser.Read(p)
}
