// Package assembly reads a CDK cloud assembly from a folder or a zip archive. It reads no
// more than it is asked for, executes nothing itself, and never leaves the assembly.
package assembly

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
)

const (
	manifestFile = "manifest.json"
	requestFile  = "stackrun.json"

	maxArchiveBytes  = 2 << 30
	maxUnpackedBytes = 8 << 30
	maxEntries       = 200_000
	maxNesting       = 32
	maxManifestBytes = 64 << 20
	maxRequestBytes  = 1 << 20
	maxJSONBytes     = 128 << 20 // for all the JSON files read from one assembly

	synthAgain = "Synthesize the app again, and pass all of cdk.out."
)

// Assembly is an opened cloud assembly. It is safe for concurrent use.
type Assembly struct {
	Stacks  []*Stack // of all stages, sorted by display path
	Request []byte   // stackrun.json as UTF-8, nil if absent
	Missing []Lookup // of all stages
	// Builder makes the assets that the assembly does not carry. An upload has none. Set it before any other use.
	Builder Builder

	fsys      fs.FS
	dir       string // if fsys is a folder of this machine
	closer    io.Closer
	recipes   sync.Map // of the loaded stacks: *Recipe, by the path at which an archive would carry the result
	jsonBytes atomic.Int64
	report    atomic.Pointer[[]Violation] // nil until it has been read

	prebuilt           map[string]string // the local paths of what WriteZip adds, by its path in the archive
	promises, believes bool              // see PromiseBuilds and BelievePromise
}

// OpenDir opens a folder such as cdk.out.
func OpenDir(dir string) (*Assembly, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fault.New(fault.MissingFile, "Pass the folder that cdk synth wrote.", "the assembly cannot be opened: %v", err)
	}
	a, err := OpenFS(root.FS())
	if err != nil {
		_ = root.Close() // nothing was written
		return nil, err
	}
	a.dir, a.closer = dir, root
	return a, nil
}

// IsFolder reports whether the assembly is a folder of this machine, in which a Builder can work.
func (a *Assembly) IsFolder() bool { return a.dir != "" }

// OpenFS opens the assembly whose manifest.json is at the top of fsys.
func OpenFS(fsys fs.FS) (*Assembly, error) {
	a := &Assembly{fsys: fsys}
	if err := a.readStacks(); err != nil {
		return nil, err
	}
	data, err := a.read(requestFile, maxRequestBytes)
	if fault.Is(err, fault.MissingFile) {
		if err := a.checkNoMisnamedRequest(); err != nil {
			return nil, err
		}
		return a, nil
	}
	if err == nil {
		data, err = jsonfile.UTF8(requestFile, data)
	}
	if err != nil {
		return nil, err
	}
	a.Request = append([]byte{}, data...) // an empty file is not an absent one
	return a, nil
}

// checkNoMisnamedRequest looks for the names that Windows leads users to. Ignoring such a
// file would turn a dry run or a destroy into a deploy.
func (a *Assembly) checkNoMisnamedRequest() error {
	entries, err := fs.ReadDir(a.fsys, ".")
	for _, entry := range entries {
		if looksLikeRequest(entry.Name()) {
			return fault.New(fault.InvalidRequest, "Rename it to "+requestFile+", or remove it.", "%q would not be read", entry.Name())
		}
	}
	return fileError(".", err)
}

func looksLikeRequest(name string) bool {
	return slices.Contains([]string{requestFile, requestFile + ".txt", requestFile + ".json"}, strings.ToLower(name))
}

// Close releases the folder. Loaded contents stay usable.
func (a *Assembly) Close() error {
	if a.closer == nil {
		return nil
	}
	return a.closer.Close()
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidAssembly, synthAgain, format, args...)
}

// fileError says what kept a file from being read. A failure of the storage beneath an
// archive stays uncoded, since a retry may cure it.
func fileError(name string, err error) error {
	var storage *storageError
	switch {
	case err == nil || fault.Coded(err) || errors.As(err, &storage):
		return err
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return fault.New(fault.MissingFile, synthAgain, "the assembly has no %q", name)
	}
	return fault.New(fault.UnreadableFile, "Check that the file is whole and may be read.", "%q cannot be read: %v", name, err)
}
