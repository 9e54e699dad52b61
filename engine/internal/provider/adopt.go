package provider

import "github.com/stackrun/stackrun/engine/internal/resource"

// Searches has the SDK providers and Readers that are Searchers.
var Searches = func() map[string]resource.Searcher {
	all := map[string]resource.Searcher{}
	for typ, p := range SDK() {
		if searcher, ok := p.(resource.Searcher); ok {
			all[typ] = searcher
		}
	}
	for typ, reader := range Readers {
		if searcher, ok := reader.(resource.Searcher); ok {
			all[typ] = searcher
		}
	}
	return all
}()
