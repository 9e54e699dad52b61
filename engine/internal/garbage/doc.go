// Package garbage finds the files and images that nothing uses, and deletes them.
//
// A shelf is an asset bucket or an image repository that stackrun made. A look lists one account's shelves, reads
// all that may refer to an asset, and gives each asset a standing. A gc looks twice: once to plan, and again while it
// holds the lease that keeps deploys from starting. It deletes only what both looks found due.
package garbage
