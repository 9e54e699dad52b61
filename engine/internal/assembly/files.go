package assembly

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
)

const (
	maxLinks     = 40 // followed for one path, as on Linux
	maxPathBytes = 4096
)

var absolutePath = regexp.MustCompile(`^(/|[A-Za-z]:/)`)

// yamlResources is the one section that every template has, as only YAML can spell it.
var yamlResources = regexp.MustCompile(`(?m)^Resources:`)

// inside gives the path from the assembly's root of a name written relative to dir.
func inside(dir, name string) (string, error) {
	if len(dir)+len(name) > maxPathBytes {
		return "", fault.New(fault.LimitExceeded, "Shorten it.", "the path that starts %.80q is over %d bytes", path.Join(dir, name), maxPathBytes)
	}
	slashed := strings.ReplaceAll(name, `\`, "/")
	joined := path.Join(dir, slashed)
	if absolutePath.MatchString(slashed) || joined == ".." || strings.HasPrefix(joined, "../") {
		return "", fault.New(fault.PathOutsideAssembly, "Synthesize with asset staging on, and pack only what is in cdk.out.", "%q leaves the assembly", name)
	}
	return joined, nil
}

// file is a file or folder, under the path that has no links in it.
type file struct {
	path string
	info fs.FileInfo
}

// locate follows the links in a path that starts at dir, which has none. Folders and
// archives go through it alike, so both give the same answer.
func (a *Assembly) locate(dir, name string) (file, error) {
	whole := path.Join(dir, name)
	at, rest := file{path: dir}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at.path, rest[0])
		if rest = rest[1:]; next == ".." {
			return file{}, linkOutside(whole)
		}
		info, err := fs.Lstat(a.fsys, next)
		if err != nil {
			return file{}, fileError(whole, err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at = file{next, info}
			continue
		}
		if links++; links > maxLinks {
			return file{}, invalid("the links at %q form a cycle", whole)
		}
		target, err := fs.ReadLink(a.fsys, next)
		if err != nil {
			return file{}, fileError(whole, err)
		}
		if absolutePath.MatchString(target) {
			return file{}, linkOutside(whole)
		}
		rest = slices.Concat(strings.Split(target, "/"), rest)
	}
	return at, nil
}

func linkOutside(name string) error {
	return fault.New(fault.PathOutsideAssembly, "Copy the link's target into the assembly, for example with the asset's followSymlinks option.",
		"%q is a link that leaves the assembly", name)
}

// read gives a whole file, having checked its size first.
func (a *Assembly) read(name string, limit int64) ([]byte, error) {
	f, err := a.locate(".", name)
	switch {
	case err != nil:
		return nil, err
	case !f.info.Mode().IsRegular():
		return nil, invalid("%q is not a file", name)
	case f.info.Size() > limit:
		return nil, fault.New(fault.LimitExceeded, "Split the stack or the app.", "%s is over %d MiB, the limit for such a file", name, limit>>20)
	case a.jsonBytes.Add(f.info.Size()) > maxJSONBytes:
		return nil, fault.New(fault.LimitExceeded, "Deploy fewer stacks at once.", "the manifests and templates are over %d MiB in all", maxJSONBytes>>20)
	}
	data, err := fs.ReadFile(a.fsys, f.path)
	return data, fileError(name, err)
}

// readJSON gives a file as compact, valid JSON.
func (a *Assembly) readJSON(name string, limit int64) ([]byte, error) {
	data, err := a.read(name, limit)
	if err != nil {
		return nil, err
	}
	return jsonfile.Clean(name, data)
}

// readTemplate is readJSON for a template, which CloudFormation would also take as YAML.
func (a *Assembly) readTemplate(name string) ([]byte, error) {
	data, err := a.read(name, template.MaxBytes)
	if err != nil {
		return nil, err
	}
	text, err := jsonfile.UTF8(name, data)
	if err != nil {
		return nil, err
	}
	clean, err := jsonfile.Clean(name, text)
	if err != nil && yamlResources.Match(text) {
		return nil, fault.New(fault.InvalidJSON, "Keep the JSON that cdk synth writes to cdk.out; what it prints is YAML. Bring in a YAML template with CfnInclude.",
			"%s is a YAML template, and stackrun reads only JSON ones", name)
	}
	return clean, err
}

// copyFile streams a file. The writer's errors are passed on as they are.
func (a *Assembly) copyFile(w io.Writer, name string) error {
	r, err := a.fsys.Open(name)
	if err != nil {
		return fileError(name, err)
	}
	defer func() { _ = r.Close() }()
	_, err = io.Copy(w, namedReader{r, name})
	return err
}

type namedReader struct {
	r    io.Reader
	name string
}

func (n namedReader) Read(p []byte) (int, error) {
	count, err := n.r.Read(p)
	if err == io.EOF {
		return count, io.EOF
	}
	return count, fileError(n.name, err)
}
