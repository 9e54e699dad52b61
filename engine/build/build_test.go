//go:build unix

package build

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fake gives a link to the fake builder, under the name of the program that it is to be.
func fake(t *testing.T, name string) string {
	program := filepath.Join(t.TempDir(), name)
	must(0, os.Symlink(must(filepath.Abs("../../testdata/fake-builder")), program))
	return program
}

// noted reads what the fake builder has written down.
func noted(program, file string) []string {
	data, _ := os.ReadFile(filepath.Join(filepath.Dir(program), file))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

func newBuilder(t *testing.T, options Options) *Builder {
	b := New(options)
	t.Cleanup(b.Close)
	return b
}

// open writes an assembly whose one stack has a manifest of assets. Other files come as name, text, name, text.
func open(t *testing.T, assets string, files ...string) (*assembly.Assembly, *assembly.Contents) {
	dir := t.TempDir()
	files = append(files, "assets.json", assets, "App.json", `{"Resources": {}}`, "manifest.json", `{"version": "36.0.0", "artifacts": {
		"assets": {"type": "cdk:asset-manifest", "properties": {"file": "assets.json"}},
		"App": {"type": "aws:cloudformation:stack", "dependencies": ["assets"], "properties": {"templateFile": "App.json"}}}}`)
	for pair := range slices.Chunk(files, 2) {
		name := filepath.Join(dir, pair[0])
		must(0, errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(pair[1]), 0o666)))
	}
	a := must(assembly.OpenDir(dir))
	t.Cleanup(func() { _ = a.Close() })
	return a, must(a.Stacks[0].Load())
}

func imageManifest(source string) string {
	return `{"dockerImages": {"web": {"source": ` + source + `, "destinations": {"d": {"repositoryName": "r", "imageTag": "t"}}}}}`
}

func image(t *testing.T, source string, files ...string) *assembly.Recipe {
	_, contents := open(t, imageManifest(source), files...)
	return contents.Images[0].Recipe
}

// filesOf checks a layout by the library's rules, and gives the files of its one image.
func filesOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	index := must(layout.ImageIndexFromPath(dir))
	entries := must(index.IndexManifest()).Manifests
	if err := validate.Index(index); err != nil || len(entries) != 1 {
		t.Fatalf("the layout has %d entries: %v", len(entries), err)
	}
	flat := mutate.Extract(must(index.Image(entries[0].Digest)))
	defer func() { _ = flat.Close() }()
	files := map[string]string{}
	for r := tar.NewReader(flat); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[filepath.Clean(must(header, err).Name)] = string(must(io.ReadAll(r)))
	}
}

func TestEveryOptionReachesTheProgramAsOneArgument(t *testing.T) {
	t.Parallel()
	docker := fake(t, "docker")
	must(newBuilder(t, Options{Program: docker}).Image(t.Context(), image(t, `{
		"directory": "web", "dockerFile": "my Dockerfile", "dockerBuildTarget": "last", "dockerBuildSsh": "default",
		"dockerBuildArgs": {"B": "$(touch x); 'a' \"b\" *", "A": ""}, "dockerBuildContexts": {"lib": "../lib"},
		"dockerBuildSecrets": {"npm": "src=.npmrc"}, "networkMode": "host", "platform": "linux/arm64", "dockerOutputs": ["type=docker", "out"],
		"cacheFrom": [{"type": "registry", "params": {"ref": "r:c", "mode": "max"}}, {"type": "gha"}], "cacheTo": {"type": "inline"},
		"cacheDisabled": true}`, "web/a", "")))
	want := []string{
		"build", "--tag", "stackrun-asset:web", "--build-arg", "A=", "--build-arg", `B=$(touch x); 'a' "b" *`, "--build-context", "lib=../lib",
		"--secret", "id=npm,src=.npmrc", "--ssh", "default", "--target", "last", "--file", "my Dockerfile", "--network", "host",
		"--platform", "linux/arm64", "--output", "type=docker", "--output", "out",
		"--cache-from", "type=registry,mode=max,ref=r:c", "--cache-from", "type=gha", "--cache-to", "type=inline", "--no-cache", ".",
	}
	if got := noted(docker, "arguments"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAnImageIsBuiltOnceAndExportedAsItsProgramRequires(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"docker", "buildah"} {
		program, recipe := fake(t, name), image(t, `{"directory": "web"}`, "web/page", "hello")
		b := newBuilder(t, Options{Program: program})
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() { _, _ = b.Image(t.Context(), recipe) })
		}
		callers.Wait()
		dir := must(b.Image(t.Context(), recipe))
		if files, builds := filesOf(t, dir), noted(program, "builds"); files["page"] != "hello" || len(builds) != 1 {
			t.Errorf("%s: the image has %v after the builds %v", name, files, builds)
		}
		b.Close()
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is left", dir)
		}
	}
}

