package state

import (
	"github.com/stackrun/stackrun/engine/internal/value"
)

// SecretVersions says which versions of its secrets a resource was sent. Each top-level property has one entry for each of
// its value.References, which is empty if the version is not known. A reference's text is no key, as it may hold a secret.
type SecretVersions map[string][]string

// Of gives the known versions of the references in one of props, by their text.
func (v SecretVersions) Of(props value.Object, key string) map[string]string {
	refs, versions := value.References(props[key]), map[string]string{}
	if len(refs) != len(v[key]) { // the property was rewritten without being sent
		return versions
	}
	for i, ref := range refs {
		if v[key][i] != "" {
			versions[ref.Text] = v[key][i]
		}
	}
	return versions
}
