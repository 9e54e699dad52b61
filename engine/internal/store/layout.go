package store

import (
	"context"
	"net/url"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// StackKey is the key of one of stackrun's own files about a top-level stack. Each state prefix has its own.
func (s *Store) StackKey(root state.ID, name string) string {
	return SharedKey(root, "@"+url.PathEscape(s.Prefix)+"/"+name)
}

// SharedKey is where the first release kept such a file, for all state prefixes together. Nothing new is put there,
// but for the rest of a journal that began there.
func SharedKey(root state.ID, name string) string {
	return "stackrun/stacks/" + root.String() + "/" + name
}

// RemoveShared deletes for good the shared files of a destroyed stack whose names start in one of the given ways,
// unless another state prefix may have a stack of that name.
func (s *Store) RemoveShared(ctx context.Context, root state.ID, names ...string) error {
	items, err := s.scanLeases(ctx)
	if cloud.Code(err) == "AccessDeniedException" { // then nobody can tell
		return nil
	}
	if err != nil {
		return err
	}
	for key, item := range items {
		isNamesake := key != s.leaseKey(root) && strings.HasSuffix(key, "/"+root.String())
		if isNamesake && (item.Busy() || item.Stamp() != state.Tree{}.Stamp()) {
			return nil
		}
	}
	return Each(names, func(_ int, name string) error { return s.Purge(ctx, SharedKey(root, name)) })
}

// howToRestore is the advice for a file that is damaged or missing. Keys may hold anything, so they are not put in a command.
func (s *Store) howToRestore(key string) string {
	return "Restore s3://" + s.Bucket + "/" + key + ": find its last good version with `aws s3api list-object-versions`, " +
		"and copy that over it with `aws s3api copy-object`. docs/state.md has the commands."
}