func TestAnImagesCommandRunsBesideItsManifest(t *testing.T) {
	t.Parallel()
	docker := fake(t, "docker")
	recipe := image(t, fmt.Sprintf(`{"executable": ["sh", "make.sh", %q]}`, docker),
		"make.sh", `cd web; "$1" build --tag mine:1 .; echo working; echo mine:1`, "web/page", "by command")
	if files := filesOf(t, must(newBuilder(t, Options{Program: docker}).Image(t.Context(), recipe))); files["page"] != "by command" {
		t.Errorf("the image has %v", files)
	}
}

// G4
func TestAFailureIsExplainedAndOnlyItsOutputHasTheArguments(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source, program string
		code            fault.Code
		cause, output   string
	}{
		"build":        {`{"directory": "bad", "dockerBuildArgs": {"K": "hunter2"}}`, "", fault.BuildFailed, "docker: exit status 3", "step 1 of 2\ncannot go on"},
		"command":      {`{"executable": ["sh", "-c", "echo out; echo hunter2 >&2; exit 4"]}`, "", fault.BuildFailed, "sh: exit status 4", "out\nhunter2"},
		"long output":  {`{"executable": ["sh", "-c", "seq 99999 >&2; exit 1"]}`, "", fault.BuildFailed, "exit status 1", "99998\n99999"},
		"option":       {`{"executable": ["echo", "--output=hunter2"]}`, "", fault.BuildFailed, "did not print the name", "--output"},
		"no image":     {`{"executable": ["echo", "absent"]}`, "", fault.BuildFailed, "docker: exit status", "absent"},
		"no command":   {`{"executable": ["./absent", "hunter2"]}`, "", fault.BuildFailed, "absent", ""},
		"no folder":    {`{"directory": "absent"}`, "", fault.MissingFile, "is no folder", ""},
		"no source":    {`{}`, "", fault.InvalidAssembly, "neither a directory nor", ""},
		"two":          {`{"directory": "bad", "platform": "linux/amd64,linux/arm64"}`, "", fault.UnsupportedAsset, "several platforms", ""},
		"no program":   {`{"directory": "bad"}`, "no such builder", fault.BuilderMissing, "CDK_DOCKER", ""},
		"saves no tar": {`{"directory": "bad"}`, "true", fault.BuildFailed, "cannot be taken in", ""},
	} {
		var output string
		options := Options{Program: c.program, Failed: func(_, text string) { output += text }}
		if c.program == "" {
			options.Program = fake(t, "docker")
		}
		_, err := newBuilder(t, options).Image(t.Context(), image(t, c.source, "bad/fail", ""))
		if !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
		if !strings.Contains(output, c.output) || len(output) > 2*keptOutput {
			t.Errorf("%s: the output has %d bytes: %.200q", name, len(output), output)
		}
	}
}

func TestBuildsQueueAndACancelledOneIsEndedAndForgotten(t *testing.T) {
	t.Parallel()
	docker, began := fake(t, "docker"), new(atomic.Int32)
	b := newBuilder(t, Options{Program: docker, AtOnce: 1, Began: func(string) { began.Add(1) }})
	slow, other := image(t, `{"directory": "web"}`, "web/hang", ""), image(t, `{"directory": "web"}`, "web/a", "")
	other.ID = "an id that is no tag"

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, err := b.Image(ctx, slow); ended <- err }()
	for len(noted(docker, "hanging")) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	brief, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	if _, err := b.Image(brief, other); !errors.Is(err, context.DeadlineExceeded) || began.Load() != 1 {
		t.Errorf("beside another, with room for one: %v, and %d began", err, began.Load())
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	must(0, os.Remove(filepath.Join(slow.Dir, "web", "hang")))
	filesOf(t, must(b.Image(t.Context(), slow)))
	filesOf(t, must(b.Image(t.Context(), other)))
}

