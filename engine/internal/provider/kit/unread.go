package kit

import "slices"

// DeclaredOf is those of the top-level properties that are set. An audit names them as unread where AWS never returns them.
func (c *Call[P]) DeclaredOf(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return c.Properties[key] == nil })
}

// UnlessDefault is a live setting, or nil where the template has none and AWS holds the default. It is for a
// default that depends on other properties: the catalog has the others.
func UnlessDefault[T comparable](live, declared *T, defaults ...T) *T {
	if declared == nil && live != nil && slices.Contains(defaults, *live) {
		return nil
	}
	return live
}
