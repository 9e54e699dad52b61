// Package adopt plans and carries out an import: it finds the resources that a template
// describes, and makes state records of them.
//
// A plan holds only the ids. The records are read again under the lease, so that they are
// fresh, and so that their secrets reach the vault without passing through the plan.
//
// # Terms
//
// A survey is one search for all the resources of a top-level stack and its nested stacks. It has a
// finding for each resource of the templates: a record, or a miss, which says why there is none and
// what to do. A finding's key is its logical id, after those of the nested stacks above it. An id
// is given by the user under that key, or comes from the source, or is found by the resource's name.
//
// The source is the CloudFormation stack that has the resources now, if there is one. A selective
// import takes only the resources whose ids are given. A migration imports from the source, nested
// stacks included, and then retires it: see package cfn. A claim is a record that some stack has
// of a resource, and no resource may have two.
package adopt
