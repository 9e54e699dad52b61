package assembly

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// WriteZip streams the whole assembly as an upload. Its stackrun.json is request, unless that is nil.
func (a *Assembly) WriteZip(w io.Writer, request []byte) error {
	p := a.packer(&boundedWriter{w: w, left: maxArchiveBytes})
	err := a.walk(file{path: "."}, false, func(name string, entry file) error {
		if name == requestFile && request != nil {
			return nil
		}
		return p.add(name, entry)
	})
	if err == nil {
		err = p.addBuilt()
	}
	if err == nil && request != nil {
		err = p.addBytes(requestFile, 0o644, request)
	}
	if err != nil {
		return err
	}
	return p.Close()
}

// WriteRequest writes the upload of a command that needs no app: a request, and no stacks.
func WriteRequest(w io.Writer, request []byte) error {
	p := packer{Writer: zip.NewWriter(w)}
	return errors.Join(p.addBytes(manifestFile, 0o644, []byte(`{"version":"36.0.0","artifacts":{}}`)), p.addBytes(requestFile, 0o644, request), p.Close())
}

// boundedWriter refuses an archive that no pipeline would open, before it is uploaded.
type boundedWriter struct {
	w    io.Writer
	left int64
}

func (b *boundedWriter) Write(p []byte) (int, error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, fault.New(fault.LimitExceeded, "Remove assets that are no longer used from cdk.out, or deploy fewer images at once.",
			"the archive would be over %d GiB", maxArchiveBytes>>30)
	}
	return b.w.Write(p)
}

type packer struct {
	*zip.Writer
	from *Assembly
}

func (a *Assembly) packer(w io.Writer) packer { return packer{zip.NewWriter(w), a} }

func (p packer) create(name string, mode fs.FileMode) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
	if strings.HasPrefix(name, builtFolder+"/") {
		header.Method = zip.Store // layers are compressed already, and are read by range
	}
	header.SetMode(mode)
	return p.CreateHeader(header)
}

func (p packer) addBytes(name string, mode fs.FileMode, data []byte) error {
	w, err := p.create(name, mode)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func (p packer) add(name string, entry file) error {
	// Lambda runs code as another user, so everything is made readable to all.
	mode := fs.FileMode(0o644)
	switch has := entry.info.Mode(); {
	case has.IsDir():
		return p.addBytes(name+"/", fs.ModeDir|0o755, nil)
	case has&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(p.from.fsys, entry.path)
		if err != nil {
			return fileError(entry.path, err)
		}
		return p.addBytes(name, fs.ModeSymlink|0o777, []byte(target))
	case has&0o111 != 0:
		mode = 0o755
	}
	w, err := p.create(name, mode)
	if err != nil {
		return err
	}
	return p.from.copyFile(w, entry.path)
}

// walk visits what is under a folder in order of name, within the limits of an archive.
func (a *Assembly) walk(top file, followLinks bool, visit func(name string, entry file) error) error {
	w := &walker{Assembly: a, followLinks: followLinks, visit: visit, what: "the assembly"}
	if top.path != "." {
		w.what = "asset " + top.path
	}
	return w.folder("", []string{top.path})
}

type walker struct {
	*Assembly
	followLinks bool
	visit       func(name string, entry file) error
	what        string
	entries     int
	bytes       int64
}

// folder visits the last folder of the trail, whose entries' names start with prefix.
func (w *walker) folder(prefix string, trail []string) error {
	dir := trail[len(trail)-1]
	children, err := fs.ReadDir(w.fsys, dir)
	if err != nil {
		return fileError(dir, err)
	}
	for _, child := range children {
		if w.entries++; w.entries > maxEntries {
			return tooManyEntries(w.what)
		}
		entry, err := w.entry(dir, child)
		if fault.Is(err, fault.MissingFile) && child.Type()&fs.ModeSymlink != 0 {
			continue // the CDK leaves out a link to nothing
		}
		if err == nil {
			err = w.enter(prefix+child.Name(), entry, trail)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) entry(dir string, child fs.DirEntry) (file, error) {
	if w.followLinks && child.Type()&fs.ModeSymlink != 0 {
		return w.locate(dir, child.Name())
	}
	name := path.Join(dir, child.Name())
	info, err := child.Info()
	return file{name, info}, fileError(name, err)
}

func (w *walker) enter(name string, entry file, trail []string) error {
	switch kind := entry.info.Mode().Type(); {
	case len(name) > maxPathBytes:
		return fault.New(fault.LimitExceeded, "Shorten it.", "%s has a path of over %d bytes", w.what, maxPathBytes)
	case kind == fs.ModeDir && slices.Contains(trail, entry.path):
		return fault.New(fault.InvalidAssembly, "Remove the link, or exclude it from the asset.", "in %s, %q links to a folder that contains it", w.what, name)
	case kind == fs.ModeDir:
		if err := w.visit(name, entry); err != nil {
			return err
		}
		return w.folder(name+"/", append(trail, entry.path))
	case kind != 0 && kind != fs.ModeSymlink:
		return invalid("%q is neither a file nor a folder", entry.path)
	}
	if w.bytes += entry.info.Size(); w.bytes > maxUnpackedBytes {
		return tooManyBytes(w.what)
	}
	return w.visit(name, entry)
}
