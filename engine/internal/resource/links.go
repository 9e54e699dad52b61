package resource

import "context"

// Link ties a resource to another thing, and goes when the resource is deleted.
type Link struct {
	Kind string // of the other end, in words
	Name string
	// Restorable says that Relink can make it again.
	Restorable bool
}

// Linker is a Provider of a type to which others can link things. It serves both routes.
type Linker interface {
	// Links lists the live links that the resource's own Properties do not declare. It changes nothing.
	Links(context.Context, Request) ([]Link, error)
	// Restores reports whether any of its links can be restorable.
	Restores() bool
	// Relink makes restorable links, of which any may exist already. One whose other end
	// is gone or taken is a warning.
	Relink(context.Context, Request, []Link) (Result, error)
}