func TestAnArchiveCarriesWhatWasBuiltAndGivesItByRange(t *testing.T) {
	t.Parallel()
	made := filepath.Join(t.TempDir(), "code.zip")
	a, contents := open(t, fmt.Sprintf(`{
		"dockerImages": {"../web": {"source": {"directory": "web"}, "destinations": {"d": {"repositoryName": "r", "imageTag": "t"}}}},
		"files": {"code": {"source": {"executable": ["sh", "-c", "printf made >\"$0\"; echo \"$0\"", %q]}, "destinations": {"d": {"bucketName": "b", "objectKey": "k"}}}}
	}`, made), "web/page", "hello")
	reopen := func() *assembly.Assembly {
		var archive bytes.Buffer
		must(0, a.WriteZip(&archive, nil))
		return must(assembly.OpenZip(bytes.NewReader(archive.Bytes()), int64(archive.Len())))
	}
	web, code := contents.Images[0], contents.Files[0]

	a.PromiseBuilds()
	bare := reopen()
	if err := errors.Join(bare.CheckImage(web), bare.CheckAsset(code)); strings.Count(fmt.Sprint(err), "stackrun pack") != 2 {
		t.Errorf("with nothing built: %v", err)
	}
	must(0, errors.Join(bare.BelievePromise(), bare.CheckImage(web), bare.CheckAsset(code)))
	if _, err := bare.OpenImage(t.Context(), web.ID); !fault.Is(err, fault.ImageNotPublished) {
		t.Errorf("opening a promised image: %v", err)
	}

	a.Builder = newBuilder(t, Options{Program: fake(t, "docker")})
	must(0, a.Prebuild(t.Context(), contents.Images, contents.Files))
	full := reopen()
	var file bytes.Buffer
	must(0, errors.Join(full.CheckImage(web), full.CheckAsset(code), full.WriteAsset(t.Context(), &file, code)))
	carried, copied := must(full.OpenImage(t.Context(), web.ID)), t.TempDir()
	must(0, os.CopyFS(copied, carried))
	if files := filesOf(t, copied); files["page"] != "hello" || file.String() != "made" {
		t.Errorf("the image has %v, and the file %q", files, &file)
	}
	blob := must(fs.Glob(carried, "blobs/sha256/*"))[0]
	part := make([]byte, 4)
	must(must(carried.Open(blob)).(io.ReaderAt).ReadAt(part, 10))
	if whole := must(fs.ReadFile(carried, blob)); !bytes.Equal(part, whole[10:14]) {
		t.Errorf("a range of %s is %q", blob, part)
	}
}

func TestOnBuildahAnImageHasItsTargetArgumentsAndPlatform(t *testing.T) {
	home := t.TempDir()
	settings := fmt.Sprintf("[storage]\ndriver=\"vfs\"\ngraphroot=%[1]q\nrootless_storage_path=%[1]q\nrunroot=%q\n", home+"/store", home+"/run")
	must(0, os.WriteFile(home+"/storage.conf", []byte(settings), 0o666))
	t.Setenv("CONTAINERS_STORAGE_CONF", home+"/storage.conf")
	t.Setenv("BUILDAH_ISOLATION", "chroot")
	// buildah needs a signature policy, and only a system's own package puts one in /etc.
	must(0, os.MkdirAll(home+"/.config/containers", 0o777))
	must(0, os.WriteFile(home+"/.config/containers/policy.json", []byte(`{"default": [{"type": "insecureAcceptAnything"}]}`), 0o666))
	t.Setenv("HOME", home)
	if out, err := exec.Command("buildah", "images").CombinedOutput(); err != nil {
		t.Skipf("buildah is not installed, or does not run here: %v %s", err, out)
	}
	t.Cleanup(func() { _ = exec.Command("buildah", "rmi", "--all", "--force").Run() }) // its folders are read-only
	recipe := image(t, `{"directory": "web", "dockerFile": "Other", "dockerBuildTarget": "first", "dockerBuildArgs": {"TO": "placed"},
		"dockerBuildContexts": {"lib": "../lib"}, "platform": "linux/arm64", "cacheDisabled": true, "dockerBuildSecrets": {"s": "src=page"}}`,
		"web/page", "hello", "lib/more", "from afar",
		"web/Other", "FROM scratch AS first\nARG TO\nCOPY page /$TO\nCOPY --from=lib more /\nFROM scratch\nCOPY page /last\n")
	dir := must(newBuilder(t, Options{Program: "buildah", Failed: func(_, output string) { t.Log(output) }}).Image(t.Context(), recipe))
	if files := filesOf(t, dir); files["placed"] != "hello" || files["more"] != "from afar" || files["last"] != "" {
		t.Errorf("the image has %v", files)
	}
	index := must(layout.ImageIndexFromPath(dir))
	if config := must(must(index.Image(must(index.IndexManifest()).Manifests[0].Digest)).ConfigFile()); config.Architecture != "arm64" {
		t.Errorf("the image is for %s", config.Architecture)
	}
}
