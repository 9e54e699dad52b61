package main

import (
	"maps"
	"slices"
)

// withoutParts gives what a destroy must delete. An API's delete takes its parts along, so it inherits their place in the order.
func withoutParts(resources map[string]resource) map[string]resource {
	apiOf := map[string]string{}
	for id, r := range resources {
		apis := append(referencesIn(r.Properties["RestApiId"]), referencesIn(r.Properties["ApiId"])...)
		if len(apis) == 1 {
			apiOf[id] = apis[0]
		}
	}
	standIn := func(id string) string {
		if api, isPart := apiOf[id]; isPart {
			return api
		}
		return id
	}
	rest := maps.Clone(resources)
	maps.DeleteFunc(rest, func(id string, _ resource) bool { return standIn(id) != id })
	for id, r := range resources {
		heir := rest[standIn(id)]
		for _, needed := range r.needs() {
			if standIn(needed) != standIn(id) {
				heir.DependsOn = append(slices.Clip(heir.DependsOn), standIn(needed))
			}
		}
		rest[standIn(id)] = heir
	}
	return rest
}
