package command

import (
	"slices"

	"github.com/stackrun/stackrun/events"
)

// RanItsCourse reports whether a run came to its last state without being rejected, superseded or the like, and
// without a handler that kept failing. Its lanes may have failed.
func RanItsCourse(last events.Payload) bool { return last.Outcome == "" && last.Caught == nil }

// Distinct joins lists for a run's record, and keeps the first of equal items.
func Distinct[T comparable](lists ...[]T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}
