package saves

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// listing has the watched files by path.
type listing map[string]version

// version is a file as it was when listed.
type version struct {
	fs.FileInfo
	// digest is set if the file was written during a synthesis.
	digest string
}

func (v version) same(other version) bool {
	return v.FileInfo != nil && os.SameFile(v.FileInfo, other.FileInfo) &&
		v.ModTime().Equal(other.ModTime()) && v.Size() == other.Size() && v.Mode() == other.Mode()
}

// digestOf is empty for a file that cannot be read.
func digestOf(name string) string {
	f, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer f.Close() //nolint:errcheck // it is only read
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return ""
	}
	return string(sum.Sum(nil))
}

// lister makes a listing. It subscribes to each folder before it reads it, so no change falls between the two.
type lister struct {
	rules     Rules
	subscribe func(folder string) error
	files     listing
	visited   map[string]bool
}

func list(rules Rules, subscribe func(folder string) error) (listing, error) {
	l := lister{rules, subscribe, listing{}, map[string]bool{}}
	for _, p := range rules.include {
		// The folders above tell when the base is made, or made again.
		for above := p.base; !rules.holdsRoot(above) && above != filepath.Dir(above); {
			above = filepath.Dir(above)
			if err := l.follow(above); err != nil {
				return nil, err
			}
		}
		if err := l.visit(p.base, nil); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

// follow passes over a folder that is absent or closed to the user, as the app can read nothing from it either.
func (l lister) follow(folder string) error {
	err := l.subscribe(folder)
	if isAbsent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); err == nil || isAbsent || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return fmt.Errorf("%s cannot be watched: %w", folder, err)
}

// visit follows symbolic links, but none back into the folders that led here.
func (l lister) visit(name string, parents []fs.FileInfo) error {
	info, err := os.Stat(name)
	if err != nil || l.visited[name] {
		return nil // it has gone meanwhile, or is a link to nothing
	}
	l.visited[name] = true
	if !info.IsDir() {
		return l.add(name, info)
	}
	isCycle := slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) })
	if isCycle || !l.rules.enters(name) {
		return nil
	}
	if err := l.follow(name); err != nil {
		return err
	}
	entries, _ := os.ReadDir(name) // as in follow
	for _, entry := range entries {
		if err := l.visit(filepath.Join(name, entry.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

func (l lister) add(name string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() || !l.rules.watches(name) {
		return nil
	}
	l.files[name] = version{FileInfo: info}
	if link, err := os.Lstat(name); err != nil || link.Mode()&fs.ModeSymlink == 0 {
		return nil
	}
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil // it has gone meanwhile
	}
	return l.follow(filepath.Dir(target))
}
