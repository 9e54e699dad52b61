// Package scrub finds the plaintext of secrets in state, and puts their references back.
//
// State does not say what is secret, so that is learnt from the templates. Values stay in
// memory; a result names only places.
//
// # Terms
//
// A reference is a {{resolve:...}} expression, and a secret is a reference with the value that it
// has now. A mask stands for a NoEcho value, which has no reference. A sketch is a template that is
// evaluated as far as state allows, with a gap wherever a value is not known. A stored value's
// counterpart is what the sketch has in the same place. A read is a value that a template takes
// from another stack, its producer, and a lineage is the way by which a secret reaches an output.
//
// A finding is a place that holds plaintext, or that could not be checked. A refusal says why a
// stack was not examined at all; such a stack is never written.
//
// # How a tree is examined
//
// A tree is a top-level stack with its nested stacks, and a unit is one of its state files. In a
// round, every unit is sketched, parents first, and then rewritten in memory, children first. A
// rewritten attribute or output can show another value to be secret, so rounds repeat until
// nothing changes. Then the state files are written, and the exports index, the files beside the
// state and the earlier versions are checked.
//
// # Other writers
//
// A scrub writes no journal, so no epoch fences it. It checks its lease before each write, and
// writes a file only if that is still as it was read. Scrubbing a tree twice does no harm.
package scrub
