package assembly

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

const (
	// maxDirectoryBytes refuses millions of entries before they are all in memory.
	maxDirectoryBytes = 64 << 20

	zipAgain = "Zip cdk.out again, and upload the whole file."
	shrink   = "Remove assets that are no longer used from cdk.out, or split the app."
)

// OpenZip opens an archive of an assembly, which may be wrapped in a folder. It reads r in
// large blocks, a few of which it keeps, so r needs no buffer.
func OpenZip(r io.ReaderAt, size int64) (*Assembly, error) {
	if size > maxArchiveBytes {
		return nil, fault.New(fault.LimitExceeded, shrink, "the archive is over %d GiB", maxArchiveBytes>>30)
	}
	blocks := &blockReader{r: r, size: size}
	directory := &meteredReader{r: blocks, left: maxDirectoryBytes, on: true}
	archive, err := zip.NewReader(directory, size)
	directory.on = false
	var storage *storageError
	switch {
	case errors.As(err, &storage) || fault.Coded(err):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // names are checked below
		return nil, fault.New(fault.InvalidArchive, zipAgain, "the upload is not a zip archive, or is cut short (%v)", err)
	}
	fsys, err := newArchiveFS(archive, blocks)
	if err != nil {
		return nil, err
	}
	return OpenFS(fsys)
}

func tooManyEntries(what string) error {
	return fault.New(fault.LimitExceeded, shrink, "%s has over %d entries", what, maxEntries)
}

func tooManyBytes(what string) error {
	return fault.New(fault.LimitExceeded, shrink, "%s unpacks to over %d GiB", what, maxUnpackedBytes>>30)
}

// archiveFS is the assembly within an archive. Only opening a file reads from the archive.
type archiveFS struct {
	archive *zip.Reader
	raw     io.ReaderAt
	files   map[string]*zip.File
}

func newArchiveFS(archive *zip.Reader, raw io.ReaderAt) (*archiveFS, error) {
	entries, err := cleanEntries(archive.File)
	if err != nil {
		return nil, err
	}
	prefix, err := rootFolder(entries)
	if err != nil {
		return nil, err
	}
	z := &archiveFS{archive: archive, raw: raw, files: make(map[string]*zip.File, len(entries))}
	archive.File = nil // the reader indexes the list when it first opens a file
	for _, f := range entries {
		name, ok := strings.CutPrefix(f.Name, prefix)
		if !ok || name == "" {
			continue
		}
		f.Name = name
		archive.File = append(archive.File, f)
		if !strings.HasSuffix(name, "/") {
			z.files[name] = f
		}
	}
	return z, nil
}

// cleanEntries gives each entry a clean name, ending in a slash for a folder, and drops
// what only an archiver added.
func cleanEntries(all []*zip.File) ([]*zip.File, error) {
	if len(all) > maxEntries {
		return nil, tooManyEntries("the archive")
	}
	var entries []*zip.File
	var unpacked uint64
	seen := layout{}
	for _, f := range all {
		name, err := inside(".", f.Name)
		if err != nil {
			return nil, err
		}
		if unpacked += min(f.UncompressedSize64, maxUnpackedBytes+1); unpacked > maxUnpackedBytes {
			return nil, tooManyBytes("the archive")
		}
		if name == "." || strings.Contains("/"+name+"/", "/__MACOSX/") {
			continue
		}
		folder := f.Mode().IsDir() || strings.HasSuffix(f.Name, `\`)
		if !folder && (f.Flags&1 != 0 || f.Method != zip.Store && f.Method != zip.Deflate) {
			return nil, fault.New(fault.InvalidArchive, "Zip it with Deflate and no password.", "%q is encrypted, or compressed by an unusual method", name)
		}
		repeated, err := seen.add(name, folder)
		if err != nil {
			return nil, err
		}
		if f.Name = name; folder {
			f.Name += "/"
		}
		if !repeated {
			entries = append(entries, f)
		}
	}
	return entries, nil
}

// layout says of each path in an archive whether it is a folder.
type layout map[string]bool

// add records a path and its parents. Only a folder may be repeated.
func (l layout) add(name string, folder bool) (repeated bool, err error) {
	if !fs.ValidPath(name) {
		return false, fault.New(fault.InvalidArchive, "Zip it with UTF-8 file names.", "the name %q is not UTF-8", name)
	}
	_, repeated = l[name]
	for ; name != "."; name, folder = path.Dir(name), true {
		if wasFolder, ok := l[name]; ok {
			if !wasFolder || !folder {
				return false, fault.New(fault.InvalidArchive, zipAgain, "the archive holds %q twice", name)
			}
			break
		}
		if l[name] = folder; len(l) > 2*maxEntries {
			return false, tooManyEntries("the archive")
		}
	}
	return repeated, nil
}

// Open gives an image's blobs so that they can be read from any offset. Their digests stand in for the archive's checksums.
func (z *archiveFS) Open(name string) (fs.File, error) {
	f := z.files[name]
	if isBlob := f != nil && f.Method == zip.Store && strings.HasPrefix(name, imagePath("")); !isBlob {
		return z.archive.Open(name)
	}
	start, err := f.DataOffset()
	if err != nil {
		return nil, err
	}
	return storedFile{io.NewSectionReader(z.raw, start, f.FileInfo().Size()), f}, nil
}

// storedFile is an entry that is not compressed.
type storedFile struct {
	*io.SectionReader
	entry *zip.File
}

func (f storedFile) Stat() (fs.FileInfo, error) { return f.entry.FileInfo(), nil }
func (storedFile) Close() error                 { return nil }

func (z *archiveFS) Lstat(name string) (fs.FileInfo, error) {
	if f := z.files[name]; f != nil {
		return f.FileInfo(), nil
	}
	return fs.Stat(z.archive, name)
}

func (z *archiveFS) ReadLink(name string) (string, error) {
	if f := z.files[name]; f == nil || f.UncompressedSize64 > maxPathBytes {
		return "", fs.ErrInvalid
	}
	target, err := fs.ReadFile(z.archive, name)
	return string(target), err
}
