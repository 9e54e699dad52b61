package execute

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/store"
)

// An asset's key is only the hash that an assembly claims. So its object says who published it, and what it really holds.
const (
	publisherKey = store.PublisherMetadata
	checksumKey  = store.ChecksumMetadata
)

// spool is a temporary file. It keeps memory flat, and lets the SDK read the content again to sign and retry.
type spool struct {
	*os.File
	size     int64
	checksum string
}

func newSpool(fill func(io.Writer) error) (*spool, error) {
	file, err := os.CreateTemp("", "stackrun-asset-")
	if err != nil {
		return nil, err
	}
	s, sum := &spool{File: file}, sha256.New()
	if err = fill(io.MultiWriter(file, sum)); err == nil {
		s.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		s.discard()
		return nil, err
	}
	s.checksum = hex.EncodeToString(sum.Sum(nil))
	return s, nil
}

func (s *spool) content() io.ReadSeeker { return io.NewSectionReader(s.File, 0, s.size) }

func (s *spool) discard() { _, _ = s.Close(), os.Remove(s.Name()) } // it is in the temporary folder

// sameFiles reports whether two zip archives hold the same files. Tools differ in order, times, modes and compression.
func sameFiles(ours, theirs *spool) bool {
	a, b := ours.files(), theirs.files()
	return a != nil && b != nil && slices.EqualFunc(a, b, func(x, y *zip.File) bool {
		alike := x.Name == y.Name && x.UncompressedSize64 == y.UncompressedSize64 && x.Mode().Type() == y.Mode().Type()
		if !alike {
			return false
		}
		sum := checksumOf(x)
		return sum != "" && sum == checksumOf(y)
	})
}

// files lists an archive's files by name. It is nil for anything else.
func (s *spool) files() []*zip.File {
	archive, err := zip.NewReader(s.File, s.size)
	if err != nil {
		return nil
	}
	files := slices.DeleteFunc(append([]*zip.File{}, archive.File...), func(f *zip.File) bool { return f.Mode().IsDir() })
	slices.SortStableFunc(files, func(a, b *zip.File) int { return cmp.Compare(a.Name, b.Name) })
	return files
}

// checksumOf is empty for a file that cannot be read.
func checksumOf(f *zip.File) string {
	content, err := f.Open()
	if err != nil {
		return ""
	}
	defer content.Close() //nolint:errcheck // it is only read
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return ""
	}
	return string(sum.Sum(nil))
}
