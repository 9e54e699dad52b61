package kit

import "github.com/stackrun/stackrun/engine/internal/cloud"

// RemoveEach is Delete for a resource that exists only as several links. It goes on past one
// that AWS does not find, and reports that at the end: the link may be too new to show, and
// only the executor knows whether to ask again.
func RemoveEach[T any](links []T, remove func(T) error) error {
	var missing error
	for _, link := range links {
		err := remove(link)
		if cloud.Missing(err) {
			missing = err
		} else if err != nil {
			return err
		}
	}
	return missing
}
