// Package store is everything that stackrun keeps: files in the state bucket, and items in
// the lock table beside it.
//
// # Files
//
// A swap writes a file only if it is still as it was read, so of two writers one gets ErrConflict.
// A stack's state file says what was deployed, and its vault holds, encrypted, the values that
// state masks. The exports index says which stack exports a name; it is a hint, and state decides.
//
// A journal is the write-ahead log of one run on one top-level stack. It is a series of numbered
// batches of entries. Each entry that a writer appends has a sequence number, by which the writer
// waits until the entry is durable. A slice, which is one call of a handler, begins by writing a
// batch under a new epoch. That fences every earlier writer: the number of its next batch is
// taken, so it gets ErrFenced.
//
// # Items
//
// A lease is a run's right to write a top-level stack until a given time. Its item outlives the
// holder. It names the open journal, which is one that state may not hold in full yet, and has the
// stack's mark: a text that orders uploads and only rises, so that an older upload never overwrites
// a newer one. A run's control item has what people have asked of the run: a verdict, or to stop.
//
// A claim stands in for a read or an export that a stack's state does not have yet. Those of readers are in the
// producer's item, and each export's name has an item of its own.
package store
